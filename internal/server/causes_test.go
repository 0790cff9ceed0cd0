package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/server/survey"
)

// causes gives the root causes one to a line, with ! before those that are pressing.
func (s *site) causes() string {
	var lines []string
	for _, c := range decode[struct{ Causes []survey.RootCause }](s.ask("/api/v1/causes")).Causes {
		line := fmt.Sprintf("%s %s %s +%d since %s %v", c.Kind, c.Dataset, c.Spec, c.Elsewhere, time.Unix(c.Since, 0).UTC().Format("01-02"), c.HoldsUp)
		if c.Pressing {
			line = "! " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestRootCauses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		datasets string
		marks    [][2]string
		want     string
	}{
		"each source holds up only the partitions that read its gap": {
			`{a: {}, b: {}, both: {inputs: [a, b], run: "true"}, week: {inputs: {both: {time: {from: 2d}}}, run: "true"}}`,
			[][2]string{{"a", "2024-02/2024-03-01"}, {"b", "2024-02-20/2024-02-22,2024-02-24/2024-03-02"}},
			"! absent a 2024-03-02 +0 since 03-03 [{both 1 false} {week 1 false}]\n" +
				"! absent b 2024-02-23 +0 since 02-24 [{both 1 false} {week 3 false}]\n" +
				"unbuilt both 2024-02-24/2024-03-01 +3 since 02-25 [{week 8 false}]",
		},
		"a gap that allow_missing excuses holds up nothing": {
			`{a: {}, b: {}, both: {start: 2024-03-01, end: 2024-03-01, inputs: {a: {allow_missing: 1}, b: {}}, run: "true"}}`,
			[][2]string{{"a", "2024-02,2024-03-02"}, {"b", "2024-02,2024-03-02"}},
			"! absent b 2024-03-01 +0 since 03-02 [{both 1 false}]\nabsent a 2024-03-01 +0 since 03-02 []",
		},
		"a weekend does not break an outage": {
			`{a: {expect: {days: mon-fri}}}`,
			[][2]string{{"a", "2024-02-21"}},
			"! absent a 2024-02-22/2024-03-01 +1 since 02-23 []",
		},
		"an outage that goes on comes before a newer gap, and one within its deadline can wait": {
			`{gap: {deadline: 1h}, out: {}, due: {deadline: 20h}}`,
			[][2]string{{"gap", "2024-02,2024-03-02"}, {"out", "2024-02-20/2024-02-25"}, {"due", "2024-02/2024-03-01"}},
			"! absent out 2024-02-26/2024-03-02 +0 since 02-27 []\n! absent gap 2024-03-01 +0 since 03-02 []\nabsent due 2024-03-02 +0 since 03-03 []",
		},
		"it goes through a composite and round a cycle": {
			`{a: {}, all: {members: [a]}, sum: {deadline: 1h, inputs: {all: {}, sum: {time: previous}}, run: "true"}}`,
			[][2]string{{"a", "2024-02-21/2024-03-02"}},
			"! absent a 2024-02-20 +0 since 02-21 [{all 1 false} {sum 12 true}]",
		},
		"an outage is one stretch although only its start is late": {
			`{a: {deadline: 2d, keys: {k: [x, y, z]}}}`,
			[][2]string{{"a", "2024-02-20/2024-02-25,2024-02/2024-03-02|y"}},
			"! absent a 2024-02-26/2024-03-02|x/z +0 since 02-27 []",
		},
		"a dataset that reads itself does not hold up what it is listed for": {
			`{sum: {inputs: {sum: {time: previous}}, run: "true"}}`,
			nil,
			"unbuilt sum 2024-02-20/2024-03-02 +0 since 02-21 []",
		},
		"what is blocked for no listed reason is listed itself": {
			`{a: {start: 2025-01-01}, b: {inputs: {a: {time: latest}}, run: "true"}, c: {inputs: [b], run: "true"}}`,
			nil,
			"! blocked b 2024-02-20/2024-03-02 +0 since 02-21 [{c 12 false}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "2024-03-03T06:00:00Z", "start: 2024-02-20\ndefaults: {grain: day}\ndatasets: "+c.datasets)
			s.options.NoBuild = true
			s.start()
			for _, mark := range c.marks {
				s.mark(mark[0], mark[1])
			}
			expect(t, "causes", "\n"+s.causes(), "\n"+c.want)
		})
	}
}
