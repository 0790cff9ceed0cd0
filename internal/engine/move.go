package engine

import (
	"context"
	"errors"
	"maps"

	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/kinds"
)

// moved reports whether a dataset's partitions have come from the place of a record of its name: its path was edited,
// the old place is empty, and the new holds most of them unchanged. A changed variable is no edit.
func (f *finder) moved(ctx context.Context, d *project.Dataset, e ledger.Entry, was ledger.Listed) (bool, error) {
	template, wasAt, wasPath := pathOf(was.Place)
	_, at, isPath := pathOf(e.Place)
	edited := was.Name == e.Name && was.Shape == e.Shape && was.Written != e.Written
	if !edited || !was.Used || f.taken[was.ID] || !wasPath || !isPath || wasAt != at {
		return false, nil
	}
	place, err := f.backend.Store(d.Name)
	if err != nil {
		return false, err
	}
	groups, err := place.Scan(ctx, everything(d))
	if err != nil || len(groups) == 0 {
		return false, err
	}
	if same, err := f.holdsMost(ctx, d, place, groups, was.Entry); !same || err != nil {
		return false, err
	}
	return f.leftEmpty(ctx, d, place, template)
}

// everything is a query for all that a dataset's store holds.
func everything(d *project.Dataset) store.Query {
	return store.Query{Periods: store.AllPeriods(d.Calendar), Keys: make([][]string, len(d.Keys))}
}

// holdsMost reports whether a store's listing has most of a record's partitions, unchanged.
func (f *finder) holdsMost(ctx context.Context, d *project.Dataset, place store.Store, groups []store.Group, was ledger.Entry) (bool, error) {
	known := map[store.PartitionKey]state.Content{}
	err := f.ledger.EachContent(ctx, was.ID, d.Calendar, len(d.Keys), func(keys []string, c state.Content) {
		known[store.KeyOf(keys, c.Ordinal)] = c
	})
	if err != nil {
		return false, err
	}
	past, err := f.ledger.Past(ctx, was, d.Calendar, len(d.Keys), false)
	if err != nil {
		return false, err
	}
	var present, compared, unchanged int64
	for _, held := range past.Present {
		present += held.Periods.Count()
	}
	digester, _ := place.(store.Digester)
	for _, g := range groups {
		for _, entry := range g.Entries {
			c, recorded := known[store.KeyOf(g.Keys, entry.Ordinal)]
			if !recorded {
				continue
			}
			compared++
			same := c.Signature == entry.Signature
			if !same && c.Digest != 0 && digester != nil {
				digest, _, err := digester.Digest(ctx, g.Keys, entry.Ordinal)
				if err != nil {
					return false, err
				}
				same = digest == c.Digest
			}
			if same {
				unchanged++
			}
		}
	}
	// If the old place was seen empty before the edit, nothing counts as present.
	return 2*unchanged > max(present, compared), nil
}

// leftEmpty reports whether the place of a template holds nothing but what a dataset's present store does.
func (f *finder) leftEmpty(ctx context.Context, d *project.Dataset, place store.Store, template string) (empty bool, err error) {
	before, then := *f.Project, *d
	then.Store.Kind, then.Store.Location = kinds.Find(d.Store.Kind.Key, template), template
	before.Datasets = maps.Clone(before.Datasets)
	before.Datasets[d.Name] = &then
	old := f.connect(&before, func(string) {})
	defer func() { err = errors.Join(err, old.Close()) }()
	oldPlace, err := old.Store(d.Name)
	if err != nil {
		return false, nil // the template does not suit the dataset as it is now
	}
	groups, err := oldPlace.Scan(ctx, everything(d))
	if err != nil {
		return false, nil // a place that cannot be read is not known to be empty
	}
	for _, g := range groups {
		for _, entry := range g.Entries {
			if oldPlace.Locate(g.Keys, entry.Ordinal) != place.Locate(g.Keys, entry.Ordinal) {
				return false, nil
			}
		}
	}
	return true, nil
}
