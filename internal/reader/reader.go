// Package reader turns local CSV, JSON and Parquet files into SELECTs for the embedded DuckDB, which is left nothing
// to guess. Package tabular settles the types of text; this one makes one table of files that differ.
package reader

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/tabular"
)

// The formats of data files.
const (
	CSV     = "csv"
	Parquet = "parquet"
	JSON    = "json"
)

// Ending returns the last extension of a file's name, in lower case, apart from that of its compression.
func Ending(name string) string {
	name = strings.ToLower(name)
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst"))
}

// FormatOf returns the format that a file's name suggests, or "".
func FormatOf(name string) string {
	switch Ending(name) {
	case ".csv", ".tsv", ".txt":
		return CSV
	case ".parquet", ".pq":
		return Parquet
	case ".json", ".jsonl", ".ndjson":
		return JSON
	}
	return ""
}

// Reader reads the files of one dataset. It is safe for concurrent use.
type Reader struct {
	tabular.Options
	// Format is that of every file, or "" for what each suggests.
	Format string

	schemas sync.Map // from the bytes of a Parquet schema to its columns
}

// File is what is known of a file's columns. It is a plain value, good for as long as the file stays the same.
type File struct {
	// Name is what messages call it.
	Path, Name, Format string
	// Text is nil for Parquet, which alone has Columns.
	Text    *tabular.File
	Columns []duck.Column
}

// Names lists a file's columns.
func (f *File) Names() []string {
	if f.Text != nil {
		return f.Text.Names()
	}
	return duck.NamesOf(f.Columns)
}

// Identify tells a file's format by the project, then by its name, then by its first bytes.
func (r *Reader) Identify(path, name string) (*File, error) {
	f := &File{Path: path, Name: name, Format: r.Format}
	if f.Format == "" {
		f.Format = FormatOf(name)
	}
	if f.Format != "" {
		return f, nil
	}
	head, err := readAt(path, 0, 8)
	head = bytes.TrimLeft(head, "\ufeff \r\n")
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("PAR1"):
		f.Format = Parquet
	case starts("{") || starts("["):
		f.Format = JSON
	case starts("Obj\x01") || starts("ORC") && len(head) > 3 && head[3] < '\n':
		return nil, fmt.Errorf("%s is Avro or ORC, but a query reads only CSV, JSON and Parquet", name)
	default:
		f.Format = CSV
	}
	return f, err
}

// Inspect finds the columns of a file that Identify returned. Only Parquet needs a session, and only text a sorter.
func (r *Reader) Inspect(ctx context.Context, s *duck.Session, f *File, sorter tabular.Sorter) (err error) {
	if f.Format == Parquet {
		f.Columns, err = r.describeParquet(ctx, s, f)
		return err
	}
	f.Text, err = r.Survey(ctx, tabular.File{Path: f.Path, Name: f.Name, JSON: f.Format == JSON}, sorter)
	return err
}

// Parts returns the rows of some inspected files. Those that one call can read are one part.
func (r *Reader) Parts(ctx context.Context, s *duck.Session, files []*File) ([]Part, error) {
	types := r.TextTypes(files)
	var parts []Part
	var paths [][]string
	var calls []call
	found := map[string]int{}
	for i, f := range files {
		part, path, how := r.ParquetPart(f), f.Path, call{function: "read_parquet"}
		if f.Text != nil {
			var err error
			part = TextPart(f, types[i])
			path, how, err = r.prepare(ctx, s, f, types[i])
			if err != nil {
				return nil, err
			}
		}
		key := fmt.Sprint(how, part.Columns, f.Columns)
		if slices.ContainsFunc(f.Columns, hidesFileIndex) {
			key = path
		}
		at, known := found[key]
		if !known {
			at, found[key] = len(parts), len(parts)
			parts, paths, calls = append(parts, part), append(paths, nil), append(calls, how)
		}
		parts[at].Files = append(parts[at].Files, i)
		paths[at] = append(paths[at], path)
	}
	for i := range parts {
		parts[i].From = calls[i].on(paths[i]...)
	}
	return parts, nil
}

// FileIndex counts a part's Files from 0, in a part that has several.
const FileIndex = "file_index"

func hidesFileIndex(c duck.Column) bool { return strings.EqualFold(c.Name, FileIndex) }

// call is one of DuckDB's table functions, with its options.
type call struct{ function, options string }

func (c call) on(paths ...string) string {
	return fmt.Sprintf("%s(%s, hive_partitioning = false%s)", c.function, duck.Files(paths), c.options)
}

// ReadParquet spells the table of some Parquet files that have the same columns.
func ReadParquet(paths ...string) string { return call{function: "read_parquet"}.on(paths...) }

// readAt reads up to n bytes of a file, from an offset.
func readAt(path string, offset int64, n int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data := make([]byte, n)
	n, err = file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], errors.Join(err, file.Close())
}
