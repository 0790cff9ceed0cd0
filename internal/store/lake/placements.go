package lake

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sort"
)

// placements has each live file's pieces, by File.ID. A commit touches few files of many, so those of the memo are
// looked up where they lie, and never decoded as a whole.
type placements struct {
	// heads has, in order, each saved file's ID and where its body ends.
	heads, bodies []byte
	// changed has the files that came since, and nil for those that went.
	changed map[uint64]*placed
	count   int
}

// placed is a file whose pieces are known.
type placed struct {
	stamp  uint64
	pieces []piece
}

const headSize = 8 + 4

func (p *placements) saved() int { return len(p.heads) / headSize }

func (p *placements) idAt(i int) uint64 { return binary.LittleEndian.Uint64(p.heads[i*headSize:]) }

func (p *placements) endOf(i int) uint32 {
	if i < 0 {
		return 0
	}
	return binary.LittleEndian.Uint32(p.heads[i*headSize+8:])
}

func (p *placements) bodyAt(i int) []byte { return p.bodies[p.endOf(i-1):p.endOf(i)] }

// get returns nil for a file that is not live.
func (p *placements) get(id uint64) *placed {
	if f, isChanged := p.changed[id]; isChanged {
		return f
	}
	i := sort.Search(p.saved(), func(i int) bool { return p.idAt(i) >= id })
	if i == p.saved() || p.idAt(i) != id {
		return nil
	}
	r := reader(p.bodyAt(i))
	f := &placed{stamp: r.hash()}
	for len(r) > 0 {
		f.pieces = append(f.pieces, piece{cell: r.cell(), rows: r.number(), signature: f.stamp + uint64(r.number())})
	}
	return f
}

// add takes in a file that is not live.
func (p *placements) add(id uint64, f *placed) {
	p.changed[id] = f
	p.count++
}

// remove takes out one that is.
func (p *placements) remove(id uint64) {
	p.changed[id] = nil
	p.count--
}

// clone returns a copy with room for some more changes.
func (p *placements) clone(room int) placements {
	next := *p
	next.changed = make(map[uint64]*placed, len(p.changed)+room)
	maps.Copy(next.changed, p.changed)
	return next
}

// all visits each live file's ID in order, with its position among the saved, or -1 if it came since.
func (p *placements) all() iter.Seq2[uint64, int] {
	return func(yield func(uint64, int) bool) {
		changed := slices.Sorted(maps.Keys(p.changed))
		for i := 0; i < p.saved() || len(changed) > 0; {
			if len(changed) == 0 || i < p.saved() && p.idAt(i) < changed[0] {
				if !yield(p.idAt(i), i) {
					return
				}
				i++
				continue
			}
			id := changed[0]
			changed = changed[1:]
			if i < p.saved() && p.idAt(i) == id {
				i++
			}
			if p.changed[id] != nil && !yield(id, -1) {
				return
			}
		}
	}
}

// encode appends the count, the heads and the bodies.
func (p *placements) encode(w *writer) {
	w.number(int64(p.count))
	head := len(*w)
	*w = append(*w, make([]byte, p.count*headSize)...)
	firstBody := len(*w)
	for id, position := range p.all() {
		if position >= 0 {
			*w = append(*w, p.bodyAt(position)...)
		} else {
			p.changed[id].encode(w)
		}
		binary.LittleEndian.PutUint64((*w)[head:], id)
		binary.LittleEndian.PutUint32((*w)[head+8:], uint32(len(*w)-firstBody))
		head += headSize
	}
}

func (f *placed) encode(w *writer) {
	w.hash(f.stamp)
	for _, p := range f.pieces {
		w.cell(p.cell)
		w.number(p.rows)
		w.number(int64(p.signature - f.stamp)) // mostly 0
	}
}

// decodePlacements takes all that is left.
func decodePlacements(r reader) placements {
	count := r.number()
	heads := r.bytes(count * headSize)
	return placements{heads: heads, bodies: r, count: int(count)}
}
