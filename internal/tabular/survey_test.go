package tabular

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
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

func TestLinesAndQuotesAreTheSameInAnyBlocks(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a bare CR in quotes":     {"a,b\r\"x\ry\",1\rz,2\r", `[2 4] [["x\ry" "1"] ["z" "2"]]`},
		"a mark before a quote":   {"a,b\n1,2\n\ufeff\"x\ny\",3\n", `[2 3] [["1" "2"] ["x\ny" "3"]]`},
		"a mark within a CR LF":   {"a,b\n1,2\r\ufeff\n3,4\n", `[2 3] [["1" "2"] ["3" "4"]]`},
		"spaces as the delimiter": {"sep= \na b c\n1  \"x\ny\"\n", `[3] [["1" "" "x\ny"]]`},
		"closed by luck, with CR": {"a,b\r1,\"x\r2,y\r3,\"z\"\r", "f:2: a quote opens here"},
	} {
		for size := 1; size <= len(c.text); size++ {
			lower(t, &blockSize, size)
			r, err := readAll(t, Options{}, c.text, false)
			got := fmt.Sprintf("%v %q", r.Lines, r.Rows)
			if err != nil {
				got = err.Error()
			}
			if !strings.HasPrefix(got, c.want) {
				t.Fatalf("%s, in blocks of %d: got %s, want %s", name, size, got, c.want)
			}
		}
	}
}

// As a query's own output this would have one column, and too many fields on line 4.
func TestAnOutputThatWasSavedInAnotherEncodingIsReadAsAnyonesFile(t *testing.T) {
	const text = "Sales\n\nshop;amount\nbar;1,5\ncaf\xe9;2,5\n"
	for size := 1; size <= len(text); size++ {
		lower(t, &blockSize, size)
		r, err := readAll(t, Options{Exact: true}, text, false)
		if got := fmt.Sprint(r.Rows); err != nil || got != "[[bar 1,5] [café 2,5]]" {
			t.Fatalf("in blocks of %d: got %s, %v", size, got, err)
		}
	}
}
