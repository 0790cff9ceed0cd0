// Package gate checks the partitions that stores hold, and records which of a source's are rejected.
package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// Checker runs checks in this process. Its methods are called from many goroutines.
type Checker interface {
	Check(ctx context.Context, task job.Task) (check.Report, error)
	// Count returns the number of rows in one partition.
	Count(ctx context.Context, task job.Task) (int64, error)
}

// Stores is a project's stores.
type Stores interface {
	Store(dataset string) (store.Store, error)
}

// Setup is what a gate works with.
type Setup struct {
	Project *project.Project
	Book    *ledger.Book
	Stores  Stores
	Checker Checker
	// Owner is the name under which a `file:` keeps one snapshot for all the checks.
	Owner string
	// Parallel is how many partitions may be checked at once.
	Parallel int
	// Records is set if rulings are to be saved. Otherwise only the book's world has them.
	Records bool
	// Retries is set if a check that could not run is to be tried again.
	Retries bool
}

// Gate serves one command. Only Accept and JudgeSizes are safe for concurrent use.
type Gate struct {
	Setup
	world *state.World
	sizes sizes
}

// New returns a gate.
func New(setup Setup) *Gate { return &Gate{Setup: setup, world: setup.Book.World} }

func (g *Gate) suite(d *graph.Dataset) check.Suite { return g.Project.Datasets[d.Name].Checks }

// Pending returns the partitions of a source that are to be checked. What is about to be read must have passed the
// checks as they are now. Of what is only watched, it takes new content, and what other checks have rejected.
func (g *Gate) Pending(ctx context.Context, d *graph.Dataset, read, watched partition.Set) (partition.Set, error) {
	w := g.world
	if !w.Gated(d) {
		return nil, nil
	}
	rejected, unjudged := w.Rejected(d), w.Serves(d, w.Unjudged(d))
	doubtful := w.Exists(d, read.Union(watched.Intersect(rejected.Union(unjudged))))
	contents, err := g.Book.Contents(ctx, d, doubtful)
	if err != nil {
		return nil, err
	}
	var settled partition.Pile
	for tuple, c := range contents.Of(doubtful) {
		stays := w.HasRuling(d, c, state.Refused) || w.HasRuling(d, c, state.Undecided) && !g.Retries
		if w.Admits(d, c) || stays && rejected.Contains(tuple, c.Ordinal) {
			settled.Add(partition.One(tuple, c.Ordinal))
		}
	}
	pending := doubtful.Subtract(settled.Set().Subtract(unjudged))
	if g.suite(d).LooksBack() > 0 && !pending.Empty() {
		// What was rejected after a new content may have been so for the old one's count.
		later := rejected.From(pending.Bounds().Lo).WithKeys(pending.Keys()).Intersect(read.Union(watched))
		pending = g.WithMeasures(d, pending.Union(w.Exists(d, later)))
	}
	return pending.Subtract(w.Unavailable(d)), nil
}

// WithMeasures adds to some partitions the earlier ones that must be judged first, since only what has been
// accepted is a measure of size.
func (g *Gate) WithMeasures(d *graph.Dataset, s partition.Set) partition.Set {
	if g.suite(d).LooksBack() == 0 || s.Empty() {
		return s
	}
	return s.Union(g.world.Serves(d, g.world.Unjudged(d)).Before(s.Bounds().Hi).WithKeys(s.Keys()))
}

// Outcome is what came of checking a source.
type Outcome struct {
	// Judged leaves out what changed while it was being checked.
	Judged partition.Set
	// Trouble is a failure of the store, which ended the checking.
	Trouble error
}

// Check checks some partitions of a source, and rules on them. After an error, the book must not be used again.
func (g *Gate) Check(ctx context.Context, d *graph.Dataset, s partition.Set, tell func(check.Finding)) (o Outcome, err error) {
	contents, err := g.Book.Contents(ctx, d, s)
	if err != nil {
		return o, err
	}
	for v, trouble := range g.Audit(ctx, d, s) {
		var steady partition.Set
		if trouble == nil {
			steady, trouble = g.steady(ctx, d, v.Checked, contents)
		}
		if trouble != nil {
			o.Trouble = trouble
			break
		}
		judged, err := g.record(ctx, d, v, steady, contents)
		if err != nil {
			return o, err
		}
		o.Judged = o.Judged.Union(judged)
		for _, f := range v.Findings(judged) {
			tell(f)
		}
	}
	return o, ctx.Err()
}

// steady returns those of some partitions that the store still shows as the ledger knew them before they were checked.
func (g *Gate) steady(ctx context.Context, d *graph.Dataset, s partition.Set, contents state.Contents) (partition.Set, error) {
	place, err := g.Stores.Store(d.Name)
	if err != nil {
		return nil, err
	}
	query := store.QueryOf(d.Grid.Space, s)
	query.Owner = g.Owner
	groups, err := place.Scan(ctx, query)
	if err != nil {
		return nil, err
	}
	var moved partition.Pile
	for tuple, periods := range s.Runs() {
		slice := store.Slice{Keys: d.Grid.Space.Tuple(tuple), Periods: periods}
		for i, signature := range slice.Signatures(groups) {
			ordinal := periods.Lo + int64(i)
			if max(signature, state.EmptySignature) != contents.Find(tuple, ordinal).Signature {
				moved.Add(partition.One(tuple, ordinal))
			}
		}
	}
	return s.Subtract(moved.Set()), nil
}

// record rules on those of some partitions whose content is still the one that was checked, and returns them.
func (g *Gate) record(
	ctx context.Context, d *graph.Dataset, v Verdict, s partition.Set, checked state.Contents,
) (judged partition.Set, err error) {
	rule := func() error {
		var overtaken partition.Pile
		err := g.Book.EditContents(ctx, d, s, func(tuple int64, c state.Content) state.Content {
			if !c.StandsAs(checked.Find(tuple, c.Ordinal)) {
				overtaken.Add(partition.One(tuple, c.Ordinal))
				return c
			}
			return g.world.Ruled(d, c, v.ruling(tuple, c.Ordinal))
		})
		judged = s.Subtract(overtaken.Set())
		g.world.Judge(d, judged, v.Failed.Intersect(judged))
		return err
	}
	if !g.Records {
		err = rule()
		return judged, err
	}
	err = g.Book.Update(ctx, func() error {
		if err := rule(); err != nil {
			return err
		}
		return g.Book.EditRemarks(ctx, d, judged, v.remark)
	})
	return judged, err
}

func (v Verdict) ruling(tuple, ordinal int64) state.Ruling {
	findings := v.findings[[2]int64{tuple, ordinal}]
	switch {
	case slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Stops() && !f.Broken }):
		return state.Refused
	case check.AnyStops(findings):
		return state.Undecided
	}
	return state.Passed
}

// remark is what `why` is to say of a partition.
func (v Verdict) remark(tuple, ordinal int64, _ string) string {
	var summaries []string
	for _, f := range v.findings[[2]int64{tuple, ordinal}] {
		summary := f.Summary()
		if f.Warning {
			summary = "as a warning, " + summary
		}
		summaries = append(summaries, summary)
	}
	return strings.Join(summaries, "; ")
}
