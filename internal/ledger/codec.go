package ledger

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

var errDamaged = errors.New("a record does not match its checksum")

// A blob is varints and length-prefixed text, then a CRC-32 of them.
type encoder []byte

func (e *encoder) int(n int64)      { *e = binary.AppendVarint(*e, n) }
func (e *encoder) hash(n uint64)    { *e = binary.LittleEndian.AppendUint64(*e, n) }
func (e *encoder) text(text string) { e.int(int64(len(text))); *e = append(*e, text...) }

func (e *encoder) flag(set bool) {
	if set {
		e.int(1)
	} else {
		e.int(0)
	}
}

func (e encoder) sealed() []byte { return binary.LittleEndian.AppendUint32(e, crc32.ChecksumIEEE(e)) }

// decoder reads a blob that has passed its checksum.
type decoder string

func unseal(blob []byte) (decoder, error) {
	n := len(blob) - 4
	if n < 0 || crc32.ChecksumIEEE(blob[:n]) != binary.LittleEndian.Uint32(blob[n:]) {
		return "", errDamaged
	}
	return decoder(blob[:n]), nil
}

func (d *decoder) take(n int) string {
	text := string(*d)[:n]
	*d = (*d)[n:]
	return text
}

func (d *decoder) int() int64 {
	n, size := binary.Varint([]byte((*d)[:min(len(*d), binary.MaxVarintLen64)]))
	d.take(size)
	return n
}

func (d *decoder) hash() uint64 { return binary.LittleEndian.Uint64([]byte(d.take(8))) }
func (d *decoder) flag() bool   { return d.int() != 0 }
func (d *decoder) text() string { return d.take(int(d.int())) }

// portable is a set as the ledger holds it: key text and wall-clock labels,
// which keep their meaning when values are added or ordinals move.
// Its groups are cut from two arrays, since there may be one for each of very many key values.
type portable []group

type group struct {
	keys   []string
	labels span.Set
}

func (g group) ordinals(cal *calendar.Calendar) span.Set {
	return g.labels.Map(func(label int64) int64 { return ordinalOf(cal, label) })
}

func (e *encoder) set(p portable) {
	const usualGroup = 24 // bytes
	*e = slices.Grow(*e, usualGroup*len(p))
	e.int(int64(len(p)))
	for _, g := range p {
		e.int(int64(len(g.keys)))
		for _, key := range g.keys {
			e.text(key)
		}
		e.int(int64(len(g.labels)))
		var last int64
		for _, r := range g.labels {
			e.int(r.Lo - last)
			e.int(r.Hi - r.Lo)
			last = r.Hi
		}
	}
}

func (d *decoder) set() portable {
	p := make(portable, d.int())
	keys, labels := make([]string, 0, len(p)), make(span.Set, 0, len(p))
	for i := range p {
		firstKey, firstLabel := len(keys), len(labels)
		for range d.int() {
			keys = append(keys, d.text())
		}
		var last int64
		for range d.int() {
			lo := last + d.int()
			last = lo + d.int()
			labels = append(labels, span.Range{Lo: lo, Hi: last})
		}
		p[i] = group{slices.Clip(keys[firstKey:]), slices.Clip(labels[firstLabel:])}
	}
	return p
}

// keyValues is the inverse of Space.Spec. It appends to values.
func keyValues(values []string, text string, keys int) []string {
	switch keys {
	case 0:
		return values
	case 1:
		return append(values, partition.Unescape(text))
	}
	for part := range strings.SplitSeq(text, "|") {
		values = append(values, partition.Unescape(part))
	}
	return values
}

// tupleFinder numbers tuples' texts. It is quickest where each follows the one before.
type tupleFinder struct {
	space  *partition.Space
	next   int64
	values []string
}

func (f *tupleFinder) find(text string) (tuple int64, found bool) {
	tuple, found = f.next, f.next < f.space.All().Hi && f.space.Spec(f.next) == text
	if !found {
		f.values = keyValues(f.values[:0], text, len(f.space.Names))
		tuple, found = f.space.Index(f.values)
	}
	if found {
		f.next = tuple + 1
	}
	return tuple, found
}

func labelOf(cal *calendar.Calendar, ordinal int64) int64 {
	if cal == nil {
		return ordinal
	}
	return int64(cal.Label(ordinal))
}

func ordinalOf(cal *calendar.Calendar, label int64) int64 {
	if cal == nil {
		return label
	}
	return cal.AtWall(calendar.Wall(label))
}

func export(grid partition.Grid, s partition.Set) portable {
	p := make(portable, len(s))
	keys, labels := make([]string, 0, len(s)), make(span.Set, 0, len(s))
	for i, band := range s {
		firstKey, firstLabel := len(keys), len(labels)
		for tuple := band.Keys.Lo; tuple < band.Keys.Hi; tuple++ {
			keys = append(keys, grid.Space.Spec(tuple))
		}
		for _, r := range band.Time {
			labels = append(labels, span.Range{Lo: labelOf(grid.Calendar, r.Lo), Hi: labelOf(grid.Calendar, r.Hi)})
		}
		p[i] = group{slices.Clip(keys[firstKey:]), slices.Clip(labels[firstLabel:])}
	}
	return p
}

// resolve numbers a portable set. foreign is the part whose key values the grid lacks.
func (p portable) resolve(grid partition.Grid) (known partition.Set, foreign portable) {
	var pile partition.Pile
	finder := tupleFinder{space: grid.Space}
	for _, g := range p {
		var tuples span.Builder
		strangers := group{labels: g.labels}
		for _, text := range g.keys {
			if tuple, found := finder.find(text); found {
				tuples.Add(tuple, tuple+1)
			} else {
				strangers.keys = append(strangers.keys, text)
			}
		}
		pile.Add(partition.Of(tuples.Set(), g.ordinals(grid.Calendar)))
		if strangers.keys != nil {
			foreign = append(foreign, strangers)
		}
	}
	return pile.Set(), foreign
}
