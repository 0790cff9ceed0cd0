package job

import (
	"context"
	"errors"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
)

// runQuery stages a query's result, and returns a digest of each partition's rows.
func (a *attempt) runQuery(ctx context.Context) ([]uint64, error) {
	zone := store.Zone(a.project, a.dataset)
	session, err := a.stores.Duck().Session(ctx, zone.Name())
	if err != nil {
		return nil, err
	}
	defer session.Release()
	query, err := a.queryText(func(at int64) string { return "TIMESTAMPTZ " + duck.Text(zone.Format(at)) })
	if err != nil {
		return nil, err
	}
	views, err := a.views(" UNION ALL BY NAME ", func(s store.Readable, sel store.Selection) (string, error) { return s.Rows(ctx, session, sel) })
	if err != nil {
		return nil, err
	}
	write, err := a.sink(ctx, session)
	if err != nil {
		return nil, err
	}
	for {
		content, err := write(withViews(views, query))
		if err == nil || !guessColumn(views, err) {
			return content, queryError(err)
		}
	}
}

// views returns one view for each input that has rows to read. A composite's is the union of its members'.
func (a *attempt) views(union string, rows func(store.Readable, store.Selection) (string, error)) ([]view, error) {
	var views []view
	for _, input := range a.Inputs {
		var selects []string
		readable := len(input.Reads) == 0
		for _, read := range input.Reads {
			s, err := a.stores.Store(read.Dataset)
			if err != nil {
				return nil, err
			}
			source, ok := s.(store.Readable)
			if !ok {
				if a.reads(input.Alias) {
					return nil, fault.New(fault.Unmet, "the query reads %s, but the rows of %s are out of its reach", input.Alias, read.Dataset).
						WithFix("a query can read a path:, a file: or a table:; read other stores with a run: command")
				}
				continue
			}
			text, err := rows(source, a.selection(read))
			if err != nil {
				return nil, err
			}
			if readable = true; text != "" {
				selects = append(selects, "SELECT * FROM ("+text+") AS partita_member")
			}
		}
		if readable {
			views = append(views, view{name: input.Alias, rows: strings.Join(selects, union)})
		}
	}
	return views, nil
}

// sink returns the function that runs a query on the embedded DuckDB, and stages its result.
func (a *attempt) sink(ctx context.Context, session *duck.Session) (func(query string) ([]uint64, error), error) {
	stager, ok := a.output.(store.Stager)
	if !ok {
		return func(query string) ([]uint64, error) { return nil, session.Exec(ctx, query) }, nil
	}
	if len(a.Partitions) > 1 {
		return nil, fault.Usagef("%s: a query's result can be split into a batch of partitions only in a table", a.Dataset).WithFix("remove batch")
	}
	outputs, err := stager.Stage(a.target())
	if err != nil {
		return nil, err
	}
	file := newResultFile(outputs[0], a.dataset.Store.Format)
	return func(query string) ([]uint64, error) {
		content, err := file.write(ctx, session, query)
		return []uint64{content}, err
	}, nil
}

// queryError blames the job for what DuckDB says, short of a failing disk.
func queryError(err error) error {
	if err == nil || errors.As(err, new(*fault.Error)) {
		return err
	}
	if strings.Contains(err.Error(), "No space left on device") {
		return fault.Storagef("cannot write the query's result: %w", err)
	}
	return fault.New(fault.Unmet, "the query failed: %w", err)
}
