package job

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

// subject is what checks look at: a partition, staged or stored.
type subject struct {
	*attempt
	// location is its PARTITA_OUT.
	location string
	// staged is nil for one that is in its store, and target is otherwise the whole of what was staged with it.
	staged store.Previewer
	target store.Target

	// These are set by open. rows is "" if it is so empty that it has no columns.
	session *duck.Session
	rows    string
	count   int64
	// lacking has a file for each column that is in the rows only because other files have it.
	lacking map[string]string
}

func (c *checking) subject(ordinal int64) (s *subject, err error) {
	s = &subject{attempt: c.part(span.Range{Lo: ordinal, Hi: ordinal + 1}), staged: c.staged, target: c.target()}
	if c.staged != nil {
		s.location, err = c.staged.LocateStaged(s.target, ordinal)
	} else if c.output != nil {
		s.location = c.output.Locate(c.Keys, ordinal)
	}
	return s, err
}

// open makes its rows ready to query.
func (s *subject) open(ctx context.Context) (err error) {
	s.count = check.Uncounted
	if s.session, err = s.stores.Duck().Session(ctx, s.project.ZoneOf(s.dataset).Name()); err != nil {
		return err
	}
	s.script = script{text: s.dataset.Checks.Mentions()}
	selection := s.selection(Read{Slices: []store.Slice{s.Slice}})
	s.lacking = map[string]string{}
	selection.Lacking = func(column, file string) { s.lacking[column] = file }
	if s.staged != nil {
		s.rows, err = s.staged.StagedRows(ctx, s.session, s.target, s.Periods.Lo, selection)
	} else {
		s.rows, err = s.output.(store.Readable).Rows(ctx, s.session, selection)
	}
	return err
}

func (s *subject) close() {
	if s.session != nil {
		s.session.Release()
	}
}

// screen counts the rows, and reports whether they pass all checks on columns. If they do not, or it cannot
// tell, those checks are to be run one by one.
func (s *subject) screen(ctx context.Context) (passes bool) {
	if s.rows == "" {
		s.count = 0
		return true
	}
	err := s.session.QueryRowContext(ctx, s.dataset.Checks.Screen(s.rows)).Scan(&s.count, &passes)
	return err == nil && passes && len(s.lacking) == 0
}

func (s *subject) countRows(ctx context.Context) error {
	if s.rows == "" {
		s.count = 0
		return nil
	}
	return table.QueryFailure(s.session.QueryRowContext(ctx, "SELECT count(*) FROM ("+s.rows+")").Scan(&s.count))
}

// checkRows runs the checks that are queries, built in or not.
func (s *subject) checkRows(ctx context.Context) (findings []check.Finding, err error) {
	checks := slices.DeleteFunc(slices.Clone(s.dataset.Checks.Checks), func(c check.Check) bool { return c.Kind == check.Command })
	if s.passedAsWritten {
		s.count = 1
	}
	if len(checks) == 0 || s.passedAsWritten {
		return nil, nil
	}
	err = s.open(ctx)
	passes := err == nil && s.screen(ctx)
	if err == nil && s.count == check.Uncounted {
		err = s.countRows(ctx)
	}
	if err != nil {
		// One finding tells of rows that cannot be read, and it is that of a check which stops them if any does.
		first := max(0, slices.IndexFunc(checks, func(c check.Check) bool { return !c.Warns }))
		finding, err := s.broken(ctx, checks[first], err)
		return []check.Finding{finding}, err
	}
	for _, c := range checks {
		if c.Kind == check.Rows || c.OnColumns() && passes {
			continue
		}
		finding, err := s.runQueryCheck(ctx, c)
		if err != nil {
			if finding, err = s.broken(ctx, c, err); err != nil {
				return nil, err
			}
		}
		if finding.Message != "" {
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

// runQueryCheck returns a zero finding if the check passes.
func (s *subject) runQueryCheck(ctx context.Context, c check.Check) (finding check.Finding, err error) {
	words := sqlscan.WordsOf(check.Suite{Checks: []check.Check{c}}.Mentions())
	for _, column := range slices.Sorted(maps.Keys(s.lacking)) {
		if (reader.Review{Words: words}).Names(column) {
			return finding, fault.New(fault.Unmet, "%s has no column %s, as other files do", s.lacking[column], column)
		}
	}
	err = s.withOffenders(ctx, c, func(query string) error {
		count, sample, err := s.sampleOf(ctx, query)
		if count > 0 {
			finding = c.FailedBy(count, sample)
		}
		return err
	})
	return finding, err
}

// withOffenders calls use with a query of the rows that fail a check.
func (s *subject) withOffenders(ctx context.Context, c check.Check, use func(query string) error) error {
	if c.OnColumns() {
		rows := view{rows: s.rows, guessed: c.Columns}.query()
		if err := s.findColumns(ctx, rows, c.Columns); err != nil {
			return err
		}
		return table.QueryFailure(use(c.Offenders(rows)))
	}
	s.script = script{text: c.Text, readsOwn: true}
	s.Inputs = slices.DeleteFunc(slices.Clone(s.Inputs), func(in Input) bool { return strings.EqualFold(in.Alias, s.Dataset) })
	return s.withQuery(ctx, s.session, []view{{name: s.Dataset, rows: s.rows}}, use)
}

// findColumns fails, with the nearest name, unless some rows have each of some columns.
func (s *subject) findColumns(ctx context.Context, rows string, wanted []string) error {
	columns, err := duck.Describe(ctx, s.session.Conn, rows)
	if err != nil {
		return table.QueryFailure(err)
	}
	return lackingColumn(s.Dataset, columns, wanted)
}

func lackingColumn(dataset string, columns []duck.Column, wanted []string) error {
	names := duck.NamesOf(columns)
	for _, name := range wanted {
		if !slices.ContainsFunc(names, func(have string) bool { return strings.EqualFold(have, name) }) {
			return fault.New(fault.Unmet, "%s has no column %s", dataset, name).WithFix("%s", suggestColumn(name, names))
		}
	}
	return nil
}

func suggestColumn(name string, names []string) string {
	return fault.Suggest(name, slices.Compact(slices.Sorted(slices.Values(names))))
}

// sampleOf runs a query once, and returns how many rows it has and the first few of them.
func (s *subject) sampleOf(ctx context.Context, query string) (count int64, sample *check.Sample, err error) {
	const mostRows, mostColumns, longestCell = 5, 20, 60
	const longestSecret = 8 << 10 // a cell is cut only once it is masked, so that no half of one is left
	columns, err := duck.Describe(ctx, s.session.Conn, "FROM ("+query+")")
	if err != nil {
		return 0, nil, err
	}
	sample = &check.Sample{}
	row := make([]*string, min(len(columns), mostColumns))
	selected, targets := []string{"count(*) OVER ()"}, []any{&count}
	for i := range row {
		sample.Columns = append(sample.Columns, columns[i].Name)
		selected = append(selected, fmt.Sprintf("left(CAST(#%d AS VARCHAR), %d)", i+1, longestCell+longestSecret))
		targets = append(targets, &row[i])
	}
	first := fmt.Sprintf("SELECT %s FROM (%s) LIMIT %d", strings.Join(selected, ", "), query, mostRows)
	err = duck.EachRow(ctx, s.session.Conn, first, targets, func() error {
		for _, cell := range row {
			if cell != nil {
				*cell = fmt.Sprintf("%.*s", longestCell, s.project.Mask().Hide(*cell))
			}
		}
		sample.Rows = append(sample.Rows, slices.Clone(row))
		return nil
	})
	return count, sample, err
}
