package optimus

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
)

// job is an Optimus job, in the terms of a dataset.
type job struct {
	jobFile
	name       string
	schedule   string
	start, end string // the first and the last run
	window     graph.LegacyWindow

	dependsOnPast, catchUp, backoff bool
	retries                         int
	retryDelay                      string

	warehouse   string // the BigQuery project
	destination string
	eachDay     bool
	assets      map[string][]byte
	inputs      []*job
	query       *query // what it becomes on a connection, or nil
	taskNotes   Report // those that hold unless it does
	notes       Report // join the import's own only if the job is not skipped
}

// Optimus's DAGs take these where a job states none, or 0.
const (
	defaultRetries    = 3
	defaultRetryDelay = "5min"
)

// jobKeys are the keys that the import either carries over or reports by name.
var jobKeys = map[string][]string{
	"": {
		"version", "name", "owner", "description", "labels", "schedule", "behavior", "task",
		"dependencies", "hooks", "metadata", "window",
	},
	"schedule":       {"interval", "start_date", "end_date"},
	"behavior":       {"depends_on_past", "catch_up", "retry", "notify"},
	"behavior.retry": {"count", "delay", "exponential_backoff"},
	"task":           {"name", "config", "window"},
}

func (j *job) note(at value, format string, args ...any) { j.notes.note(j.name, at, format, args...) }

// fail is the error that skips the job. A setting that is not there has no place, so the file stands for it.
func (j *job) fail(at value, format string, args ...any) *fault.Error {
	return fault.Usagef(format, args...).At(cmp.Or(at.where(), j.file))
}

func (j *job) failWith(at value, err error) *fault.Error {
	message, fix := fault.Split(err)
	return j.fail(at, "%s", message).WithFix("%s", fix)
}

func (s *source) readJob(file jobFile) (*job, *fault.Error) {
	j := &job{jobFile: file, name: file.get("name").text()}
	if j.name == "" {
		return j, j.fail(value{}, "the job has no name").WithFix("add name:")
	}
	if !project.IsDatasetName(j.name) || len(j.name) > 255 {
		return j, j.fail(j.get("name"), "%q cannot be a dataset's name", j.name).WithFix("use up to 255 letters, digits, _, - and .")
	}
	for _, step := range []func() *fault.Error{j.checkShape, func() *fault.Error { return j.readTiming(s.presets) }, j.readBehavior, j.readTask} {
		if err := step(); err != nil {
			return j, err
		}
	}
	j.noteLeftovers()
	return j, nil
}

// checkShape refuses a value of the wrong kind, which would otherwise read as one that is absent.
func (j *job) checkShape() *fault.Error {
	for _, path := range []string{"schedule", "behavior", "behavior.retry", "task", "task.config", "task.window", "labels"} {
		if v := j.get(strings.Split(path, ".")...); !v.empty() && len(v.entries) == 0 {
			return j.fail(v, "%s must be a mapping", path).WithFix("write `name: value` entries under it")
		}
	}
	if v := j.get("dependencies"); !v.empty() && len(v.items) == 0 {
		return j.fail(v, "dependencies must be a list").WithFix("write `- job: NAME` for each")
	}
	for _, path := range slices.Sorted(maps.Keys(jobKeys)) {
		v := j.get(strings.FieldsFunc(path, func(c rune) bool { return c == '.' })...)
		for _, e := range v.entries {
			if !slices.Contains(jobKeys[path], e.name) {
				j.note(e.value, "the unknown key %s is left out", strings.TrimPrefix(path+"."+e.name, "."))
			}
		}
	}
	return nil
}

func (j *job) readTiming(presets value) *fault.Error {
	interval := j.get("schedule", "interval")
	j.schedule = interval.text()
	if j.schedule == "" {
		return j.fail(j.get("schedule"), "the job has no schedule.interval").WithFix("add one here or in a this.yaml")
	}
	cron, err := project.ParseSchedule(j.schedule)
	if err != nil {
		return j.failWith(interval, err)
	}
	window, broken := j.readWindow(presets)
	if broken != nil {
		return broken
	}
	timing, problems := graph.NewTiming(j.name, graph.TimeSpec{Frame: calendar.DefaultFrame, Schedule: &cron, Legacy: &j.window})
	if len(problems) > 0 {
		if p := problems[0]; p.Path[0] == "schedule" {
			window = interval
		}
		return j.fail(window, "%s", problems[0].Message).WithFix("%s", problems[0].Fix)
	}
	return j.readDates(timing.Ticks)
}

