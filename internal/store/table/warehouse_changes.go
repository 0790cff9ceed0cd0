package table

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// part is some of a table's rows, of which a warehouse knows when they last changed.
type part struct {
	// From and To bound its time column, in seconds as timeOfKind reads them. They are equal if it may hold any time.
	From, To int64
	// Stamp names it, and moves whenever its rows change.
	Stamp string
}

// memo is what earlier scans of a warehouse's table found. Its parts were asked for before its rows were counted,
// so that a change between the two is seen the next time.
type memo struct {
	// Recipe is all else that the counts depend on.
	Recipe  string
	Parts   []part
	Periods span.Set
	Groups  []store.Group // of any key values
}

// scanChanges scans only the periods that the memo lacks, or that the warehouse's metadata says may have changed.
func (o *openTable) scanChanges(ctx context.Context, w *warehouse, q store.Query) ([]store.Group, error) {
	parts, err := w.changes(ctx, o)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		groups, _, err := o.scan(ctx, q)
		return groups, err
	}
	slices.SortFunc(parts, func(a, b part) int { return strings.Compare(a.Stamp, b.Stamp) })
	known := o.recall(q.Known.Data)
	now := memo{Recipe: o.recipe(), Parts: parts, Periods: known.Periods.Subtract(o.periodsChanged(known.Parts, parts))}
	var found store.Collector
	collect := func(groups []store.Group, periods span.Set) {
		for _, g := range groups {
			for _, e := range g.Entries {
				if periods.Contains(e.Ordinal) {
					found.AddEntry(g.Keys, e)
				}
			}
		}
	}
	collect(known.Groups, now.Periods)
	if needed := q.Periods.Subtract(now.Periods); len(needed) > 0 {
		groups, _, err := o.scan(ctx, store.Query{Periods: needed})
		if err != nil {
			return nil, err
		}
		collect(groups, needed)
		now.Periods = now.Periods.Union(needed)
	}
	now.Groups = found.Sorted()
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(now); err != nil {
		return nil, err
	}
	q.Known.Data = data.Bytes()

	found = store.Collector{}
	collect(q.Pick(nil, now.Groups, 0), q.Periods)
	return found.Sorted(), nil
}

// tolerateMetadata lets a scan go on where the warehouse refuses to tell of changes. It passes nil through.
func (o *openTable) tolerateMetadata(ctx context.Context, err error) error {
	if err == nil || isOutage(err) || ctx.Err() != nil {
		return err
	}
	cause, _, _ := strings.Cut(o.Set.Redact(err.Error()), "\n")
	o.Warn("no metadata", "the table %s is scanned each time, since the warehouse will not say when it last changed: %s",
		o.Dataset.Store.Location, cause)
	return nil
}

func (o *openTable) recipe() string {
	d := o.Dataset
	blanks := make([]bool, len(d.Keys))
	for i, key := range d.Keys {
		blanks[i] = slices.Contains(key.Values, "")
	}
	return fmt.Sprintf("%v %v %v %q %q %q %d", o.columns, o.PartitionColumns, blanks,
		d.Store.TimeFormat, d.Store.Own[updatedColumn], d.Zone.Name(), d.Frame.DayStart)
}

// recall returns an empty memo for one that does not apply.
func (o *openTable) recall(data []byte) (known memo) {
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&known) != nil || known.Recipe != o.recipe() {
		return memo{}
	}
	return known
}

// periodsChanged returns those that overlap a part which has come, gone or changed.
func (o *openTable) periodsChanged(before, after []part) span.Set {
	const inBefore, inAfter = 1, 2
	lists := map[part]int{}
	for _, p := range before {
		lists[p] |= inBefore
	}
	for _, p := range after {
		lists[p] |= inAfter
	}
	var changed span.Builder
	for p, in := range lists {
		if in == inBefore|inAfter {
			continue
		}
		if p.From == p.To || !o.typedTime() {
			return span.Between(span.Min, span.Max)
		}
		kind := o.columns[o.Time].kind
		last := p.To - 1
		if kind == tabular.Date {
			last = p.To - calendar.DaySeconds
		}
		changed.Add(o.Ordinal(timeOfKind(kind, p.From)), o.Ordinal(timeOfKind(kind, last))+1)
	}
	return changed.Set()
}
