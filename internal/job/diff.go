package job

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
	"github.com/partita-dev/partita/internal/tabular"
)

// mostExamples is how many rows of each sort a comparison keeps.
const mostExamples = 3

// Comparison is how an environment's rows of one partition differ from production's.
type Comparison struct {
	// Before and After are the columns of production's and of the environment's. Rows are compared by those that both have.
	Before, After []duck.Column
	Rows          RowCounts
	// Changed counts, for each column, the rows in which it has another value. It needs a `unique` check, to match the rows by.
	Changed  map[string]int64
	Examples []Example
}

// RowCounts counts rows. Without a key, a row that has changed is one removed and one added.
type RowCounts struct {
	Production  int64 `json:"production"`
	Environment int64 `json:"environment"`
	Removed     int64 `json:"removed"`
	Added       int64 `json:"added"`
	Changed     int64 `json:"changed"`
}

// Example is a row that differs. It has no Before if it was added, and no After if it was removed.
// One that has changed has its key and the columns that differ.
type Example struct {
	Partition string `json:"partition"`
	Key       []Cell `json:"key,omitempty"`
	Before    []Cell `json:"before,omitempty"`
	After     []Cell `json:"after,omitempty"`
}

// Cell is a value as text, or nil.
type Cell struct {
	Column string  `json:"column"`
	Value  *string `json:"value"`
}

// IsSame reports whether the two have the same columns and rows.
func (c Comparison) IsSame() bool {
	return slices.Equal(c.Before, c.After) && c.Rows.Removed+c.Rows.Added+c.Rows.Changed == 0
}

// HasRows reports whether a job's partitions are likely to be tables.
func HasRows(d *project.Dataset) bool {
	s := d.Store
	if !s.Kind.Queryable || s.Kind.Form != store.Template || d.Job.SQL != "" || s.Format != "" {
		return s.Kind.Queryable
	}
	ending := reader.Ending(s.Location)
	return ending == "" || reader.FormatOf(s.Location) != "" && ending != ".txt"
}

// Compare sets an environment's partition beside production's. With isNew, production has none.
func (r *Runner) Compare(ctx context.Context, dataset string, one store.Slice, isNew bool) (c Comparison, err error) {
	d := r.project.Datasets[dataset]
	session, err := r.stores.Duck().Session(ctx, r.project.ZoneOf(d).Name())
	if err != nil {
		return c, err
	}
	defer session.Release()
	p := &pairing{session: session, before: session.TemporaryTable(), after: session.TemporaryTable()}
	read := Read{Dataset: dataset, Slices: []store.Slice{one}}
	c.After, c.Rows.Environment, err = r.load(ctx, session, read, p.after)
	if isNew || err != nil {
		c.Before, c.Rows.Added = c.After, c.Rows.Environment
		return c, err
	}
	read.Borrowed = true
	c.Before, c.Rows.Production, err = r.load(ctx, session, read, p.before)
	if err != nil {
		return c, err
	}
	p.match(c.Before, c.After)
	if len(p.names) == 0 {
		c.Rows.Removed, c.Rows.Added = c.Rows.Production, c.Rows.Environment
		return c, nil
	}
	key, err := p.keyOf(ctx, d.Checks)
	if err == nil && key != nil {
		err = p.compareByKey(ctx, key, &c)
	} else if err == nil {
		err = p.compareWhole(ctx, &c)
	}
	return c, table.QueryFailure(err)
}

// load copies some rows into a table, and returns its columns and their count.
func (r *Runner) load(ctx context.Context, s *duck.Session, read Read, into duck.Table) (columns []duck.Column, count int64, err error) {
	source, err := r.source(read)
	if err != nil {
		return nil, 0, err
	}
	rows, err := source.(store.Readable).Rows(ctx, s, store.Selection{Slices: read.Slices})
	if rows == "" || err != nil {
		return nil, 0, err
	}
	err = s.QueryRowContext(ctx, "CREATE TABLE "+into.String()+" AS "+rows).Scan(&count)
	if err == nil {
		columns, err = duck.Describe(ctx, s.Conn, "FROM "+into.String())
	}
	return columns, count, table.QueryFailure(err)
}

// pairing is two tables, and the columns that both have.
type pairing struct {
	session       *duck.Session
	before, after duck.Table
	// names has those columns. old and new select them from each table, as c0, c1 and so on.
	names    []string
	old, new string
}

func position(i int) string { return fmt.Sprint("c", i) }

// match finds the shared columns.
func (p *pairing) match(before, after []duck.Column) {
	var old, new []string
	for _, now := range after {
		i, found := tabular.Find(duck.NamesOf(before), now.Name)
		if !found {
			continue
		}
		format := comparedAs(before[i].Type, now.Type) + " AS " + position(len(p.names))
		old = append(old, fmt.Sprintf(format, duck.Name(before[i].Name)))
		new = append(new, fmt.Sprintf(format, duck.Name(now.Name)))
		p.names = append(p.names, now.Name)
	}
	p.old = fmt.Sprintf("(SELECT %s FROM %s)", strings.Join(old, ", "), p.before)
	p.new = fmt.Sprintf("(SELECT %s FROM %s)", strings.Join(new, ", "), p.after)
}

// comparedAs returns the format of an expression by which values of two types can be compared.
func comparedAs(a, b string) string {
	isFloat := func(duckType string) bool { return duckType == "FLOAT" || duckType == "DOUBLE" }
	switch {
	case a == b:
		return "%s"
	case !isNumber(a) || !isNumber(b):
		return "%s::VARCHAR"
	case isFloat(a) != isFloat(b): // DuckDB would round the exact one. This drops the zeros that end a fraction.
		return `regexp_replace(%s::VARCHAR, '\.0+$|(\.\d*[1-9])0+$', '\1')`
	}
	return "%s"
}

