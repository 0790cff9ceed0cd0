package ledger

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// Entry says whose a record is. Its id never changes; its name and place follow the dataset.
type Entry struct {
	ID          int64
	Name, Place string
	// Written is the place as it was typed, before variables were replaced.
	Written string
	// Shape is the calendar and keys. A record of another shape under the same ID counts for nothing.
	Shape string
	// FirstName and FirstPlace are those that the record began with.
	FirstName, FirstPlace string
	// Job and Inputs tell a renamed dataset that has no place. Job is 0 for a source.
	Job    uint64
	Inputs Inputs
}

// Inputs is a list of records' ids, in a form that compares.
type Inputs string

// InputsOf returns the list of some ids, in any order.
func InputsOf(ids []int64) Inputs {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.FormatInt(id, 10)
	}
	slices.Sort(texts)
	return Inputs(strings.Join(slices.Compact(texts), " "))
}

// Has reports whether the list holds an id.
func (in Inputs) Has(id int64) bool {
	return slices.Contains(strings.Fields(string(in)), strconv.FormatInt(id, 10))
}

// Listed is an entry of a ledger.
type Listed struct {
	Entry
	// Used is set once the record has held a partition.
	Used bool
	// Format1 is set for a record that no project has converted. Only its ID, Name and Shape are known.
	Format1 bool
}

// Catalog is the entries of a ledger at one moment, the most recently written first.
type Catalog struct {
	Seq     int64
	Entries []Listed
}

// production is the environment of every record so far.
const production = ""

const entryColumns = "id, name, place, written, shape, first_name, first_place, job, inputs"

// entryFields returns where to scan entryColumns, and a function to call after each row.
func entryFields(e *Entry) (fields []any, finish func()) {
	var job int64
	fields = []any{&e.ID, &e.Name, &e.Place, &e.Written, &e.Shape, &e.FirstName, &e.FirstPlace, &job, &e.Inputs}
	return fields, func() { e.Job = uint64(job) }
}

// Catalog lists the ledger's records.
func (l *Ledger) Catalog(ctx context.Context) (c Catalog, err error) {
	err = l.read(ctx, func(q querier, m meta) error {
		c.Seq = m.seq
		if m.seq == 0 {
			return nil
		}
		var row Listed
		converted := map[int64]bool{}
		fields, finish := entryFields(&row.Entry)
		if m.format > 1 {
			query := "SELECT " + entryColumns + ", used > 0 FROM partita_records WHERE environment = $1 ORDER BY version DESC, id"
			err := each(ctx, q, query, []any{production}, append(fields, &row.Used), func() error {
				finish()
				c.Entries = append(c.Entries, row)
				converted[row.ID] = true
				return nil
			})
			if err != nil {
				return err
			}
		}
		row = Listed{Used: true, Format1: true}
		query := "SELECT id, name, shape FROM " + tableIn(m.format, "partita_format1") + " ORDER BY version DESC, id"
		return each(ctx, q, query, nil, []any{&row.ID, &row.Name, &row.Shape}, func() error {
			if !converted[row.ID] {
				c.Entries = append(c.Entries, row)
			}
			return nil
		})
	})
	return c, err
}

// Past is what a record says of its partitions, before they can be numbered.
type Past struct {
	// Values has every value of each key.
	Values [][]string
	// Present was there when last looked for.
	Present []graph.Holding
	// Seen has been there, and decides its value's marks. Released would, but its loss has been accepted.
	Seen, Released []graph.Holding
	// Built was made by its job, and not taken on trust.
	Built []graph.Holding
}

// Past reads a record without a graph. With valuesOnly it leaves out all but Values.
func (l *Ledger) Past(ctx context.Context, e Entry, cal *calendar.Calendar, keys int, valuesOnly bool) (past Past, err error) {
	var sets map[string]portable
	var made portable
	err = l.read(ctx, func(q querier, m meta) (err error) {
		sets, made, err = readSets(ctx, q, m, e)
		return err
	})
	if err != nil || sets == nil {
		return past, err
	}
	past.Values = valuesOf(append(slices.Collect(maps.Values(sets)), made), keys)
	if valuesOnly {
		return past, nil
	}
	past.Present, past.Built = sets["present"].holdings(cal, keys), made.holdings(cal, keys)
	past.Seen = past.Present
	if len(sets["gone"])+len(sets["lapsed"])+len(sets["empty"]) > 0 {
		past.Seen, past.Released = seenAndReleased(sets, cal, keys)
	}
	return past, nil
}

