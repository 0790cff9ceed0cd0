package pathstore

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
)

// Piece is a file or folder that matches a path with *, and holds data or a marker.
type Piece struct {
	layout.Place
	Below     string // its path below the root
	Signature uint64 // of what it holds
	Marked    bool
}

// Whole is the pieces of one partition, by name.
type Whole []Piece

// Assemble sorts pieces into partitions, by key values and time. With a marker, a partition
// that has an unmarked piece is left out: it is still being written.
func (p *Base) Assemble(pieces []Piece) (wholes []Whole) {
	byPartition := func(a, b Piece) int {
		return cmp.Or(slices.Compare(a.Keys, b.Keys), cmp.Compare(a.Ordinal, b.Ordinal))
	}
	slices.SortFunc(pieces, func(a, b Piece) int { return cmp.Or(byPartition(a, b), cmp.Compare(a.Below, b.Below)) })
	start, marked := 0, true
	for i, piece := range pieces {
		if piece.Ambiguous {
			p.Warn("two times", "%s fits %s with more than one time, and the first is taken; write out more of the name",
				piece.Below, p.Dataset.Store.Location)
		}
		marked = marked && piece.Marked
		if i+1 < len(pieces) && byPartition(piece, pieces[i+1]) == 0 {
			continue
		}
		if marked || p.Marker == "" {
			wholes = append(wholes, pieces[start:i+1])
		}
		start, marked = i+1, true
	}
	return wholes
}

// PieceName is what signatures and digests call a piece. Ledgers know a place
// that has a real * in its name as a partition by itself, which needs no name.
func (p *Base) PieceName(piece Piece) string {
	if strings.Contains(piece.Below, "*") && piece.Below == p.Template.Render(piece.Keys, piece.Ordinal) {
		return ""
	}
	return piece.Below
}

// SignatureOf covers the names of a partition's pieces, and what they hold.
func (p *Base) SignatureOf(w Whole) (signature uint64) {
	for _, piece := range w {
		if name := p.PieceName(piece); name != "" {
			signature += store.HashTexts(name, strconv.FormatUint(piece.Signature, 16))
		} else {
			signature += piece.Signature
		}
	}
	return signature
}

// CheckListable refuses a name that a job's list of inputs, with one to a line, would give as two.
func CheckListable(location string) error {
	if strings.Contains(location, "\n") {
		return fault.New(fault.Unmet, "%q has a line break in its name", location).WithFix("rename it")
	}
	return nil
}
