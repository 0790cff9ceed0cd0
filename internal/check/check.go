// Package check says what a dataset's checks ask of a partition, and what came of them. Package job runs them.
package check

import (
	"slices"
	"time"
)

// Kind is the key that a check is written with.
type Kind string

// The kinds of check.
const (
	NotNull Kind = "not_null"
	Unique  Kind = "unique"
	Values  Kind = "values"
	Rows    Kind = "rows"
	Query   Kind = "sql"
	Command Kind = "run"
)

// Check is one thing that is asked of each partition.
type Check struct {
	Kind Kind
	// Number is its place in its suite, from 1.
	Number int
	Name   string
	// Warns is `severity: warn`: a failure is told, and stops nothing.
	Warns bool
	// Where is its file, line and column.
	Where string

	// Columns has one column for NotNull and Values, and any number for Unique.
	Columns []string
	Allowed []string
	Size    Size
	// Text is the query or the command.
	Text string
}

// OnColumns reports whether the check is one of those that Screen covers.
func (c Check) OnColumns() bool { return len(c.Columns) > 0 }

// Suite is a dataset's checks.
type Suite struct {
	Checks []Check
	// Hash covers all that decides their verdicts. It is 0 only where there are none.
	Hash uint64
	// Timeout limits the checks of one partition, unless it is 0.
	Timeout time.Duration
}

// Empty reports whether there are no checks.
func (s Suite) Empty() bool { return len(s.Checks) == 0 }

// Has reports whether there is a check of any of some kinds.
func (s Suite) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(s.Checks, func(c Check) bool { return slices.Contains(kinds, c.Kind) })
}

// LooksBack returns how many earlier partitions the checks compare one with.
func (s Suite) LooksBack() (partitions int) {
	for _, c := range s.Checks {
		partitions = max(partitions, c.Size.Of)
	}
	return partitions
}
