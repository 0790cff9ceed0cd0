package plan

import (
	"math/rand/v2"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/span"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func scheduled(r *rand.Rand, name, zone, start string) *graph.Definition {
	const all = 1<<60 - 1
	def := &graph.Definition{Name: name, HasJob: true, Marks: graph.Marks{Start: must(calendar.ParseMoment(start))}}
	def.Frame = calendar.Frame{Zone: must(calendar.LoadZone(pick(r, zone, zone, "UTC"))), WeekStart: 1}
	def.Grain = must(calendar.ParseGrain(pick(r, "hour", "6h", "day", "day", "week")))
	def.Schedule = &calendar.Cron{
		Minutes: pick[uint64](r, 1, 1<<30), Hours: pick[uint64](r, 1, 1<<1, 1<<2, 1<<22, 0b1110, all), Days: all, Months: all, Weekdays: pick[uint64](r, all, all, 1<<1, 0b111110),
	}
	def.Window = &graph.DataWindow{
		MaxDelay: must(calendar.ParseDuration(pick(r, "0", "10min", "2h", "2h30min", "1d2h", "1mo"))),
		Amount:   must(calendar.ParseDuration(pick(r, "0", "6h", "1d", "2d", "1w"))),
	}
	return def
}

func TestRunsWriteEachPartitionOnceAndFindTheirUpstreamRuns(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 6))
		scene := pick(r, [2]string{"America/New_York", "2024-02-25"}, [2]string{"America/New_York", "2024-10-25"}, [2]string{"Australia/Lord_Howe", "2024-09-28"},
			[2]string{"America/Sao_Paulo", "2018-10-27"}, [2]string{"Pacific/Apia", "2011-12-22"})
		up, down := scheduled(r, "up", scene[0], scene[1]), scheduled(r, "down", scene[0], scene[1])
		down.Inputs = []graph.Input{{Alias: "up", Dataset: "up"}}
		model, problems := graph.Compile([]*graph.Definition{up, down})
		if problems != nil {
			t.Fatal(problems)
		}
		g := must(model.Bind(graph.Binding{}))
		start := up.Marks.Start.Instant(up.Frame, 0)
		runsOf := func(d *graph.Dataset, days int64) (runs []Run) {
			next := d.Expected.Bounds().Lo
			for tick := d.Ticks.At(start - 9*calendar.DaySeconds); d.Ticks.Start(tick) < start+days*calendar.DaySeconds; tick++ {
				if run, writes := RunAt(d, tick, span.One(0)); writes {
					if bounds := run.Writes.Bounds(); bounds.Lo != next || d.Calendar.Start(bounds.Hi) > run.At {
						t.Fatalf("seed %d: the run of %s at %s writes %s, after %s", seed, d.Name, d.Frame.Zone.Format(run.At), d.Grid.TimeSpec(bounds), d.Calendar.ID(next-1))
					}
					runs, next = append(runs, run), run.Writes.Bounds().Hi
				}
			}
			return runs
		}
		in, out := g.Dataset("up"), g.Dataset("down")
		// Every run of the input, far enough in both directions.
		upstream := runsOf(in, 110)
		for _, run := range runsOf(out, 55) {
			var read, want span.Builder
			for y := range run.Writes.Time().Values() {
				read.AddSet(out.Window(y).Set())
			}
			windows := read.Set()
			for _, candidate := range upstream {
				if written := in.Calendar.Instants(candidate.Writes.Bounds()); written.Lo >= windows.Bounds().Hi {
					break
				} else if len(windows.Intersect(written.Set())) > 0 {
					want.AddSet(span.One(in.Ticks.At(candidate.At)))
				}
			}
			var got span.Set
			for _, found := range run.Upstream {
				got = found.Ticks
			}
			if want := want.Set(); !got.Equal(want) {
				t.Fatalf("seed %d: the run at %s needs the ticks %v, want %v", seed, out.Frame.Zone.Format(run.At), got, want)
			}
		}
	}
}
