package dbt

import (
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/yamldoc"
)

// entry is one dataset's part of the project file.
type entry struct {
	name string
	text *strings.Builder
}

func (e entry) set(key, yaml string) { fmt.Fprintf(e.text, "    %s: %s\n", key, yaml) }

// setText leaves out a setting that is empty.
func (e entry) setText(key, text string) {
	if text != "" {
		e.set(key, yamldoc.Quote(text))
	}
}

func (e entry) setLines(key string, lines []string) {
	fmt.Fprintf(e.text, "    %s:\n      %s\n", key, strings.Join(lines, "\n      "))
}

func (e entry) setPeriods(p periods) {
	e.set("grain", grains[p.grain].name)
	e.set("start", p.start.Format(grains[min(p.grain, dayGrain)].layout))
}

// block spells a command over several lines, which YAML joins with spaces, unless it has characters that need escapes.
func block(lines []string) string {
	command := strings.Join(lines, " ")
	if strings.ContainsFunc(command, func(c rune) bool { return c < ' ' || c > '~' }) {
		return yamldoc.Quote(command)
	}
	return ">-\n      " + strings.Join(lines, "\n      ")
}
