package project

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
)

var (
	dataWindowKeys = []string{"max_delay", "amount", "ahead"}
	windowKeys     = []string{"size", "offset", "truncate_to", "version", "shift_by", "location"}
	expectKeys     = []string{"days", "except"}
)

func (e *entry) readTime() {
	d := e.dataset
	d.Marks = e.readMarks(e.settings, e.marks)
	d.Frame = e.readFrame(e.settings).CountingFrom(d.Marks.Start)
	if grain := e.settings.get("grain"); grain.word() == "none" {
		d.NoGrain = true
	} else {
		d.Grain, _ = parse(e.reader, grain, calendar.ParseGrain)
	}
	if cron, ok := parse(e.reader, e.settings.get("schedule"), ParseSchedule); ok {
		d.Schedule = &cron
	}
	switch window := e.oneOf(e.settings, "data_window is the newer form of window", "data_window", "window"); {
	case window.absent():
	case window.name() == "window":
		d.Legacy = e.readLegacyWindow(window)
	default:
		d.Window = e.readDataWindow(window)
	}
}

// readFrame returns the project's frame, with what the settings override.
func (r reader) readFrame(settings fields) calendar.Frame {
	frame := r.frame
	if zone, ok := parse(r, settings.get("timezone"), calendar.LoadZone); ok {
		frame.Zone = zone
	}
	if day, ok := parse(r, settings.get("week_start"), parseWeekday); ok {
		frame.WeekStart = day
	}
	if seconds, ok := parse(r, settings.get("day_start"), parseTimeOfDay); ok {
		frame.DayStart = seconds
	}
	return frame
}

// readMarks returns the given marks, with what the settings override. An empty `end:` lifts the project's.
func (r reader) readMarks(settings fields, marks graph.Marks) graph.Marks {
	if start, ok := parse(r, settings.get("start").optional(), parseFixedMoment); ok {
		marks.Start = start
	}
	if end := settings.get("end"); !end.absent() {
		marks.End, _ = parse(r, end.optional(), parseFixedMoment)
	}
	return marks
}

func parseFixedMoment(text string) (calendar.Moment, error) {
	moment, err := calendar.ParseMoment(text)
	if moment.Relative() {
		return calendar.Moment{}, fault.Usagef("%q moves with the clock", text).
			WithFix("write a date; retention is the way to look only at recent time")
	}
	return moment, err
}

func parseWeekday(text string) (time.Weekday, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	var names []string
	for day := time.Sunday; day <= time.Saturday; day++ {
		name := strings.ToLower(day.String())
		if len(word) >= 3 && strings.HasPrefix(name, word) {
			return day, nil
		}
		names = append(names, name)
	}
	return 0, fault.Usagef("%q is not a day of the week", text).WithFix("%s", fault.Suggest(word, names))
}

func parseTimeOfDay(text string) (seconds int64, err error) {
	for _, layout := range []string{"15:04", "15:04:00"} {
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return int64(t.Hour()*calendar.HourSeconds + t.Minute()*calendar.MinuteSeconds), nil
		}
	}
	return 0, fault.Usagef("%q is not a time of day", text).WithFix(`write hours and minutes from "00:00" to "23:59"`)
}

func (r reader) duration(f field) *calendar.Duration {
	if d, ok := parse(r, f, calendar.ParseDuration); ok {
		return &d
	}
	return nil
}

func (r reader) readDataWindow(f field) *graph.DataWindow {
	settings := r.fields(f, dataWindowKeys)
	var window graph.DataWindow
	switch delay := r.oneOf(settings, "ahead is a negative max_delay", "max_delay", "ahead"); {
	case delay.absent():
	case delay.name() == "ahead":
		window.Ahead, _ = parse(r, delay, calendar.ParseDuration)
	case strings.HasPrefix(delay.node.Value, "-"):
		r.fail(delay.node, "max_delay cannot be negative",
			"for a run that writes the period in progress, write ahead: "+delay.node.Value[1:])
	default:
		window.MaxDelay, _ = parse(r, delay, calendar.ParseDuration)
	}
	amount, ok := settings.get("amount"), false
	window.Amount, ok = parse(r, amount, calendar.ParseDuration)
	if ok && window.Amount.IsZero() {
		r.fail(amount.node, "an amount of zero reads nothing", "leave it out to read as much as the partition covers")
	}
	return &window
}

