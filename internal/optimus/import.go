package optimus

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/scaffold"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// Options say what jobs the imported datasets get. One that gets none is built elsewhere.
type Options struct {
	// Connection, if set, names the BigQuery connection on which each bq2bq job that can becomes a query.
	Connection string
	// Run, if set, is the command of each other job, which also gets a copy of its assets.
	Run string
}

// Import writes into dir a project with one dataset for each job of the Optimus project in from.
// A broken job is listed in the report's Skipped. After an error, nothing has been written.
func Import(dir, from string, options Options) (*Report, error) {
	run := options.Run
	if err := scaffold.RefuseExisting(dir); err != nil {
		return nil, err
	}
	report := &Report{Datasets: []string{}, Tables: []Table{}, Notes: []Remark{}, Skipped: []Remark{}}
	s, files, err := readSource(from, report)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	byName := map[string]*job{}
	for _, file := range files {
		j, broken := s.readJob(file)
		if first := byName[j.name]; broken == nil && first != nil {
			broken = j.fail(j.get("name"), "%s has the same name", first.file).WithFix("rename one of the two")
		}
		if report.skip(j.name, broken); broken == nil {
			jobs, byName[j.name] = append(jobs, j), j
		}
	}
	if len(jobs) == 0 {
		return nil, nothingToImport(from, report)
	}
	slices.SortFunc(jobs, func(a, b *job) int { return strings.Compare(a.name, b.name) })
	s.link(jobs, byName)
	if run != "" || options.Connection != "" {
		noteSkippedRuns(jobs, report)
	}

	var text strings.Builder
	if options.Connection == "" {
		text.WriteString("# Imported from Optimus. Times are in UTC, and each start is the time of the job's first run.\n")
	} else {
		text.WriteString("# Imported from Optimus. Times are in UTC, and each start is the job's first run, or the period that it writes.\n")
		convert(jobs, options.Connection, report)
		writeConnection(&text, jobs, options.Connection)
	}
	text.WriteString("datasets:")
	output := map[string][]byte{}
	for _, j := range jobs {
		j.write(&text, run)
		if j.query != nil {
			output[j.queryFile()] = []byte(j.query.text)
		}
		for name, data := range j.assets {
			if run != "" && j.query == nil {
				output[path.Join(j.assetsFolder(), name)] = data
			}
		}
		if j.query == nil {
			report.Notes = append(report.Notes, j.taskNotes.Notes...)
		}
		report.Datasets, report.Notes = append(report.Datasets, j.name), append(report.Notes, j.notes.Notes...)
	}
	output[project.FileName] = []byte(text.String())
	if _, err := scaffold.Write(dir, output); err != nil {
		return nil, err
	}
	return report, nil
}

// noteSkippedRuns says once what Optimus's default for catch_up means to jobs that read each other.
func noteSkippedRuns(jobs []*job, report *Report) {
	skips := func(j *job) bool { return !j.catchUp }
	matters := func(j *job) bool { return len(j.inputs) > 0 && skips(j) || slices.ContainsFunc(j.inputs, skips) }
	if !slices.ContainsFunc(jobs, matters) {
		return
	}
	report.Notes = append(report.Notes, Remark{
		Message: "jobs that do not state catch_up: true get catch_up: false. Once the next run fires, one that failed or " +
			"still waits for its upstream is skipped, and its readers are built without it, where Optimus's would wait",
		Fix: "where every run counts, remove catch_up: false and move start up to the first run that Partita is to build",
	})
}

func nothingToImport(from string, report *Report) error {
	if len(report.Skipped) == 0 {
		return fault.Usagef("there is no job.yaml under %s", from).WithFix("name the folder that holds optimus.yaml, and check each namespace's job.path")
	}
	var errs []error
	for _, remark := range report.Skipped {
		errs = append(errs, fault.New(fault.Unmet, "%s", remark))
	}
	return errors.Join(append(errs, fault.New(fault.Unmet, "no job could be imported, so nothing was written"))...)
}

func (j *job) assetsFolder() string { return "assets/" + j.name }

