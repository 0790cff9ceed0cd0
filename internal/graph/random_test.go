package graph

import (
	"math/rand/v2"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// scene is a zone, and a start a little before one of its clock changes and a month's end.
type scene struct{ zone, start string }

var scenes = []scene{
	{"America/New_York", "2024-02-26"}, {"America/New_York", "2024-10-26"}, {"Australia/Lord_Howe", "2024-03-27"},
	{"Australia/Lord_Howe", "2024-09-27"}, {"America/Sao_Paulo", "2018-10-27"}, {"Pacific/Apia", "2011-12-22"}, {"UTC", "2023-01-24"},
}

func bits(values ...int) (set uint64) {
	for _, value := range values {
		set |= 1 << value
	}
	return set
}

func (d dice) cron() *calendar.Cron {
	const all = 1<<60 - 1
	cron := &calendar.Cron{Minutes: pick(d, bits(0), bits(30), bits(10, 40)), Days: all, Months: all, Weekdays: all}
	cron.Hours = pick(d, bits(2), bits(0), bits(1), bits(22), bits(1, 2, 3), bits(0, 6, 12, 18), all)
	cron.Weekdays = pick(d, all, all, all, bits(1), bits(1, 2, 3, 4, 5))
	switch d.IntN(12) {
	case 0:
		cron.Days, cron.Weekdays = 0, all
		cron.Floating = pick(d, calendar.FloatingDays{Last: true}, calendar.FloatingDays{LastWeekday: true})
	case 1:
		cron.Weekdays = 0
		cron.Floating = pick(d, calendar.FloatingDays{LastOf: 1 << time.Friday}, calendar.FloatingDays{NthOf: [5]uint8{1 << time.Monday}})
	}
	return cron
}

func (d dice) duration(choices ...string) calendar.Duration {
	return must(calendar.ParseDuration(pick(d, choices...)))
}

func (d dice) dataset(name string, s scene) *Definition {
	def := &Definition{Name: name, HasJob: true, Marks: Marks{Start: must(calendar.ParseMoment(s.start))}}
	def.Frame = calendar.Frame{
		Zone: must(calendar.LoadZone(pick(d, s.zone, s.zone, s.zone, "UTC"))), WeekStart: pick(d, time.Monday, time.Sunday), DayStart: pick[int64](d, 0, 0, 6*3600),
	}.CountingFrom(def.Marks.Start)
	window := &DataWindow{MaxDelay: d.duration("0", "10min", "2h", "1d2h", "1mo"), Amount: d.duration("0", "30min", "1h", "6h", "1d", "1w", "1mo")}
	switch d.IntN(8) {
	case 0:
		def.Schedule = d.cron()
	case 1:
		def.Schedule, def.Window = d.cron(), window
	case 2:
		def.Schedule = d.cron()
		def.Legacy = &LegacyWindow{Version: 1 + d.IntN(2), Size: pick(d, "1h", "24h", "48h", "1M"), Offset: pick(d, "", "24h", "-24h", "1M"), TruncateTo: pick(d, "", "h", "d", "w", "M")}
		if d.IntN(3) == 0 {
			def.Legacy = &LegacyWindow{Version: 3, Size: pick(d, "1h", "1d", "1M"), Offset: pick(d, "", "-1d", "1M"), TruncateTo: pick(d, "", "None"), Location: s.zone}
		}
	case 3:
		def.Schedule, def.Window = d.cron(), window
		fallthrough
	default:
		def.Grain = must(calendar.ParseGrain(pick(d, "30min", "hour", "hour", "6h", "day", "day", "day", "week", "month", "2w", "3w", "2mo", "6mo")))
	}
	if def.Grain.Unit != 0 && def.Grain.Unit <= calendar.Day && d.IntN(3) == 0 {
		def.Expect = &Expect{Weekdays: []time.Weekday{time.Monday, time.Tuesday, time.Thursday, time.Friday}}
	}
	for _, key := range []string{"site", "tier"} {
		if d.IntN(3) == 0 {
			def.Keys = append(def.Keys, Key{Name: key, Values: pick(d, []string{"a", "b"}, []string{"a", "b", "c"})})
		}
	}
	return def
}

func (d dice) step() calendar.Step {
	return must(calendar.ParseStep(pick(d, "0", "0", "0d", "1h", "5h", "26h", "1d", "3d", "1w", "0mo", "1mo", "2h after", "1d after")))
}

func (d dice) input(in *Definition) Input {
	input := Input{Alias: in.Name, Dataset: in.Name, Keys: map[string]KeyRule{}, AllowMissing: pick(d, Allowance{}, Allowance{Count: 2}, Allowance{Percent: 30})}
	switch input.Time.Kind = pick(d, TimeDefault, TimeDefault, TimeDefault, TimeOverlap, TimeEquals, TimeRange, TimeRange, TimeRange, TimeRange,
		TimeSince, TimeValues, TimeLatest, TimeAll, TimeAsOf, TimeAsOf, TimePrevious, TimePrevious, TimeLast, TimeLast); input.Time.Kind {
	case TimeRange:
		input.Time.From, input.Time.To, input.Time.Unaligned = d.step(), d.step(), d.IntN(4) == 0
		if d.IntN(6) == 0 {
			input.Time.From, input.Time.FromDate = calendar.Step{}, in.Marks.Start
		}
	case TimeLast:
		input.Time.Count = pick[int64](d, 1, 2, 5, 30)
	case TimeSince:
		input.Time.Since = pick(d, calendar.Day, calendar.Week, calendar.Month)
	case TimeValues:
		input.Time.Values = in.Marks.Start.String()
	case TimeAsOf:
		input.Time.From = d.step()
	}
	for _, key := range in.Keys {
		if d.IntN(2) == 0 {
			input.Keys[key.Name] = pick(d, KeyRule{Kind: KeyEvery}, KeyRule{Kind: KeyLatest}, KeyRule{Kind: KeyAll}, KeyRule{Kind: KeyEquals, Key: "tier"},
				KeyRule{Kind: KeyValues, Values: []string{"b"}}, KeyRule{Kind: KeyMap, Key: "site", Map: map[string][]string{"a": {"a", "b"}, "b": {"b"}}})
		}
	}
	return input
}

// edge returns an edge between two random datasets, a good few periods after they start, or nil if its rule is impossible.
func (d dice) edge(input func(in *Definition) Input) *Edge {
	s := pick(d, scenes...)
	in, out := d.dataset("in", s), d.dataset("out", s)
	if d.IntN(4) == 0 { // one calendar on both sides has paths of its own
		out.TimeSpec = in.TimeSpec
	}
	out.Inputs = []Input{input(in)}
	model, problems := Compile([]*Definition{in, out})
	if problems != nil {
		return nil
	}
	days := int64(16)
	if min(model.byName["in"].Calendar.Shortest(), model.byName["out"].Calendar.Shortest()) >= calendar.DaySeconds {
		days = 400
	}
	return must(model.Bind(Binding{Now: in.Marks.Start.Instant(in.Frame, 0) + days*calendar.DaySeconds})).Dataset("out").Edges[0]
}

// some returns a few runs of a set's partitions.
func (d dice) some(s partition.Set) (some partition.Set) {
	if bounds := s.Bounds(); !s.Empty() {
		for range 1 + d.IntN(4) {
			lo, key := bounds.Lo+d.Int64N(bounds.Len()), d.Int64N(3)
			keys := pick(d, span.All.Set(), span.Between(key, key+2))
			some = some.Union(s.During(span.Range{Lo: lo, Hi: lo + 1 + d.Int64N(pick(d, 2, bounds.Len()))}).WithKeys(keys))
		}
	}
	return some
}
