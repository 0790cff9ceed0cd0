package scaffold

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/tabular"
)

// mostTried bounds the scans of one table.
const mostTried = 4

// candidate is a column that may say when each row is, and what the store makes of it.
type candidate struct {
	*source
	role  role
	unit  calendar.Unit // the finest of which all the sample's times are whole
	score float64
	// ambiguity is set if its dates can also be read another way.
	ambiguity *tabular.AmbiguousError
	// isPartition is set if the table is itself partitioned by it, by the day or finer.
	isPartition bool
}

// chooseTime partitions a table by its best time column, unless it is a table of things.
func (s *surveyor) chooseTime(ctx context.Context, plain *source, rows sample) (*source, error) {
	var scored []*candidate
	var failure error
	for _, c := range proposeTimes(plain, rows) {
		if err := s.scoreTime(ctx, c); err != nil {
			failure = cmp.Or(failure, err)
		} else if c.score > 0 {
			scored = append(scored, c)
		}
	}
	if len(scored) == 0 {
		return plain, failure
	}
	slices.SortStableFunc(scored, func(a, b *candidate) int { return cmp.Compare(b.score, a.score) })
	best := scored[0]
	if !best.isPartition && best.describesThings(rows) {
		plain.doubt("it was taken for a table of things, with no time; "+
			"if each row is an event at its %s, write time_column: %[1]s, grain: %s and start: %s",
			best.timeColumn, best.rhythm.cal.Grain(), best.rhythm.first)
		return plain, nil
	}
	for _, other := range scored[1:] {
		switch {
		case other.timeColumn == best.timeColumn && other.rhythm.isPlain() == best.rhythm.isPlain():
			return nil, best.ambiguity
		case other.timeColumn == best.timeColumn:
			best.doubt("no date in %s tells the day from the month, and this order gives the steadier series; "+
				"if it is wrong, write time_format: %q and start: %s",
				best.timeColumn, other.timeFormat, other.rhythm.first)
		case other.role == best.role && other.unit <= best.unit:
			best.doubt("%s may be the time column, rather than %s", other.timeColumn, best.timeColumn)
		}
	}
	return best.source, nil
}

// proposeTimes returns the columns that mostly read as times, those with the likeliest names first.
func proposeTimes(plain *source, rows sample) (candidates []*candidate) {
	for column, name := range rows.Header {
		formats := []string{""}
		times, err := rows.Times(column, "")
		var ambiguity *tabular.AmbiguousError
		if errors.As(err, &ambiguity) {
			formats = ambiguity.Formats[:]
		}
		for _, format := range formats {
			if format != "" {
				times, err = rows.Times(column, format)
			}
			if err != nil || !rows.holdsTimes(column, times) {
				continue
			}
			trial := *plain
			trial.timeColumn, trial.timeFormat = name, format
			trial.seen = newPartitionSet(rows.keysBeside(column, times))
			c := &candidate{source: &trial, role: roleOf(name), unit: rows.unitOf(column, times), ambiguity: ambiguity}
			c.isPartition = slices.Contains(rows.partitionedBy, name) && c.unit <= calendar.Day
			candidates = append(candidates, c)
		}
	}
	if i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.isPartition && c.ambiguity == nil }); i >= 0 {
		return candidates[i : i+1]
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.role, a.role) })
	return candidates[:min(len(candidates), mostTried)]
}

// scoreTime counts the rows that a candidate puts in partitions, less what speaks against it.
func (s *surveyor) scoreTime(ctx context.Context, c *candidate) error {
	// Later rows than the sample's may be finer than it.
	cal := calendar.DefaultFrame.Calendar(min(c.unit, calendar.Day).Grain())
	rows, err := s.contents.scan(ctx, c.source, cal)
	if err != nil || rows == 0 {
		return err
	}
	c.doubts = slices.Concat(c.doubts, s.contents.warnings)
	times := c.withoutOutliers(c.seen.times())
	r, fits := measure(times, c.unit.Grain())
	if found := fitRhythm(times, cal.Grain().Unit, false); !fits || found.isDense() {
		r = found
	}
	if r.cal.Grain().Unit < calendar.Day && (!r.isDense() || r.present < 3) {
		r = fitRhythm(wholeDays(times), calendar.Day, false)
	}
	c.rhythm = &r
	c.score = float64(rows) * float64(1+c.role)
	if !r.isPlain() {
		c.score *= 0.8
	}
	if r.cal.Grain().Unit > calendar.Day {
		c.score *= 0.95 // a column of years often stands beside the dates
	}
	return nil
}

func wholeDays(times []time.Time) (days []time.Time) {
	for _, t := range times {
		days = append(days, t.Truncate(24*time.Hour))
	}
	return slices.Compact(days)
}

// withoutOutliers drops a first time that lies far before all the rest, as 1970-01-01 does where it stands for none.
func (c *candidate) withoutOutliers(times []time.Time) []time.Time {
	const fewest, year = 5, 365 * calendar.DaySeconds
	if len(times) < fewest {
		return times
	}
	gap, rest := times[1].Unix()-times[0].Unix(), times[len(times)-1].Unix()-times[1].Unix()
	if gap < max(5*year, 2*rest) {
		return times
	}
	c.doubt("the rows of %s lie long before the others, and the start leaves them out", times[0].Format(time.DateOnly))
	return c.withoutOutliers(times[1:])
}

// describesThings reports whether the column tells something about each row, rather than when it happened.
func (c *candidate) describesThings(rows sample) bool {
	isNamed := rows.namesThings()
	hasID := rows.hasUnique("id", "uuid", "key", "code", "number", "no")
	switch c.role {
	case attribute:
		return isNamed || hasID || !c.rhythm.isDense()
	case origin:
		return isNamed || hasID && !c.rhythm.isDense()
	}
	return isNamed && !c.rhythm.isDense()
}
