package dbt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/yamldoc"
)

const (
	// longestBatch is over a hundred years of hours, so that each range takes one start of dbt.
	longestBatch = "1000000"
	// mostRefreshes bounds the list that a lookback becomes.
	mostRefreshes = 100
)

func (im *importer) newEntry(text *strings.Builder, name string) entry {
	im.report.Datasets = append(im.report.Datasets, name)
	fmt.Fprintf(text, "\n  %s:\n", yamldoc.Quote(name))
	return entry{name, text}
}

func (im *importer) projectFile() (string, error) {
	text := &strings.Builder{}
	text.WriteString("# Imported from dbt, which runs the SQL. Times are in UTC, as dbt's batches are.\n")
	if im.connection.exists() {
		fmt.Fprintf(text, "connections:\n  %s: %s\n", yamldoc.Quote(im.connectionName), im.connection)
	}
	text.WriteString("datasets:")
	// Its first build is a change for every model, so no table that dbt built earlier is taken on trust.
	e := im.newEntry(text, im.projectName)
	e.setText("description", "Stands for the settings that all models share.")
	e.setText("run", "true")
	e.setLines("inputs", []string{yamldoc.Quote(im.overridesName) + ": {}"})
	if err := im.writeWatch(e, im.globalFiles()); err != nil {
		return "", err
	}
	for _, n := range im.nodes {
		if im.kindOf(n) == source {
			im.writeSource(text, n)
		} else if err := im.writeModel(im.newEntry(text, im.names[n]), n); err != nil {
			return "", err
		}
	}
	im.writeGuards(text)
	im.writeOverrides(im.newEntry(text, im.overridesName))
	return text.String(), nil
}

// writeOverrides notices what no watched file can: an override in a new file, or in one that had none.
func (im *importer) writeOverrides(e entry) {
	const tagsInLine = 20
	lines := []string{"partita dbt-overrides -- " + proc.ShellWord(im.folder)}
	for tags := range slices.Chunk(im.builtInTags(), tagsInLine) {
		lines = append(lines, strings.Join(tags, ","))
	}
	e.setText("description", "Changes when a macro comes to override another. The list stands for the names of dbt's own.")
	e.set("probe", block(lines))
}

func (im *importer) writeSource(text *strings.Builder, n *node) {
	_, parted := im.periods[n]
	if parted {
		im.writeSourceAs(im.newEntry(text, im.names[n]), n, true)
	}
	// Periods would miss the rows that are before the start, in the future or without a time.
	if name := im.wholeNames[n]; name != "" {
		im.writeSourceAs(im.newEntry(text, name), n, false)
	}
}

func (im *importer) writeSourceAs(e entry, n *node, parted bool) {
	im.writeAbout(e, n)
	if parted {
		e.setPeriods(im.periods[n])
	}
	switch kept := im.retentions[n]; {
	case !parted || kept.isForever: // or else the loss of its last row would be taken for expiry
		e.set("retention", forever)
	case kept.isStated:
		e.set("retention", kept.wholeFor(im.periods[n].grain))
	}
	if n.maker != nil {
		im.note(e.name, "it is the table of "+im.names[n.maker]+", which is itself made from it; "+
			"so commands fail until that table exists, and each build of it may make it stale again",
			"create the table with `dbt run` first, or use {{ this }} in place of the source")
	}
	if !im.writeTable(e, n, parted) {
		im.note(e.name, "Partita cannot see this source, so its readers are blocked until it is marked",
			"give it a store, such as file: or probe:, or run `partita mark` after each load")
		return
	}
	if parted && !im.retentions[n].isForever {
		im.note(e.name, "if its oldest periods lose all their rows, that is taken for a purge, and their batches stay as they are",
			"if it was a correction, run `partita restate --allow-loss` on them")
	}
	column := columnName(n.LoadedAt)
	e.setText("updated_column", column)
	if column == "" {
		im.note(e.name, "only its count of rows is watched, so an update in place goes unseen",
			"name a column that each load moves as its loaded_at_field, or run `partita restate` after an update")
	}
}

