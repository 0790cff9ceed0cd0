package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

// Why explains the state of a partition, down to the source. Of several, it takes the first that is not fresh.
func (e *Engine) Why(ctx context.Context, req Request) (answer *plan.Cause, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	target, err := s.aimAtOne(ctx)
	if err != nil {
		return nil, err
	}
	d := target.Dataset
	if target.Selected.Empty() {
		return nil, nothingLeft(d, "*", req.Now)
	}
	if err := s.observe(ctx); err != nil {
		return nil, err
	}
	// Left locked, a kept partition is explained as kept, and not as one that naming it would rebuild.
	health := s.world.Assess(s.reach)[d.Index]
	target.Named, target.Unlocked = target.Selected.Subtract(health.Exists), nil
	p := plan.New(s.world, []plan.Target{target}, s.reach, plan.Options{})
	troubled := target.Selected.Subtract(health.Exists.Subtract(partition.Union(health.Stale, health.Kept, health.Withheld())))
	if troubled.Empty() {
		troubled = target.Selected
	}
	history := &pastChanges{ctx: ctx, book: s.book, logs: map[*graph.Dataset][]state.Change{}}
	tuple, ordinal := troubled.First()
	answer = p.Why(history, d, tuple, ordinal)
	if history.err != nil || answer.Made == nil || answer.Made.How != plan.ByJob {
		return answer, history.err
	}
	return answer, s.addBuild(ctx, answer.Made, d, tuple, ordinal)
}

// So many of a partition's tasks are searched for those that succeeded.
const searchedTasks = 20

// addBuild says which build last wrote a partition, if the history still has it.
func (s *session) addBuild(ctx context.Context, made *plan.Made, d *graph.Dataset, tuple, ordinal int64) error {
	tasks, err := s.book.TasksOf(ctx, d, tuple, ordinal, searchedTasks)
	i := slices.IndexFunc(tasks, func(t ledger.Task) bool { return t.Error == "" })
	if err != nil || i < 0 {
		return err
	}
	made.Build, made.At = tasks[i].Build, d.Frame.Zone.Format(tasks[i].Started.Unix())
	builds, err := s.ledger.BuildsUpTo(ctx, made.Build, 1)
	if len(builds) == 1 && builds[0].ID == made.Build {
		made.User, made.Host, made.Commit = builds[0].User, builds[0].Host, builds[0].Commit
	}
	return err
}

// pastChanges reads history for plan.Why, which does no I/O and so cannot fail. It keeps the first error.
type pastChanges struct {
	ctx  context.Context
	book *ledger.Book
	logs map[*graph.Dataset][]state.Change
	err  error
}

func (h *pastChanges) Changes(d *graph.Dataset) []state.Change {
	if _, read := h.logs[d]; !read {
		log, err := h.book.Changes(h.ctx, d)
		h.logs[d], h.err = log, cmp.Or(h.err, err)
	}
	return h.logs[d]
}

func (h *pastChanges) Findings(d *graph.Dataset, id string) string {
	remark, err := h.book.Remark(h.ctx, d, id)
	h.err = cmp.Or(h.err, err)
	return remark
}

func (h *pastChanges) Builds(d *graph.Dataset, tuple, ordinal int64) (last, previous int64) {
	tasks, err := h.book.TasksOf(h.ctx, d, tuple, ordinal, searchedTasks)
	h.err = cmp.Or(h.err, err)
	for _, t := range tasks {
		if t.Error == "" && last != 0 {
			return last, t.Seq
		} else if t.Error == "" {
			last = t.Seq
		}
	}
	return last, 0
}