func (r reader) readLegacyWindow(f field) *graph.LegacyWindow {
	settings := r.fields(f, windowKeys)
	window := &graph.LegacyWindow{
		Version:    2,
		Size:       r.freeText(settings.get("size")),
		TruncateTo: r.freeText(settings.get("truncate_to")),
	}
	if version := settings.get("version"); !version.absent() {
		word := r.choice(version, "1", "2", "3")
		if word == "" {
			return window
		}
		window.Version = int(word[0] - '0')
	}
	shift, foreign, fix := "offset", []string{"shift_by", "location"}, "add version: 3, or use offset in UTC"
	if window.Version == 3 {
		shift, foreign, fix = "shift_by", []string{"offset"}, "write shift_by"
		window.Location = r.freeText(settings.get("location"))
	}
	window.Offset = r.freeText(settings.get(shift))
	for _, name := range foreign {
		if other := settings.get(name); !other.absent() {
			r.failf(other.key, fix, "a window of version %d has no %s", window.Version, name)
		}
	}
	return window
}

func (r reader) readExpect(f field) *graph.Expect {
	if f.absent() {
		return nil
	}
	if !f.is(yaml.MappingNode) {
		r.fail(f.node, "expect must be a mapping", "write expect: {days: mon-fri}, or {days: [1, 15]}")
		return nil
	}
	settings := r.fields(f, expectKeys)
	expect := &graph.Expect{}
	days := settings.get("days")
	if days.is(yaml.SequenceNode) && len(days.node.Content) == 0 {
		r.fail(days.node, "days is empty, so nothing would be expected", "name some days, or remove it")
	}
	for _, item := range r.items(days) {
		if text, ok := r.text(item); ok {
			for term := range strings.SplitSeq(text, ",") {
				r.accepts(item, addDays(expect, strings.ToLower(strings.TrimSpace(term))))
			}
		}
	}
	if (len(expect.Days) > 0 || expect.LastDay) && len(expect.Weekdays) > 0 {
		r.fail(days.node, "days mixes days of the week with days of the month", "use one kind: mon-fri, or [1, 15]")
	}
	slices.Sort(expect.Days)
	slices.Sort(expect.Weekdays)
	expect.Days, expect.Weekdays = slices.Compact(expect.Days), slices.Compact(expect.Weekdays)
	for _, item := range r.items(settings.get("except")) {
		expect.Except = append(expect.Except, r.readExceptions(item)...)
	}
	return expect
}

// addDays adds one day or range of days, of the week or of the month.
func addDays(expect *graph.Expect, term string) error {
	switch term {
	case "last":
		expect.LastDay = true
		return nil
	case "weekdays":
		term = "mon-fri"
	case "weekends":
		term = "sat-sun"
	}
	from, to, isRange := strings.Cut(term, "-")
	if !isRange {
		to = from
	}
	if first, err := strconv.Atoi(strings.TrimSpace(from)); err == nil {
		last, err := strconv.Atoi(strings.TrimSpace(to))
		if err != nil || first < 1 || last < first || last > 31 {
			return fault.Usagef("%q is not a day of the month", term).WithFix("use 1 to 31, or last")
		}
		for day := first; day <= last; day++ {
			expect.Days = append(expect.Days, day)
		}
		return nil
	}
	first, err := parseWeekday(from)
	if err != nil {
		return err
	}
	last, err := parseWeekday(to)
	if err != nil {
		return err
	}
	for n := range (last-first+7)%7 + 1 {
		expect.Weekdays = append(expect.Weekdays, (first+n)%7)
	}
	return nil
}

// readExceptions reads one date, or a file of them.
func (r reader) readExceptions(f field) []calendar.Moment {
	text, ok := r.text(f)
	if !ok {
		return nil
	}
	if strings.Trim(strings.ToUpper(text), "0123456789-/QW") != "" {
		return r.readHolidays(f, text)
	}
	if day, ok := parse(r, f, parseFixedMoment); ok {
		return []calendar.Moment{day}
	}
	return nil
}
