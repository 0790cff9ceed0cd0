package reader

import "encoding/binary"

// The types of Thrift's compact protocol that a schema is made of.
const (
	thriftTrue   = 1
	thriftFalse  = 2
	thriftByte   = 3
	thriftInt16  = 4
	thriftInt32  = 5
	thriftInt64  = 6
	thriftBinary = 8
	thriftList   = 9
	thriftStruct = 12
)

// thrift steps over values, and fails at any that it does not know.
type thrift struct {
	rest   []byte
	failed bool
}

func (r *thrift) advance(n uint64) {
	if n > uint64(len(r.rest)) {
		n, r.failed = uint64(len(r.rest)), true
	}
	r.rest = r.rest[n:]
}

func (r *thrift) next() (b byte) {
	if len(r.rest) > 0 {
		b = r.rest[0]
	}
	r.advance(1)
	return b
}

func (r *thrift) varint() uint64 {
	value, n := binary.Uvarint(r.rest)
	r.failed = r.failed || n <= 0
	r.advance(uint64(max(n, 0)))
	return value
}

func (r *thrift) skip(kind byte, depth int) {
	const low, deepest = 1<<4 - 1, 32
	r.failed = r.failed || depth > deepest
	switch kind {
	case thriftTrue, thriftFalse: // a field's header holds the value
	case thriftByte:
		r.next()
	case thriftInt16, thriftInt32, thriftInt64:
		r.varint()
	case thriftBinary:
		r.advance(r.varint())
	case thriftList:
		header := r.next()
		count := uint64(header >> 4)
		if count == low {
			count = r.varint()
		}
		r.failed = r.failed || header&low != thriftStruct
		for ; count > 0 && !r.failed; count-- {
			r.skip(thriftStruct, depth+1)
		}
	case thriftStruct:
		for header := r.next(); header != 0 && !r.failed; header = r.next() {
			if header>>4 == 0 { // the field's number follows in full
				r.varint()
			}
			r.skip(header&low, depth+1)
		}
	default:
		r.failed = true
	}
}
