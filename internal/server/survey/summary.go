package survey

import (
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
)

// Summary describes a dataset and counts its partitions.
type Summary struct {
	Name        string               `json:"name"`
	Kind        string               `json:"kind" enum:"source,job,composite"`
	Description string               `json:"description,omitempty"`
	Owner       string               `json:"owner,omitempty"`
	Labels      map[string]string    `json:"labels,omitempty"`
	Grain       string               `json:"grain" doc:"A grain, run or none."`
	Timezone    string               `json:"timezone"`
	Keys        []string             `json:"keys"`
	KeySizes    []int                `json:"key_sizes" doc:"How many values each key has."`
	Inputs      []string             `json:"inputs" doc:"The datasets that it reads, or a composite's members."`
	Aliases     map[string]string    `json:"aliases,omitempty" doc:"The dataset behind each input that goes by another name."`
	Paused      bool                 `json:"paused"`
	Health      plan.State           `json:"health" doc:"The most pressing state of any of its partitions."`
	Counts      map[plan.State]int64 `json:"counts" doc:"Its due partitions, by state."`
	Late        int64                `json:"late"`
	Start       string               `json:"start,omitempty"`
	End         string               `json:"end,omitempty"`
	First       string               `json:"first,omitempty" doc:"The start as a project file gives it: a period's id, or the date of a whole day of shorter ones."`
	Last        string               `json:"last,omitempty" doc:"The end in the same way. Unlike end, it is included."`
	NextDue     string               `json:"next_due,omitempty"`
}

// Summaries describes every dataset, inputs first.
func (s *Survey) Summaries() []Summary {
	summaries := make([]Summary, len(s.Datasets))
	for i, d := range s.Datasets {
		summaries[i] = d.summary(d.Grid.Space.All().Set(), d.whole, s.Now)
	}
	return summaries
}

// SummaryOf describes the part of a dataset that has some keys, given as in a spec.
func (d *Dataset) SummaryOf(keys string, now int64) (Summary, error) {
	tuples, err := d.tuplesOf(keys)
	if err != nil {
		return Summary{}, err
	}
	return d.summary(tuples, d.trackOf(tuples), now), nil
}

// summary describes some tuples, whose track is t.
func (d *Dataset) summary(tuples span.Set, t track, now int64) Summary {
	summary := Summary{
		Name: d.Name, Kind: d.kind(), Description: d.Declared.Description, Owner: d.Declared.Owner, Labels: d.Declared.Labels,
		Grain: d.grain(), Timezone: d.Frame.Zone.Name(), Keys: append([]string{}, d.Grid.Space.Names...), Inputs: []string{},
		Aliases: map[string]string{}, Paused: d.Paused, Counts: map[plan.State]int64{}, Late: d.Late.WithKeys(tuples).Count(),
		KeySizes: []int{}, Health: d.health(t),
	}
	for _, values := range d.Grid.Space.Values {
		summary.KeySizes = append(summary.KeySizes, len(values))
	}
	for _, name := range d.Upstream() {
		if !slices.Contains(summary.Inputs, name) {
			summary.Inputs = append(summary.Inputs, name)
		}
	}
	for _, input := range d.Inputs {
		if input.Alias != input.Dataset {
			summary.Aliases[input.Alias] = input.Dataset
		}
	}
	for i, state := range plan.States {
		if state != plan.NotDue && len(t.states[i]) > 0 {
			summary.Counts[state] = d.sets[i].WithKeys(tuples).Count()
		}
	}
	format := func(instant *int64) string {
		if instant == nil || *instant == span.Max {
			return ""
		}
		return d.Frame.Zone.Format(*instant)
	}
	start, end := d.marks(t)
	summary.Start, summary.End = format(start), format(end)
	if start != nil {
		summary.First = d.markID(t.expected.Lo, *start)
	}
	if end != nil {
		summary.Last = d.markID(t.expected.Hi-1, *end)
	}
	if d.Calendar == nil || t.expected.Hi > d.DueBefore {
		summary.NextDue = format(new(d.nextDue(now)))
	}
	return summary
}

// markID names the first or the last period of a track. One that is shorter than a day goes by its date if the mark is at midnight.
func (d *Dataset) markID(period, mark int64) string {
	id := d.Calendar.ID(period)
	hour, minute, _ := d.Frame.Zone.Time(mark).Clock()
	if hour == 0 && minute == 0 && !d.ByRun() && len(id) > len(time.DateOnly) {
		return id[:len(time.DateOnly)]
	}
	return id
}

func (d *Dataset) kind() string {
	switch {
	case d.Composite():
		return "composite"
	case d.HasJob:
		return "job"
	}
	return "source"
}

func (d *Dataset) grain() string {
	switch {
	case d.Calendar == nil:
		return "none"
	case d.ByRun():
		return "run"
	}
	return d.Calendar.Grain().String()
}

// marks returns the instants at which a track begins and ends. Either is nil where there is no such mark.
func (d *Dataset) marks(t track) (start, end *int64) {
	if d.Calendar == nil || t.expected.Empty() {
		return nil, nil
	}
	instants := d.Calendar.Instants(t.expected)
	// A dataset with no end is expected up to the last year that calendars have.
	if d.Frame.Zone.Time(instants.Hi).Year() < calendar.LastYear {
		end = &instants.Hi
	}
	return &instants.Lo, end
}
