package engine

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// A dataset's difference keeps this many rows as examples.
const keptExamples = 6

// noType is that of a text file's column which has no value.
const noType = `"NULL"`

// Diff is the answer to `diff`.
type Diff struct {
	Datasets map[string]*Difference `json:"datasets"`
}

// Example is a row that differs.
type Example = job.Example

// Cell is one of its values.
type Cell = job.Cell

// Difference is how an environment's partitions of one dataset differ from production's.
type Difference struct {
	Changed Set `json:"changed"`
	Same    Set `json:"same"`
	Added   Set `json:"added"`
	// Stale is those that a build of the environment would not leave as they are, or that it no longer reads.
	Stale Set `json:"stale"`

	// The rest is of the changed and the added partitions. Rows is nil where they are no tables.
	Rows    *job.RowCounts `json:"rows,omitempty"`
	Columns []ColumnChange `json:"columns,omitempty"`
	// ChangedColumns counts the rows in which each has another value, for a dataset with a `unique` check.
	ChangedColumns map[string]int64 `json:"changed_columns,omitempty"`
	Examples       []Example        `json:"examples,omitempty"`
}

// ColumnChange is a column that was added, dropped or retyped. It has no type on the side that lacks it.
type ColumnChange struct {
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Diff sets an environment's partitions beside production's. It changes and records nothing.
func (e *Engine) Diff(ctx context.Context, req Request) (answer *Diff, err error) {
	if e.Project.Environment == nil {
		return nil, fault.Usagef("diff compares an environment with production").WithFix("name one with --env NAME")
	}
	if _, err := existing(ctx, e.Project.Environment.Production, e.Project.Environment.Name); err != nil {
		return nil, err
	}
	s := e.newSession(req)
	defer s.close(&err)
	s.leavesNoTrace = true
	if err := s.aim(ctx, true); err != nil {
		return nil, err
	}
	if err := s.observe(ctx); err != nil {
		return nil, err
	}
	health := s.world.Assess(s.reach)
	answer = &Diff{Datasets: map[string]*Difference{}}
	for _, t := range s.targets {
		d := t.Dataset
		held := s.world.Held(d).Intersect(t.Selected)
		if !d.HasJob || !d.Stored || held.Empty() {
			continue
		}
		difference, err := s.differenceOf(ctx, d, held)
		if err != nil {
			return nil, err
		}
		difference.Stale = Set{d, held.Intersect(health[d.Index].Stale).Union(s.world.Lent(d, held))}
		answer.Datasets[d.Name] = difference
	}
	return answer, nil
}

func (s *session) differenceOf(ctx context.Context, d *graph.Dataset, held partition.Set) (*Difference, error) {
	added := held.Subtract(s.production.world.Record(d).Present)
	ours, err := s.book.OwnContents(ctx, d, held)
	if err != nil {
		return nil, err
	}
	theirs, err := s.production.book.Contents(ctx, d, held)
	if err != nil {
		return nil, err
	}
	declared := s.Project.Datasets[d.Name]
	hasRows := job.HasRows(declared)
	difference := &Difference{}
	var same partition.Pile
	for tuple, ordinal := range held.Each() {
		isNew := added.Contains(tuple, ordinal)
		isSame := !isNew && isSameContent(ours.Find(tuple, ordinal), theirs.Find(tuple, ordinal))
		if !isSame && hasRows {
			id := d.Grid.ID(tuple, ordinal)
			found, err := s.backend.Local().Compare(ctx, d.Name, store.Single(d.Grid.Space.Tuple(tuple), ordinal), isNew)
			// A command's files are what it makes, whatever rows they hold.
			isSame = err == nil && !isNew && declared.Job.SQL != "" && found.IsSame()
			if fault.KindOf(err) == fault.Unmet {
				message, _ := fault.Split(err)
				s.warn("the rows of " + d.Name + " are not compared, since those of " + id + " cannot be: " + message)
				difference, hasRows = &Difference{}, false
			} else if err != nil {
				return nil, err
			} else if !isSame {
				difference.add(id, found)
			}
		}
		if isSame {
			same.Add(partition.One(tuple, ordinal))
		}
	}
	difference.Same, difference.Added = Set{d, same.Set()}, Set{d, added}
	difference.Changed = Set{d, held.Subtract(added).Subtract(difference.Same.Set)}
	return difference, nil
}

func isSameContent(a, b state.Content) bool {
	return a.Version != 0 && a.Version == b.Version || a.Digest != 0 && a.Digest == b.Digest
}

// add takes in the comparison of one partition.
func (d *Difference) add(id string, c job.Comparison) {
	if d.Rows == nil {
		d.Rows, d.ChangedColumns = &job.RowCounts{}, map[string]int64{}
	}
	d.Rows.Production += c.Rows.Production
	d.Rows.Environment += c.Rows.Environment
	d.Rows.Removed += c.Rows.Removed
	d.Rows.Added += c.Rows.Added
	d.Rows.Changed += c.Rows.Changed
	for column, count := range c.Changed {
		d.ChangedColumns[column] += count
	}
	for _, e := range c.Examples[:min(len(c.Examples), keptExamples-len(d.Examples))] {
		e.Partition = id
		d.Examples = append(d.Examples, e)
	}
	if c.Before == nil || c.After == nil { // one that is empty has no columns to tell of
		return
	}
	for _, column := range slices.Concat(c.After, c.Before) {
		change := ColumnChange{Name: column.Name, Before: typeOf(column.Name, c.Before), After: typeOf(column.Name, c.After)}
		isKnown := slices.ContainsFunc(d.Columns, func(known ColumnChange) bool {
			return tabular.Fold(known.Name) == tabular.Fold(change.Name) && known.Before == change.Before && known.After == change.After
		})
		hasNoType := change.Before != "" && change.After != "" && (change.Before == noType || change.After == noType)
		if change.Before != change.After && !isKnown && !hasNoType {
			d.Columns = append(d.Columns, change)
		}
	}
}

func typeOf(name string, columns []duck.Column) string {
	if i, found := tabular.Find(duck.NamesOf(columns), name); found {
		return columns[i].Type
	}
	return ""
}
