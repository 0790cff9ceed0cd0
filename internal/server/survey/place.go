package survey

import (
	"strings"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
)

const maxPlaceRows = 5000

// Place is where some partitions of one dataset lie on the timeline.
type Place struct {
	Dataset string     `json:"dataset"`
	Spec    string     `json:"spec"`
	Count   int64      `json:"count"`
	State   plan.State `json:"state" doc:"The most pressing state among them."`
	Worst   string     `json:"worst" doc:"The id of the first partition in that state."`
	Late    bool       `json:"late"`
	Keys    string     `json:"keys" doc:"The key part of their spec, if they all have the same keys."`
	Rows    []string   `json:"rows,omitempty" doc:"The key part of a spec for each tuple among them; left out when that is every tuple, or more than 5,000."`
	Start   *int64     `json:"start,omitempty"`
	End     *int64     `json:"end,omitempty"`
}

// Pick says which of the partitions in a stretch of time is meant.
type Pick string

// The picks. A gap is a partition that is due and is neither fresh nor kept.
const (
	PickRange    Pick = "range"
	PickWorst    Pick = "worst"
	PickFirst    Pick = "first"
	PickLast     Pick = "last"
	PickFirstGap Pick = "first_gap"
	PickLastGap  Pick = "last_gap"
)

// PlaceOf finds the expected partitions that a spec names. It returns nil if there are none.
func (d *Dataset) PlaceOf(spec string, now int64) (*Place, error) {
	selection, err := d.Grid.Select(spec, d.Frame, now)
	if err != nil {
		return nil, err
	}
	return d.place(spec, selection.Named.Intersect(d.Expected).Union(d.Due().WithKeys(selection.AnyTime))), nil
}

// PlaceAt picks among the expected partitions that overlap some instants and
// match the key part of a spec. It returns nil if there are none.
func (d *Dataset) PlaceAt(keys string, instants span.Range, pick Pick) (*Place, error) {
	tuples, err := d.tuplesOf(keys)
	if err != nil {
		return nil, err
	}
	periods := span.Range{Hi: 1}
	if d.Calendar != nil {
		periods = d.Calendar.Overlapping(instants)
	}
	among := d.Expected.WithKeys(tuples).During(periods)
	if pick == PickFirstGap || pick == PickLastGap {
		among = among.Intersect(d.Gaps())
	}
	if begun := among.Before(d.BegunBefore); pick == PickRange && !begun.Empty() {
		among = begun
	}
	if among.Empty() {
		return nil, nil
	}
	bounds := among.Bounds()
	switch pick {
	case PickRange:
		if d.Calendar != nil {
			return d.place(strings.TrimSuffix(d.Grid.TimeSpec(bounds)+"|"+keys, "|"), among), nil
		}
	case PickFirst, PickFirstGap:
		among = among.Before(bounds.Lo + 1)
	case PickLast, PickLastGap:
		among = among.From(bounds.Hi - 1)
	case PickWorst:
	}
	_, worst := d.worst(among)
	tuple, ordinal := worst.First()
	return d.place(d.Grid.ID(tuple, ordinal), partition.One(tuple, ordinal)), nil
}

func (d *Dataset) place(spec string, chosen partition.Set) *Place {
	if chosen.Empty() {
		return nil
	}
	state, worst := d.worst(chosen)
	p := &Place{
		Dataset: d.Name, Spec: spec, Count: chosen.Count(), State: state, Worst: d.Grid.ID(worst.First()),
		Late: !chosen.Intersect(d.Late).Empty(),
	}
	tuples := chosen.Keys()
	if tuples.Count() == 1 {
		p.Keys = d.Grid.Space.Spec(tuples[0].Lo)
	}
	if tuples.Count() < d.Grid.Space.All().Len() && tuples.Count() <= maxPlaceRows {
		for tuple := range tuples.Values() {
			p.Rows = append(p.Rows, d.Grid.Space.Spec(tuple))
		}
	}
	if d.Calendar != nil {
		instants := d.Calendar.Instants(chosen.Bounds())
		p.Start, p.End = &instants.Lo, &instants.Hi
	}
	return p
}
