package storetest

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// SparkTables is where scripts/make-lake-fixtures leaves its tables, as seen from the package of any store.
const SparkTables = "../lake/testdata"

// SparkStep is one thing that Spark did to a table.
type SparkStep struct {
	Step    string
	Removed []string
	// Rows are all that Spark read after it.
	Rows []Row
	// Written has the contents of the files that it wrote, by their paths in the table.
	Written map[string]string
}

// Spark returns the steps that made a table.
func (f *Fixture) Spark(name string) (steps []SparkStep) {
	f.Helper()
	text, err := os.ReadFile(filepath.Join(SparkTables, name+".json"))
	f.Must(err)
	f.Must(json.Unmarshal(text, &steps))
	for i := range steps {
		steps[i].Written = map[string]string{}
	}
	file, err := os.Open(filepath.Join(SparkTables, name+".tar.gz"))
	f.Must(err)
	defer func() { f.Must(file.Close()) }()
	unzipped, err := gzip.NewReader(file)
	f.Must(err)
	for archive := tar.NewReader(unzipped); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return steps
		}
		f.Must(err)
		number, path, _ := strings.Cut(entry.Name, "/")
		i, err := strconv.Atoi(number)
		f.Must(err)
		content, err := io.ReadAll(archive)
		f.Must(err)
		steps[i].Written[path] = string(content)
	}
}

// Replay does some steps to the table in a folder of the project.
func (f *Fixture) Replay(folder string, steps ...SparkStep) {
	f.Helper()
	for _, step := range steps {
		for path, content := range step.Written {
			f.Write(filepath.Join(folder, path), content)
		}
		for _, path := range step.Removed {
			f.Must(os.Remove(filepath.Join(f.Dir, folder, path)))
		}
	}
}

// Wrote returns the first of the step's files that has some text in its name, or "".
func (s SparkStep) Wrote(text string) string {
	for _, path := range slices.Sorted(maps.Keys(s.Written)) {
		if strings.Contains(filepath.Base(path), text) {
			return path
		}
	}
	return ""
}
