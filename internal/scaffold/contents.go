package scaffold

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/kinds"
	"github.com/partita-dev/partita/internal/tabular"
)

// rowsSampled is how many rows columns are proposed from. They are then scored on all.
const rowsSampled = 20_000

// contents looks into files as a project would.
type contents struct {
	trials    *project.Project // has a dataset for each scan
	stores    *store.Set
	warnings  []string // of the last scan
	inspected map[string]inspection
}

type inspection struct {
	file *reader.File
	err  error
}

func newContents(root string) *contents {
	c := &contents{inspected: map[string]inspection{}}
	c.trials = &project.Project{Root: root, Zone: calendar.UTC, Datasets: map[string]*project.Dataset{}}
	c.stores = store.NewSet(c.trials, func(warning string) {
		_, message, _ := strings.Cut(warning, ": ") // after the trial's name
		c.warnings = append(c.warnings, message)
	})
	return c
}

func (c *contents) close() error { return c.stores.Close() }

func (s *source) reader() *reader.Reader {
	return &reader.Reader{Options: tabular.Options{Zone: calendar.UTC, Header: s.header, Schema: s.schema}}
}

// inspect finds the columns of a file below the root, as they are with no settings.
func (s *surveyor) inspect(ctx context.Context, name string) (*reader.File, error) {
	known, ok := s.contents.inspected[name]
	if !ok {
		known.file, known.err = s.contents.inspect(ctx, new(source).reader(), s.onDisk(name), s.inProject(name))
		s.contents.inspected[name] = known
	}
	return known.file, known.err
}

func (c *contents) inspect(ctx context.Context, r *reader.Reader, path, name string) (*reader.File, error) {
	f, err := r.Identify(path, name)
	if err != nil {
		return nil, err
	}
	var session *duck.Session
	if f.Format == reader.Parquet {
		session, err = c.stores.Duck().Session(ctx, "UTC")
		if err != nil {
			return nil, err
		}
		defer session.Release()
	}
	return f, r.Inspect(ctx, session, f, nil)
}

// sample returns the first rows of some files.
func (c *contents) sample(ctx context.Context, r *reader.Reader, files []*reader.File) (sample, error) {
	session, err := c.stores.Duck().Session(ctx, "UTC")
	if err != nil {
		return sample{}, err
	}
	defer session.Release()
	parts, err := r.Parts(ctx, session, files)
	if err != nil {
		return sample{}, err
	}
	united, err := reader.Unite(ctx, session, "UTC", parts)
	if err != nil {
		return sample{}, err
	}
	return readSample(ctx, session, files[0].Name, united.Select(), united.Columns)
}

func readSample(ctx context.Context, session *duck.Session, name, rows string, columns []duck.Column) (sample, error) {
	table := &tabular.Table{Name: name, Header: duck.NamesOf(columns)}
	values, targets := make([]sql.NullString, len(table.Header)), make([]any, len(table.Header))
	for i := range values {
		targets[i] = &values[i]
	}
	list := duck.List(table.Header, func(name string) string { return duck.Name(name) + "::VARCHAR" })
	query := fmt.Sprintf("SELECT %s FROM (%s) LIMIT %d", list, rows, rowsSampled)
	return sample{Table: table, columns: columns}, duck.EachRow(ctx, session.Conn, query, targets, func() error {
		row := tabular.Row{Fields: make([]string, len(values))}
		for i, value := range values {
			row.Fields[i] = value.String
		}
		table.Rows = append(table.Rows, row)
		return nil
	})
}

// open returns the store that a source would have, and the name of the trial's dataset.
func (c *contents) open(s *source, cal *calendar.Calendar) (trial store.Store, name string, err error) {
	d := &project.Dataset{Definition: &graph.Definition{Name: fmt.Sprint(len(c.trials.Datasets))}, Calendar: cal}
	d.Store = store.Settings{
		Kind: kinds.Find(s.store, s.location), Location: s.location,
		TimeColumn: s.timeColumn, TimeFormat: s.timeFormat, Header: s.header, Schema: s.schema,
	}
	for _, key := range s.seen.keys {
		d.Keys = append(d.Keys, graph.Key{Name: key, Discover: true})
	}
	c.trials.Datasets[d.Name], c.warnings = d, nil
	trial, err = c.stores.Store(d.Name)
	return trial, d.Name, err
}

// withoutName takes a trial's name out of its store's error.
func withoutName(err error, name string) error {
	return errors.New(strings.TrimPrefix(err.Error(), name+": "))
}

// scan asks a store of rows which partitions a source would have. It returns how many rows lie in them.
func (c *contents) scan(ctx context.Context, s *source, cal *calendar.Calendar) (rows int64, err error) {
	trial, name, err := c.open(s, cal)
	if err != nil {
		return 0, err
	}
	groups, err := trial.Scan(ctx, store.Query{Periods: store.AllPeriods(cal)})
	if err != nil {
		return 0, withoutName(err, name)
	}
	for _, g := range groups {
		for _, e := range g.Entries {
			s.seen.add(cal, e.Ordinal, g.Keys)
			rows += e.Rows
		}
	}
	return rows, nil
}
