package folder

import (
	"path/filepath"
	"slices"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// mostLookedUp bounds the partitions that a scan looks up one by one.
const mostLookedUp = 512

// lookUp answers a narrow query without listing the root. It gives up unless every partition
// is there under the template's own spelling, since only a walk can tell that one is missing.
func (f *folderStore) lookUp(q store.Query) ([]store.Group, bool) {
	tuples := tuplesOf(q, len(f.Dataset.Keys), mostLookedUp)
	if len(tuples) == 0 || f.Template.HasStar() {
		return nil, false
	}
	var found store.Collector
	for _, keys := range tuples {
		for _, periods := range q.Periods {
			for ordinal := periods.Lo; ordinal < periods.Hi; ordinal++ {
				there, err := localfs.Inspect(filepath.Join(f.root, f.Template.Render(keys, ordinal)), f.Rules, nil)
				if err != nil || !there.IsPartition(f.Marker) {
					return nil, false
				}
				f.Respelled.Delete(store.KeyOf(keys, ordinal))
				found.Add(keys, ordinal, there.Signature)
			}
		}
	}
	return found.Sorted(), true
}

// tuplesOf lists the tuples of key values that a query names, or none if it leaves
// a key open or names more than limit partitions.
func tuplesOf(q store.Query, keys int, limit int64) [][]string {
	if len(q.Keys) < keys {
		return nil
	}
	var periods int64
	for _, r := range q.Periods {
		periods += min(r.Len(), limit+1)
	}
	tuples := [][]string{nil}
	for _, values := range q.Keys[:keys] {
		if int64(len(tuples)*len(values))*max(periods, 1) > limit {
			return nil
		}
		var longer [][]string
		for _, tuple := range tuples {
			for _, value := range slices.Compact(slices.Clone(values)) {
				longer = append(longer, append(slices.Clone(tuple), value))
			}
		}
		tuples = longer
	}
	if periods > limit {
		return nil
	}
	return tuples
}
