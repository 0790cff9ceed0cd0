package job

import (
	"regexp"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// script is the SQL that an attempt runs: its job's, a check's, or a question's.
type script struct {
	text string
	// tables is project.Job.Tables.
	tables map[string][]string
	// dialect is project.Job.Dialect.
	dialect sqlscan.Dialect
	// readsOwn is set where the dataset's own name stands for the partition in hand.
	readsOwn bool
}

// queryText returns the script with its macros filled in. instant spells a time for the database that will run it.
func (a *attempt) queryText(instant func(int64) string) (string, error) {
	prepared, ok := a.queries.Load([2]string{a.Dataset, a.script.text})
	if !ok {
		query, err := a.redirectTables()
		if err != nil {
			return "", err
		}
		var aliases []string
		for _, input := range a.Inputs {
			aliases = append(aliases, input.Alias)
		}
		if a.script.readsOwn {
			aliases = append(aliases, a.Dataset)
		}
		prepared = prepareQuery(query, aliases)
		a.queries.Store([2]string{a.Dataset, a.script.text}, prepared)
	}
	return a.fillMacros(prepared.(string), sqlscan.Standard, duck.Text, instant)
}

// fillMacros is given how the database that will run a query spells text and times.
func (a *attempt) fillMacros(query string, dialect sqlscan.Dialect, spell func(string) string, instant func(int64) string) (string, error) {
	whole := a.whole()
	times := map[string]int64{"start": whole.Span.Lo, "end": whole.Span.Hi, "dstart": whole.Window.Lo, "dend": whole.Window.Hi}
	text, err := dialect.Fill(query, func(macro string) (string, bool) {
		for i, key := range a.dataset.Keys {
			if strings.EqualFold(key.Name, macro) {
				return spell(a.Keys[i]), true
			}
		}
		if value, isVar := a.dataset.Vars.Get(macro); isVar {
			return spell(value), true
		}
		at, ok := times[strings.ToLower(macro)]
		return instant(at), ok
	})
	if err != nil {
		return "", fault.New(fault.Unmet, "%w", err)
	}
	return text, nil
}

// redirectTables makes the script read the views of the inputs that it names only by their tables.
func (a *attempt) redirectTables() (string, error) {
	views := map[string]string{}
	for table, aliases := range a.script.tables {
		if len(aliases) > 1 {
			return "", ambiguous(table, aliases)
		}
		views[table] = duck.Name(a.viewName(aliases[0]))
	}
	return sqlscan.Redirect(a.script.text, views), nil
}

func ambiguous(table string, aliases []string) error {
	return fault.New(fault.Unmet, "the query reads %s, which is the table of several inputs: %s", table, strings.Join(aliases, ", ")).
		WithFix("name the one that you mean in place of the table")
}

// isNamedByTable reports whether the query knows an input only by its table's name.
func (a *attempt) isNamedByTable(alias string) bool {
	for _, aliases := range a.script.tables {
		if slices.Contains(aliases, alias) {
			return true
		}
	}
	return false
}

// viewName is the alias, unless the query does not use that for the input, and so may use it for something else.
func (a *attempt) viewName(alias string) string {
	if a.isNamedByTable(alias) {
		return "partita_input_" + alias
	}
	return alias
}

// prepareQuery makes a query fit to stand inside another, under one common table expression for each input.
func prepareQuery(query string, aliases []string) string {
	normal := sqlscan.Normalize(query)
	for i := len(query) - 1; i >= 0; i-- {
		if query[i] == ';' && sqlscan.Normalize(query[:i]) == normal {
			query = query[:i]
		}
	}
	for _, alias := range aliases {
		if strings.Contains(alias, ".") {
			query = quoteWhole(query, alias)
		}
	}
	return query
}

// quoteWhole turns the table raw.events into "raw.events", so that it means the
// input, and not all of a table in the schema raw.
func quoteWhole(query, alias string) string {
	parts := strings.Split(alias, ".")
	for i, part := range parts {
		parts[i] = `(?:"` + regexp.QuoteMeta(part) + `"|` + regexp.QuoteMeta(part) + `)`
	}
	mentions := regexp.MustCompile(`(?i)`+strings.Join(parts, `\s*\.\s*`)).FindAllStringIndex(query, -1)
	for _, at := range slices.Backward(mentions) {
		// A mention is a table's name, and not a column's or part of a string, if a stand-in for it is read as one.
		const standIn = "partita_stand_in"
		before, after := query[:at[0]], query[at[1]:]
		insideQuotes := strings.HasSuffix(before, `"`) && strings.HasPrefix(after, `"`)
		if !insideQuotes && slices.Contains(sqlscan.Tables(before+standIn+after, sqlscan.Standard), standIn) {
			query = before + duck.Name(alias) + after
		}
	}
	return query
}

// view is what a query sees under an input's name.
type view struct {
	name string
	// rows is "" for an input that is so empty that its columns are unknown. They are then guessed.
	rows    string
	guessed []string
}

func (v view) query() string {
	if v.rows != "" {
		return v.rows
	}
	columns := v.guessed
	if len(columns) == 0 {
		columns = []string{"partita_empty"}
	}
	return "SELECT " + duck.List(columns, func(c string) string { return "NULL AS " + duck.Name(c) }) + " WHERE 1 = 0"
}

// withViews puts a query under its views, all on its first line, so that the database's line numbers hold.
func withViews(views []view, query string) string {
	if len(views) == 0 {
		return query + "\n"
	}
	list := duck.List(views, func(v view) string { return duck.Name(v.name) + " AS (" + v.query() + ")" })
	return "WITH " + list + " SELECT * FROM (" + query + "\n) AS partita_result"
}

// guessColumns gives the views that have no known columns those that DuckDB
// missed, and reports whether that is news. This is how the first partition of
// a dataset that reads itself gets built.
func guessColumns(views []view, query string, err error) (changed bool) {
	for _, name := range missedColumns(query, err) {
		for i := range views {
			if v := &views[i]; v.rows == "" && !slices.Contains(v.guessed, name) {
				v.guessed, changed = append(v.guessed, name), true
			}
		}
	}
	return changed
}

func missedColumns(query string, err error) (names []string) {
	message, _, _ := strings.Cut(err.Error(), "\n")
	if m := unknownColumn().FindStringSubmatch(message); m != nil {
		return m[1:]
	}
	// In a subquery, DuckDB blames t for the missing t.total.
	if m := regexp.MustCompile(`Referenced table "(.+?)"`).FindStringSubmatch(message); m != nil {
		for _, use := range regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(m[1])+`"?\."?([\pL\w]+)`).FindAllStringSubmatch(query, -1) {
			names = append(names, use[1])
		}
	}
	return names
}

// reads reports whether the script names an input.
func (a *attempt) reads(alias string) bool {
	isAlias := func(name string) bool { return strings.EqualFold(name, alias) }
	return a.isNamedByTable(alias) || slices.ContainsFunc(sqlscan.Tables(a.script.text, a.script.dialect), isAlias)
}
