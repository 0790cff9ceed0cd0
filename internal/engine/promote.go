package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/gate"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// A promotion is a build of production whose tasks copy, so it is as safe beside other builds as any. Its order of writes:
//
//  1. Production's partitions are claimed, where the environment's have the Basis that they would.
//  2. The environment's are checked, and staged in production. Production's are staged in the environment.
//  3. Production's are published and recorded, as by any build.
//  4. When no more can be, the environment's are claimed, replaced by what was staged there, and recorded.
//
// Up to step 4 the environment is as it was, so after a crash the same promotion can be made again. What that crash
// loses is the way back for the partitions that were published: those must be built again.

// promoter is the lease on an environment that is being promoted, and the owner of what is staged in it meanwhile.
const promoter = "promote"

// Promoted is the answer to `promote`.
type Promoted struct {
	Promoted Sets `json:"promoted"`
	// Build is what a build would still write.
	Build Sets `json:"build"`
	// Checks holds the first few checks that were not passed, warnings too.
	Checks      []Finding    `json:"checks,omitempty"`
	SetAside    []build.Copy `json:"set_aside,omitempty"`
	Interrupted bool         `json:"interrupted,omitempty"`
}

// Promote exchanges production's partitions that a build would write for an environment's that it would write alike.
// With an error, the answer still says what was done, if it got as far as planning.
func (e *Engine) Promote(ctx context.Context, name string, req Request, options build.Options) (answer *Promoted, err error) {
	p, err := existing(ctx, e.Project, name)
	if err != nil {
		return nil, err
	}
	own, err := openOwnLedger(ctx, p)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	lease, err := own.Hold(ctx, promoter)
	if err != nil {
		return nil, err
	}
	if lease == nil {
		return nil, fault.New(fault.Unmet, "the environment %s is being promoted already", name).WithFix("let that end")
	}
	defer lease.Release()
	env := *e
	env.Project, env.ledger, env.productionLedger = p, own, e.ledger
	return env.promote(ctx, req, options)
}

// promote is called on the environment's engine, which may write production's ledger.
func (e *Engine) promote(ctx context.Context, req Request, options build.Options) (answer *Promoted, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.looksBack, s.staysApart = true, true
	if err := s.aim(ctx, true); err != nil {
		return nil, err
	}
	production := s.beneath()
	if err := production.observeAndUpdate(ctx, nil); err != nil {
		return nil, err
	}
	if err := s.observeAndUpdate(ctx, nil); err != nil {
		return nil, err
	}
	p := &promotion{session: s, offers: make([]offer, len(s.graph.Datasets))}
	for i, d := range s.graph.Datasets {
		if p.offers[i], err = p.offerOf(ctx, d); err != nil {
			return nil, err
		}
	}
	result, err := build.Run(ctx, build.Setup{
		Project: production.Project, Loaded: e.loaded, Ledger: production.ledger, Book: production.book,
		Stores: production.backend, Checker: lentChecker{s.backend.Checker()},
		Targets: s.targets, Reach: s.reach, Flags: s.flags(), Choice: p.take,
		Runner:  func() (build.Runner, error) { return p, nil },
		Recover: production.recoverOthers, Warn: e.warn,
	}, options)
	answer = &Promoted{
		Promoted: setsOf(s.graph, func(i int) partition.Set { return result.Built[i] }),
		Checks:   result.Findings, SetAside: result.SetAside, Interrupted: result.Interrupted,
	}
	if errors.Is(err, build.ErrCrashed) {
		return answer, err
	}
	err = errors.Join(err, p.exchange(context.WithoutCancel(ctx), result.Built, options.Checkpoint))
	flags := s.flags()
	flags.Done = result.Built
	left := plan.New(production.world, s.targets, s.reach, flags)
	answer.Build = setsOf(s.graph, func(i int) partition.Set { return left.Steps[i].Build })
	p.warnOfProtected(result.Built)
	for _, failure := range result.Failures {
		tellsWhy := func(f Finding) bool { return f.Stops() && f.Summary() == failure.Error }
		if !slices.ContainsFunc(result.Findings, tellsWhy) {
			e.warn(failure.Dataset + " " + failure.Partitions + " was not promoted: " + failure.Error)
		}
	}
	return answer, err
}

// warnOfProtected tells of the stale partitions that no plan has, although the environment offers them.
func (p *promotion) warnOfProtected(promoted []partition.Set) {
	world := p.production.world
	for _, t := range p.targets {
		d := t.Dataset
		left := p.offers[d.Index].set.Intersect(t.Selected).Subtract(promoted[d.Index])
		protected, _ := world.Guarded(d, world.Dirty(d, world.Exists(d, left)))
		if !protected.Empty() {
			p.warn(fmt.Sprintf("%s keeps %d of its partitions, which are protected; to promote those too, name the dataset and a spec", d.Name, protected.Count()))
		}
	}
}

