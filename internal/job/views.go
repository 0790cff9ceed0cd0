package job

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

func (a *attempt) selection(read Read) store.Selection {
	sel := store.Selection{Slices: read.Slices, Clip: read.Clip, Owner: a.Attempt.Owner}
	if query := a.script.text; query != "" {
		sel.Words, sel.Zone, sel.Suspect = a.script.dialect.WordsOf(query), a.project.ZoneOf(a.dataset), a.suspect
	}
	return sel
}

// views returns one view, in the embedded DuckDB, for each input that the script mentions and that has rows to read.
func (a *attempt) views(ctx context.Context, session *duck.Session) ([]view, error) {
	var views []view
	for _, input := range a.Inputs {
		if !a.mentions(input.Alias) {
			continue
		}
		var members []member
		readable := len(input.Reads) == 0
		for _, read := range input.Reads {
			source, err := a.readable(input.Alias, read)
			if err != nil {
				return nil, err
			}
			if source == nil {
				continue
			}
			readable = true
			rows, err := source.Rows(ctx, session, a.selection(read))
			if err != nil {
				return nil, err
			}
			if rows != "" {
				members = append(members, member{read, rows})
			}
		}
		rows, err := a.unite(ctx, session, input.Alias, members)
		if err != nil {
			return nil, err
		}
		if readable {
			views = append(views, view{name: a.viewName(input.Alias), rows: rows})
		}
	}
	return views, nil
}

// source returns the store that holds some partitions.
func (r *Runner) source(read Read) (store.Store, error) {
	return r.stores.Store(r.project.StoreName(read.Dataset, read.Borrowed))
}

// readable returns nil for a store that no query can read, unless this one tries to.
func (a *attempt) readable(alias string, read Read) (store.Readable, error) {
	s, err := a.source(read)
	source, ok := s.(store.Readable)
	if err == nil && !ok && a.reads(alias) {
		err = outOfReach(alias, a.project.Datasets[read.Dataset])
	}
	return source, err
}

func outOfReach(alias string, d *project.Dataset) error {
	if !d.Stored {
		return fault.New(fault.Unmet, "the query reads %s, but %s stores nothing", alias, d.Name).
			WithFix("give %s a path:, a file: or a table:", d.Name)
	}
	return fault.New(fault.Unmet, "the query reads %s, but the rows of %s are out of its reach", alias, d.Name).
		WithFix("a query can read a path:, a file:, a table:, a delta: or an iceberg:; read other stores with a run: command")
}

// member is the rows that an input has of one dataset.
type member struct {
	Read
	rows string
}

// unite matches the columns of a composite's members by name.
func (a *attempt) unite(ctx context.Context, session *duck.Session, alias string, members []member) (string, error) {
	switch len(members) {
	case 0:
		return "", nil
	case 1:
		return members[0].rows, nil
	}
	parts := make([]reader.Part, len(members))
	for i, m := range members {
		var err error
		if parts[i], err = reader.Describe(ctx, session, a.project.StoreName(m.Dataset, m.Borrowed), m.rows); err != nil {
			return "", table.QueryFailure(err)
		}
		if len(m.Slices) == 0 {
			parts[i].From = ""
		}
	}
	united, err := reader.Unite(ctx, session, a.project.ZoneOf(a.dataset).Name(), parts)
	if err != nil {
		return "", fault.New(fault.Unmet, "among the members of %s, %w", alias, err)
	}
	a.base().Review(a.selection(Read{})).Gaps(united)
	return united.Select(), nil
}

// suspect notes a cell that made text of a column that the query names.
func (a *attempt) suspect(cause string) {
	const mostTold = 3
	if len(a.suspects) < mostTold && !slices.Contains(a.suspects, cause) {
		a.suspects = append(a.suspects, cause)
	}
}

// queryFailure blames the job for its query's error, and names the cells that may be the cause.
func (a *attempt) queryFailure(err error) error {
	err = table.QueryFailure(err)
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok || failure.Kind != fault.Unmet {
		return err
	}
	message, _ := fault.Split(err)
	// DuckDB's list of the functions that it has instead would bury the cause.
	cause, _, _ := strings.Cut(message, "\n")
	if strings.Contains(cause, `"NULL"`) {
		return fault.New(fault.Unmet, "%s", cause).WithFix("a column that has no value here has no type either; declare it under schema:")
	}
	// An excerpt of the first line may show what Partita has put before it.
	if before, excerpt, _ := strings.Cut(message, "\n\nLINE 1: ..."); strings.Contains(excerpt, " FROM (") {
		err = fault.New(fault.Unmet, "%s", before)
	}
	aboutText := slices.ContainsFunc([]string{"VARCHAR", "JSON", "Conversion Error"}, func(word string) bool {
		return strings.Contains(message, word)
	})
	if !aboutText || len(a.suspects) == 0 {
		return err
	}
	return fault.New(fault.Unmet, "%s\n%s", cause, strings.Join(a.suspects, "\n")).
		WithFix("correct the file, or declare the column's type under schema:, or convert it in the query with try_cast")
}
