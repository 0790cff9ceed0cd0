package store

import (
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
		TimeColumn: s.TimeColumn, TimeFormat: s.TimeFormat, Keys: keys,
		Zone: b.Dataset.Zone, Exact: b.Dataset.HasQuery,
	}}
}

// Review returns what tells of the surprises in a selection's columns.
func (b Base) Review(sel Selection) reader.Review {
	v := reader.Review{Words: sel.Words, Warn: b.Warn, Suspect: sel.Suspect}
	if v.Suspect == nil {
		v.Suspect = func(string) {}
	}
	return v
}
