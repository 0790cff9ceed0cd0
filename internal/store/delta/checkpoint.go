package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/duck"
)

// readParquet reads one of a checkpoint's files.
func (l *log) readParquet(ctx context.Context, location string) (c commit, err error) {
	session, err := l.base.Set.Duck().Session(ctx, "UTC")
	if err != nil {
		return c, err
	}
	defer session.Release()
	path, err := l.storage.Local(ctx, session, location)
	if err != nil {
		return c, err
	}
	from := fmt.Sprintf("read_parquet(%s, hive_partitioning = false, binary_as_string = true)", duck.Files([]string{path}))
	columns, err := duck.Describe(ctx, session.Conn, "FROM "+from)
	if err == nil {
		c, err = l.readKinds(ctx, session, from, duck.NamesOf(columns))
	}
	if err != nil {
		cause, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), path, filepath.Base(location)), "\n")
		return c, cmp.Or(ctx.Err(), l.damaged(location, errors.New(cause)))
	}
	return c, nil
}

// readKinds reads a file's adds and, side by side with those, the other kinds of action that make up a snapshot.
func (l *log) readKinds(ctx context.Context, s *duck.Session, from string, kinds []string) (c commit, err error) {
	second, err := l.base.Set.Duck().Session(ctx, "UTC")
	if err != nil {
		return c, err
	}
	defer second.Release()
	var others commit
	var group errgroup.Group
	group.Go(func() error {
		for _, kind := range []string{"metaData", "protocol", "sidecar"} {
			if !slices.Contains(kinds, kind) {
				continue
			}
			if err := others.readActions(ctx, second, from, kind); err != nil {
				return err
			}
		}
		return nil
	})
	if slices.Contains(kinds, "add") {
		group.Go(func() error { return c.readAdds(ctx, s, from) })
	}
	err = group.Wait()
	c.absorb(others)
	return c, err
}

// readActions has DuckDB spell the actions of one kind as a commit does.
func (c *commit) readActions(ctx context.Context, s *duck.Session, from, kind string) error {
	query := fmt.Sprintf("SELECT CAST(to_json({%[1]s: %[1]s}) AS VARCHAR) FROM %[2]s WHERE %[1]s IS NOT NULL", kind, from)
	var line string
	return duck.EachRow(ctx, s.Conn, query, []any{&line}, func() error { return c.parse([]byte(line)) })
}

// readAdds is readActions for the many, which go by their columns.
func (c *commit) readAdds(ctx context.Context, s *duck.Session, from string) error {
	fields, err := duck.Describe(ctx, s.Conn, "SELECT add.* FROM "+from)
	if err != nil {
		return err
	}
	optional := func(name string) string { // a writer may leave it out
		if slices.Contains(duck.NamesOf(fields), name) {
			return "add." + name
		}
		return "NULL"
	}
	asJSON := func(name string) string {
		return fmt.Sprintf("CASE WHEN %[1]s IS NULL THEN '' ELSE CAST(to_json(%[1]s) AS VARCHAR) END", optional(name))
	}
	query := fmt.Sprintf("SELECT add.path, add.size, add.modificationTime, %[1]s IS NULL, coalesce(%[1]s, %s), %s, %s "+
		"FROM %s WHERE add.path IS NOT NULL", optional("stats"), asJSON("stats_parsed"), asJSON("partitionValues"), asJSON("deletionVector"), from)
	var row fileAction
	var values, vector string
	decoded := map[string]map[string]string{}
	targets := []any{&row.Path, &row.Size, &row.ModificationTime, &row.hasTypedStats, &row.Stats, &values, &vector}
	return duck.EachRow(ctx, s.Conn, query, targets, func() error {
		add := row
		add.PartitionValues = decoded[values]
		if add.PartitionValues == nil && values != "" {
			if err := json.Unmarshal([]byte(values), &add.PartitionValues); err != nil {
				return err
			}
			decoded[values] = add.PartitionValues
		}
		if vector != "" {
			if err := json.Unmarshal([]byte(vector), &add.Vector); err != nil {
				return err
			}
		}
		return c.take(action{Add: &add})
	})
}
