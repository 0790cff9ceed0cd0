package build

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
)

// checkSources checks what the plan's tasks would read, and what is new. It reports whether that outdates the plan.
func (b *builder) checkSources(ctx context.Context) (outdated bool, err error) {
	for i, d := range b.world.Graph.Datasets {
		if !b.world.Gated(d) {
			continue
		}
		own := &b.datasets[i]
		pending, err := b.gate.Pending(ctx, d, b.result.Plan.Read(d), b.setup.Reach[i])
		if err != nil {
			return false, err
		}
		pending = pending.Subtract(own.examined)
		if pending.Empty() {
			continue
		}
		outdated = true
		own.examined = own.examined.Union(pending)
		if b.options.Background {
			own.unchecked = own.unchecked.Union(pending)
		} else if err := b.checkSource(ctx, d, pending); err != nil {
			return false, err
		}
	}
	return outdated, nil
}

func (b *builder) checkSource(ctx context.Context, d *graph.Dataset, pending partition.Set) error {
	own := &b.datasets[d.Index]
	outcome, err := b.gate.Check(ctx, d, pending, b.tellFinding)
	own.unchecked = own.unchecked.Union(pending.Subtract(outcome.Judged))
	b.result.Rejected[d.Index] = b.result.Rejected[d.Index].Union(outcome.Judged.Intersect(b.world.Rejected(d)))
	switch {
	case err != nil:
		return err
	case outcome.Trouble != nil:
		own.trouble = cmp.Or(own.trouble, outcome.Trouble)
	case !outcome.Judged.Equal(pending):
		own.trouble = cmp.Or(own.trouble, error(fault.New(fault.Unmet, "%s %s changed while it was being checked",
			d.Name, d.Grid.ID(pending.Subtract(outcome.Judged).First())).WithFix("build again once it has come to rest")))
	}
	return nil
}

func (b *builder) tellFinding(f check.Finding) {
	if len(b.result.Findings) < keptFailures {
		b.result.Findings = append(b.result.Findings, f)
	}
	if b.options.Found != nil {
		b.options.Found(f)
	}
}

// judge completes the checks of a task's outputs with those of their sizes, and fails the task if any stops it.
func (b *builder) judge(ctx context.Context, t *task, staged job.Staged) error {
	var findings []check.Finding
	for _, out := range t.outputs {
		report := staged.Report(out.place)
		findings = append(findings, report.Findings...)
		if len(report.Rows) == 0 {
			continue
		}
		if err := t.turn.await(ctx); err != nil {
			return fault.New(fault.Unmet, "the job was stopped: %w", err)
		}
		own := t.Task
		own.Dataset = out.backlog.Name
		ofSize, err := b.gate.JudgeSizes(ctx, out.backlog.Dataset, own, report.Rows, out.accepted)
		if err != nil {
			return err
		}
		findings = append(findings, ofSize...)
	}
	t.findings = findings
	var failure error
	for _, f := range findings {
		_, _ = fmt.Fprintf(&t.log, "partita: %s: %s\n%s", f.Partition, f.Summary(), f.Details())
		if f.Stops() && failure == nil {
			failure = fault.New(fault.Unmet, "%s", f.Summary())
		}
	}
	// Alerts quote a log's last line, which must not be one of the rows.
	if failure != nil {
		_, _ = fmt.Fprintln(&t.log, "partita: no reader will see this output")
	}
	return failure
}

func (t *task) failedCheck() bool { return check.AnyStops(t.findings) }

// noteSizes lets later tasks be compared with one that has been published.
func (b *builder) noteSizes(t *output, report check.Report) {
	for i, rows := range report.Rows {
		b.gate.Accept(t.backlog.Dataset, t.tuple, t.Periods.Lo+int64(i), rows)
	}
}

// turn lets a dataset's jobs run side by side, and still has each judged against all those before it.
// The zero turn waits for nothing.
type turn struct {
	// after is closed once each earlier task has had its first attempt, and done once this one has too.
	// Waiting for retries could take every slot from them.
	after, done chan struct{}
	once        *sync.Once
}

func (l *backlog) nextTurn(tuple int64) turn {
	if l.turns == nil {
		return turn{}
	}
	l.turns[tuple] = turn{after: l.turns[tuple].done, done: make(chan struct{}), once: new(sync.Once)}
	return l.turns[tuple]
}

func (t turn) await(ctx context.Context) error {
	if t.after == nil {
		return nil
	}
	select {
	case <-t.after:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) end() {
	if t.done == nil {
		return
	}
	go t.once.Do(func() {
		_ = t.await(context.Background()) // every task's turn ends
		close(t.done)
	})
}
