package partition

import (
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

func TestAnIDIsASpecWhereTheClockSkipsItsLabel(t *testing.T) {
	for _, c := range []struct {
		zone, day string
		grain     calendar.Grain
	}{
		{"America/New_York", "2024-03-10", calendar.Grain{Unit: calendar.Hour, N: 2}},
		{"America/New_York", "2024-03-10", calendar.Hour.Grain()},
		{"Australia/Lord_Howe", "2024-10-06", calendar.Grain{Unit: calendar.Minute, N: 20}},
	} {
		zone, err := calendar.LoadZone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		frame := calendar.Frame{Zone: zone}
		g := Grid{Calendar: frame.Calendar(c.grain), Space: NewSpace(nil, nil)}
		day, err := g.Select(c.day, frame, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, ordinal := range day.Named.Each() {
			for _, periods := range []span.Range{{Lo: ordinal, Hi: ordinal + 1}, {Lo: ordinal - 1, Hi: ordinal + 1}, {Lo: ordinal, Hi: ordinal + 2}} {
				spec := g.TimeSpec(periods)
				got, err := g.Select(spec, frame, 0)
				if err != nil || !got.Named.Equal(Run(0, periods)) {
					t.Errorf("%s by %s: %s names %d partitions, %v", c.zone, c.grain, spec, got.Named.Count(), err)
				}
			}
		}
	}
}
