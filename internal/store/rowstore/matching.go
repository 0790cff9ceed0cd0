package rowstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// Matcher spells the condition for a selection's rows. What a row costs does not grow with the number of key values.
type Matcher struct {
	// Keys has an expression for the text of each key.
	Keys []string
	// Literal spells a key's value.
	Literal func(value string) string
	// InPeriods is a condition for the rows of some periods.
	InPeriods func(span.Set) string
	// BareTuples is true where a list of tuples does not begin with VALUES.
	BareTuples bool
}

// Condition lists together the key values that want all of the slices' time, and halves that time for the others.
func (m Matcher) Condition(sel []store.Slice) string {
	if len(sel) == 0 {
		return AnyOf(nil)
	}
	var wanted span.Builder
	for _, s := range sel {
		wanted.Add(s.Periods.Lo, s.Periods.Hi)
	}
	periods := wanted.Set()
	tuples := tuplesWanting(periods, sel)
	var terms []string
	if len(tuples) > 0 {
		terms = append(terms, m.amongTuples(tuples))
	}
	bounds := periods.Bounds()
	middle := bounds.Lo + bounds.Len()/2
	for _, half := range []span.Range{{Lo: bounds.Lo, Hi: middle}, {Lo: middle, Hi: bounds.Hi}} {
		var rest []store.Slice
		for _, s := range sel {
			s.Periods = s.Periods.Intersect(half)
			if s.Periods.Len() > 0 && tuples[tupleOf(s)] == nil {
				rest = append(rest, s)
			}
		}
		if len(rest) > 0 {
			terms = append(terms, m.Condition(rest))
		}
	}
	return "(" + m.InPeriods(periods) + " AND " + AnyOf(terms) + ")"
}

func tupleOf(s store.Slice) string { return fmt.Sprintf("%q", s.Keys) }

// tuplesWanting returns the tuples of key values whose slices cover some periods, by tupleOf.
func tuplesWanting(periods span.Set, sel []store.Slice) map[string][]string {
	byTuple := map[string][]store.Slice{}
	for _, s := range sel {
		byTuple[tupleOf(s)] = append(byTuple[tupleOf(s)], s)
	}
	tuples := map[string][]string{}
	for name, own := range byTuple {
		var covered span.Builder
		for _, s := range own {
			covered.Add(s.Periods.Lo, s.Periods.Hi)
		}
		if slices.Equal(covered.Set(), periods) {
			tuples[name] = append([]string{}, own[0].Keys...)
		}
	}
	return tuples
}

// amongTuples tests each key by itself, which an index can serve, and then the tuples unless all combinations are wanted.
func (m Matcher) amongTuples(tuples map[string][]string) string {
	terms, keys, combinations := []string{"1 = 1"}, slices.Clone(m.Keys), 1
	for i := range keys {
		var values []string
		for _, tuple := range tuples {
			values = append(values, tuple[i])
		}
		slices.Sort(values)
		values = slices.Compact(values)
		if values[0] == "" {
			keys[i] = "coalesce(" + keys[i] + ", '')"
		}
		terms = append(terms, fmt.Sprintf("%s IN (%s)", keys[i], duck.List(values, m.Literal)))
		combinations = min(combinations*len(values), len(tuples)+1)
	}
	if combinations > len(tuples) {
		var rows []string
		for _, tuple := range tuples {
			rows = append(rows, "("+duck.List(tuple, m.Literal)+")")
		}
		slices.Sort(rows)
		list := strings.Join(rows, ", ")
		if !m.BareTuples {
			list = "VALUES " + list
		}
		terms = append(terms, fmt.Sprintf("(%s) IN (%s)", strings.Join(keys, ", "), list))
	}
	return strings.Join(terms, " AND ")
}
