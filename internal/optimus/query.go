package optimus

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// query is a bq2bq job as a `sql` job.
type query struct {
	connection, text string
	// timeColumn and times are set where Partita replaces the rows of a table. Otherwise the text is statements, which write for themselves.
	timeColumn string
	times      []setting
}

func (j *job) queryFile() string { return "sql/" + j.name + ".sql" }

func writeConnection(b *strings.Builder, jobs []*job, name string) {
	billed := "PROJECT"
	if at := slices.IndexFunc(jobs, func(j *job) bool { return j.warehouse != "" }); at >= 0 {
		billed = cmp.Or(jobs[at].config()["EXECUTION_PROJECT"], jobs[at].warehouse)
	}
	fmt.Fprintf(b, "connections:\n  %s: {adbc: bigquery, url: %s}\n", yamldoc.Quote(name), yamldoc.Quote("bigquery://"+billed))
}

// convert gives a query to each job that means the same as one, and reports on all.
func convert(jobs []*job, connection string, report *Report) {
	proven := map[claim]span.Set{}
	for _, j := range jobs {
		q, err := j.asQuery(proven)
		if err != nil {
			report.Unconverted = append(report.Unconverted, Remark{j.name, err.Where, err.Message, err.Fix})
			continue
		}
		q.connection, j.query = connection, q
		message := "its statements run as they are, and Partita keeps no table for it"
		if q.timeColumn != "" {
			message = fmt.Sprintf("a run replaces the rows of %s whose %s is in its window; check that the table is partitioned by that",
				j.destination, q.timeColumn)
		}
		report.Queries = append(report.Queries, Remark{Job: j.name, Message: message})
	}
}

func (j *job) asQuery(proven map[claim]span.Set) (*query, *fault.Error) {
	task, source := j.get("task"), string(j.assets["query.sql"])
	method := strings.ToUpper(j.config()["LOAD_METHOD"])
	switch {
	case task.get("name").text() != "bq2bq":
		return nil, j.fail(task, "its task is not bq2bq")
	case sqlscan.BigQuery.Trim(source) == "":
		return nil, j.fail(task, "it has no query in assets/query.sql")
	case method == "":
		return nil, j.fail(task, "it states no LOAD_METHOD").WithFix("give it APPEND, REPLACE, REPLACE_MERGE or MERGE")
	case !slices.Contains([]string{"APPEND", "REPLACE", "REPLACE_MERGE", "MERGE"}, method):
		return nil, j.fail(task, "its LOAD_METHOD is %q", method).WithFix("give it APPEND, REPLACE, REPLACE_MERGE or MERGE")
	}
	text, err := j.withMacros(source)
	if err != nil {
		return nil, err
	}
	// Optimus's queries read whole tables and filter for themselves, so a view of the window might hide rows from them.
	q := &query{text: sqlscan.BigQuery.Untrack(text, func(table string) bool { return strings.Contains(table, ".") })}
	switch {
	case method == "MERGE":
		return q, nil
	case j.destination == "":
		return nil, j.fail(task, "it names no PROJECT, DATASET and TABLE")
	case !sqlscan.BigQuery.IsQuery(text):
		return nil, j.fail(task, "its query is not one SELECT").WithFix("make it one, or make it statements under LOAD_METHOD MERGE")
	}
	if q.times, err = j.asPeriods(proven); err != nil {
		return nil, err
	}
	if q.timeColumn = findTimeColumn(text, j.config()["PARTITION_FILTER"]); q.timeColumn == "" {
		return nil, j.fail(task, "nothing says which column of its result holds the window's time").
			WithFix("name it in task.config, as PARTITION_FILTER: COLUMN >= '{{.DSTART}}' AND COLUMN < '{{.DEND}}', and import again")
	}
	return q, nil
}

// withMacros turns each string that is one of Optimus's times into a value of that type.
func (j *job) withMacros(source string) (string, *fault.Error) {
	zone := ""
	if j.window.Location != "" {
		zone = ", '" + j.window.Location + "'"
	}
	start, end := "DATE({{dstart}}"+zone+")", "DATE({{dend}}"+zone+")"
	values := map[string]string{
		".DSTART": "{{dstart}}", ".DSTART|Date": start, ".START_DATE": start,
		".DEND": "{{dend}}", ".DEND|Date": end, ".END_DATE": end,
	}
	if j.window.Version < 3 { // after which it is the time of the schedule
		values[".EXECUTION_TIME"], values[".EXECUTION_TIME|Date"] = "CURRENT_TIMESTAMP()", "CURRENT_DATE()"
	}
	var others []string
	text := sqlscan.BigQuery.Rewrite(source, func(written, typeName string) (string, bool) {
		inside := strings.Trim(written, `'"`)
		action := templateAction.FindString(written)
		value := values[strings.Join(strings.Fields(strings.Trim(action, "{}")), "")]
		switch {
		case action == "":
			return "", false
		case value == "" || inside != action || inside == written:
			others = append(others, written)
			return "", false
		case typeName != "":
			return "CAST(" + value + " AS " + typeName + ")", true
		}
		return value, true
	})
	// What is left is in the name of a table.
	_, err := sqlscan.BigQuery.Fill(text, func(macro string) (string, bool) { return "", true })
	if err != nil {
		others = append(others, "a macro inside a name")
	}
	if len(others) > 0 {
		return "", j.fail(j.get("task"), "its query has %s, for which sql has no macro", others[0]).
			WithFix("a string must hold DSTART or DEND alone, or that piped to Date; work the rest out from those in SQL")
	}
	return text, nil
}

