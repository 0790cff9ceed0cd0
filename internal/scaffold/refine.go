package scaffold

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// dropOddCopies drops a template that fits one time, and only adds to the name of one that fits more,
// as "orders_{date} (1).csv" does.
func dropOddCopies(fits []*fit) []*fit {
	var stems []string
	for _, f := range fits {
		if extension := extensionOf(f.template); extension != "" && f.rhythm.present > 1 {
			stems = append(stems, strings.TrimSuffix(f.template, extension))
		}
	}
	return slices.DeleteFunc(fits, func(f *fit) bool {
		own := strings.TrimSuffix(f.template, extensionOf(f.template))
		addsTo := func(stem string) bool { return len(own) > len(stem) && strings.HasPrefix(own, stem) }
		return f.rhythm.present == 1 && slices.ContainsFunc(stems, addsTo)
	})
}

// splitTables makes several datasets of one whose folders each hold several tables, as {date}/orders.csv and {date}/users.csv are.
func (s *surveyor) splitTables(ctx context.Context, fits []*fit) (split []*fit) {
	for _, f := range fits {
		names := s.tablesIn(ctx, f)
		if names == nil {
			split = append(split, f)
		}
		for _, name := range names {
			p := *f.proposal
			p.template += "/" + name
			if part := s.matchAll(&p); len(part.files) > 0 {
				part.doubts = f.doubts
				split = append(split, part)
			}
		}
	}
	return split
}

// tablesIn returns the names in a fit's folders, if they are few and their columns differ.
func (s *surveyor) tablesIn(ctx context.Context, f *fit) []string {
	samples, counts, places := map[string]string{}, map[string]int{}, map[string]bool{}
	for i, file := range f.files {
		inside, isInside := strings.CutPrefix(file, f.places[i]+"/")
		if isInside && !isMarker(file) {
			name, _, _ := strings.Cut(inside, "/")
			samples[name] = file
			counts[name]++
			places[f.places[i]] = true
		}
	}
	names := slices.Sorted(maps.Keys(samples))
	if len(names) > mostListed || slices.ContainsFunc(names, hasDigit) {
		return nil
	}
	var tables []string
	for _, name := range names {
		isAbout := hasWord(name, "manifest", "metadata", "schema")
		if !isAbout && 2*counts[name] > len(places) && s.isTable(ctx, samples[name]) {
			tables = append(tables, samples[name])
		}
	}
	if len(tables) < 2 || s.areAlike(ctx, tables) {
		return nil
	}
	return names
}

// joinAlike makes one dataset of those that differ only in their format, or in a word that can be a key.
func (s *surveyor) joinAlike(ctx context.Context, fits []*fit) []*fit {
	for before := 0; before != len(fits); {
		before = len(fits)
		groups := map[string][]*fit{}
		for _, f := range fits {
			for _, p := range f.wider() {
				groups[p.template] = append(groups[p.template], f)
			}
		}
		joined := map[*fit]bool{}
		for _, f := range slices.Clone(fits) {
			for _, p := range f.wider() {
				group := groups[p.template]
				if len(group) < 2 || group[0] != f || slices.ContainsFunc(group, func(f *fit) bool { return joined[f] }) {
					continue
				}
				if whole := s.join(ctx, p, group); whole != nil {
					fits = append(fits, whole)
					for _, part := range group {
						joined[part] = true
					}
				}
			}
		}
		fits = slices.DeleteFunc(fits, func(f *fit) bool { return joined[f] })
	}
	return fits
}

// wider returns the proposals that let one part of a template vary: its extension, a fixed name, or a fixed word.
func (f *fit) wider() (proposals []*proposal) {
	vary := func(from, to int, text string, keys []string) {
		p := *f.proposal
		p.template, p.keys = f.template[:from]+text+f.template[to:], keys
		isSame := func(other *proposal) bool { return other.template == p.template }
		if !slices.ContainsFunc(proposals, isSame) {
			proposals = append(proposals, &p)
		}
	}
	end := len(f.template) - len(extensionOf(f.template))
	if end < len(f.template) {
		vary(end, len(f.template), ".*", f.keys)
	}
	// Placeholders are blanked out, so that what is left is fixed.
	fixed := variablePart().ReplaceAllStringFunc(f.template[:end], func(text string) string { return strings.Repeat("\x00", len(text)) })
	key := keyName("key", f.keys)
	keys := append(slices.Clone(f.keys), key)
	at := 0
	for name := range strings.SplitSeq(fixed, "/") {
		if !strings.Contains(name, "\x00") {
			vary(at, at+len(name), "{"+key+"}", keys)
		} else if !strings.Contains(name, "=") {
			for from, to := range wordsIn(name) {
				vary(at+from, at+to, "{"+key+"}", keys)
			}
		}
		at += len(name) + 1
	}
	return proposals
}

// join returns what a wider proposal makes of a group's files, or nil if they are better apart.
func (s *surveyor) join(ctx context.Context, p *proposal, group []*fit) *fit {
	// A few names are more likely those of datasets, and each is told truly as one.
	const fewestValues = 4
	isKeyed := len(p.keys) > len(group[0].keys)
	if isKeyed && len(group) < fewestValues {
		return nil
	}
	whole := s.matchAll(p)
	var samples []string
	files, partitions := 0, 0
	for _, f := range group {
		samples = append(samples, f.sample())
		files += len(f.files)
		partitions += len(f.seen.partitions)
	}
	if len(whole.files) != files || len(whole.seen.partitions) != partitions || !s.areAlike(ctx, samples) {
		return nil
	}
	whole.doubts = group[0].doubts
	if isKeyed {
		whole.doubts = append(slices.Clone(whole.doubts), "names that differ in one word were taken for one dataset; give {"+p.keys[len(p.keys)-1]+"} a better name")
	}
	return whole
}

// sample returns the last file that is no marker, if there is one.
func (f *fit) sample() string {
	for _, file := range slices.Backward(f.files) {
		if !isMarker(file) {
			return file
		}
	}
	return f.files[0]
}
