package calendar

import (
	"fmt"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/span"
)

// labels numbers the readings at which periods begin, skipped by the clock or not.
type labels interface {
	wall(n int64) Wall
	floor(w Wall) int64 // the last label at or before w
}

// Calendar tiles the timeline with periods, numbered by consecutive ordinals.
// A period begins at the first instant at which the clock reads its label or
// later. Equal calendars are the same pointer.
type Calendar struct {
	frame    Frame
	grain    Grain
	cron     Cron
	labels   labels
	skips    func() []skip
	shortest int64
	longest  int64
}

// skip is a run of labels that the clock jumps over whole. They have no ordinal.
type skip struct {
	label   int64 // the first label after the run
	count   int64
	skipped int64 // in this run and all before it
}

type calendarKey struct {
	frame Frame
	grain Grain
	cron  Cron
}

var calendars sync.Map

// Calendar returns the calendar of a grain in this frame.
func (f Frame) Calendar(g Grain) *Calendar {
	if g.Unit != Week {
		f.WeekStart = time.Monday
	}
	if g.Unit < Day {
		f.DayStart = 0
	}
	f.firstWeek = f.phase(g)
	return intern(calendarKey{frame: f, grain: g}, func(c *Calendar) {
		c.labels, c.shortest, c.longest = f.labels(g), g.Shortest(), g.Longest()
	})
}

// Ticks returns the calendar with one period for each tick of a schedule,
// spanning to the next. The schedule must fire.
func (z *Zone) Ticks(cron Cron) *Calendar {
	return intern(calendarKey{frame: Frame{Zone: z, WeekStart: time.Monday}, cron: cron}, func(c *Calendar) {
		ticks := newTickLabels(cron)
		c.labels = ticks
		c.shortest, c.longest = ticks.gaps()
	})
}

func intern(key calendarKey, fill func(*Calendar)) *Calendar {
	known, ok := calendars.Load(key)
	if !ok {
		c := &Calendar{frame: key.frame, grain: key.grain, cron: key.cron}
		fill(c)
		c.skips = sync.OnceValue(c.findSkips)
		known, _ = calendars.LoadOrStore(key, c)
	}
	return known.(*Calendar)
}

func (c *Calendar) findSkips() (skips []skip) {
	var skipped int64
	for _, e := range c.frame.Zone.eras[1:] {
		// Of the labels that all begin when the clock lands, only the last has any length.
		landing := Wall(e.start + e.offset)
		if int64(landing-e.high) <= c.shortest {
			continue
		}
		last := c.labels.floor(landing)
		if count := last - c.labels.floor(e.high) - 1; count > 0 {
			skipped += count
			skips = append(skips, skip{last, count, skipped})
		}
	}
	return skips
}

// Zone is the calendar's time zone.
func (c *Calendar) Zone() *Zone { return c.frame.Zone }

// Grain is the calendar's grain, or the zero Grain for a schedule's ticks.
func (c *Calendar) Grain() Grain { return c.grain }

// Shortest is the least distance between two labels on the wall clock, in seconds.
func (c *Calendar) Shortest() int64 { return c.shortest }

// Longest is the greatest distance between two labels on the wall clock, in seconds.
func (c *Calendar) Longest() int64 { return c.longest }

// Fingerprint tells calendars apart in the ledger, so its form must not change.
func (c *Calendar) Fingerprint() string {
	if c.grain.Unit == 0 {
		return fmt.Sprintf("%s cron %s", c.frame.Zone.Name(), c.cron.Fingerprint())
	}
	text := fmt.Sprintf("%s %s %d %d", c.frame.Zone.Name(), c.grain, c.frame.WeekStart, c.frame.DayStart)
	if c.frame.firstWeek != 0 {
		text += fmt.Sprintf(" +%dw", c.frame.firstWeek)
	}
	return text
}

// ZoneIn returns the name of the zone in a fingerprint.
func ZoneIn(fingerprint string) string {
	zone, _, _ := strings.Cut(fingerprint, " ")
	return zone
}

// Label returns the reading at which a period begins.
func (c *Calendar) Label(ordinal int64) Wall {
	skips := c.skips()
	if i := sort.Search(len(skips), func(i int) bool { return skips[i].label-skips[i].skipped > ordinal }); i > 0 {
		ordinal += skips[i-1].skipped
	}
	return c.labels.wall(ordinal)
}

// AtWall returns the period that holds a reading. Where the clock skips that
// period whole, it returns the next.
func (c *Calendar) AtWall(w Wall) int64 {
	n, skips := c.labels.floor(w), c.skips()
	if i := sort.Search(len(skips), func(i int) bool { return skips[i].label-skips[i].count > n }); i > 0 {
		return max(n, skips[i-1].label) - skips[i-1].skipped
	}
	return n
}

// At returns the period that holds an instant.
func (c *Calendar) At(instant int64) int64 { return c.AtWall(c.frame.Zone.Reached(instant)) }

// Start returns the first instant of a period.
func (c *Calendar) Start(ordinal int64) int64 { return c.frame.Zone.Instant(c.Label(ordinal)) }

// End returns the instant after a period's last.
func (c *Calendar) End(ordinal int64) int64 { return c.Start(ordinal + 1) }

// Overlapping returns the periods that overlap a range of instants. An unbounded end stays so.
func (c *Calendar) Overlapping(instants span.Range) span.Range {
	if instants.Empty() {
		return span.Range{}
	}
	periods := span.All
	if instants.Lo > span.Min {
		periods.Lo = c.At(instants.Lo)
	}
	if instants.Hi < span.Max {
		periods.Hi = c.At(instants.Hi-1) + 1
	}
	return periods
}

// Instants returns the time that a range of periods covers.
func (c *Calendar) Instants(periods span.Range) span.Range {
	return span.Range{Lo: c.Start(periods.Lo), Hi: c.Start(periods.Hi)}
}

// Date returns the fields of a period's id and path, as a time in UTC: the
// label less the day's start, or the reading at which a tick fires.
func (c *Calendar) Date(ordinal int64) time.Time {
	if c.grain.Unit == 0 {
		return c.frame.Zone.Wall(c.Start(ordinal)).Time()
	}
	return (c.Label(ordinal) - Wall(c.frame.DayStart)).Time()
}

// Named returns the period whose Date is exactly date, if there is one.
func (c *Calendar) Named(date Wall) (ordinal int64, ok bool) {
	ordinal = c.AtWall(date + Wall(c.frame.DayStart))
	return ordinal, c.Date(ordinal).Unix() == int64(date)
}

// ID returns a period's time id.
func (c *Calendar) ID(ordinal int64) string {
	date := c.Date(ordinal)
	if c.grain.Unit == Quarter {
		return fmt.Sprintf("%d-Q%d", date.Year(), (date.Month()+2)/3)
	}
	// RFC 3339 has the fields in the same places, and is by far the quickest layout.
	var room [32]byte
	text := date.AppendFormat(room[:0], time.RFC3339)
	text[10], text[13] = '-', '-'
	return string(text[:idLengths[c.grain.Unit]])
}

// idLengths has the length of a time id by its unit, of which a schedule's ticks have none.
var idLengths = [...]int{0: 16, Minute: 16, Hour: 13, Day: 10, Week: 10, Month: 7, Year: 4}
