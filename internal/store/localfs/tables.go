package localfs

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/lazy"
)

// Versioned tables keep old files beside live ones, and only their logs tell which are which.

// TableLogs are the folders at the root of a Delta or a Hudi table.
var TableLogs = []string{"_delta_log", ".hoodie"}

var acidFolder = lazy.Regexp(`^(base_0\d{6,}|(delete_)?delta_0\d{6,}_\d{7,})(_v?\d+)*$`)

// TableFormat returns the kind of table that a file or folder is a sign of, with its article, or "".
func TableFormat(name string) string {
	folder, last := path.Split(name)
	switch {
	case last == "_delta_log":
		return "a Delta"
	case last == ".hoodie" || strings.HasPrefix(last, ".hoodie_partition_metadata"):
		return "a Hudi"
	case strings.HasSuffix(last, ".metadata.json") && path.Base(folder) == "metadata":
		return "an Iceberg"
	case (strings.HasPrefix(last, "base_") || strings.Contains(last, "delta_")) && acidFolder().MatchString(last):
		return "a Hive ACID"
	}
	return ""
}

// TableSign returns the part of a path that is a sign of a versioned table, and its TableFormat, or "" twice.
func TableSign(name string) (sign, format string) {
	for sign := name; sign != "." && sign != "/"; sign = path.Dir(sign) {
		if format := TableFormat(sign); format != "" {
			return sign, format
		}
	}
	return "", ""
}

// TableError refuses to read a versioned table as plain files.
func TableError(sign, format string) error {
	return fault.Storagef("%s is part of %s table, whose files do not say which rows are live", sign, format).
		WithFix("%s", tableFix(format))
}

// TableKey returns the key of the store that reads a TableFormat, or "".
func TableKey(format string) string {
	return map[string]string{"a Delta": "delta", "an Iceberg": "iceberg"}[format]
}

// tableFix says how to declare a table of some TableFormat.
func tableFix(format string) string {
	if key := TableKey(format); key != "" {
		return "use " + key + ": with the table's folder, and a time_column"
	}
	return "use probe: with a command that asks the table"
}

// RefuseTables fails if a folder lies in a versioned table. It looks no higher than top, nor past a hidden name, and not
// at the folders in seen, to which it adds.
func RefuseTables(folder, top string, seen map[string]bool) error {
	for below := ""; !seen[folder]; folder, below = filepath.Dir(folder), filepath.Base(folder) {
		seen[folder] = true
		signs := []string{folder}
		for _, log := range TableLogs {
			if _, err := os.Lstat(filepath.Join(folder, log)); err == nil {
				signs = append(signs, filepath.Join(folder, log))
			}
		}
		if below == "" || below == "data" {
			entries, _ := os.ReadDir(filepath.Join(folder, "metadata")) // most folders have none
			for _, e := range entries {
				signs = append(signs, filepath.Join(folder, "metadata", e.Name()))
			}
		}
		i := slices.IndexFunc(signs, func(sign string) bool { return TableFormat(sign) != "" })
		if i >= 0 {
			return TableError(strings.TrimPrefix(signs[i], top+"/"), TableFormat(signs[i]))
		}
		if folder == top || folder == filepath.Dir(folder) || layout.Hidden(filepath.Base(folder)) {
			break
		}
	}
	return nil
}