// asPeriods returns the settings under which each run has a partition that is just its window.
func (j *job) asPeriods(proven map[claim]span.Set) ([]setting, *fault.Error) {
	// All of these have been read before.
	cron, _ := project.ParseSchedule(j.schedule)
	d := &project.Dataset{Definition: &graph.Definition{Name: j.name}}
	d.TimeSpec = graph.TimeSpec{Frame: calendar.DefaultFrame, Schedule: &cron, Legacy: &j.window}
	d.Marks.Start, _ = calendar.ParseMoment(j.start)
	if j.end != "" {
		d.Marks.End, _ = calendar.ParseMoment(j.end)
	}
	window := j.get("task", "window")
	c := newComparison(d, proven)
	p, timing, kept := c.findEquivalent()
	if kept != nil {
		return nil, j.fail(window, "no period matches its window: %s", kept.Reason)
	}
	if timing.ByRun() {
		return nil, j.fail(j.get("schedule"), "its schedule is irregular, so no period of the table belongs to one run")
	}
	for tick := c.runs.Lo; tick < c.runs.Lo+min(c.runs.Len(), 400); tick++ {
		read, own := c.old.Window(tick), timing.Calendar.Instants(timing.Writes(tick))
		if read != own {
			return nil, j.fail(window, "its windows overlap or leave gaps: one is %s, where the run's own period is %s", c.interval(read), c.interval(own))
		}
		if j.eachDay && read.Len() > calendar.DaySeconds {
			return nil, j.fail(window, "bq2bq runs its query once for each day of its window").WithFix("give it a daily schedule and window")
		}
	}
	first, last := timing.Writes(c.runs.Lo).Lo, ""
	if j.end != "" {
		last = timing.Calendar.ID(timing.Writes(c.old.Ticks.At(d.Marks.End.Span(d.Frame, 0).Lo)).Lo)
	}
	var parts []string
	for _, s := range windowSettings(p.window) {
		parts = append(parts, s.key+": "+s.value)
	}
	times := []setting{{"start", timing.Calendar.ID(first)}, {"end", last}, {"data_window", "{" + strings.Join(parts, ", ") + "}"}}
	isMark := func(s setting) bool { return s.key == "start" || s.key == "end" }
	return append(times, slices.DeleteFunc(c.settings(p, timing), isMark)...), nil
}

// findTimeColumn returns the one column of a result that follows the window's start, or "". Optimus takes
// it from the table, which an import cannot ask. A build fails if the column has a value outside the window.
func findTimeColumn(text, filter string) string {
	const (
		name     = "(?:\\w+ \\. )?`?(\\w+)`?"
		wrapped  = `(?:(?:date|timestamp|datetime|cast) \( )*`
		unwraps  = `(?: as \w+)?(?: \))*`
		start    = wrapped + `\{\{dstart\}\}` + unwraps + unwraps
		compared = wrapped + name + unwraps + ` (?:> =|=|between) `
	)
	find := func(pattern, in string) [][]string {
		return regexp.MustCompile("(?i)"+pattern).FindAllStringSubmatch(in, -1)
	}
	if found := find("^"+compared, sqlscan.BigQuery.Normalize(filter)); found != nil {
		return found[0][1]
	}
	normal := sqlscan.BigQuery.Normalize(text)
	follows := map[string]bool{}
	for _, found := range slices.Concat(find(compared+start, normal), find("(?:select|,) "+start+" as "+name, normal)) {
		follows[strings.ToLower(found[1])] = true
	}
	for _, found := range find("(?:select|,) "+wrapped+name+unwraps+" as "+name+" (?:,|from)", normal) {
		follows[strings.ToLower(found[2])] = follows[strings.ToLower(found[2])] || follows[strings.ToLower(found[1])]
	}
	var columns []string
	for _, expression := range sqlscan.BigQuery.Selected(text) {
		last := strings.Trim(expression[strings.LastIndexByte(expression, ' ')+1:], "`")
		for column, does := range follows {
			if does && (last == "*" || strings.EqualFold(last, column)) && !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	if len(columns) != 1 {
		return ""
	}
	return columns[0]
}
