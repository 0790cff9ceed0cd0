package engine

import (
	"context"
	"fmt"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/plan"
)

// Status is the answer to `status`.
type Status struct {
	Datasets map[string]*DatasetStatus `json:"datasets"`
	// Order holds the same, inputs first.
	Order []*DatasetStatus `json:"-"`
}

// DatasetStatus is the state of one dataset's selected partitions.
type DatasetStatus struct {
	Dataset            *graph.Dataset `json:"-"`
	Fresh              Set            `json:"fresh"`
	Stale              Set            `json:"stale"`
	Kept               Set            `json:"kept"`
	Missing            Set            `json:"missing"`
	Unavailable        Set            `json:"unavailable"` // the part of Missing that its store holds, and cannot serve just now
	Rejected           Set            `json:"rejected"`    // the part of Missing that has failed a check
	AvailableIntervals []string       `json:"available_intervals"`
	MissingIntervals   []string       `json:"missing_intervals"`
	// Late, Running and Failed cut across the four states.
	Late    Set  `json:"late"`
	Running Set  `json:"running"`
	Failed  Set  `json:"failed"`
	Paused  bool `json:"paused,omitempty"`
	// MissingOutright is the part of Missing that no store holds.
	MissingOutright Set `json:"-"`
	// Gaps names the members behind a composite's missing partitions.
	Gaps []Gap `json:"gaps,omitempty"`
	// Suggestions are marks that the data suggests.
	Suggestions []string `json:"suggestions,omitempty"`
}

// Gap is what one member lacks, and what of its composite is missing for it.
type Gap struct {
	Member  string `json:"member"`
	Lacks   Set    `json:"lacks"`
	Missing Set    `json:"missing"`
}

// Complete reports whether everything selected is there and not stale.
func (s *Status) Complete() bool {
	for _, d := range s.Order {
		if !d.Missing.Empty() || !d.Stale.Empty() {
			return false
		}
	}
	return true
}

// Status says what is there.
func (e *Engine) Status(ctx context.Context, req Request) (answer *Status, err error) {
	var grain calendar.Grain
	if req.Grain != "" {
		if grain, err = calendar.ParseGrain(req.Grain); err != nil {
			return nil, err
		}
	}
	s := e.newSession(req)
	defer s.close(&err)
	if err := s.aim(ctx, false); err != nil {
		return nil, err
	}
	if err := s.checkColumns(); err != nil {
		return nil, err
	}
	if err := s.observe(ctx); err != nil {
		return nil, err
	}
	answer = &Status{Datasets: map[string]*DatasetStatus{}}
	health := s.world.Assess(s.reach)
	for _, t := range s.targets {
		status := describeStatus(plan.StatusOf(s.world, health, t), grain)
		answer.Datasets[t.Dataset.Name], answer.Order = status, append(answer.Order, status)
	}
	return answer, nil
}

func (s *session) checkColumns() error {
	for _, d := range s.graph.Datasets {
		if s.request.Columns == nil || s.Project.Datasets[d.Name].Store.Kind.Takes("columns") {
			return nil
		}
	}
	return fault.Usagef("--columns asks about a Druid datasource, and there is none here").WithFix("leave it off")
}

func describeStatus(s plan.Status, grain calendar.Grain) *DatasetStatus {
	d := s.Dataset
	available, missing := s.Intervals(grain)
	status := &DatasetStatus{
		Dataset: d, Paused: s.Paused, MissingOutright: Set{d, s.MissingOutright()},
		Fresh: Set{d, s.Fresh}, Stale: Set{d, s.Stale}, Kept: Set{d, s.Kept}, Missing: Set{d, s.Missing},
		Unavailable: Set{d, s.Unavailable}, Rejected: Set{d, s.Rejected},
		Late: Set{d, s.Late}, Running: Set{d, s.Running}, Failed: Set{d, s.Failed},
		AvailableIntervals: intervals(d.Frame.Zone, available), MissingIntervals: intervals(d.Frame.Zone, missing),
	}
	for _, gap := range s.Gaps {
		status.Gaps = append(status.Gaps, Gap{gap.Member.Name, Set{gap.Member, gap.Lacks}, Set{d, gap.Missing}})
	}
	for _, late := range s.LateStarts() {
		owner := "it"
		if late.Member {
			owner = "its member " + late.Owner
		} else if late.Owner != "" {
			owner = late.Owner
		}
		status.Suggestions = append(status.Suggestions, fmt.Sprintf("in %s, %s has no data before %s; if none is due, give it `start: %s`", d.Name, owner, late.First, late.First))
	}
	return status
}

// Arrived reports whether all that a spec names is due, there and fresh, or else what it is waiting for.
// The spec is read at req.Now, so that `today` stays the same day, and judged at now. It checks a source, and tells what fails.
func (e *Engine) Arrived(ctx context.Context, req Request, now int64, tell func(Finding)) (awaited string, err error) {
	asked := req.Now
	req.Now = now
	s := e.newSession(req)
	defer s.close(&err)
	if err := e.one(req.Target); err != nil {
		return "", err
	}
	filters, err := parseFilters(req.Where)
	if err != nil {
		return "", err
	}
	s.introduces, s.introducing = true, filters // a key value that is to be discovered may be the very thing awaited
	if err := s.bind(ctx, []string{req.Target}); err != nil {
		return "", err
	}
	d := s.graph.Dataset(req.Target)
	selected, _, err := d.SelectAhead(req.Spec, filters, asked)
	if err == nil && selected.Empty() {
		err = nothingLeft(d, req.Spec, req.Now)
	}
	if err == nil {
		err = s.checkColumns()
	}
	if err != nil {
		return "", err
	}
	target := plan.Target{Dataset: d, Selected: selected.Before(d.BegunBefore), Named: selected.Before(d.BegunBefore)}
	s.reach = plan.Reach(s.graph, []plan.Target{target})
	if err := s.load(ctx); err != nil {
		return "", err
	}
	_, unsteady, err := s.observeAndAdmit(ctx, target, true, tell)
	if err != nil {
		return "", err
	}
	status := plan.StatusOf(s.world, s.world.Assess(s.reach), target)
	switch unsettled := selected.From(d.DueBefore).Union(status.Fresh.Subtract(s.world.Serves(d, status.Fresh))); {
	case !unsettled.Empty():
		return Describe(d, unsettled) + " is not due", nil
	case !status.MissingOutright().Empty():
		return Describe(d, status.MissingOutright()) + " is missing", nil
	case len(unsteady) > 0:
		return Describe(d, selected) + " is still changing", nil
	case !status.Rejected.Empty():
		return Describe(d, status.Rejected) + " is rejected", nil
	case !status.Unavailable.Empty():
		return Describe(d, status.Unavailable) + " is unavailable", nil
	case !status.Stale.Empty():
		return Describe(d, status.Stale) + " is stale", nil
	}
	return "", nil
}
