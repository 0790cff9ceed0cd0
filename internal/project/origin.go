package project

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// origin is where a query's text begins.
type origin struct {
	file         string
	line, column int
}

// noteOrigin remembers where a query that is written in the project file stands.
func (e *entry) noteOrigin(query string, at *yaml.Node) {
	o := origin{e.file, at.Line, at.Column}
	if at.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		o.line, o.column = at.Line+1, 1
	}
	e.dataset.noteOrigin(query, o)
}

func (d *Dataset) noteOrigin(query string, o origin) {
	if d.origins == nil {
		d.origins = map[string]origin{}
	}
	d.origins[query] = o
}

// Locate returns the file, line and column of a byte of one of a dataset's queries. YAML indents, folds and
// escapes text, so it follows the query's visible characters through the file.
func (p *Project) Locate(d *Dataset, query string, offset int) string {
	o := d.origins[query]
	data, _ := yamldoc.ReadFile(layout.Absolute(p.Root, o.file)) // without it, the query's start will do
	from := min(offset, len(query))
	wanted := []rune(strings.Join(strings.Fields(query[:from]), ""))
	if rest := []rune(strings.TrimSpace(query[from:])); len(rest) > 0 {
		wanted = append(wanted, rest[0])
	}
	found, line, column := o, 1, 0
	for _, c := range string(data) {
		column++
		begun := line > o.line || line == o.line && column >= o.column
		if begun && len(wanted) > 0 && c == wanted[0] {
			wanted, found.line, found.column = wanted[1:], line, column
		}
		if c == '\n' {
			line, column = line+1, 0
		}
	}
	return fmt.Sprintf("%s:%d:%d", found.file, found.line, found.column)
}
