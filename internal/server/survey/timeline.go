package survey

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
)

// Boundaries between partitions are drawn only when each is at least this many pixels wide.
const leastPartitionWidth = 7

// View is the part of the timeline that a client has room for.
type View struct {
	Instants span.Range
	// Width is in pixels. Stretches that lie less than a pixel apart are merged, which bounds a row's size.
	Width int64
	// Filter is text that a dataset's name, its owner or one of its key values must hold.
	Filter string
	// Open names the datasets whose members and keys have rows of their own.
	Open []string
	Rows span.Range
	// Find names a dataset whose row the client wants to scroll to, and FindKeys a row of its keys.
	Find, FindKeys string
}

// Timeline is some rows of the timeline. Its times are Unix seconds.
type Timeline struct {
	Total      int64              `json:"total" doc:"The number of rows, of which these begin at offset."`
	Offset     int64              `json:"offset"`
	Found      *int64             `json:"found,omitempty" doc:"The number of the row that find names."`
	Matches    []string           `json:"matches,omitempty" doc:"Every dataset that passes the filter, if there is one."`
	Rows       []Row              `json:"rows"`
	Boundaries map[string][]int64 `json:"boundaries" doc:"Where partitions begin, for each calendar that is coarse enough to show them."`
}

// Row is a dataset, one tuple of its keys, or a member of a composite.
type Row struct {
	Kind       string                 `json:"kind" enum:"dataset,keys,member"`
	Dataset    string                 `json:"dataset"`
	Label      string                 `json:"label"`
	Health     plan.State             `json:"health" doc:"The most pressing state of any of its partitions."`
	Note       string                 `json:"note,omitempty"`
	Keys       string                 `json:"keys,omitempty" doc:"The part of a spec that selects the row's keys."`
	KeyValues  map[string]string      `json:"key_values,omitempty"`
	Expandable bool                   `json:"expandable,omitempty"`
	Calendar   string                 `json:"calendar,omitempty"`
	Start      *int64                 `json:"start,omitempty"`
	End        *int64                 `json:"end,omitempty"`
	States     map[plan.State][]int64 `json:"states" doc:"The starts and ends, in turn, of the stretches in which any partition has each state."`
	Late       []int64                `json:"late,omitempty"`
}

// track is the periods in which any of some tuples has each state.
type track struct {
	states   [len(plan.States)]span.Set
	late     span.Set
	expected span.Range
}

func (d *Dataset) trackOf(tuples span.Set) track {
	t := track{late: d.Late.TimeOver(tuples), expected: d.Expected.WithKeys(tuples).Bounds()}
	for i, set := range d.sets {
		t.states[i] = set.TimeOver(tuples)
	}
	return t
}

// health returns the most pressing state in a track.
func (d *Dataset) health(t track) plan.State {
	if d.Unknown() {
		return plan.Unreadable
	}
	for i, state := range plan.States {
		if len(t.states[i]) > 0 {
			return state
		}
	}
	return plan.NotExpected
}

// Timeline draws the rows in a view. Its cost follows the view's size in pixels, not its length in time.
func (s *Survey) Timeline(v View) Timeline {
	t := Timeline{Offset: v.Rows.Lo, Rows: []Row{}, Boundaries: map[string][]int64{}}
	// add counts n rows, and draws those of them that are in view.
	add := func(n int64, draw func(i int64) Row) {
		for i := range v.Rows.Intersect(span.Range{Lo: t.Total, Hi: t.Total + n}).Set().Values() {
			row := draw(i - t.Total)
			if _, known := t.Boundaries[row.Calendar]; !known && row.Calendar != "" {
				t.Boundaries[row.Calendar] = v.boundaries(s.byName[row.Dataset].Calendar)
			}
			t.Rows = append(t.Rows, row)
		}
		t.Total += n
	}
	for _, d := range s.Datasets {
		tuples, shown := d.keyRows(v)
		if !shown {
			continue
		}
		if v.Filter != "" {
			t.Matches = append(t.Matches, d.Name)
		}
		var sought span.Set
		if d.Name == v.Find {
			t.Found = new(t.Total)
		}
		if d.Name == v.Find && v.FindKeys != "" {
			sought, _ = d.tuplesOf(v.FindKeys) // for keys that have gone, the dataset's row will do
		}
		add(1, func(int64) Row { return d.datasetRow(v) })
		if d.Composite() && slices.Contains(v.Open, d.Name) {
			add(int64(len(d.Edges)), func(i int64) Row { return s.memberRow(v, d.Edges[i], d.Members[i]) })
		}
		for _, run := range d.worstFirst(tuples) {
			if found := sought.Intersect(run.Set()); len(found) > 0 {
				t.Found = new(t.Total + found[0].Lo - run.Lo)
			}
			add(run.Len(), func(i int64) Row { return d.keysRow(v, run.Lo+i) })
		}
	}
	return t
}

