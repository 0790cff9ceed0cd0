package survey

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
)

// Rows of keys with these states come first. What a build passes through is left out, so that they keep their places.
var troubled = []plan.State{plan.Failed, plan.Rejected, plan.Blocked, plan.Missing, plan.Unavailable, plan.Stale}

// worstFirst returns some tuples in the order of their rows.
func (d *Dataset) worstFirst(tuples span.Set) (order []span.Range) {
	if len(tuples) == 0 {
		return nil
	}
	for _, state := range troubled {
		keys := d.In(state).Keys()
		order = append(order, tuples.Intersect(keys)...)
		tuples = tuples.Subtract(keys)
	}
	return append(order, tuples...)
}

// holds reports whether a text holds a filter, which is in lower case.
func holds(text, filter string) bool { return strings.Contains(strings.ToLower(text), filter) }

// keyRows returns the tuples that have rows in a view, and whether the dataset has one itself.
// A dataset that is found by a key value shows the tuples with that value, open or not.
func (d *Dataset) keyRows(v View) (tuples span.Set, shown bool) {
	space, filter := d.Grid.Space, strings.ToLower(strings.TrimSpace(v.Filter))
	if holds(d.Name, filter) || holds(d.Declared.Owner, filter) {
		if len(d.Keys) > 0 && slices.Contains(v.Open, d.Name) {
			return space.All().Set(), true
		}
		return nil, true
	}
	for key, values := range space.Values {
		var digits span.Builder
		for digit, value := range values {
			if holds(value, filter) {
				digits.Add(int64(digit), int64(digit)+1)
			}
		}
		tuples = tuples.Union(space.Where(key, digits.Set()))
	}
	return tuples, len(tuples) > 0
}

// tuplesOf reads the key part of a spec.
func (d *Dataset) tuplesOf(keys string) (span.Set, error) {
	if d.Calendar != nil && keys != "" {
		keys = "*|" + keys
	}
	selection, err := d.Grid.Select(keys, d.Frame, 0)
	return selection.AnyTime.Union(selection.Named.Keys()), err
}
