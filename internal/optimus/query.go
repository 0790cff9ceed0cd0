package optimus

import (
	"cmp"
	"fmt"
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
		if err == nil && q.timeColumn != "" {
			err = j.checkSoleWriter(jobs)
		}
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

// checkSoleWriter refuses a job whose query would replace another job's rows too.
func (j *job) checkSoleWriter(jobs []*job) *fault.Error {
	for _, other := range jobs {
		if other != j && strings.EqualFold(other.destination, j.destination) {
			return j.fail(j.get("task"), "%s writes its table too, and a query would replace that job's rows", other.name)
		}
	}
	return nil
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
	var shape windowShape
	q.times, shape, err = j.asPeriods(proven)
	if err != nil {
		return nil, err
	}
	q.timeColumn, err = j.findTimeColumn(text, method, shape)
	return q, err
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
		action := templateAction().FindString(written)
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
	if usesTimeAsText(sqlscan.BigQuery.Rewrite(source, markTime)) {
		return "", j.fail(j.get("task"), "its query may use one of its times as text, and sql's macros are timestamps").
			WithFix("compare it with a column, or write it inside DATE() or TIMESTAMP(), and format that where text is meant")
	}
	return text, nil
}

// markTime puts a mark in place of a string that is one of Optimus's times.
func markTime(written, typeName string) (string, bool) {
	switch {
	case !templateAction().MatchString(written):
		return "''", true // so that no text passes for SQL
	case typeName != "":
		return typedMark, true
	case strings.Contains(strings.ToLower(written), "date"):
		return dateMark, true
	}
	return timeMark, true
}

// asPeriods returns the settings under which each run has a partition that is just its window.
func (j *job) asPeriods(proven map[claim]span.Set) (times []setting, shape windowShape, _ *fault.Error) {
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
		return nil, shape, j.fail(window, "no period matches its window: %s", kept.Reason)
	}
	if timing.ByRun() {
		return nil, shape, j.fail(j.get("schedule"), "its schedule is irregular, so no period of the table belongs to one run")
	}
	shape = windowShape{isWholeDays: true, isOneDay: true}
	for tick := c.runs.Lo; tick < c.runs.Lo+min(c.runs.Len(), 400); tick++ {
		read, own := c.old.Window(tick), timing.Calendar.Instants(timing.Writes(tick))
		if read != own {
			return nil, shape, j.fail(window, "its windows overlap or leave gaps: one is %s, where the run's own period is %s",
				c.interval(read), c.interval(own))
		}
		shape.isWholeDays = shape.isWholeDays && read.Lo%calendar.DaySeconds == 0 && read.Hi%calendar.DaySeconds == 0
		shape.isOneDay = shape.isOneDay && shape.isWholeDays && read.Len() == calendar.DaySeconds
		if j.eachDay && read.Len() > calendar.DaySeconds {
			return nil, shape, j.fail(window, "bq2bq runs its query once for each day of its window").
				WithFix("give it a daily schedule and window")
		}
	}
	first, last := timing.Writes(c.runs.Lo).Lo, ""
	if j.end != "" {
		last = timing.Calendar.ID(timing.Writes(c.old.Ticks.At(d.Marks.End.Span(d.Frame, 0).Lo)).Lo)
	}
	var parts []string
	for _, s := range windowSettings(p.window) {
		parts = append(parts, s.String())
	}
	times = []setting{{"start", timing.Calendar.ID(first)}, {"end", last}, {"data_window", "{" + strings.Join(parts, ", ") + "}"}}
	isMark := func(s setting) bool { return s.key == "start" || s.key == "end" }
	return append(times, slices.DeleteFunc(c.settings(p, timing), isMark)...), shape, nil
}

// findTimeColumn returns the column by which replacing a window's rows does what the job did.
// Optimus takes it from the table, which an import cannot ask.
func (j *job) findTimeColumn(text, method string, shape windowShape) (string, *fault.Error) {
	task, columns := j.get("task"), shape.columnsInWindow(text)
	if written := j.config()["PARTITION_FILTER"]; written != "" {
		filter, err := j.withMacros(written)
		column := shape.columnOfFilter(filter)
		switch {
		case err != nil || column == "":
			return "", j.fail(task, "its PARTITION_FILTER is not just its window, and a query would replace all the rows of that: %s",
				written).
				WithFix("if the job owns all those rows, write COLUMN >= '{{.DSTART}}' AND COLUMN < '{{.DEND}}', and import again")
		case method != "APPEND" || slices.Contains(columns, column): // which appends whatever the filter says
			return column, nil
		}
		columns = nil
	}
	if len(columns) == 1 {
		return columns[0], nil
	}
	fix := "select one column that the outermost WHERE keeps to >= '{{.DSTART}}' AND < '{{.DEND}}'"
	if method != "APPEND" {
		fix += ", or say that of it in task.config's PARTITION_FILTER"
	}
	return "", j.fail(task, "nothing says which column of its result stays within its window").WithFix("%s, and import again", fix)
}
