package project

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// datasetKeys is in the order that settles a tie between suggestions. The kinds of store add any that it lacks.
var datasetKeys = appendNew([]string{
	"grain", "keys", "inputs", "path", "run", "sql", "schedule", "start", "end", "file", "table", "members",
	"description", "owner", "labels", "timezone", "week_start", "day_start", "expect", "retention", "deadline",
	"data_window", "window", "catch_up", "protect", "on_job_change", "on_altered",
	"druid", "probe", "connection", "marker", "format", "time_column", "time_format", "updated_column", "columns", "empty",
	"sql_file", "assets", "watch", "writes", "batch", "retries", "retry_delay", "retry_backoff", "timeout", "concurrency", "queue",
	"each_day", "execution_time", "checks", "for_each", "vars", "env", "made_by", "open", "refresh", "auto_rebuild",
	"in_environments", "exclusive",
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

// readDatasets reads those with `made_by` last, since they take their makers' settings.
func (l *loader) readDatasets() {
	for _, e := range l.entries {
		e.settings = e.fields(e.field, datasetKeys)
	}
	for _, e := range l.entries {
		if !e.isMadeByAnother() {
			e.readDataset()
		}
	}
	for _, e := range l.entries {
		if e.isMadeByAnother() {
			e.readOtherOutput()
		}
	}
}

func (e *entry) readDataset() {
	before := len(e.errors)
	e.readTime()
	e.readKeys()
	unreadable := !e.is(yaml.MappingNode) && !yamldoc.IsNull(e.node)
	e.badShape = unreadable || len(e.errors) > before || e.badDefaults

	e.readDescription()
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

func (e *entry) readDescription() {
	e.dataset.Description = e.freeText(e.settings.get("description"))
	e.dataset.Owner = e.freeText(e.settings.get("owner"))
	e.readLabels(e.settings.get("labels"))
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
	d.SkipsMissedRuns = !e.flag(e.settings.get("catch_up"), true)
	d.JobChangesForward = e.choice(e.settings.get("on_job_change"), "forward", "rebuild") == "forward"

	d.Open = e.flag(e.settings.get("open"), false)
	for _, item := range e.atMost(maxRefreshes, "ages in refresh", e.items(e.settings.get("refresh"))) {
		if age := e.age(item); age != nil {
			d.Refresh = append(d.Refresh, *age)
		}
	}
	d.AutoRebuild = e.age(e.settings.get("auto_rebuild"))
	e.readOwnPolicies()
}

// readOwnPolicies reads those that each output of a job may have for itself, in place of its maker's.
func (e *entry) readOwnPolicies() {
	d := e.dataset
	if retention := e.settings.get("retention"); retention.word() == "forever" {
		d.Retention, d.NeverExpires = nil, true
	} else if age := e.duration(retention); age != nil {
		d.Retention, d.NeverExpires = age, false
	}

	protect := e.settings.get("protect")
	if all, isFlag := protect.truth(); !isFlag {
		d.Protect = cmp.Or(e.duration(protect), d.Protect)
	} else if all {
		d.Protect = &calendar.Duration{}
	}

	d.Deadline = cmp.Or(e.age(e.settings.get("deadline")), d.Deadline)
}

// age reads how long after a partition falls due something happens, which could be minutes as well as months.
func (e *entry) age(f field) *calendar.Duration {
	age := e.duration(f)
	if age != nil && age.BareM {
		e.failf(f.node, "write min for minutes, or mo for months", "the m in %s: %s is ambiguous", f.name(), f.node.Value)
		return nil
	}
	return age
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
