package optimus

import (
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/yamldoc"
)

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
