package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/engine"
)

const shownFindings = 5

// findingTeller writes the first few findings to stderr, each once.
type findingTeller struct {
	*app
	engine *engine.Engine
	told   map[string]bool
	// counts goes by Finding.Warning, so that no number of warnings hides a failure.
	counts map[bool]int
}

func (a *app) findingTeller(e *engine.Engine) *findingTeller {
	return &findingTeller{app: a, engine: e, told: map[string]bool{}, counts: map[bool]int{}}
}

func (t *findingTeller) tell(f engine.Finding) {
	// An output that failed was never stored, so only its job can show its rows again.
	verb := "audit"
	if job := t.engine.Project.Datasets[f.Dataset].Job; job != nil && !job.Direct {
		verb = "preview"
	}
	text := t.describeFinding(f, verb)
	if t.counts[f.Warning] > shownFindings || t.told[text] {
		return
	}
	t.told[text] = true
	t.counts[f.Warning]++
	switch {
	case t.counts[f.Warning] <= shownFindings:
		t.app.tell(text)
	case verb == "preview" && f.Stops():
		t.app.tell("more outputs have failed their checks: " + t.command("log", f.Dataset, f.Partition) + " shows the next")
	default:
		t.app.tell("checks have found more: " + t.command("audit", "--format", "csv") + " lists it all")
	}
}

// describeFinding shows a finding, with the command that has the rest of its rows.
func (a *app) describeFinding(f engine.Finding, verb string) string {
	label := "failed"
	if f.Warning {
		label = "warning"
	}
	text := fmt.Sprintf("%s: %s %s: %s\n%s", label, f.Dataset, f.Partition, f.Summary(), f.Details())
	if f.Count > 0 {
		text += "    all such rows: " + a.command(verb, f.Dataset, f.Partition, "--check", strconv.Itoa(f.Number))
	}
	return strings.TrimRight(text, "\n")
}

// printFindings writes a row for each.
func printFindings(rows rowPrinter, findings []engine.Finding) error {
	var columns []duck.Column
	for _, name := range []string{"dataset", "partition", "check", "severity", "rows", "message"} {
		columns = append(columns, duck.Column{Name: name, Type: "VARCHAR"})
	}
	err := rows.Begin(columns)
	for i := 0; i < len(findings) && err == nil; i++ {
		f, severity := findings[i], "error"
		if f.Warning {
			severity = "warn"
		}
		err = rows.Row([]*string{&f.Dataset, &f.Partition, &f.Check, &severity, new(fmt.Sprint(f.Count)), &f.Message})
	}
	return err
}