// write adds the job's entry to the project file.
func (j *job) write(b *strings.Builder, run string) {
	raw := func(key, text string) {
		if text != "" {
			fmt.Fprintf(b, "    %s: %s\n", key, text)
		}
	}
	quoted := func(key, text string) {
		if text != "" {
			raw(key, yamldoc.Quote(text))
		}
	}
	fmt.Fprintf(b, "\n  %s:\n", yamldoc.Quote(j.name))
	quoted("description", j.get("description").text())
	quoted("owner", j.get("owner").text())
	raw("labels", j.labels())
	quoted("schedule", j.schedule)
	for _, s := range j.timeSettings() {
		raw(s.key, s.value)
	}
	switch {
	case !j.catchUp && (run != "" || j.query != nil):
		raw("catch_up", "false")
	case !j.catchUp: // Partita sees none of a live Optimus's runs, and would take them all for skipped
		b.WriteString("    # With a job, add catch_up: false, or every run since the start is built.\n")
	}
	if inputs := j.inputLines(); len(inputs) > 0 {
		b.WriteString("    inputs:\n      " + strings.Join(inputs, "\n      ") + "\n")
	}
	raw("retries", fmt.Sprint(j.retries))
	quoted("retry_delay", j.retryDelay)
	raw("retry_backoff", fmt.Sprint(j.backoff))
	if q := j.query; q != nil {
		quoted("connection", q.connection)
		if q.timeColumn != "" {
			quoted("table", j.destination)
			quoted("time_column", q.timeColumn)
		}
		quoted("sql_file", j.queryFile())
		return
	}
	if run != "" && len(j.assets) > 0 {
		quoted("assets", j.assetsFolder())
		if j.window.Version == 3 {
			raw("execution_time", "scheduled")
		}
	}
	if run != "" && j.eachDay {
		raw("each_day", "true")
	}
	quoted("run", run)
}

func (j *job) timeSettings() []setting {
	if j.query != nil && j.query.times != nil {
		return j.query.times
	}
	return []setting{{"start", j.start}, {"end", j.end}, {"window", j.windowText()}}
}

// maxKeyLength is well under the 1024 characters that YAML allows a key on one line.
const maxKeyLength = 100

func (j *job) labels() string {
	var labels []string
	for _, label := range j.get("labels").entries {
		if label.name != "" && len(label.name) <= maxKeyLength {
			labels = append(labels, yamldoc.Quote(label.name)+": "+yamldoc.Quote(label.text()))
		} else {
			j.note(label.value, "a label whose name is empty or longer than %d characters is left out", maxKeyLength)
		}
	}
	if j.destination != "" && j.get("labels", "destination").node == nil {
		labels = append(labels, "destination: "+yamldoc.Quote(j.destination))
	}
	if len(labels) == 0 {
		return ""
	}
	return "{" + strings.Join(labels, ", ") + "}"
}

func (j *job) windowText() string {
	w, shift := j.window, "offset"
	if w.Version == 3 {
		shift = "shift_by"
	}
	text := fmt.Sprint("{version: ", w.Version)
	// All of these have been parsed, so they need no quotes.
	for _, setting := range [][2]string{{"size", w.Size}, {shift, w.Offset}, {"truncate_to", w.TruncateTo}, {"location", w.Location}} {
		if setting[1] != "" {
			text += ", " + setting[0] + ": " + setting[1]
		}
	}
	return text + "}"
}

// inputLines gives an input another name where two, such as a.b and a-b, would share one variable in a command.
func (j *job) inputLines() (lines []string) {
	taken := map[string]bool{}
	if j.dependsOnPast {
		lines, taken[project.EnvironmentName(j.name)] = append(lines, yamldoc.Quote(j.name)+": {time: previous}"), true
	}
	for _, in := range j.inputs {
		alias, rule := in.name, "{}"
		for n := 2; taken[project.EnvironmentName(alias)]; n++ {
			alias, rule = fmt.Sprint(in.name, "_", n), "{dataset: "+yamldoc.Quote(in.name)+"}"
		}
		lines, taken[project.EnvironmentName(alias)] = append(lines, yamldoc.Quote(alias)+": "+rule), true
	}
	return lines
}
