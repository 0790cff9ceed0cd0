package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/kinds"
	"github.com/partita-dev/partita/internal/store/table"
)

// This file holds the ways to look at rows. None of them changes a store.

// Preview runs the job of one partition and its checks, and publishes nothing. The sink gets the output's rows,
// or with only set, those that fail that check. The job must stage its output.
func (r *Runner) Preview(ctx context.Context, task Task, only *check.Check, log io.Writer, sink duck.Sink) (check.Report, error) {
	shown := task.Dataset
	task.Dataset, task.Attempt.Serial = r.project.OutputsOf(shown)[0].Name, 1
	a, err := r.attempt(task)
	if err != nil {
		return check.Report{}, err
	}
	outputs := a.outputs()
	for _, out := range outputs {
		if err := cmp.Or(out.checkKeys(), out.divert(ctx)); err != nil {
			return check.Report{}, err
		}
		defer out.writer().Discard(context.WithoutCancel(ctx), out.target()) //nolint:errcheck // no reader sees what is left
	}
	staged, err := a.stage(ctx, log)
	if err != nil {
		return check.Report{}, r.masked(explain(ctx, err))
	}
	i := slices.IndexFunc(outputs, func(out *attempt) bool { return out.Dataset == shown })
	c := &checking{attempt: outputs[i], staged: outputs[i].output.(store.Previewer)}
	return staged.Report(i), c.show(ctx, only, sink)
}

// divert gives the attempt a temporary store for its output, so that it needs no right to write, and can leave nothing behind.
func (a *attempt) divert(ctx context.Context) error {
	if needed, err := a.checksNeedOwnTable(ctx); needed || err != nil {
		return err
	}
	place, err := a.stores.Scratch().NewPath("")
	if err != nil {
		return err
	}
	draft := a.project.StoreDataset(a.Dataset)
	draft.Store = kinds.Draft(draft.Store, place)
	a.output, err = draft.Store.Kind.Open(store.Base{Set: a.stores, Dataset: draft})
	return err
}

// checksNeedOwnTable reports whether rows must be staged beside the table that they are for. A command looks for
// them there, and other checks see them in its types.
func (a *attempt) checksNeedOwnTable(ctx context.Context) (bool, error) {
	suite := a.dataset.Checks
	if !a.dataset.Store.Kind.IsTable() || suite.Empty() {
		return false, nil
	}
	if a.project.Environment != nil { // whose staged rows get the types of production's table
		return true, nil
	}
	session, err := a.stores.Duck().Session(ctx, a.project.ZoneOf(a.dataset).Name())
	if err != nil {
		return false, err
	}
	defer session.Release()
	columns, err := a.output.(store.Readable).Rows(ctx, session, store.Selection{})
	return columns != "" || suite.Has(check.Command), err
}

// Offenders passes to a sink the rows of one stored partition that fail a check.
func (r *Runner) Offenders(ctx context.Context, task Task, only check.Check, sink duck.Sink) error {
	a, err := r.about(task)
	if err != nil {
		return err
	}
	return (&checking{attempt: a}).show(ctx, &only, sink)
}

func (c *checking) show(ctx context.Context, only *check.Check, sink duck.Sink) error {
	s, err := c.subject(c.Periods.Lo)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	stream := func(query string) error { return s.session.Stream(ctx, query, sink) }
	switch {
	case only != nil:
		return s.withOffenders(ctx, *only, stream)
	case s.rows == "":
		return sink.Begin(nil)
	}
	return table.QueryFailure(stream(s.rows))
}

// Question is a query that belongs to no dataset.
type Question struct {
	SQL    string
	Inputs []Input
	Zone   *calendar.Zone
	// Span fills the time macros.
	Span span.Range
}

// Ask passes the result of one SELECT to a sink.
func (r *Runner) Ask(ctx context.Context, q Question, sink duck.Sink) error {
	asker := &project.Dataset{Definition: &graph.Definition{Name: "the query"}, Store: store.Settings{Kind: store.None}}
	asker.Frame.Zone, asker.Vars = q.Zone, r.project.Vars
	a := &attempt{Runner: r, dataset: asker, script: script{text: q.SQL}, Task: Task{
		Dataset: asker.Name, Inputs: q.Inputs, Attempt: store.Attempt{Owner: rand.Text()},
		Partitions: []Partition{{Span: q.Span, Window: q.Span}},
	}}
	session, err := r.stores.Duck().Session(ctx, q.Zone.Name())
	if err != nil {
		return err
	}
	defer session.Release()
	text, err := a.duckText()
	if err != nil {
		return err
	}
	parsed, err := session.Parse(ctx, text)
	switch {
	case err != nil:
		return err
	case parsed.Problem != "":
		return fault.New(fault.Unmet, "line %d of the query: %s", parsed.Line, parsed.Problem)
	case parsed.Selects != 1 && !sqlscan.IsPivot(text):
		return fault.Usagef("a query must be one SELECT").WithFix("to change data, give a dataset a job")
	}
	return a.withQuery(ctx, session, nil, func(query string) error { return session.Stream(ctx, query, sink) })
}
