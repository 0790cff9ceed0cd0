package fingerprint

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
)

// The golden files are what releases have written into ledgers. Never rewrite one.
func TestHashesAreThoseThatLedgersHold(t *testing.T) {
	p, err := project.Load("testdata/project", func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	g, err := p.Model.Bind(graph.Binding{Now: 1720000000})
	if err != nil {
		t.Fatal(err)
	}
	var origins []Origin
	for _, d := range g.Datasets {
		origins = append(origins, Origin{d.Name, p.Datasets[d.Name].Store.Identity})
	}
	var format1, format2, reading []string
	for i, d := range g.Datasets {
		config, shape, stamp := p.Datasets[d.Name], d.Shape(d.Calendar), Stamp(p, d, origins)
		var job uint64
		if config.Job != nil {
			job = config.Job.Hash
		}
		format1 = append(format1, fmt.Sprintf("%s\t%016x\t%s\t%s\t%016x\t%016x\t%016x",
			d.Name, uint64(RecordID(origins[i], config, shape)), origins[i].Place, shape, job, stamp.Rules, stamp.Job))
		before := Upgrade(p, d, origins).From
		if before != 0 {
			format2 = append(format2, fmt.Sprintf("%s\t%016x", d.Name, before))
		}
		if stamp.Settings != before {
			reading = append(reading, fmt.Sprintf("%s\t%016x", d.Name, stamp.Settings))
		}
	}
	compare(t, "testdata/format1.golden", format1)
	compare(t, "testdata/format2.golden", format2)
	compare(t, "testdata/reading.golden", reading)
}

func compare(t *testing.T, file string, got []string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("%s lacks\n%s", file, line)
		}
	}
	if len(got) != len(want) {
		t.Errorf("%s has %d lines, and the project gives %d", file, len(want), len(got))
	}
}