// readDates turns Airflow's logical dates into runs: the run of a logical date happens at the tick after it.
func (j *job) readDates(ticks *calendar.Calendar) *fault.Error {
	start, end := j.get("schedule", "start_date"), j.get("schedule", "end_date")
	if start.empty() {
		return j.fail(j.get("schedule"), "the job has no schedule.start_date").WithFix("add one here or in a this.yaml")
	}
	from, err := parseDate(start.text())
	if err != nil {
		return j.failWith(start, err)
	}
	first := ticks.At(from-1) + 2
	j.start = runTime(ticks, first)
	if ticks.Date(first).Year() > calendar.LastYear {
		return j.fail(start, "the first run is after the year %d", calendar.LastYear)
	}
	if end.empty() {
		return nil
	}
	to, err := parseDate(end.text())
	switch last := ticks.At(to) + 1; {
	case strings.HasPrefix(end.text(), "9999-") || err == nil && ticks.Date(last).Year() > calendar.LastYear: // a way to say never
	case err != nil:
		return j.failWith(end, err)
	case last < first:
		return j.fail(end, "the job ends before its first run").WithFix("move end_date or start_date")
	default:
		j.end = runTime(ticks, last)
	}
	return nil
}

func parseDate(text string) (instant int64, err error) {
	moment, err := calendar.ParseMoment(text)
	if moment.Relative() {
		err = fault.Usagef("%q is not a date", text).WithFix("write YYYY-MM-DD")
	}
	return moment.Instant(calendar.DefaultFrame, 0), err
}

func runTime(ticks *calendar.Calendar, tick int64) string {
	return ticks.Date(tick).Format("2006-01-02T15:04")
}

// readWindow returns the place where the window is written.
func (j *job) readWindow(presets value) (value, *fault.Error) {
	version := cmp.Or(j.get("version").text(), "1")
	j.window.Version = slices.Index([]string{"", "1", "2", "3"}, version)
	if j.window.Version < 0 {
		return value{}, j.fail(j.get("version"), "version cannot be %q", version).WithFix("use 1, 2 or 3")
	}
	if ignored := j.get("window"); !ignored.empty() {
		j.note(ignored, "the window at the top level is ignored, as Optimus ignores it; to use it, move it under task")
	}
	window := j.get("task", "window")
	if preset := window.get("preset"); !preset.empty() {
		var names []string
		for _, e := range presets.entries {
			names = append(names, e.name)
		}
		wanted := strings.TrimPrefix(preset.text(), "@")
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
		if i < 0 {
			return value{}, j.fail(preset, "unknown preset %q", preset.text()).WithFix("%s", fault.Suggest(wanted, names))
		}
		window, j.window.Version = presets.entries[i].get("window"), 3
	}
	settings := map[string]*string{"size": &j.window.Size, "truncate_to": &j.window.TruncateTo, "offset": &j.window.Offset}
	if j.window.Version == 3 {
		delete(settings, "offset")
		settings["shift_by"], settings["location"] = &j.window.Offset, &j.window.Location
	}
	for _, e := range window.entries {
		if setting, known := settings[e.name]; known {
			*setting = e.text()
		} else if !e.empty() && e.text() != "0" {
			j.note(e.value, "window.%s is ignored, as a window of version %d has no such key", e.name, j.window.Version)
		}
	}
	if j.window.Version > 1 && j.window.Size == "" {
		j.note(j.value, "the window has no size, so it is empty and waits for no upstream run; "+
			"remove it from the dataset to read the latest ones")
	}
	return window, nil
}

func (j *job) readBehavior() *fault.Error {
	behavior := j.get("behavior")
	for _, flag := range []struct {
		value
		into *bool
	}{
		{behavior.get("depends_on_past"), &j.dependsOnPast},
		{behavior.get("catch_up"), &j.catchUp},
		{behavior.get("retry", "exponential_backoff"), &j.backoff},
	} {
		switch strings.ToLower(flag.text()) {
		case "":
		case "true", "yes", "on":
			*flag.into = true
		case "false", "no", "off":
			*flag.into = false
		default:
			return j.fail(flag.value, "%q is neither true nor false", flag.text())
		}
	}
	count, delay := behavior.get("retry", "count"), behavior.get("retry", "delay")
	retries, err := strconv.ParseUint(cmp.Or(count.text(), "0"), 10, 31)
	if err != nil {
		return j.fail(count, "retry.count cannot be %q", count.text()).WithFix("write a whole number")
	}
	j.retries, j.retryDelay = cmp.Or(int(retries), defaultRetries), delay.text()
	if delay.empty() || delay.zero() {
		j.retryDelay = defaultRetryDelay
	}
	if _, err := calendar.ParseElapsed(j.retryDelay); err != nil {
		return j.failWith(delay, err)
	}
	return nil
}

func (j *job) noteLeftovers() {
	for _, hook := range j.get("hooks").items {
		j.note(hook, "the hook %s is left out; make it part of the command, or a dataset that reads this one", hook.get("name").text())
	}
	if metadata := j.get("metadata"); !metadata.empty() {
		j.note(metadata, "metadata is left out; concurrency and queue take the place of pools and queues")
	}
	if notify := j.get("behavior", "notify"); !notify.empty() {
		j.note(notify, "behavior.notify is left out; set notify for the project, and deadline for the dataset")
	}
}
