package build

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

// This file holds the reasons for which a build gives up on one dataset, and goes on with the rest.

const (
	// A store counts as down once it has failed this many tasks of a dataset in a row, or for this long.
	outageTasks = 10
	outageTime  = 30 * time.Second
	// No build writes one partition more often than this, whatever others do to it meanwhile.
	mostWrites = 5
)

// datasetState is what a build remembers of one dataset from round to round.
type datasetState struct {
	counts DatasetProgress
	watch  *job.Watch
	// pastAuthor is the record's author if that had ended before this build began.
	pastAuthor string

	// unreached is the partitions whose tasks a store or a worker failed. That is not held against them.
	unreached partition.Set
	// declined is those that the setup's Choice did not take.
	declined partition.Set
	// examined is the partitions of a source that the build has set out to check, and unchecked those that it could not.
	examined, unchecked partition.Set
	// These count such failures since the last task that had none.
	failuresInARow int
	failingFor     time.Duration
	// halted is set once no more of its tasks are to start.
	halted bool
	// trouble is the first failure that is not a job's, or why it was halted.
	trouble error

	// written[n] is what this build has written more than n times.
	written [mostWrites]partition.Set
}

func (s *datasetState) halt(why error) {
	s.halted = true
	s.trouble = cmp.Or(s.trouble, why)
}

// noteUnreached counts a task that failed through no fault of its job.
func (s *datasetState) noteUnreached(t *task) {
	s.unreached = s.unreached.Union(t.set)
	s.trouble = cmp.Or(s.trouble, t.err)
	s.failuresInARow++
	s.failingFor += t.spent
	if s.failuresInARow >= outageTasks || s.failuresInARow > 1 && s.failingFor >= outageTime {
		s.halted = true
	}
}

func (s *datasetState) noteWritten(built partition.Set) {
	for n := mostWrites - 1; n > 0; n-- {
		s.written[n] = s.written[n].Union(built.Intersect(s.written[n-1]))
	}
	s.written[0] = s.written[0].Union(built)
}

func (s *datasetState) overbuilt() partition.Set { return s.written[mostWrites-1] }

func (b *builder) author(d *graph.Dataset) state.Author {
	stamp := b.world.Stamp(d)
	return state.Author{Owner: b.owner, Job: stamp.Job ^ stamp.Settings, Loaded: b.setup.Loaded.UnixMilli()}
}

// haltIfSuperseded halts a dataset if a build that runs beside this one has a newer version of its job.
// Otherwise each would find the other's work stale, and undo it.
func (b *builder) haltIfSuperseded(d *graph.Dataset) bool {
	own, mine, theirs := &b.datasets[d.Index], b.author(d), b.world.Record(d).Author
	newer := theirs.Job != mine.Job && theirs.Loaded > mine.Loaded && theirs.Owner != own.pastAuthor
	if own.halted || !newer || d.JobChangesForward {
		return false
	}
	own.halt(fault.New(fault.Unmet, "stopped building %s, because another build has a newer version of its job", d.Name).
		WithFix("let that build finish; if this is the version that you want, build again afterwards"))
	return true
}

// haltIfBarred halts a dataset whose job may not run in the environment.
func (b *builder) haltIfBarred(d *graph.Dataset) bool {
	err := b.setup.Project.Barred(d.Name)
	if err != nil {
		b.datasets[d.Index].halt(err)
	}
	return err != nil
}

// yield halts what a plan must leave to others, and reports whether there is any.
func (b *builder) yield(p *plan.Plan) (halted bool) {
	for i, d := range b.world.Graph.Datasets {
		own := &b.datasets[i]
		if !p.Steps[i].Build.Empty() && (b.haltIfBarred(d) || b.haltIfSuperseded(d)) {
			halted = true
		}
		if !own.overbuilt().Intersect(p.Health[i].Stale).Empty() {
			own.trouble = cmp.Or(own.trouble, error(fault.New(fault.Unmet, "some of %s is stale again after %d rebuilds", d.Name, mostWrites).
				WithFix("see whether another build has other keys or marks for its inputs, or something keeps changing them")))
		}
	}
	return halted
}

// troubles joins what kept datasets from being built. The gravest comes first, since that decides the exit code.
func (b *builder) troubles() error {
	var troubles []error
	for i := range b.datasets {
		if trouble := b.datasets[i].trouble; trouble != nil {
			troubles = append(troubles, trouble)
		}
	}
	slices.SortStableFunc(troubles, func(a, b error) int { return cmp.Compare(fault.KindOf(b), fault.KindOf(a)) })
	troubles = slices.CompactFunc(troubles, func(a, b error) bool { return a.Error() == b.Error() })
	return errors.Join(troubles...)
}