func (p portable) holdings(cal *calendar.Calendar, keys int) []graph.Holding {
	holdings := make([]graph.Holding, 0, len(p))
	for _, g := range p {
		ordinals := g.ordinals(cal)
		for _, text := range g.keys {
			holdings = append(holdings, graph.Holding{Keys: keyValues(nil, text, keys), Periods: ordinals})
		}
	}
	return holdings
}

func seenAndReleased(sets map[string]portable, cal *calendar.Calendar, keys int) (seen, released []graph.Holding) {
	present, empty, gone := sets["present"].byTuple(cal), sets["empty"].byTuple(cal), sets["gone"].byTuple(cal)
	lapsed, corrected := sets["lapsed"].byTuple(cal), sets["corrected"].byTuple(cal)
	for _, text := range tuplesOf([]portable{sets["present"], sets["gone"]}) {
		values := keyValues(nil, text, keys)
		if periods := present[text].Union(gone[text]).Subtract(lapsed[text]); len(periods) > 0 {
			// An empty partition may be where a value began, but it is no sign of life.
			periods = periods.Subtract(empty[text]).Union(span.One(periods[0].Lo))
			seen = append(seen, graph.Holding{Keys: values, Periods: periods})
		}
		if periods := lapsed[text].Intersect(corrected[text].Union(empty[text])); len(periods) > 0 {
			released = append(released, graph.Holding{Keys: values, Periods: periods})
		}
	}
	return seen, released
}

// readSets returns the plain sets of a record of any format, or nil if it has none of that shape.
// built is what the job has made.
func readSets(ctx context.Context, q querier, m meta, e Entry) (sets map[string]portable, built portable, err error) {
	var shape string
	var blob sql.RawBytes
	found := false
	if m.format > 1 {
		err = each(ctx, q, "SELECT shape, record FROM partita_records WHERE id = $1", []any{e.ID}, []any{&shape, &blob}, func() error {
			found = true
			s, err := decodeStored(blob)
			if err != nil || shape != e.Shape {
				return err
			}
			sets = s.sets
			for _, l := range s.layers {
				if l.way == state.Built || l.way == state.BuiltEarly {
					built = append(built, l.set...)
				}
			}
			return nil
		})
	}
	if found || err != nil {
		return sets, built, err
	}
	query := "SELECT record FROM " + tableIn(m.format, "partita_format1") + " WHERE id = $1 AND shape = $2"
	err = each(ctx, q, query, []any{e.ID, e.Shape}, []any{&blob}, func() error {
		old, err := decodeFormat1(blob)
		sets = old.sets
		sets["gone"], sets["lapsed"] = sets["deleted"], sets["deleted"]
		return err
	})
	return sets, nil, err
}

// tuplesOf returns each tuple's text once. It keeps the sets' order, in which tuples are quickest to number.
func tuplesOf(sets []portable) []string {
	largest := 0
	for _, set := range sets {
		largest = max(largest, len(set))
	}
	texts, seen := make([]string, 0, largest), make(map[string]bool, largest)
	for _, set := range sets {
		for _, g := range set {
			for _, text := range g.keys {
				if !seen[text] {
					seen[text] = true
					texts = append(texts, text)
				}
			}
		}
	}
	return texts
}

func valuesOf(sets []portable, keys int) [][]string {
	values := make([][]string, keys)
	var tuple []string
	for _, text := range tuplesOf(sets) {
		tuple = keyValues(tuple[:0], text, keys)
		for key, value := range tuple {
			values[key] = append(values[key], value)
		}
	}
	return values
}

func (p portable) byTuple(cal *calendar.Calendar) map[string]span.Set {
	periods := make(map[string]span.Set, len(p))
	for _, g := range p {
		ordinals := g.ordinals(cal)
		for _, text := range g.keys {
			periods[text] = periods[text].Union(ordinals)
		}
	}
	return periods
}

// ValuesRead returns, for each key of a dataset, the values that any record says a job has read.
func (l *Ledger) ValuesRead(ctx context.Context, e Entry, keys int) ([]map[string]bool, error) {
	read := make([]map[string]bool, keys)
	for key := range read {
		read[key] = map[string]bool{}
	}
	note := func(set portable) {
		for key, values := range valuesOf([]portable{set}, keys) {
			for _, value := range values {
				read[key][value] = true
			}
		}
	}
	return read, l.read(ctx, func(q querier, m meta) error {
		if m.format == 1 {
			return nil
		}
		var blob sql.RawBytes
		return each(ctx, q, "SELECT record FROM partita_records WHERE job <> 0", nil, []any{&blob}, func() error {
			s, err := decodeStored(blob)
			for _, layer := range s.layers {
				for _, route := range layer.saw {
					if route.dataset == e.ID && route.shape == e.Shape {
						note(route.set)
					}
				}
			}
			return err
		})
	})
}
