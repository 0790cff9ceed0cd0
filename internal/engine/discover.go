package engine

import (
	"context"
	"sync"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// listing is all that a store held within some periods. The zero listing is none.
type listing struct {
	groups []store.Group
	within span.Range
}

// holdings returns the key values that the ledger knows of a dataset and, if it discovers any, what it holds and has held.
func (s *session) holdings(ctx context.Context, name string, within span.Range) (seen graph.Holdings, err error) {
	d := s.Project.Datasets[name]
	discovers := d.Discovers() && !d.Composite()
	entry, err := s.finder.entry(ctx, name)
	if err != nil {
		return seen, err
	}
	var past ledger.Past
	if s.finder.catalog.Seq > 0 {
		past, err = s.ledger.Past(ctx, entry, d.Calendar, len(d.Keys), !discovers)
		if err != nil {
			return seen, err
		}
	}
	seen.Recorded = past.Values
	for key, values := range s.strays[name] {
		if seen.Recorded == nil {
			seen.Recorded = make([][]string, len(d.Keys))
		}
		seen.Recorded[key] = append(seen.Recorded[key], values...)
	}
	if !discovers {
		return seen, nil
	}
	if s.introduces && name == s.request.Target {
		seen.Named = partition.Mentions(s.request.Spec, d.Calendar, d.Frame, s.request.Now, len(d.Keys))
		for _, filter := range s.introducing {
			seen.Named = append(seen.Named, filter.Mentions(s.request.Spec, d.Calendar, d.Frame, s.request.Now, d.KeyNames())...)
		}
	}
	if !d.Stored {
		seen.Held = during(past.Present, within)
		return seen, nil
	}
	seen.Past, seen.Released, seen.Built = during(past.Seen, within), past.Released, past.Built
	read := sync.OnceValues(func() ([]map[string]bool, error) { return s.ledger.ValuesRead(ctx, entry, len(d.Keys)) })
	seen.WasRead = func(key int, value string) (bool, error) {
		values, err := read()
		return values[key][value], err
	}
	if within.Empty() || s.unreadable.has(name) || s.unreadable != nil && s.unreadable.asksNoStore {
		return seen, nil
	}
	groups, err := s.scan(ctx, d, store.Query{Periods: within.Set(), Keys: make([][]string, len(d.Keys)), Recorded: past.Values})
	if err != nil {
		return seen, s.unreadable.tolerate(name, err)
	}
	s.listings[name] = listing{groups, within}
	for _, group := range groups {
		seen.Held = append(seen.Held, graph.Holding{Keys: group.Keys, Periods: periodsOf(group.Entries)})
	}
	seen.Held = during(seen.Held, within)
	return seen, nil
}

func during(holdings []graph.Holding, within span.Range) []graph.Holding {
	cut, periods := make([]graph.Holding, 0, len(holdings)), within.Set()
	for _, held := range holdings {
		held.Periods = held.Periods.Intersect(periods)
		if len(held.Periods) > 0 {
			cut = append(cut, held)
		}
	}
	return cut
}

func periodsOf(entries []store.Entry) span.Set {
	var periods span.Builder
	for _, entry := range entries {
		periods.Add(entry.Ordinal, entry.Ordinal+1)
	}
	return periods.Set()
}
