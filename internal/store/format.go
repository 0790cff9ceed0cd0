package store

import (
	"path/filepath"
	"strings"
)

// The formats of data files.
const (
	CSV     = "csv"
	Parquet = "parquet"
	JSON    = "json"
)

// FormatOf returns the format that a file's name suggests, or "".
func FormatOf(name string) string {
	name = strings.ToLower(name)
	switch filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")) {
	case ".csv", ".tsv", ".txt":
		return CSV
	case ".parquet", ".pq":
		return Parquet
	case ".json", ".jsonl", ".ndjson":
		return JSON
	}
	return ""
}
