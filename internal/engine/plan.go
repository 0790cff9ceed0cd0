package engine

import (
	"context"
	"fmt"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
)

// Plan is the answer to `plan`.
type Plan struct {
	Build   Sets `json:"build"`
	Blocked Sets `json:"blocked"`
	Waiting Sets `json:"waiting"`
	Absent  Sets `json:"absent"`
	// Rejected is the sources' partitions that are needed, and have failed a check.
	Rejected Sets `json:"rejected"`
	// Overwrites is the part of Build that is protected, or cannot be made again, and that the spec has named.
	Overwrites Sets `json:"overwrites"`
	// Reasons parts the sets above by cause, and adds what is unavailable or kept.
	Reasons []Reason `json:"reasons"`
	Tasks   int64    `json:"tasks"`
	// EstimatedSeconds adds up what the tasks took before, for the datasets that have run.
	EstimatedSeconds float64 `json:"estimated_seconds"`
	// Unmeasured counts the tasks that the estimate leaves out.
	Unmeasured int64 `json:"unmeasured_tasks"`
	// Promotion is set in an environment.
	Promotion *Forecast `json:"promotion,omitempty"`
}

// Plan says what Build would do.
func (e *Engine) Plan(ctx context.Context, req Request) (answer *Plan, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	if err := s.aim(ctx, true); err != nil {
		return nil, err
	}
	if err := s.observe(ctx); err != nil {
		return nil, err
	}
	p := plan.New(s.world, s.targets, s.reach, s.flags())
	s.warnPassedOver(p)
	s.warnOfFailedRuns(func(i int) partition.Set { return p.Steps[i].Build })
	steps := p.Steps
	answer = &Plan{
		Build:    setsOf(s.graph, func(i int) partition.Set { return steps[i].Build }),
		Blocked:  setsOf(s.graph, func(i int) partition.Set { return steps[i].Blocked }),
		Waiting:  setsOf(s.graph, func(i int) partition.Set { return steps[i].Waiting }),
		Absent:   setsOf(s.graph, func(i int) partition.Set { return steps[i].Absent }),
		Rejected: setsOf(s.graph, func(i int) partition.Set { return steps[i].Rejected }),
		Reasons:  reasonsOf(p),
	}
	answer.Overwrites = setsOf(s.graph, func(i int) partition.Set {
		return steps[i].Build.Intersect(p.Health[i].Protected.Union(p.Health[i].Lossy))
	})
	for _, d := range s.graph.Datasets {
		if set := steps[d.Index].Build; !set.Empty() {
			pace, err := s.book.Pace(ctx, d)
			if err != nil {
				return nil, err
			}
			tasks := build.Tasks(set, e.Project.Datasets[d.Name])
			answer.Tasks += tasks
			if pace == 0 {
				answer.Unmeasured += tasks
			}
			answer.EstimatedSeconds += pace.Seconds() * float64(tasks)
			if barred := e.Project.Barred(d.Name); barred != nil {
				e.warn(barred.Error())
			}
		}
	}
	if s.production != nil {
		answer.Promotion, err = s.forecast(ctx)
	}
	return answer, err
}

func (s *session) warnPassedOver(p *plan.Plan) {
	for _, step := range p.Steps {
		for _, passed := range step.PassedOver {
			e := passed.Edge
			s.warn(fmt.Sprintf("%s reads %s with %s, which sees only what exists, and passes over %s, which could be built\n    build %s first, or use `time: {from: start}`",
				e.Out.Name, e.Alias, e.Rule(), Describe(e.In, passed.Inputs), e.In.Name))
		}
	}
}

// Deps is the answer to `deps`.
type Deps struct {
	Inputs map[string]Set `json:"inputs"`
	// Partitions is what was asked about, or the sample.
	Partitions Set `json:"partitions"`
	// Aliases gives the dataset of each input that goes by another name.
	Aliases map[string]string `json:"aliases,omitempty"`
}

// Deps says which partitions some partitions read directly.
func (e *Engine) Deps(ctx context.Context, req Request) (answer *Deps, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	if err := e.one(req.Target); err != nil {
		return nil, err
	}
	if err := s.bind(ctx, []string{req.Target}); err != nil {
		return nil, err
	}
	targets, err := selectTargets(s.graph, []string{req.Target}, req)
	if err != nil {
		return nil, err
	}
	d, outputs := targets[0].Dataset, targets[0].Selected
	if req.Spec == "" {
		if outputs, err = sample(d, targets[0]); err != nil {
			return nil, err
		}
	}
	if err := s.observeWhatRulesSee(ctx, d.Edges); err != nil {
		return nil, err
	}
	answer = &Deps{Inputs: map[string]Set{}, Partitions: Set{d, outputs}, Aliases: map[string]string{}}
	for _, edge := range d.Edges {
		answer.Inputs[edge.Alias] = Set{edge.In, s.world.Needs(edge, outputs).Before(edge.In.BegunBefore)}
		if edge.Alias != edge.In.Name {
			answer.Aliases[edge.Alias] = edge.In.Name
		}
	}
	return answer, nil
}

// observeWhatRulesSee reads only the stores on whose contents some edges' own answers depend.
func (s *session) observeWhatRulesSee(ctx context.Context, edges []*graph.Edge) error {
	s.reach = make([]partition.Set, len(s.graph.Datasets))
	var all func(d *graph.Dataset)
	all = func(d *graph.Dataset) {
		s.reach[d.Index] = d.Begun()
		if d.Composite() {
			for _, member := range d.Edges {
				all(member.In)
			}
		}
	}
	for _, e := range edges {
		if e.Selective() || e.In.SkipsMissedRuns {
			all(e.In)
		}
	}
	if err := s.load(ctx); err != nil {
		return err
	}
	s.existenceOnly = true
	return s.observe(ctx)
}

// Impact is the answer to `impact`.
type Impact struct {
	Datasets Sets `json:"datasets"`
}

// Impact says which due partitions read some partitions, at any depth.
func (e *Engine) Impact(ctx context.Context, req Request) (answer *Impact, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	if err := e.one(req.Target); err != nil {
		return nil, err
	}
	names, err := e.Project.Select(req.Target + "+")
	if err != nil {
		return nil, err
	}
	if err := s.bind(ctx, names); err != nil {
		return nil, err
	}
	targets, err := selectTargets(s.graph, []string{req.Target}, req)
	if err != nil {
		return nil, err
	}
	var edges []*graph.Edge
	for _, name := range names {
		edges = append(edges, s.graph.Dataset(name).Readers...)
	}
	if err := s.observeWhatRulesSee(ctx, edges); err != nil {
		return nil, err
	}
	readers := plan.Impact(s.world, targets[0].Dataset, targets[0].Selected)
	return &Impact{setsOf(s.graph, func(i int) partition.Set { return readers[i] })}, nil
}
