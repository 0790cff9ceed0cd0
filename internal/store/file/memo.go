package file

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/partita-dev/partita/internal/store"
)

// readerVersion must move whenever the same file would be surveyed otherwise, so that no memo outlives its reader.
const readerVersion = "6"

func (f *fileStore) hashSettings() uint64 {
	s, cal := f.Dataset.Store, f.Dataset.Calendar
	texts := []string{readerVersion, s.Reading(), s.TimeColumn, f.Dataset.Zone.Name(), f.Set.Project().Folder()}
	if cal != nil {
		texts = append(texts, cal.Fingerprint(), cal.ID(0))
	}
	for _, k := range f.Dataset.Keys {
		texts = append(texts, fmt.Sprint(k.Name, k.Discover, len(k.Values)))
		texts = append(texts, k.Values...)
	}
	return store.HashTexts(texts...)
}

// memo is what a later command needs so as to read only the files that have changed.
func (s *snapshot) memo() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(s.sources)
	return data.Bytes(), err
}

// recall starts from a memo, unless the files have been read since, and returns the stamp of what it holds.
// One that cannot be decoded is an earlier reader's. The caller holds mu.
func (f *fileStore) recall(memo *store.Memo) (stamp uint64) {
	var sources []*source
	if memo == nil || gob.NewDecoder(bytes.NewReader(memo.Data)).Decode(&sources) != nil {
		return 0
	}
	if f.current == nil {
		f.current = &snapshot{sources: sources} // with no stamp, it only lends its sources to the next
	}
	return stampOf(sources)
}