func (d *Dataset) datasetRow(v View) Row {
	row := d.row(v, d.whole)
	row.Kind, row.Label, row.Expandable = "dataset", d.Name, len(d.Keys) > 0 || d.Composite()
	dimensions := d.Grid.Space.Names
	if d.Calendar != nil {
		dimensions = append([]string{d.grain()}, dimensions...)
	}
	row.Note = strings.Join(dimensions, " × ")
	return row
}

func (d *Dataset) keysRow(v View, tuple int64) Row {
	row, values := d.row(v, d.trackOf(span.One(tuple))), d.Grid.Space.Tuple(tuple)
	row.Kind, row.Label, row.Keys, row.KeyValues = "keys", strings.Join(values, " · "), d.Grid.Space.Spec(tuple), map[string]string{}
	for key, name := range d.Grid.Space.Names {
		row.KeyValues[name] = values[key]
	}
	return row
}

// memberRow shows a member only within the marks under which it serves the composite.
func (s *Survey) memberRow(v View, e *graph.Edge, member graph.Member) Row {
	d := s.byName[member.Dataset]
	t := d.whole
	if d.Calendar != nil {
		t.expected = t.expected.Intersect(d.Calendar.Overlapping(e.Clip))
	}
	row := d.row(v, t)
	row.Kind, row.Label, row.Note = "member", d.Name, "member"
	for _, key := range e.Out.Grid.Space.Names {
		if values, limited := member.Where[key]; limited {
			row.Note += " for " + strings.Join(values, ", ")
		}
	}
	return row
}

func (d *Dataset) row(v View, t track) Row {
	row := Row{Dataset: d.Name, Health: d.health(t), States: map[plan.State][]int64{}, Late: v.stretches(d.Calendar, t.late, t.expected)}
	for i, state := range plan.States {
		if stretches := v.stretches(d.Calendar, t.states[i], t.expected); stretches != nil {
			row.States[state] = stretches
		}
	}
	row.Start, row.End = d.marks(t)
	if d.Calendar != nil {
		row.Calendar = d.Calendar.Fingerprint()
	}
	return row
}

// stretches returns the starts and ends of the time in view that some periods cover.
func (v View) stretches(c *calendar.Calendar, periods span.Set, within span.Range) (ends []int64) {
	if len(periods) == 0 {
		return nil
	}
	if c == nil {
		return []int64{v.Instants.Lo, v.Instants.Hi}
	}
	shown := c.Overlapping(v.Instants)
	pixel := max(shown.Len()/v.Width, 1) // in periods
	shown = shown.Intersect(within)
	for periods = periods.After(shown.Lo); len(periods) > 0 && periods[0].Lo < shown.Hi && !shown.Empty(); {
		stretch := periods[0]
		for periods = periods[1:]; len(periods) > 0 && periods[0].Lo < min(stretch.Hi+pixel, shown.Hi); {
			// Leap over all that ends within the next pixel, however many ranges that is.
			leap := max(len(periods)-len(periods.After(stretch.Hi+pixel)), 1)
			stretch.Hi, periods = periods[leap-1].Hi, periods[leap:]
		}
		instants := c.Instants(stretch.Intersect(shown))
		ends = append(ends, instants.Lo, instants.Hi)
	}
	return ends
}

func (v View) boundaries(c *calendar.Calendar) []int64 {
	starts := []int64{}
	if shown := c.Overlapping(v.Instants); shown.Len()*leastPartitionWidth <= v.Width {
		for ordinal := range shown.Set().Values() {
			starts = append(starts, c.Start(ordinal))
		}
	}
	return starts
}
