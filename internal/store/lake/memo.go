package lake

import (
	"encoding/binary"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/store"
)

// A memo is an index as the ledger keeps it: a checksum, the heading in JSON, the partitions, and the files.
// It takes some 25 bytes for a file, and holds no path.

// memoVersion seeds the checksum. It must move with the encoding, or whenever the same files would be placed otherwise.
const memoVersion = 1

const checksumSize = 8

func (ix *index) memo() []byte {
	if ix.encoded != nil {
		return ix.encoded
	}
	head, _ := json.Marshal(ix.heading) // it holds only plain values
	w := writer(make([]byte, checksumSize, checksumSize+len(head)+20*len(ix.partitions)+28*ix.files.count))
	w.number(int64(len(head)))
	w = append(w, head...)
	w.number(int64(len(ix.partitions)))
	for at, p := range ix.partitions {
		w.cell(at)
		w.number(p.rows)
		w.hash(p.sum)
		w.number(int64(len(p.former)))
		for _, sum := range p.former {
			w.hash(sum)
		}
	}
	ix.files.encode(&w)
	binary.LittleEndian.PutUint64(w, xxh3.HashSeed(w[checksumSize:], memoVersion))
	ix.encoded = w
	return w
}

// decodeIndex returns nil for anything but a memo of this version.
func decodeIndex(data []byte) *index {
	if len(data) < checksumSize || binary.LittleEndian.Uint64(data) != xxh3.HashSeed(data[checksumSize:], memoVersion) {
		return nil
	}
	r := reader(data[checksumSize:])
	ix := newIndex()
	ix.encoded = data
	if json.Unmarshal(r.bytes(r.number()), &ix.heading) != nil {
		return nil
	}
	for i, keys := range ix.Tuples {
		ix.numbers[store.JoinKeys(keys)] = int32(i)
	}
	count := r.number()
	ix.partitions = make(map[cell]partition, count)
	for range count {
		at := r.cell()
		p := partition{rows: r.number(), sum: r.hash()}
		for range r.number() {
			p.former = append(p.former, r.hash())
		}
		ix.partitions[at] = p
	}
	ix.files = decodePlacements(r)
	return ix
}

type writer []byte

func (w *writer) number(n int64) { *w = binary.AppendVarint(*w, n) }
func (w *writer) hash(h uint64)  { *w = binary.LittleEndian.AppendUint64(*w, h) }

func (w *writer) cell(c cell) {
	w.number(int64(c.tuple))
	w.number(c.ordinal)
}

// reader trusts its bytes, which the checksum has vouched for.
type reader []byte

func (r *reader) bytes(n int64) []byte {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func (r *reader) number() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[size:]
	return n
}

func (r *reader) hash() uint64 { return binary.LittleEndian.Uint64(r.bytes(8)) }
func (r *reader) cell() cell   { return cell{int32(r.number()), r.number()} }
