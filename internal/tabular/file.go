// Package tabular reads delimited text and JSON as people and programs save them: with any common
// delimiter, under a title, with blank rows, and with local spellings of numbers and times.
//
// It streams. A survey reads every row to settle each column's type, so that no digit is lost. DuckDB can then
// read the file with no guess of its own, or else a copy in which each value has the one spelling that it expects.
package tabular

import (
	"errors"
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
)

// Header says whether a delimited file names its columns.
type Header int8

// The settings of `header`.
const (
	HeaderUnstated Header = iota
	HasHeader
	NoHeader
)

// Options is what a project says of a dataset's files.
type Options struct {
	Schema   []Field
	Header   Header
	Encoding string // as CheckEncoding gave it
	// TimeColumn is read as times, whatever their spelling, and Keys as text.
	TimeColumn, TimeFormat string
	Keys                   []string
	// Zone is that of the times that have no offset.
	Zone *calendar.Zone
	// Exact says that a query of Partita's wrote the files, so that nothing in them needs tidying.
	Exact bool
}

// Expected lists the columns that the project names, which tell the header from a title.
func (o *Options) Expected() []string {
	names := slices.Clone(o.Keys)
	if o.TimeColumn != "" {
		names = append(names, o.TimeColumn)
	}
	for _, f := range o.Schema {
		names = append(names, f.Name)
	}
	return names
}

// File is what a survey found. It is a plain value, which can be kept for as long as the file stays the same.
type File struct {
	// Name is what messages call it.
	Path, Name string
	JSON       bool
	Exact      bool
	Encoding   string
	Dialect    Dialect
	// Header is the names as they are spelt, and FirstLine where they stand, or else the first row does.
	Header    []string
	FirstLine int
	// Headless says that Header is the schema's, since no line names the columns.
	Headless bool
	// Twins are the names, in lower case, that some JSON record has in two spellings.
	Twins []string
	// Columns leaves out the unnamed and empty ones that spreadsheets leave on the right.
	Columns []Column
	// Time is the position of the time column, or -1.
	Time int
	Rows int64
	// Regular says that a strict reader would find the same rows and fields.
	Regular bool
	// Longest is the length of the longest row.
	Longest  int
	Warnings []Warning
	// Refusal says why no query may read it. Its partitions exist all the same, and a command may make sense of it.
	Refusal string
	// Size is how many of its bytes were surveyed, and Hash is theirs. So rows may be added to it meanwhile.
	Size int64
	Hash uint64

	data []byte // the content, where there is no Path
}

// Warning tells of something odd in a file. Those with one Topic tell of the same oddity.
type Warning struct{ Topic, Message string }

// ErrChanged says that a file no longer holds what was surveyed.
var ErrChanged = errors.New("it keeps changing while it is read")

// Row is one record, with the line on which it starts.
type Row struct {
	Line   int
	Fields []string
	// forms is empty where all are loose.
	forms []form
	// lacks counts the fields that were added to make it as wide as the header, and spare the empty ones that were dropped.
	lacks, spare int
	// joined says that each of its several lines would pass for a row.
	joined bool
	// at is its time, once a Converter has read that, and isISO says that parseISO could.
	at    Time
	isISO bool
}

func (r *Row) form(i int) form {
	if len(r.forms) == 0 {
		return loose
	}
	return r.forms[i]
}

// pad adds absent fields to a row that has forms.
func (r *Row) pad(width int) {
	for len(r.Fields) < width {
		r.Fields = append(r.Fields, "")
		r.forms = append(r.forms, absent)
	}
}

// Names lists the columns.
func (f *File) Names() []string {
	names := make([]string, len(f.Columns))
	for i, c := range f.Columns {
		names[i] = c.Name
	}
	return names
}

// Types lists the columns' types.
func (f *File) Types() []Type {
	types := make([]Type, len(f.Columns))
	for i, c := range f.Columns {
		types[i] = c.Type
	}
	return types
}

// HeaderHoldsValues reports whether the line that was taken for the header has a number or a time in it.
func (f *File) HeaderHoldsValues() bool { return !f.JSON && !f.Exact && holdsValues(f.Header) }

// lineError is a fault at a line of a file, or with line 0 of the whole.
type lineError struct {
	name string
	line int
	err  error
}

func (f *File) errorAt(line int, err error) error { return &lineError{f.Name, line, err} }

func (e *lineError) Error() string {
	if e.line == 0 {
		return fmt.Sprintf("%s: %v", e.name, e.err)
	}
	return fmt.Sprintf("%s:%d: %v", e.name, e.line, e.err)
}

func (e *lineError) Unwrap() error { return e.err }

func (f *File) warn(line int, format string, args ...any) {
	f.Warnings = append(f.Warnings, Warning{format, f.errorAt(line, fmt.Errorf(format, args...)).Error()})
}

func (f *File) refuse(line int, err error) {
	if f.Refusal == "" {
		f.Refusal = f.errorAt(line, err).Error()
	}
}
