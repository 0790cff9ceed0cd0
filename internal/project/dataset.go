package project

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/calendar"
)

// datasetKeys is in the order that settles a tie between suggestions. The kinds of store add any that it lacks.
var datasetKeys = appendNew([]string{
	"grain", "keys", "inputs", "path", "run", "sql", "schedule", "start", "end", "file", "table", "members",
	"description", "owner", "labels", "timezone", "week_start", "day_start", "expect", "retention", "deadline",
	"data_window", "window", "catch_up", "protect", "on_job_change", "on_altered",
	"druid", "probe", "connection", "marker", "format", "time_column", "time_format", "updated_column", "columns", "empty",
	"sql_file", "assets", "watch", "writes", "batch", "retries", "retry_delay", "retry_backoff", "timeout", "concurrency", "queue",
	"each_day", "execution_time", "checks", "for_each", "vars", "env",
}, slices.Concat(storeKeys, storeOptions))

// entry is a dataset while it is being read.
type entry struct {
	reader
	field
	dataset  *Dataset
	settings fields
	each     string // its value of for_each, if it has that

	query         field    // sql or sql_file
	place         field    // the key that names its store, if that could be read
	autoWatch     field    // the word auto under watch
	unknownTables []string // what the query reads that is no dataset
	checkFields   []field  // the key and value that each check is written with

	badShape   bool     // its time or its keys could not be read
	badEdges   []string // the inputs and members whose rules could not be read
	noCalendar bool     // its time was read, and makes no sense
}

func (e *entry) readDataset() {
	d := e.dataset
	before := len(e.errors)
	e.settings = e.fields(e.field, datasetKeys)
	if e.is(yaml.MappingNode) {
		before = len(e.errors) // an unknown key hides nothing that the other checks need
	}
	e.readTime()
	e.readKeys()
	e.badShape = len(e.errors) > before || e.badDefaults

	d.Description = e.freeText(e.settings.get("description"))
	d.Owner = e.freeText(e.settings.get("owner"))
	e.readLabels(e.settings.get("labels"))
	e.readOwnVars()
	e.readEnv()
	e.readPolicies()
	e.readInputs()
	e.readMembers()
	e.readStore()
	e.readJob()
	e.readAltered()
	e.readChecks()
}

// readLabels takes a mapping, or a list of tags.
func (e *entry) readLabels(f field) {
	for _, label := range e.named(f) {
		if e.dataset.Labels == nil {
			e.dataset.Labels = map[string]string{}
		}
		e.dataset.Labels[label.name()] = e.freeText(label)
	}
}

func (e *entry) readPolicies() {
	d := e.dataset
	d.Expect = e.readExpect(e.settings.get("expect").optional())
	d.Retention = e.duration(e.settings.get("retention"))
	d.SkipsMissedRuns = !e.flag(e.settings.get("catch_up"), true)
	d.JobChangesForward = e.choice(e.settings.get("on_job_change"), "forward", "rebuild") == "forward"

	protect := e.settings.get("protect")
	if all, isFlag := protect.truth(); !isFlag {
		d.Protect = e.duration(protect)
	} else if all {
		d.Protect = &calendar.Duration{}
	}

	deadline := e.settings.get("deadline")
	if d.Deadline = e.duration(deadline); d.Deadline != nil && d.Deadline.BareM {
		e.failf(deadline.node, "write min for minutes, or mo for months", "the m in deadline: %s is ambiguous", deadline.node.Value)
		d.Deadline = nil
	}
}

// oneOf returns the setting that is there, of some that exclude each other.
func (r reader) oneOf(settings fields, why string, names ...string) (found field) {
	for _, name := range names {
		switch f := settings.get(name); {
		case f.absent():
		case found.absent():
			found = f
		default:
			r.failf(f.key, why+"; remove one", "%s and %s exclude each other", found.name(), name)
		}
	}
	return found
}
