package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/tabular"
)

// FileOptions are the Options of a kind whose rows lie in CSV, JSON or Parquet files.
var FileOptions = []string{"format", "time_column", "time_format", "schema", "header", "encoding"}

// NewReader returns a reader of the dataset's files. keys are those that their columns hold.
func (b Base) NewReader(keys []string) *reader.Reader {
	s := b.Dataset.Store
	return &reader.Reader{Format: s.Format, Options: tabular.Options{
		Schema: s.Schema, Header: s.Header, Encoding: s.Encoding,
		TimeColumn: s.TimeColumn, TimeFormat: b.TimeFormat(), Keys: keys,
		Zone: b.Dataset.Zone, Exact: b.Dataset.HasQuery,
	}}
}

// TimeFormat returns the format by which the time column is read.
func (b Base) TimeFormat() string {
	stated := b.Dataset.Store.TimeFormat
	format := tabular.WithZoneDirective(stated, b.Dataset.Zone)
	if format == stated || !b.Dataset.HasQuery || !b.Dataset.Store.Kind.IsTable() {
		return format
	}
	// The times that Partita fills in are on the dataset's clock, and those rows must stay in their partitions.
	b.Warn("literal zone", "the zone in time_format is only text, and the table's times are taken to be in %s; "+
		"to have it heeded, write %q", b.Dataset.Zone.Name(), format)
	return stated
}

// Review returns what tells of the surprises in a selection's columns.
func (b Base) Review(sel Selection) reader.Review {
	v := reader.Review{Words: sel.Words, Warn: b.Warn, Suspect: sel.Suspect, Lacking: sel.Lacking}
	if v.Suspect == nil {
		v.Suspect = func(string) {}
	}
	return v
}

var (
	// leftovers end the names of backups, and of files that are still being written.
	leftovers = []string{".tmp", ".part", ".bak", "~"}
	// foreignEndings are those of formats that no query reads.
	foreignEndings = []string{
		".avro", ".orc", ".xls", ".xlsx", ".xml", ".html", ".pdf", ".md", ".yaml", ".yml", ".crc", ".md5", ".sha256",
	}
)

// IsStray reports whether a file is not data, although it lies among the dataset's.
func (s Settings) IsStray(name string) bool {
	for _, ending := range leftovers {
		if endsWith(name, ending) && !endsWith(s.Location, ending) {
			return true
		}
	}
	if s.Format == "" {
		return false
	}
	ending := reader.Ending(name)
	if ending == reader.Ending(s.Location) {
		return false
	}
	if ending == ".txt" { // which says only that it is text
		return s.Format == reader.Parquet
	}
	own := reader.FormatOf(name)
	return own != "" && own != s.Format || slices.Contains(foreignEndings, ending)
}

// ResultFormat returns the format in which a query writes a file with some extension, and whether that belies it.
func (s Settings) ResultFormat(extension string) (format string, isMisnamed bool) {
	suggested, ending := reader.FormatOf(extension), reader.Ending(extension)
	format = cmp.Or(s.Format, suggested, reader.Parquet)
	if suggested == "" {
		return format, ending != "" && s.Format == "" || slices.Contains(foreignEndings, ending)
	}
	return format, suggested != format && (ending != ".txt" || format == reader.Parquet)
}

func endsWith(name, ending string) bool {
	return len(name) >= len(ending) && strings.EqualFold(name[len(name)-len(ending):], ending)
}