func (im *importer) writeModel(e entry, n *node) error {
	k := im.kindOf(n)
	im.writeAbout(e, n)
	if k == microbatch {
		e.setPeriods(im.periods[n])
		im.writeLookback(e, n)
		im.writeProtection(e, n)
		if im.isOpen(n) {
			e.set("open", "true")
		}
		e.set("batch", longestBatch)
		e.set("concurrency", "1") // two runs of one model would share its temporary tables
	}
	isStored := k.holdsRows() && im.writeOutput(e, n)
	if im.Metadata.Adapter == "duckdb" && im.connection.exists() && k != ephemeral {
		if !isStored {
			e.setText("connection", im.connectionName)
		}
		e.set("exclusive", "true")
	}
	e.setLines("inputs", im.inputs(e, n))
	if k == ephemeral {
		e.setText("run", "true")
	} else {
		e.set("run", block(im.command(n)))
	}
	im.noteLimits(e, n)

	// dbt may know of a macro whose name is computed.
	files := append(im.filesOf(n), im.macroFiles(n.DependsOn.Macros)...)
	for _, r := range im.readsOf[n] {
		// A source has no job to watch its settings, and a view may have fixed the columns of a model whose batches it ignores.
		if parent := im.kindOf(r.node); parent == source || parent == microbatch && k == view {
			files = append(files, im.filesOf(r.node)...)
		}
	}
	return im.writeWatch(e, sortedFiles(files))
}

func (im *importer) writeAbout(e entry, n *node) {
	e.setText("description", strings.TrimSpace(n.Description))
	e.setText("owner", im.ownerOf(n))
}

func (im *importer) ownerOf(n *node) string {
	if owner := text(n.meta("owner")); owner != "" {
		return owner
	}
	for _, group := range im.Groups {
		if group.Name == n.Config.Group {
			return cmp.Or(text(group.Owner.Name), text(group.Owner.Email), group.Name)
		}
	}
	return ""
}

// writeLookback builds a batch again as often as dbt would. Its first look back is at the period that has just ended,
// which is when Partita first builds it.
func (im *importer) writeLookback(e entry, n *node) {
	lookback, _ := n.Config.Lookback.(float64)
	last := int(lookback) - 1
	var ages []string
	for age := 1; age <= last && age <= mostRefreshes; age++ {
		if age == mostRefreshes {
			age = last
		}
		ages = append(ages, fmt.Sprint(age, grains[im.periods[n].grain].unit))
	}
	if len(ages) > 0 {
		e.set("refresh", "["+strings.Join(ages, ", ")+"]")
	}
}

// writeOutput gives a model its table, so that one that is dropped or emptied is built again.
func (im *importer) writeOutput(e entry, n *node) bool {
	isTable := slices.Contains([]string{"table", "incremental", "seed", "snapshot"}, n.Config.Materialized)
	if isTable && im.writeTable(e, n, im.kindOf(n) == microbatch) {
		// Another run would not bring back the rows of a table that only grows.
		onlyGrows := n.Type == "snapshot" || im.kindOf(n) == incremental && n.isFixed()
		if onlyGrows {
			im.note(e.name, "rows that are deleted from its table are not made again, and its readers are rebuilt without them", "")
		} else {
			e.set("on_altered", "rebuild")
		}
		return true
	}
	im.note(e.name, "Partita cannot see its table, so it would not notice if that were dropped", "")
	return false
}

// writeTable is false if the connection cannot see the node's table, or its periods.
func (im *importer) writeTable(e entry, n *node, parted bool) bool {
	table, column := im.connection.tableOf(n), columnName(n.eventTime())
	if table == "" || parted && column == "" {
		return false
	}
	e.setText("connection", im.connectionName)
	e.setText("table", table)
	if parted {
		e.setText("time_column", column)
	}
	e.set("empty", "ok")
	return true
}

var globCharacter = lazy.Regexp(`[*?[{\\]`)

func (im *importer) writeWatch(e entry, files []file) error {
	var lines []string
	for _, f := range files {
		name := f.path
		if f.pkg != im.Metadata.Project {
			name = filepath.Join(cmp.Or(im.settings.Packages, "dbt_packages"), f.pkg, f.path)
		}
		name = layout.Absolute(im.folder, name)
		if _, err := os.Stat(layout.Absolute(im.root, name)); err != nil {
			return fault.Usagef("the manifest names a file that cannot be found: %w", err).WithFix("run `dbt deps` and `dbt parse` again")
		}
		lines = append(lines, "- "+yamldoc.Quote(globCharacter().ReplaceAllString(name, "?")))
	}
	e.setLines("watch", lines)
	return nil
}
