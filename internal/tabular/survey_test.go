package tabular

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/partita-dev/partita/internal/calendar"
)

func records(text string, d Dialect) (all []string, err error) {
	s := splitter{Dialect: d, rest: text, line: 1}
	for s.rest != "" && err == nil {
		var row Row
		err = s.next(&row)
		all = append(all, strings.Join(row.Fields, "|"))
	}
	return all, err
}

func TestABlockEndsWhereARecordDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("a,\"\"\\ \r\n"))).Draw(t, "text")
		d := Dialect{',', rapid.Bool().Draw(t, "backslashes")}
		whole, err := records(text, d)
		if err != nil {
			return
		}
		for read := range len(text) {
			end := d.wholeRecords(text[:read])
			head, headErr := records(text[:end], d)
			tail, tailErr := records(text[end:], d)
			if headErr != nil || tailErr != nil || !slices.Equal(append(head, tail...), whole) {
				t.Fatalf("cut at %d, it gives %q and %q, not %q", end, head, tail, whole)
			}
		}
	})
}

func TestACopyHasTheRowsThatWereSurveyed(t *testing.T) {
	path, o := filepath.Join(t.TempDir(), "f.csv"), &Options{}
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("a\n1\n")
	f, err := o.Survey(t.Context(), File{Path: path, Name: "f.csv"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	write("a\n1\nlater\n")
	var copied strings.Builder
	_, err = o.Converter(f, f.Types()).Copy(t.Context(), &copied, 0, nil)
	if err != nil || copied.String() != "c0\n\"1\"\n" {
		t.Errorf("after a row was added, got %q, %v", copied.String(), err)
	}
	write("a\n2\n")
	if _, err := o.Converter(f, f.Types()).Copy(t.Context(), io.Discard, 0, nil); !errors.Is(err, ErrChanged) {
		t.Errorf("after an edit, got %v", err)
	}
}

// Whatever a survey accepts can be copied, with the rows that it counted.
func FuzzSurvey(f *testing.F) {
	f.Add("day;n\n13.03.2024 9:05 PM;1,5\n\"a\"\"b\";", false, false)
	f.Add(`[{"a": {"b": [1.5, NaN]}, "c": "10:30"}, 7]`, true, false)
	f.Add("a,b\n1.50,\"\"\n,2024-01-01 10:00:00+01\n", false, true)
	zone, _ := calendar.LoadZone("UTC")
	f.Fuzz(func(t *testing.T, text string, json, exact bool) {
		o := &Options{Exact: exact, Zone: zone}
		file, err := o.Survey(t.Context(), File{Name: "f", JSON: json, data: []byte(text)}, nil)
		if err != nil {
			return
		}
		var rows int64
		_, err = o.Converter(file, file.Types()).Copy(t.Context(), io.Discard, 0, func(*Row, []int64) bool {
			rows++
			return true
		})
		if err != nil || rows != file.Rows {
			t.Fatalf("%d rows of %d were copied: %v", rows, file.Rows, err)
		}
	})
}
