package memory

import (
	"context"
	"fmt"
	"maps"

	"github.com/partita-dev/partita/internal/store"
)

// Only copies are staged here. What a job stages is kept by job/fake.

type stagedAt struct {
	place   string
	attempt store.Attempt
	ordinal int64
}

// StageCopy implements store.Copier.
func (f folder) StageCopy(_ context.Context, t store.Target, from store.Store) error {
	for ordinal := range t.Periods.Set().Values() {
		content, found := f.disk.Get(from.(folder).place, t.Keys, ordinal)
		if !found {
			return fmt.Errorf("%s is not there", from.Locate(t.Keys, ordinal))
		}
		f.disk.staged.Store(stagedAt{f.place, t.Attempt, ordinal}, content)
	}
	return nil
}

// Publish implements store.Writer.
func (f folder) Publish(ctx context.Context, t store.Target, stillHeld func() error) ([]store.Written, error) {
	for ordinal := range t.Periods.Set().Values() {
		content, _ := f.disk.staged.LoadAndDelete(stagedAt{f.place, t.Attempt, ordinal})
		if err := stillHeld(); err != nil {
			return nil, err
		}
		f.disk.Put(f.place, t.Keys, ordinal, content.(string))
	}
	groups, err := f.Scan(ctx, t.Query())
	written := t.Written(groups)
	for i := 0; i < len(written) && err == nil; i++ {
		written[i].Digest, _, err = f.Digest(ctx, t.Keys, t.Periods.Lo+int64(i))
	}
	return written, err
}

// Inspect implements store.Writer.
func (f folder) Inspect(_ context.Context, t store.Target) (uint64, error) {
	content, found := f.disk.staged.Load(stagedAt{f.place, t.Attempt, t.Periods.Lo})
	if !found {
		return 0, nil
	}
	return store.StagedSignature([]string{content.(string)}), nil
}

// Discard implements store.Writer.
func (f folder) Discard(_ context.Context, t store.Target) error {
	for ordinal := range t.Periods.Set().Values() {
		f.disk.staged.Delete(stagedAt{f.place, t.Attempt, ordinal})
	}
	return nil
}

// Sync implements store.Writer.
func (f folder) Sync(context.Context) error { return nil }

// Recover implements store.Writer.
func (f folder) Recover(_ context.Context, owner string) error {
	for key := range f.disk.staged.Range {
		if at := key.(stagedAt); at.place == f.place && at.attempt.Owner == owner {
			f.disk.staged.Delete(key)
		}
	}
	return nil
}

// Contents returns all that a place holds, by key values and ordinal.
func (d *Disk) Contents(place string) map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	contents := map[string]string{}
	for at, f := range maps.All(d.places[place]) {
		contents[fmt.Sprint(at.keys, " ", at.ordinal)] = f.content
	}
	return contents
}
