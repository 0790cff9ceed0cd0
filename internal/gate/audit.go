package gate

import (
	"context"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// Partitions are checked in groups, so that an interruption loses little.
const (
	groupTasks      = 256
	groupPartitions = 8192
	// So many partitions of one table are checked in one pass.
	bulk = 2048
)

// Verdict is what the checks made of a group of partitions.
type Verdict struct {
	// Warned has had warnings, and nothing worse.
	Checked, Failed, Warned partition.Set
	// findings goes by tuple and ordinal.
	findings map[[2]int64][]check.Finding
}

// Findings returns those of some partitions, in their order.
func (v Verdict) Findings(s partition.Set) (findings []check.Finding) {
	if len(v.findings) == 0 {
		return nil
	}
	for tuple, ordinal := range s.Each() {
		findings = append(findings, v.findings[[2]int64{tuple, ordinal}]...)
	}
	return findings
}

// audited is a task, and then its report.
type audited struct {
	job.Task
	tuple  int64
	report check.Report
}

// Audit checks some existing partitions, the oldest of each key first, and records nothing. An error ends it.
func (g *Gate) Audit(ctx context.Context, d *graph.Dataset, s partition.Set) iter.Seq2[Verdict, error] {
	return func(yield func(Verdict, error) bool) {
		var group []*audited
		var size int64
		flush := func() bool {
			v, err := g.auditGroup(ctx, d, group)
			group, size = nil, 0
			return yield(v, err) && err == nil
		}
		for t := range g.tasks(d, s) {
			group, size = append(group, t), size+t.Periods.Len()
			if (len(group) == groupTasks || size >= groupPartitions) && !flush() {
				return
			}
		}
		if group != nil {
			flush()
		}
	}
}

func (g *Gate) tasks(d *graph.Dataset, s partition.Set) iter.Seq[*audited] {
	step := int64(1)
	if job.ChecksInBulk(g.Project.Datasets[d.Name]) {
		step = bulk
	}
	return func(yield func(*audited) bool) {
		borrowed := g.world.Borrowed(d, s)
		for tuple, run := range s.Runs() {
			for periods := (span.Range{Hi: run.Lo}); periods.Hi < run.Hi; {
				periods = inOneStore(span.Range{Lo: periods.Hi, Hi: min(periods.Hi+step, run.Hi)}, borrowed.TimeOf(tuple))
				if !yield(&audited{Task: g.Task(d, tuple, periods), tuple: tuple}) {
					return
				}
			}
		}
	}
}

// inOneStore cuts some periods short where they pass from an environment's store to production's, or back.
func inOneStore(periods span.Range, borrowed span.Set) span.Range {
	if borrowed.Contains(periods.Lo) {
		return periods.Set().Intersect(borrowed)[0]
	}
	return periods.Set().Subtract(borrowed)[0]
}

// Task returns the task that checks some partitions.
func (g *Gate) Task(d *graph.Dataset, tuple int64, periods span.Range) job.Task {
	task := job.NewTask(d, tuple, periods, g.world.Graph.Now)
	task.Attempt.Owner = g.Owner
	task.Borrowed = g.isBorrowed(d, tuple, periods.Lo)
	if d.HasJob {
		task.Inputs = job.InputsOf(g.world, d, partition.Run(tuple, periods))
	}
	return task
}

func (g *Gate) isBorrowed(d *graph.Dataset, tuple, ordinal int64) bool {
	return g.world.IsEnvironment() && !g.world.Borrowed(d, partition.One(tuple, ordinal)).Empty()
}

func (g *Gate) auditGroup(ctx context.Context, d *graph.Dataset, tasks []*audited) (Verdict, error) {
	group, checking := errgroup.WithContext(ctx)
	group.SetLimit(max(1, g.Parallel))
	for _, t := range tasks {
		group.Go(func() (err error) {
			if err = checking.Err(); err == nil {
				t.report, err = g.Checker.Check(checking, t.Task)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Verdict{}, err
	}
	v := Verdict{findings: map[[2]int64][]check.Finding{}}
	var checked, failed, warned partition.Pile
	for _, t := range tasks {
		checked.Add(partition.Run(t.tuple, t.Periods))
		for _, f := range t.report.Findings {
			at := [2]int64{t.tuple, f.Ordinal}
			v.findings[at] = append(v.findings[at], f)
		}
		if err := g.addSizeFindings(ctx, d, t, v.findings); err != nil {
			return Verdict{}, err
		}
	}
	for at, findings := range v.findings {
		slices.SortStableFunc(findings, check.InOrder)
		if check.AnyStops(findings) {
			failed.Add(partition.One(at[0], at[1]))
		} else {
			warned.Add(partition.One(at[0], at[1]))
		}
	}
	v.Checked, v.Failed, v.Warned = checked.Set(), failed.Set(), warned.Set()
	return v, nil
}

// addSizeFindings adds the findings of Rows checks. Each partition's verdict decides whether the next is compared with it.
func (g *Gate) addSizeFindings(ctx context.Context, d *graph.Dataset, t *audited, findings map[[2]int64][]check.Finding) error {
	if !g.suite(d).Has(check.Rows) {
		return nil
	}
	own := partition.Run(t.tuple, span.All)
	accepted := g.world.Exists(d, own).Subtract(g.world.Rejected(d)).Time()
	for i, rows := range t.report.Rows {
		ordinal := t.Periods.Lo + int64(i)
		one := job.Task{Dataset: t.Dataset, Slice: store.Single(t.Keys, ordinal), Partitions: t.Partitions[i : i+1]}
		found, err := g.JudgeSizes(ctx, d, one, []int64{rows}, accepted)
		if err != nil {
			return err
		}
		at := [2]int64{t.tuple, ordinal}
		if found != nil {
			findings[at] = append(findings[at], found...)
		}
		if check.AnyStops(findings[at]) {
			rows = check.Uncounted
		}
		g.Accept(d, t.tuple, ordinal, rows)
	}
	return nil
}
