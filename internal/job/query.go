package job

import (
	"context"
	"errors"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

// runQuery stages a query's result, and returns a digest of each partition's rows.
func (a *attempt) runQuery(ctx context.Context) ([]uint64, error) {
	connection, err := a.home()
	if err != nil {
		return nil, err
	}
	if connection != nil {
		content, err := a.runOn(ctx, connection)
		if !errors.Is(err, table.ErrNoColumns) {
			return content, err
		}
		if connection.Dialect() != sqlscan.Standard {
			content, err := a.runInDuck(ctx)
			return content, outsideWarehouse(err)
		}
	}
	return a.runInDuck(ctx)
}

func (a *attempt) runInDuck(ctx context.Context) ([]uint64, error) {
	session, err := a.stores.Duck().Session(ctx, a.project.ZoneOf(a.dataset).Name())
	if err != nil {
		return nil, err
	}
	defer session.Release()
	if a.hasStatements() {
		return nil, a.runStatements(ctx, session)
	}
	write, err := a.sink(ctx, session)
	if err != nil {
		return nil, err
	}
	var content []uint64
	err = a.withQuery(ctx, session, nil, func(query string) (err error) {
		content, err = write(query)
		return err
	})
	return content, err
}

// withQuery calls use with the script under its inputs' views and some more, in the embedded DuckDB.
// It does so again whenever a failure has told of a column that an empty view should have.
func (a *attempt) withQuery(ctx context.Context, session *duck.Session, more []view, use func(query string) error) error {
	query, err := a.duckText()
	if err != nil {
		return err
	}
	views, err := a.views(ctx, session)
	if err != nil {
		return err
	}
	views = append(views, more...)
	for {
		err := use(withViews(views, query))
		if err == nil || !guessColumns(views, query, err) {
			return a.queryFailure(err)
		}
	}
}

// duckText is queryText for the embedded DuckDB.
func (a *attempt) duckText() (string, error) {
	zone := a.project.ZoneOf(a.dataset)
	return a.queryText(func(at int64) string { return table.Instant(zone, at) })
}

// home returns the output's connection if it holds all that the query reads,
// and otherwise nil. Only DuckDB can join a composite's members by their columns' names.
func (a *attempt) home() (*table.Connection, error) {
	connection, err := table.ConnectionOf(a.stores, a.Dataset)
	if connection == nil {
		return nil, err
	}
	for _, input := range a.Inputs {
		parts, err := a.partsOn(connection, input)
		if err != nil || len(parts) < len(input.Reads) && a.reads(input.Alias) {
			return nil, err
		}
	}
	return connection, nil
}

// partsOn returns an input's partitions, an environment's and production's, if they are of one table on a connection.
func (a *attempt) partsOn(connection *table.Connection, input Input) (parts []store.Part, err error) {
	for _, read := range input.Reads {
		s, err := a.source(read)
		if err != nil || !connection.Holds(s) || read.Dataset != input.Reads[0].Dataset {
			return nil, err
		}
		parts = append(parts, store.Part{Store: s, Selection: a.selection(read)})
	}
	return parts, nil
}

func (a *attempt) runOn(ctx context.Context, connection *table.Connection) ([]uint64, error) {
	compose := func(rows store.RowsFunc) (string, error) {
		if connection.Dialect() != sqlscan.Standard {
			return a.warehouseText(connection, rows)
		}
		query, err := a.queryText(connection.Instant)
		if err != nil {
			return "", err
		}
		var views []view
		for _, input := range a.Inputs {
			// A view would hide a table from a statement that only maintains it, such as ANALYZE.
			if a.hasStatements() && !a.reads(input.Alias) {
				continue
			}
			parts, err := a.partsOn(connection, input)
			if len(parts) > 0 {
				v := view{name: a.viewName(input.Alias)}
				v.rows, err = rows(parts...)
				views = append(views, v)
			}
			if err != nil {
				return "", err
			}
		}
		if a.hasStatements() {
			return createViews("CREATE", views) + query, nil
		}
		return withViews(views, query), nil
	}
	if writer, ok := a.output.(store.TableWriter); ok && connection.Holds(a.output) { // a preview's is elsewhere
		return writer.StageQuery(ctx, a.target(), compose)
	}
	if a.output == nil {
		return nil, connection.Exec(ctx, sqlscan.Attached(a.dataset.Job.SQL), compose)
	}
	session, err := a.stores.Duck().Session(ctx, a.project.ZoneOf(a.dataset).Name())
	if err != nil {
		return nil, err
	}
	defer session.Release()
	rows, err := connection.Fetch(ctx, session, compose)
	if err != nil {
		return nil, err
	}
	write, err := a.sink(ctx, session)
	if err != nil {
		return nil, err
	}
	content, err := write(rows)
	return content, table.QueryFailure(err)
}

// sink returns the function that runs a query on the embedded DuckDB, and stages its result.
func (a *attempt) sink(ctx context.Context, session *duck.Session) (func(query string) ([]uint64, error), error) {
	if writer, ok := a.output.(store.TableWriter); ok {
		rows := session.TemporaryTable()
		return func(query string) ([]uint64, error) {
			if err := session.Exec(ctx, "CREATE TABLE "+rows.String()+" AS "+query); err != nil {
				return nil, err
			}
			return writer.StageRows(ctx, a.target(), session, rows)
		}, nil
	}
	stager, ok := a.output.(store.Stager)
	if !ok {
		return func(query string) ([]uint64, error) { return nil, session.Exec(ctx, query) }, nil
	}
	outputs, err := stager.Stage(a.target())
	if err != nil {
		return nil, err
	}
	files := make([]resultFile, len(outputs))
	for i, out := range outputs {
		files[i] = newResultFile(out, a.dataset.Store.Format)
	}
	if a.dataset.Job.Batch > 1 {
		b := batchResult{attempt: a, session: session, files: files, spareFolder: outputs[0].Path + ".parts"}
		return func(query string) ([]uint64, error) { return b.write(ctx, query) }, nil
	}
	return func(query string) ([]uint64, error) {
		content, err := a.writeResult(ctx, session, files[0], query)
		return []uint64{content}, err
	}, nil
}
