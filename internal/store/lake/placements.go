package lake

import (
	"cmp"
	"encoding/binary"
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

// search returns the position of the first saved file whose ID is not below one.
func (p *placements) search(id uint64) int {
	return sort.Search(p.saved(), func(i int) bool { return p.idAt(i) >= id })
}

// get returns nil for a file that is not live.
func (p *placements) get(id uint64) *placed {
	if f, isChanged := p.changed[id]; isChanged {
		return f
	}
	i := p.search(id)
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

// change is an entry of changed.
type change struct {
	id   uint64
	file *placed
}

// merge visits, in the order of their IDs, each run of saved files that are untouched, by position, and each file that came since.
func (p *placements) merge(untouched func(first, end int), came func(change)) {
	changes := make([]change, 0, len(p.changed))
	for id, file := range p.changed {
		changes = append(changes, change{id, file})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.id, b.id) })
	next := 0
	for _, c := range changes {
		end := p.search(c.id)
		untouched(next, end)
		next = end
		if next < p.saved() && p.idAt(next) == c.id {
			next++
		}
		if c.file != nil {
			came(c)
		}
	}
	untouched(next, p.saved())
}

// all returns each live file's ID, in order.
func (p *placements) all() []uint64 {
	ids := make([]uint64, 0, p.count)
	p.merge(func(first, end int) {
		for i := first; i < end; i++ {
			ids = append(ids, p.idAt(i))
		}
	}, func(c change) { ids = append(ids, c.id) })
	return ids
}

// encode appends the count, the heads and the bodies.
func (p *placements) encode(w *writer) {
	w.number(int64(p.count))
	head := len(*w)
	*w = append(*w, make([]byte, p.count*headSize)...)
	firstBody := len(*w)
	written := func() uint32 { return uint32(len(*w) - firstBody) }
	addHead := func(id uint64, end uint32) {
		binary.LittleEndian.PutUint64((*w)[head:], id)
		binary.LittleEndian.PutUint32((*w)[head+8:], end)
		head += headSize
	}
	p.merge(func(first, end int) {
		from, to := p.endOf(first-1), written()
		*w = append(*w, p.bodies[from:p.endOf(end-1)]...)
		for i := first; i < end; i++ {
			addHead(p.idAt(i), p.endOf(i)-from+to)
		}
	}, func(c change) {
		c.file.encode(w)
		addHead(c.id, written())
	})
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
