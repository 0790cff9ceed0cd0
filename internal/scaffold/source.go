package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/tabular"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// mostListed is how many values of a key are worth writing out.
const mostListed = 20

// source is a dataset as the data shows it.
type source struct {
	store    string // the key of its kind
	location string
	stem     string // the words to name it by
	files    int

	seen   *partitionSet
	rhythm *rhythm // nil without time

	marker, format         string
	timeColumn, timeFormat string
	header                 tabular.Header
	schema                 []tabular.Field
	doubts                 []string
}

func (s *source) doubt(format string, args ...any) {
	s.doubts = append(slices.Clip(s.doubts), fmt.Sprintf(format, args...))
}

// partitionSet is the partitions that were found.
type partitionSet struct {
	keys       []string
	firsts     []map[string]int64 // for each key, when each value is first seen
	partitions map[partition]bool
}

type partition struct {
	at     int64
	values string
}

func newPartitionSet(keys []string) *partitionSet {
	s := &partitionSet{keys: keys, partitions: map[partition]bool{}}
	for range keys {
		s.firsts = append(s.firsts, map[string]int64{})
	}
	return s
}

// add takes in a partition, and returns it. cal is nil without time.
func (s *partitionSet) add(cal *calendar.Calendar, ordinal int64, values []string) partition {
	var at int64
	if cal != nil {
		at = cal.Start(ordinal)
	}
	seen := partition{at, strings.Join(values, "\x00")}
	s.partitions[seen] = true
	for i, value := range values {
		if first, known := s.firsts[i][value]; !known || at < first {
			s.firsts[i][value] = at
		}
	}
	return seen
}

// times returns the starts of the periods that were seen, in order.
func (s *partitionSet) times() (times []time.Time) {
	for seen := range s.partitions {
		times = append(times, time.Unix(seen.at, 0).UTC())
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.Compact(times)
}

// write adds the source's entry to the project file.
func (s *source) write(b *strings.Builder, name string) Found {
	found := Found{Name: name, Location: s.location, Keys: s.seen.keys, Files: s.files}
	line := func(format string, args ...any) { fmt.Fprintf(b, "    "+format+"\n", args...) }
	setting := func(key, value string) {
		if value != "" {
			line("%s: %s", key, yamldoc.Quote(value))
		}
	}
	if r := s.rhythm; r != nil && !r.isDense() {
		s.doubt("only %d of the %d periods from %s to %s have data, and the others will be missing; check the grain and the start",
			r.present, r.expected, r.first, r.last)
	}
	found.Doubts = s.doubts
	fmt.Fprintf(b, "\n  %s:\n", yamldoc.Quote(name))
	for _, doubt := range s.doubts {
		line("# Unsure: %s", asComment(doubt))
	}
	if r := s.rhythm; r != nil {
		found.Grain, found.First, found.Last = r.cal.Grain().String(), r.first, r.last
		found.Days, found.Gaps = r.days, r.expected-r.present
		line("grain: %s", found.Grain)
		if r.weekStart != time.Monday {
			line("week_start: %s", strings.ToLower(r.weekStart.String()))
		}
		line("start: %s", found.First)
		line("# end: %s # the last that was seen; set an end if no more will come", found.Last)
		if r.days != "" {
			line("expect: {days: %s} # no other day has data", r.days)
		}
	}
	if len(s.seen.keys) > 0 {
		line("keys:")
	}
	for i, key := range s.seen.keys {
		line("  %s: %s", yamldoc.Quote(key), valuesText(s.seen.firsts[i]))
	}
	setting(s.store, strings.ReplaceAll(s.location, "${", "$${"))
	setting("time_column", s.timeColumn)
	setting("time_format", s.timeFormat)
	setting("format", s.format)
	if s.header != tabular.HeaderUnstated {
		line("header: %t", s.header == tabular.HasHeader)
	}
	if s.schema != nil {
		line("schema:")
	}
	for _, column := range s.schema {
		line("  %s: %s", column.Name, typeName(column.Type))
	}
	if s.marker != "" {
		line("marker: %s", s.marker)
	}
	return found
}

// asComment keeps a file's name from ending a comment, or spoiling the project file.
func asComment(text string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return '?'
		}
		return c
	}, text)
}

// valuesText lists a key's values when they are few and all there from the start. Discovery gives late ones their own marks.
func valuesText(firsts map[string]int64) string {
	start := slices.Min(slices.Collect(maps.Values(firsts)))
	var values []string
	for _, value := range slices.Sorted(maps.Keys(firsts)) {
		isOdd := strings.TrimSpace(value) == "" || value == layout.NullValue || strings.ContainsRune(value, 0) || !utf8.ValidString(value)
		if isOdd || firsts[value] > start || len(firsts) > mostListed {
			return "discover"
		}
		values = append(values, yamldoc.Quote(value))
	}
	return "[" + strings.Join(values, ", ") + "]"
}
