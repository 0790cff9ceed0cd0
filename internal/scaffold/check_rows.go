package scaffold

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/span"
)

// agreeing is the share of a file's rows that must lie in its period. A few may have come late.
const agreeing = 0.95

// verdict is what one column of a file says of the period that the file's path gives it.
type verdict struct {
	file, column, period string
	// inside is the share of the rows that lie in the period.
	inside      float64
	first, last time.Time
}

func (t *verdict) String() string {
	return fmt.Sprintf("by its name %s is of %s, but its column %s runs from %s to %s",
		t.file, t.period, t.column, t.first.Format(time.DateOnly), t.last.Format(time.DateOnly))
}

// checkRows holds each fit against its files' own rows. One that they contradict is doubted, or dropped if its numbers
// may be no times at all.
func (s *surveyor) checkRows(ctx context.Context, fits []*fit) (kept []*fit) {
	for _, f := range fits {
		switch against := s.contradiction(ctx, f); {
		case against == nil:
		case f.isWeak && against.inside == 0:
			doubt := fmt.Sprintf("%s, so the numbers in the names were taken for ids; "+
				"if they are times, write path: %s, grain: %s and start: %s",
				against, s.location(f.template), f.rhythm.cal.Grain(), f.rhythm.first)
			for _, file := range f.files {
				s.overruled[file] = doubt
			}
			continue
		default:
			f.doubts = append(slices.Clip(f.doubts), fmt.Sprintf(
				"%s; check the grain and the timezone, or to go by the rows, write file: with a glob in place of path:, "+
					"and time_column: %s",
				against, against.column))
		}
		kept = append(kept, f)
	}
	return kept
}

// contradiction checks a fit's first, middle and last files. It is nil unless most of those that hold times contradict their paths.
func (s *surveyor) contradiction(ctx context.Context, f *fit) (against *verdict) {
	if f.finest == 0 {
		return nil
	}
	var data []int
	for i, file := range f.files {
		if reader.FormatOf(file) != "" {
			data = append(data, i)
		}
	}
	if data == nil {
		return nil
	}
	balance := 0
	for _, i := range slices.Compact([]int{data[0], data[len(data)/2], data[len(data)-1]}) {
		switch found := s.checkFile(ctx, f.files[i], f.rhythm.cal, f.partitions[i].at); {
		case found == nil:
		case found.inside >= agreeing:
			balance--
		default:
			against = found
			balance++
		}
	}
	if balance < 0 {
		return nil
	}
	return against
}

// checkFile returns the verdict of the column that best bears out a file's period, or nil if none tells when its rows are.
func (s *surveyor) checkFile(ctx context.Context, name string, cal *calendar.Calendar, at int64) (best *verdict) {
	if !s.isTable(ctx, name) {
		return nil
	}
	f, _ := s.inspect(ctx, name) // it is a table
	plain := new(source)
	rows, err := s.contents.sample(ctx, plain.reader(), []*reader.File{f})
	if err != nil { // a query that reads it will say why
		return nil
	}
	if cal.Grain().Unit < calendar.Day { // a column of dates can say no more
		cal = calendar.DefaultFrame.Calendar(calendar.Day.Grain())
	}
	period := cal.At(at)
	for _, c := range proposeTimes(plain, rows) {
		found := rows.checkColumn(c, span.Between(cal.Start(period), cal.End(period)))
		found.file, found.period = f.Name, fmt.Sprintf("the %s %s", cal.Grain(), cal.ID(period))
		// In a snapshot, the times of things lie anywhere.
		isOfThings := c.role == attribute || c.role == origin && rows.namesThings()
		mayContradict := !isOfThings && c.unit <= cal.Grain().Unit
		if (mayContradict || found.inside >= agreeing) && (best == nil || found.inside > best.inside) {
			best = found
		}
	}
	return best
}

// checkColumn sets a column's times against some instants.
func (s sample) checkColumn(c *candidate, instants span.Set) *verdict {
	read, _ := s.Times(slices.Index(s.Header, c.timeColumn), c.timeFormat) // it was proposed because it reads
	var times []time.Time
	inside := 0
	for _, t := range read.Values {
		if !t.Valid {
			continue
		}
		times = append(times, t.At.UTC())
		if instants.Contains(t.At.Unix()) {
			inside++
		}
	}
	return &verdict{
		column: c.timeColumn, inside: float64(inside) / float64(len(times)),
		first: slices.MinFunc(times, time.Time.Compare), last: slices.MaxFunc(times, time.Time.Compare),
	}
}