// promotion is a build.Runner.
type promotion struct {
	*session
	offers []offer // by Dataset.Index

	// serials numbers what is staged in the environment, which a batch does one partition at a time.
	serials atomic.Int64

	mu sync.Mutex
	// wayBack has, for each partition that production had, the target under which that is staged in the environment.
	wayBack map[partitionOf]store.Target
}

// partitionOf names a partition among all datasets'.
type partitionOf struct {
	dataset        int
	tuple, ordinal int64
}

// offer is what an environment could give production of one dataset, and what production has there.
type offer struct {
	set      partition.Set
	contents state.Contents
	// theirs is the environment's store, and ours production's.
	theirs, ours store.Store

	before      state.Record
	oldContents state.Contents
}

func (p *promotion) offerOf(ctx context.Context, d *graph.Dataset) (o offer, err error) {
	if !d.HasJob || !d.Stored {
		return o, nil
	}
	if o.theirs, err = p.backend.Store(d.Name); err != nil {
		return o, err
	}
	if o.ours, err = p.production.backend.Store(d.Name); err != nil {
		return o, err
	}
	set, err := p.promotable(ctx, d, p.reach[d.Index])
	if err != nil {
		return o, err
	}
	copier, copies := o.theirs.(store.Copier)
	if !copies && !set.Empty() {
		p.warn(d.Name + " cannot be promoted, since Partita does not write its kind of store; a build will run its job")
	}
	if !copies || set.Empty() {
		return o, nil
	}
	if err := copier.Recover(ctx, promoter); err != nil { // after one that crashed
		return o, err
	}
	o.set, o.before = set, p.production.world.Record(d)
	if o.contents, err = p.book.Contents(ctx, d, set); err != nil {
		return o, err
	}
	o.oldContents, err = p.oldContents(ctx, d, set.Intersect(o.before.Present))
	return o, err
}

// promotable is World.Promotable among some partitions, less those that production has restated since the environment got them.
func (s *session) promotable(ctx context.Context, d *graph.Dataset, among partition.Set) (partition.Set, error) {
	set := s.world.Promotable(d).Intersect(among)
	if set.Empty() {
		return nil, nil
	}
	theirs, err := s.production.book.Changes(ctx, d)
	if err != nil {
		return nil, err
	}
	own, err := s.book.Changes(ctx, d)
	return set.Subtract(state.RestatedSince(own, theirs)), err
}

// oldContents returns those of production's partitions, with the Basis by which an environment would know them.
func (p *promotion) oldContents(ctx context.Context, d *graph.Dataset, of partition.Set) (state.Contents, error) {
	book, world := p.production.book, p.production.world
	recorded, err := book.Contents(ctx, d, of)
	if err != nil {
		return nil, err
	}
	steady := world.Steady(d, of)
	inputs, err := book.InputVersions(ctx, d, steady)
	if err != nil {
		return nil, err
	}
	old := state.Contents{}
	for tuple, c := range recorded.Of(of) {
		if steady.Contains(tuple, c.Ordinal) { // it may have none, as when it was taken on trust
			c.Basis, _ = world.Basis(d, partition.One(tuple, c.Ordinal), inputs)
		}
		old[tuple] = append(old[tuple], c)
	}
	return old, nil
}

// take is a build.Choice. The outputs of one job go together or not at all.
func (p *promotion) take(ctx context.Context, d *graph.Dataset, ready partition.Set) (taken partition.Set, err error) {
	taken = ready
	for _, out := range d.AllOutputs() {
		taken, err = p.book.SameBasis(ctx, out, taken.Intersect(p.offers[out.Index].set), p.production.book)
		if err != nil {
			return nil, err
		}
	}
	return taken, nil
}

// eachOutput calls f with a task's part in each dataset that its job writes.
func (p *promotion) eachOutput(task job.Task, f func(d *graph.Dataset, own job.Task) error) error {
	for place, d := range p.graph.Dataset(task.Dataset).AllOutputs() {
		task.Dataset, task.Attempt.Output = d.Name, place
		if err := f(d, task); err != nil {
			return err
		}
	}
	return nil
}

func targetOf(task job.Task) store.Target {
	return store.Target{Slice: task.Slice, Attempt: task.Attempt}
}

// Run implements build.Runner.
func (p *promotion) Run(ctx context.Context, task job.Task, _ io.Writer) (staged job.Staged, err error) {
	task.Start.Begin()
	err = p.eachOutput(task, func(d *graph.Dataset, own job.Task) error {
		report, err := p.check(ctx, own)
		if own.Attempt.Output == 0 {
			staged.Checked = report
		} else {
			staged.Others = append(staged.Others, report)
		}
		if err != nil || check.AnyStops(report.Findings) {
			return err
		}
		return p.stage(ctx, d, own)
	})
	if err != nil {
		_ = p.Discard(context.WithoutCancel(ctx), task, staged) // why matters more, and readers see nothing that is left
	}
	return staged, err
}

