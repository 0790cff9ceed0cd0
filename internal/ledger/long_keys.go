package ledger

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Contents and tasks are indexed by their keys' text, and PostgreSQL refuses an index entry of over 2,704 bytes.
// So there a digest stands for a longer text, which a row of contents then keeps at the start of its blob.
// A long text may also be found whole: in SQLite, or where PostgreSQL could compress it for an earlier release.

const (
	longestIndexed = 2600
	// No such text starts with digestMark, or holds keysEnd, since partition.Escape escapes both.
	digestMark = "%sha256:"
	keysEnd    = "\n"
)

// shortKeys returns the text of some keys, or its digest if it is long.
func shortKeys(keys string) string {
	if len(quoteText(keys)) <= longestIndexed {
		return keys
	}
	return fmt.Sprintf("%s%x", digestMark, sha256.Sum256([]byte(keys)))
}

// storedKeys returns what a database is to hold for the text of some keys.
func storedKeys(in querier, keys string) string {
	if _, isPostgres := in.(quotingTx); isPostgres {
		return shortKeys(keys)
	}
	return keys
}

// packChunk returns what a database is to hold for a row of contents.
func packChunk(in querier, keys string, entries []byte) (stored string, blob []byte) {
	stored = storedKeys(in, keys)
	if stored == keys {
		return keys, entries
	}
	return stored, slices.Concat([]byte(keys+keysEnd), entries)
}

// unpackChunk is packChunk's inverse.
func unpackChunk(stored string, blob []byte) (keys string, entries []byte, err error) {
	if !strings.HasPrefix(stored, digestMark) {
		return stored, blob, nil
	}
	whole, entries, _ := bytes.Cut(blob, []byte(keysEnd))
	if shortKeys(string(whole)) != stored {
		return "", nil, errDamaged
	}
	return string(whole), entries, nil
}
