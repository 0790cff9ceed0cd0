package druid

import (
	"context"
	"errors"
	"slices"

	"github.com/partita-dev/partita/internal/store"
)

// druidStore is a `druid:`: a datasource, judged by its segments.
type druidStore struct{ store.Base }

// Locate implements store.Store.
func (d *druidStore) Locate([]string, int64) string { return d.Dataset.Store.Location }

// Scan implements store.Store.
func (d *druidStore) Scan(ctx context.Context, q store.Query) ([]store.Group, error) {
	var segments []segment
	err := store.WithTimeout(ctx, 1, func(ctx context.Context) (err error) {
		segments, err = d.segments(ctx)
		return err
	})
	if err != nil {
		return nil, d.Failure("read Druid's datasource "+d.Dataset.Store.Location, err)
	}
	return d.partitions(newTimeline(d.Dataset.Calendar, segments), q), nil
}

// segments returns those of the datasource that count.
func (d *druidStore) segments(ctx context.Context) (segments []segment, err error) {
	shown := false
	err = d.eachRow(ctx, func(row segmentRow) error {
		shown = true
		s, err := row.segment(d.Dataset.Store.Columns)
		if row.counts() {
			segments = append(segments, s)
		}
		return err
	})
	if err != nil || shown {
		return segments, err
	}
	const doubt = "no segments are shown: either the datasource is unknown, or this user has no permission to read it"
	if !d.Dataset.HasJob {
		return nil, errors.New(doubt)
	}
	d.Warn("no segments", doubt)
	return nil, nil
}

func (d *druidStore) partitions(t timeline, q store.Query) []store.Group {
	there := t.whole().Intersect(q.Periods)
	for _, column := range d.Dataset.Store.Columns {
		there = there.Subtract(t.lacking(column))
	}
	var found store.Collector
	for _, keys := range d.tuples(q) {
		for _, piece := range t.pieces {
			for ordinal := range t.touching(piece.Set()).Intersect(there).Values() {
				found.Add(keys, ordinal, piece.signature)
			}
		}
	}
	groups, unavailable := found.Sorted(), t.unloaded().Intersect(there)
	for i := range groups {
		groups[i].Unavailable = unavailable
	}
	return groups
}

// tuples lists the declared key values that are wanted. Segments know nothing of keys, so all share one answer.
func (d *druidStore) tuples(q store.Query) [][]string {
	tuples := [][]string{nil}
	for i, k := range d.Dataset.Keys {
		var longer [][]string
		for _, tuple := range tuples {
			for _, value := range k.Values {
				if q.Admits(i, value) {
					longer = append(longer, append(slices.Clone(tuple), value))
				}
			}
		}
		tuples = longer
	}
	return tuples
}

// Traits implements store.Store.
func (d *druidStore) Traits() store.Traits { return store.Traits{ExactSignatures: true} }