// check runs a dataset's checks, which may be newer than the environment's partitions, on those beside production's inputs.
func (p *promotion) check(ctx context.Context, task job.Task) (check.Report, error) {
	if p.Project.Datasets[task.Dataset].Checks.Empty() {
		return check.Report{}, nil
	}
	return p.backend.Checker().Check(ctx, withBorrowedInputs(task))
}

func withBorrowedInputs(task job.Task) job.Task {
	task.Inputs = slices.Clone(task.Inputs)
	for i := range task.Inputs {
		reads := slices.Clone(task.Inputs[i].Reads)
		for j := range reads {
			reads[j].Borrowed = true
		}
		task.Inputs[i].Reads = reads
	}
	return task
}

// lentChecker checks production's partitions with an environment's checker.
type lentChecker struct{ gate.Checker }

func (c lentChecker) Count(ctx context.Context, task job.Task) (int64, error) {
	task.Borrowed = true
	return c.Checker.Count(ctx, task)
}

// stage copies a task's partitions from the environment, and those that they will replace to it.
func (p *promotion) stage(ctx context.Context, d *graph.Dataset, task job.Task) error {
	o := p.offers[d.Index]
	tuple, _ := d.Grid.Space.Index(task.Keys)
	if err := o.ours.(store.Copier).StageCopy(ctx, targetOf(task), o.theirs); err != nil {
		return err
	}
	steady, err := holds(ctx, o.theirs, task.Slice, tuple, o.contents)
	if err != nil {
		return err
	}
	if !steady {
		return fault.New(fault.Unmet, "it changed in the environment while it was being copied")
	}
	amendment, err := store.AmendmentOf(ctx, o.theirs, task.Slice)
	if amendment == store.Triggered || err != nil { // a rollback would run the triggers on their own work
		return err
	}
	for ordinal := range task.Periods.Set().Intersect(o.before.Present.TimeOf(tuple)).Values() {
		attempt := store.Attempt{Owner: promoter, Serial: p.serials.Add(1)}
		back := store.Target{Slice: store.Single(task.Keys, ordinal), Attempt: attempt}
		if err := p.stageWayBack(ctx, o, back, partitionOf{d.Index, tuple, ordinal}); err != nil {
			return err
		}
	}
	return nil
}

// stageWayBack copies a partition of production's to the environment, if it is still what the record was of.
func (p *promotion) stageWayBack(ctx context.Context, o offer, back store.Target, at partitionOf) error {
	steady, err := holds(ctx, o.ours, back.Slice, at.tuple, o.oldContents)
	if !steady || err != nil {
		return err
	}
	if err := o.theirs.(store.Copier).StageCopy(ctx, back, o.ours); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wayBack == nil {
		p.wayBack = map[partitionOf]store.Target{}
	}
	p.wayBack[at] = back
	return nil
}

// holds reports whether a store shows a slice's partitions as they were recorded.
func holds(ctx context.Context, place store.Store, slice store.Slice, tuple int64, recorded state.Contents) (bool, error) {
	groups, err := place.Scan(ctx, slice.Query())
	for i, signature := range slice.Signatures(groups) {
		if max(signature, state.EmptySignature) != recorded.Find(tuple, slice.Periods.Lo+int64(i)).Signature {
			return false, err
		}
	}
	return true, err
}

// Publish implements build.Runner. Unless it is amended, a partition keeps its version, by which its readers' Basis knows it.
func (p *promotion) Publish(ctx context.Context, task job.Task, _ job.Staged, stillHeld func() error) (all []store.Written, err error) {
	err = p.eachOutput(task, func(d *graph.Dataset, own job.Task) error {
		o := p.offers[d.Index]
		tuple, _ := d.Grid.Space.Index(task.Keys)
		amendment, err := store.AmendmentOf(ctx, o.theirs, task.Slice)
		if err != nil {
			return err
		}
		written, err := o.ours.(store.Copier).Publish(ctx, targetOf(own), stillHeld)
		for i := range written {
			written[i].Content = amendment.Version(o.contents.Find(tuple, task.Periods.Lo+int64(i)).Version)
		}
		all = append(all, written...)
		return err
	})
	return all, err
}

// Discard implements build.Runner.
func (p *promotion) Discard(ctx context.Context, task job.Task, _ job.Staged) error {
	return p.eachOutput(task, func(d *graph.Dataset, own job.Task) error {
		return p.offers[d.Index].ours.(store.Copier).Discard(ctx, targetOf(own))
	})
}

// ClearUp implements build.Runner.
func (p *promotion) ClearUp(context.Context) []job.Task { return nil }
