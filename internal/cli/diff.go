package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
)

func (a *app) diffCommand() *cobra.Command {
	req := &engine.Request{}
	var format string
	cmd := a.ask("diff [TARGET [SPEC]]", "Compare an environment's partitions with production's", cobra.MaximumNArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			if format != "text" && format != "markdown" {
				return fault.Usagef("--format cannot be %q", format).WithFix("write text or markdown, or use --json")
			}
			diff, err := e.Diff(ctx, req)
			if err != nil {
				return err
			}
			name := e.Project.Environment.Name
			if format == "markdown" {
				return a.show(diff, func() { a.printMarkdown(diff, name) })
			}
			return a.show(diff, func() { a.printDiff(diff, name) })
		})
	cmd.Flags().StringVar(&format, "format", "text", "`text`, or markdown for a pull request")
	return withWhere(cmd, req)
}

// inGraphOrder returns the datasets' differences, inputs first.
func inGraphOrder(diff *engine.Diff) []*engine.Difference {
	return slices.SortedFunc(maps.Values(diff.Datasets), func(a, b *engine.Difference) int {
		return a.Same.Dataset.Index - b.Same.Dataset.Index
	})
}

func partitionRows(d *engine.Difference) (rows [][]string) {
	rows = slices.Concat(rowsOf(d.Changed, "", "changed"), rowsOf(d.Added, "", "added"), rowsOf(d.Same, "", "same"))
	return append(rows, rowsOf(d.Stale, "made by another job, or from other inputs, than this checkout has", "stale")...)
}

// facts tells how the rows differ. quote spells a text of the user's.
func facts(d *engine.Difference, quote func(string) string) (lines []string) {
	for _, c := range d.Columns {
		switch {
		case c.Before == "":
			lines = append(lines, fmt.Sprintf("column %s added, as %s", quote(c.Name), quote(c.After)))
		case c.After == "":
			lines = append(lines, fmt.Sprintf("column %s dropped", quote(c.Name)))
		default:
			lines = append(lines, fmt.Sprintf("column %s retyped from %s to %s", quote(c.Name), quote(c.Before), quote(c.After)))
		}
	}
	if r := d.Rows; r != nil {
		lines = append(lines, fmt.Sprintf("%s became %s: %s removed, %s added, %s changed",
			plural(r.Production, "row"), number(r.Environment), number(r.Removed), number(r.Added), number(r.Changed)))
	}
	for _, column := range slices.Sorted(maps.Keys(d.ChangedColumns)) {
		lines = append(lines, fmt.Sprintf("%s changed in %s", quote(column), plural(d.ChangedColumns[column], "row")))
	}
	return lines
}

// describeExample returns what became of a row, and its values.
func describeExample(e engine.Example) (what, values string) {
	const longest = 60
	text := func(c engine.Cell) string {
		if c.Value == nil {
			return "null"
		}
		return secret.Excerpt(*c.Value, longest)
	}
	var parts []string
	for _, c := range e.Key {
		parts = append(parts, c.Column+"="+text(c))
	}
	if e.Key != nil {
		for i, c := range e.Before {
			parts = append(parts, c.Column+": "+text(c)+" → "+text(e.After[i]))
		}
		return "changed", strings.Join(parts, ", ")
	}
	for _, c := range slices.Concat(e.Before, e.After) {
		parts = append(parts, c.Column+"="+text(c))
	}
	if e.After == nil {
		return "removed", strings.Join(parts, ", ")
	}
	return "added", strings.Join(parts, ", ")
}

func (a *app) printDiff(diff *engine.Diff, environment string) {
	if len(diff.Datasets) == 0 {
		a.printf("%s has built none of these\n", environment)
		return
	}
	for i, d := range inGraphOrder(diff) {
		if i > 0 {
			a.printf("\n")
		}
		a.printf("%s\n", a.paint(bold, d.Same.Dataset.Name))
		a.table(indented(partitionRows(d)))
		for _, line := range facts(d, printable) {
			a.printf("  %s\n", line)
		}
		var examples [][]string
		for _, e := range d.Examples {
			what, values := describeExample(e)
			examples = append(examples, []string{"  " + e.Partition, what, strings.ReplaceAll(values, "\n", " ")})
		}
		a.table(indented(examples))
	}
}

func indented(rows [][]string) [][]string {
	for i, row := range rows {
		rows[i] = append([]string{""}, row...)
	}
	return rows
}

func (a *app) printMarkdown(diff *engine.Diff, environment string) {
	a.printf("### %s beside production\n", code(environment))
	if len(diff.Datasets) == 0 {
		a.printf("\nIt has built nothing.\n")
	}
	for _, d := range inGraphOrder(diff) {
		a.printf("\n#### %s\n\n| | partitions | count |\n|---|---|---|\n", code(d.Same.Dataset.Name))
		for _, row := range partitionRows(d) {
			a.printf("| %s | %s | %s |\n", row[0], code(row[1]), row[2])
		}
		if lines := facts(d, code); lines != nil {
			a.printf("\n- %s\n", strings.Join(lines, "\n- "))
		}
		if d.Examples != nil {
			a.printf("\n| partition | row | values |\n|---|---|---|\n")
		}
		for _, e := range d.Examples {
			what, values := describeExample(e)
			a.printf("| %s | %s | %s |\n", code(e.Partition), what, code(values))
		}
	}
}

// code spells a text so that no Markdown reader takes any of it for markup, a link or a mention.
func code(text string) string {
	var spelled strings.Builder
	for _, c := range text {
		if unicode.IsControl(c) {
			c = ' '
		}
		if strings.ContainsRune("\\`*_[]<>&|~@#$", c) {
			fmt.Fprintf(&spelled, "&#%d;", c)
		} else {
			spelled.WriteRune(c)
		}
	}
	return "<code>" + spelled.String() + "</code>"
}
