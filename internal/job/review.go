package job

import (
	"context"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store/table"
	"github.com/partita-dev/partita/internal/tabular"
)

// Review is what can be told of a project's queries and checks without running them.
type Review struct {
	Errors []error
	// Unbound names the datasets whose queries or checks could not be tried, for want of the columns that they read.
	Unbound []string
}

// Review parses every query that runs on the embedded DuckDB, and binds it wherever its inputs' columns are known.
// With data, it looks for those in the stores. An error is a store's failure.
func (r *Runner) Review(ctx context.Context, data bool) (Review, error) {
	v := &reviewer{Runner: r, data: data, results: map[string]shape{}}
	for _, name := range r.project.Model.Names() {
		if err := v.reviewDataset(ctx, r.project.Datasets[name]); err != nil {
			return Review{}, err
		}
	}
	return v.Review, nil
}

type reviewer struct {
	*Runner
	Review
	data bool
	// results is what the queries that have been bound will write.
	results map[string]shape
}

func (v *reviewer) reviewDataset(ctx context.Context, d *project.Dataset) (err error) {
	hasQuery := d.Job != nil && d.Job.SQL != ""
	if !hasQuery && d.Checks.Empty() {
		return nil
	}
	session, err := v.stores.Duck().Session(ctx, v.project.ZoneOf(d).Name())
	if err != nil {
		return err
	}
	defer session.Release()
	if hasQuery {
		err = v.reviewJob(ctx, v.mock(d, session, script{text: d.Job.SQL, tables: d.Job.Tables, dialect: d.Job.Dialect}))
	}
	for _, c := range d.Checks.Checks {
		if err == nil && c.Kind == check.Query {
			_, err = v.reviewQuery(ctx, v.mock(d, session, script{text: c.Text, readsOwn: true}), true)
		}
		if err == nil && c.OnColumns() {
			err = v.reviewColumns(ctx, v.mock(d, session, script{text: d.Checks.Mentions()}), c)
		}
	}
	return err
}

// mock is an attempt at no partition in particular.
type mock struct {
	*attempt
	session *duck.Session
}

func (v *reviewer) mock(d *project.Dataset, session *duck.Session, s script) mock {
	a := &attempt{Runner: v.Runner, dataset: d, script: s, Task: Task{Dataset: d.Name, Partitions: []Partition{{}}}}
	for _, key := range d.Keys {
		a.Keys = append(a.Keys, append(slices.Clip(key.Values), "1")[0])
	}
	for _, input := range d.Inputs {
		isHidden := s.readsOwn && strings.EqualFold(input.Alias, d.Name)
		if d.Job != nil && !isHidden {
			a.Inputs = append(a.Inputs, Input{Alias: input.Alias, Reads: v.leaves(input.Dataset)})
		}
	}
	return mock{a, session}
}

// leaves returns a read of a dataset, or of each of a composite's members.
func (v *reviewer) leaves(name string) (reads []Read) {
	d := v.project.Datasets[name]
	if !d.Composite() {
		return []Read{{Dataset: name}}
	}
	for _, member := range d.Upstream() {
		reads = append(reads, v.leaves(member)...)
	}
	return reads
}

func (v *reviewer) reviewJob(ctx context.Context, m mock) error {
	d := m.dataset
	onConnection := d.Store.Connection != "" && !slices.ContainsFunc(m.Inputs, func(in Input) bool {
		first := v.project.Datasets[in.Reads[0].Dataset].Store
		isHeld := len(in.Reads) == 1 && first.Kind.IsTable() && first.Connection == d.Store.Connection
		return !isHeld && m.reads(in.Alias)
	})
	if onConnection && !table.IsDuckDB(v.project.Root, d.Store.Connection) {
		return nil
	}
	// A database has tables and functions of its own.
	result, err := v.reviewQuery(ctx, m, !onConnection)
	v.results[d.Name] = result
	return err
}

// reviewQuery returns the query's result, if that is known. isAlone says that it can read nothing but its views and files.
func (v *reviewer) reviewQuery(ctx context.Context, m mock, isAlone bool) (shape, error) {
	if v.refuseUnreadable(m) {
		return shape{}, nil
	}
	query, err := m.duckText()
	if err != nil {
		v.fail(m, 1, "", err)
		return shape{}, nil
	}
	parsed, err := m.session.Parse(ctx, query)
	if err != nil {
		return shape{}, err
	}
	if parsed.Problem != "" {
		v.fail(m, parsed.Line, firstQuoted(parsed.Problem), fault.Usagef("%s", parsed.Problem))
		return shape{}, nil
	}
	needsSelect := m.script.readsOwn || m.dataset.Stored
	if parsed.Selects != 1 && needsSelect && !sqlscan.IsPivot(query) {
		v.fail(m, 1, "", fault.Usagef("the query must be one SELECT"))
	}
	// Binding would open the files that it names.
	if parsed.Selects != 1 || !v.data && sqlscan.Files(query) != nil {
		return shape{}, nil
	}
	return v.bind(ctx, m, query, isAlone, parsed.HasStar)
}

// refuseUnreadable reports whether the query reads a dataset that has no rows for it.
func (v *reviewer) refuseUnreadable(m mock) (refused bool) {
	for _, input := range m.Inputs {
		for _, read := range input.Reads {
			in := v.project.Datasets[read.Dataset]
			if in.Store.Kind.Queryable || !m.reads(input.Alias) {
				continue
			}
			refused = true
			v.fail(m, 0, input.Alias, outOfReach(input.Alias, in))
		}
	}
	return refused
}

func (v *reviewer) bind(ctx context.Context, m mock, query string, isAlone, hasStar bool) (shape, error) {
	views, least, err := v.viewsOf(ctx, m)
	if err != nil {
		return shape{}, err
	}
	if least == unknown {
		v.noteUnbound(m.Dataset)
	}
	columns, err := duck.Describe(ctx, m.session.Conn, "FROM ("+withViews(views, query)+")")
	for err != nil && guessColumns(views, query, err) {
		columns, err = duck.Describe(ctx, m.session.Conn, "FROM ("+withViews(views, query)+")")
	}
	switch {
	case ctx.Err() != nil:
		return shape{}, ctx.Err()
	case err == nil && (least > unknown || !hasStar):
		return v.written(m.dataset, columns, max(least, namesOnly))
	case err == nil || least == unknown:
		return shape{}, nil
	}
	return shape{}, v.blame(ctx, m, views, err, v.data && isAlone && least == exact)
}

func (v *reviewer) reviewColumns(ctx context.Context, m mock, c check.Check) error {
	own, err := v.shapeOf(ctx, m, m.Dataset)
	if err != nil || own.certainty == unknown {
		v.noteUnbound(m.Dataset)
		return err
	}
	columns, err := duck.Describe(ctx, m.session.Conn, own.rows)
	if err != nil {
		return err
	}
	for _, column := range slices.Clone(columns) {
		columns = append(columns, duck.Column{Name: tabular.Fold(column.Name)})
	}
	if err := lackingColumn(m.Dataset, columns, c.Columns); err != nil {
		message, fix := fault.Split(err)
		v.Errors = append(v.Errors, fault.Usagef("%s", message).WithFix("%s", fix).At(c.Where))
	}
	return nil
}

func (v *reviewer) noteUnbound(dataset string) {
	if n := len(v.Unbound); n == 0 || v.Unbound[n-1] != dataset {
		v.Unbound = append(v.Unbound, dataset)
	}
}
