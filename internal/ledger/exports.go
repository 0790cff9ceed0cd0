package ledger

import "github.com/partita-dev/partita/internal/partition"

// exports remembers the portable forms of a record's sets from one save to the next, since a build's commit
// leaves most of them as they were.
type exports struct {
	last, current map[setIdentity]portable
}

// setIdentity tells a set by its place in memory, which is sound because no set is ever modified.
type setIdentity struct {
	grid  partition.Grid
	first *partition.Band
	bands int
}

// begin starts a save, and forgets what the one before did not use.
func (e *exports) begin() { e.last, e.current = e.current, map[setIdentity]portable{} }

func (e *exports) of(grid partition.Grid, s partition.Set) portable {
	if s.Empty() {
		return nil
	}
	id := setIdentity{grid, &s[0], len(s)}
	p, known := e.last[id]
	if !known {
		p = export(grid, s)
	}
	e.current[id] = p
	return p
}