func isNumber(duckType string) bool {
	name, _, _ := strings.Cut(duckType, "(")
	isList := strings.HasSuffix(duckType, "]")
	return !isList && (strings.HasSuffix(name, "INT") || slices.Contains([]string{"INTEGER", "UINTEGER", "DECIMAL", "FLOAT", "DOUBLE"}, name))
}

// keyOf returns the positions of the columns of the first `unique` check that holds in both tables, or nil.
func (p *pairing) keyOf(ctx context.Context, suite check.Suite) ([]int, error) {
	for _, c := range suite.Checks {
		var key []int
		for _, name := range c.Columns {
			if i, found := tabular.Find(p.names, name); found {
				key = append(key, i)
			}
		}
		if c.Kind != check.Unique || len(key) == 0 || len(key) < len(c.Columns) {
			continue
		}
		repeats := "EXISTS (SELECT 1 FROM %s GROUP BY " + duck.List(key, position) + " HAVING count(*) > 1)"
		var isBroken bool
		err := p.session.QueryRowContext(ctx, fmt.Sprintf("SELECT "+repeats+" OR "+repeats, p.old, p.new)).Scan(&isBroken)
		if !isBroken || err != nil {
			return key, err
		}
	}
	return nil, nil
}

func (p *pairing) compareWhole(ctx context.Context, c *Comparison) error {
	return p.noteUnmatched(ctx, "FROM "+p.old+" EXCEPT ALL FROM "+p.new, "FROM "+p.new+" EXCEPT ALL FROM "+p.old, c)
}

// noteUnmatched takes SELECTs of the rows that were removed, and of those that were added.
func (p *pairing) noteUnmatched(ctx context.Context, removed, added string, c *Comparison) error {
	err := p.session.QueryRowContext(ctx, fmt.Sprintf("SELECT (SELECT count(*) FROM (%s)), (SELECT count(*) FROM (%s))", removed, added)).
		Scan(&c.Rows.Removed, &c.Rows.Added)
	if err == nil {
		err = p.eachExample(ctx, removed, 1, func(row []Cell) { c.Examples = append(c.Examples, Example{Before: row}) })
	}
	if err == nil {
		err = p.eachExample(ctx, added, 1, func(row []Cell) { c.Examples = append(c.Examples, Example{After: row}) })
	}
	return err
}

func (p *pairing) compareByKey(ctx context.Context, key []int, c *Comparison) error {
	on := strings.ReplaceAll(duck.List(key, func(i int) string {
		return fmt.Sprintf("old.%s IS NOT DISTINCT FROM new.%[1]s", position(i))
	}), ", ", " AND ")
	var differs, counts []string
	changed := make([]int64, len(p.names))
	targets := []any{&c.Rows.Changed}
	for i := range p.names {
		differs = append(differs, fmt.Sprintf("old.%s IS DISTINCT FROM new.%[1]s", position(i)))
		counts, targets = append(counts, "count(*) FILTER ("+differs[i]+")"), append(targets, &changed[i])
	}
	pairs := fmt.Sprintf("FROM %s old JOIN %s new ON %s WHERE %s", p.old, p.new, on, strings.Join(differs, " OR "))
	if err := p.session.QueryRowContext(ctx, "SELECT count(*), "+strings.Join(counts, ", ")+" "+pairs).Scan(targets...); err != nil {
		return err
	}
	c.Changed = map[string]int64{}
	for i, count := range changed {
		if count > 0 {
			c.Changed[p.names[i]] = count
		}
	}
	err := p.eachExample(ctx, "SELECT old.*, new.* "+pairs, 2, func(row []Cell) {
		c.Examples = append(c.Examples, changeOf(row[:len(p.names)], row[len(p.names):], key))
	})
	if err != nil {
		return err
	}
	removed := fmt.Sprintf("FROM %s old ANTI JOIN %s new ON %s", p.old, p.new, on)
	added := fmt.Sprintf("FROM %s new ANTI JOIN %s old ON %s", p.new, p.old, on)
	return p.noteUnmatched(ctx, removed, added, c)
}

func changeOf(before, after []Cell, key []int) (e Example) {
	for i, was := range before {
		now := after[i]
		isSame := was.Value == now.Value || was.Value != nil && now.Value != nil && *was.Value == *now.Value
		if slices.Contains(key, i) {
			e.Key = append(e.Key, now)
		} else if !isSame {
			e.Before, e.After = append(e.Before, was), append(e.After, now)
		}
	}
	return e
}

// eachExample visits the first few rows of a SELECT that has the shared columns some times over.
func (p *pairing) eachExample(ctx context.Context, rows string, times int, visit func([]Cell)) error {
	row := make([]Cell, times*len(p.names))
	targets, texts := make([]any, len(row)), make([]string, len(row))
	for i := range row {
		row[i].Column = p.names[i%len(p.names)]
		targets[i], texts[i] = &row[i].Value, fmt.Sprintf("CAST(#%d AS VARCHAR)", i+1)
	}
	query := fmt.Sprintf("SELECT %s FROM (FROM (%s) ORDER BY ALL LIMIT %d)", strings.Join(texts, ", "), rows, mostExamples)
	return duck.EachRow(ctx, p.session.Conn, query, targets, func() error {
		visit(slices.Clone(row))
		return nil
	})
}
