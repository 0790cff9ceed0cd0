package dbt

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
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
		im.note(e.name, "it is the table of "+im.names[n.maker]+", which is itself made from it; so commands fail until that table exists, "+
			"and each build of it may make it stale again", "create the table with `dbt run` first, or use {{ this }} in place of the source")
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

func (e entry) setPeriods(p periods) {
	e.set("grain", grains[p.grain].name)
	e.set("start", p.start.Format(grains[min(p.grain, dayGrain)].layout))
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

func (im *importer) inputs(e entry, n *node) []string {
	lines := []string{yamldoc.Quote(im.projectName) + ": {}"}
	if im.readsItself(n) {
		lines = append(lines, yamldoc.Quote(e.name)+": {time: previous}")
		im.note(e.name, "it uses {{ this }}, so a batch that reruns also reruns all later ones", "")
	}
	reads := im.readsOf[n]
	if !im.kindOf(n).holdsRows() {
		parents := im.parents(n)
		reads = slices.DeleteFunc(slices.Clone(reads), func(r read) bool { return !slices.Contains(parents, r.node) })
	}
	for _, r := range reads {
		name := im.names[r.node]
		lines = append(lines, im.inputLines(n, r)...)
		// A batch from before a parent's first reads none of its batches, and still needs its table.
		if im.kindOf(n) == microbatch && im.kindOf(r.node) == microbatch && im.periods[n].start.Before(im.periods[r.node].start) {
			lines = append(lines, yamldoc.Quote(im.tableNames[r.node])+": {dataset: "+yamldoc.Quote(name)+", time: latest, on_change: ignore}")
		}
		if r.doubt != "" && im.kindOf(r.node).holdsRows() && r.Type != "seed" {
			im.note(e.name, "any change of "+name+" reruns every batch: "+r.doubt, "")
		}
		if r.inStep && im.periods[r.node].grain > im.periods[n].grain {
			im.note(e.name, "a batch waits until the "+grains[im.periods[r.node].grain].name+" of "+name+" that holds it has ended", "")
		}
	}
	return append(lines, im.guardLines(n)...)
}

// inputLines returns the inputs by which a model depends on a node.
func (im *importer) inputLines(n *node, r read) []string {
	name := im.names[r.node]
	own, parted := im.periods[r.node]
	reader, parent := im.kindOf(n), im.kindOf(r.node)
	// New rows do not change a view, whose readers have their own edge to them. But PostgreSQL drops a view
	// with a table that is replaced, so that is a change.
	isIgnored := !reader.holdsRows() && (parted || parent == source)
	line := func(name string, rules ...string) string {
		if isIgnored {
			rules = append(rules, "on_change: ignore")
		}
		return yamldoc.Quote(name) + ": {" + strings.Join(rules, ", ") + "}"
	}
	all := line(im.wholeNames[r.node], "dataset: "+yamldoc.Quote(name), "time: all")
	switch {
	case parted && r.inStep && own.grain > im.periods[n].grain:
		return []string{line(name, "clip: false")}
	case !parted || r.inStep:
		return []string{line(name)}
	case isIgnored: // with a rule that reached further back, a purge of old rows would keep it from being made again
		return []string{line(name, "time: latest")}
	case parent == source:
		return []string{line(im.wholeNames[r.node])}
	case reader == microbatch: // `all` alone would have nothing built
		return []string{line(name, "time: {from: start}", "wait: false", "clip: false"), all}
	}
	// The first has every ended period built. The second sees the one in progress too, if it is there.
	return []string{line(name, "time: {from: start, to: 1"+grains[own.grain].unit+"}"), all}
}

// isOpen reports whether a model's period in progress can be kept up to date, as its inputs' finer periods end.
func (im *importer) isOpen(n *node) bool {
	hasFiner := false
	for _, r := range im.readsOf[n] {
		if input, parted := im.periods[r.node]; parted && r.inStep {
			if input.grain >= im.periods[n].grain {
				return false
			}
			hasFiner = true
		}
	}
	return hasFiner
}

func (im *importer) noteLimits(e entry, n *node) {
	if n.isAlias {
		im.note(e.name, "this source is the table of "+im.names[n.maker]+", so its readers are built after that", "")
		return
	}
	isFixed := n.isFixed()
	switch k := im.kindOf(n); {
	case k == incremental && isFixed:
		im.note(e.name, "with full_refresh: false it runs incrementally, so a late row or an edit reaches only the rows that its own SQL picks", "")
	case k == incremental:
		im.note(e.name, "it runs with --full-refresh, which REPLACES its table, since an incremental run may miss late rows",
			"if it holds rows that its inputs no longer have, give it full_refresh: false before you build")
	case k == microbatch && im.Metadata.Adapter == "postgres":
		im.note(e.name, "dbt merges its batches on PostgreSQL, so a row that its query no longer gives stays in the table",
			"if rows can go, delete the batch's rows in a pre_hook")
	case n.Type == "snapshot":
		im.note(e.name, "a snapshot is taken at each build in which its input has changed", "")
	case n.Config.Strategy == "microbatch" && k == whole:
		im.note(e.name, "with full_refresh: true, each run builds all of its batches", "")
	}
	if im.kindOf(n) == microbatch && isFixed {
		im.note(e.name, "despite full_refresh: false, the first build REPLACES each batch that is not kept, and so does one after an edit",
			"if a source no longer has its oldest rows, give that a "+retentionKey+" in its meta, and import again before you build")
	}
	if im.hasOwnMicrobatch && n.Config.Strategy == "microbatch" {
		im.note(e.name, "the project has its own microbatch strategy, so this is built whole", "")
	}
	for _, id := range n.DependsOn.Nodes {
		if im.Nodes[id] == nil {
			im.note(e.name, "it depends on "+id+", which the manifest lacks, so a change there goes unseen", "")
		}
	}
	if len(n.DependsOn.Nodes) == 0 && n.Type != "seed" {
		im.note(e.name, "it has no ref() or source(), so only an edit reruns it", "if it reads a table by name, declare that as a source")
	}
	if unseenValue().MatchString(im.bodyOf(n)) {
		im.note(e.name, "it uses the clock or env_var(), whose changes make nothing stale", "run `partita restate` when it should run again")
	}
}

var (
	unseenValue   = lazy.Regexp(`(?i)\b(env_var|current_date|current_timestamp|run_started_at|now\s*\(|today\s*\(|getdate|sysdate)`)
	notInSelector = lazy.Regexp(`[^A-Za-z0-9_.-]`)
)

// command returns the lines of a node's job.
func (im *importer) command(n *node) []string {
	verb := n.Type
	if verb == "model" {
		verb = "run"
	}
	// A name alone would also select a folder or a package of that name, and all of a model's versions.
	pattern := func(name string) string { return notInSelector().ReplaceAllString(name, "?") }
	selector := "package:" + pattern(n.Package) + ",file:" + pattern(path.Base(n.File))
	if n.Type == "snapshot" { // one file may hold several
		selector += ",fqn:" + pattern(n.Name)
	}
	run := "dbt " + verb + " --select " + proc.ShellWord(selector)
	if im.target != "" {
		run += " --target " + proc.ShellWord(im.target)
	}
	if im.kindOf(n) == incremental || n.Type == "seed" {
		run += " --full-refresh"
	}
	folder := im.folder
	if strings.HasPrefix(folder, "-") {
		folder = "./" + folder
	}
	lines := []string{fmt.Sprintf("partita dbt-job %s %s %s --", proc.ShellWord(folder), proc.ShellWord(n.ID), im.shape(n)), run}
	if im.kindOf(n) == microbatch {
		lines = append(lines, `--event-time-start "${PARTITA_START%Z}" --event-time-end "${PARTITA_END%Z}"`)
	}
	return lines
}

// block spells a command over several lines, which YAML joins with spaces, unless it has characters that need escapes.
func block(lines []string) string {
	command := strings.Join(lines, " ")
	if strings.ContainsFunc(command, func(c rune) bool { return c < ' ' || c > '~' }) {
		return yamldoc.Quote(command)
	}
	return ">-\n      " + strings.Join(lines, "\n      ")
}

var globCharacter = lazy.Regexp(`[*?[{\\]`)

func (im *importer) writeWatch(e entry, files []file) error {
	var lines []string
	for _, f := range files {
		name := f.path
		if f.pkg != im.Metadata.Project {
			name = filepath.Join(cmp.Or(im.settings.Packages, "dbt_packages"), f.pkg, f.path)
		}
		name = under(im.folder, name)
		if _, err := os.Stat(under(im.root, name)); err != nil {
			return fault.Usagef("the manifest names a file that cannot be found: %w", err).WithFix("run `dbt deps` and `dbt parse` again")
		}
		lines = append(lines, "- "+yamldoc.Quote(globCharacter().ReplaceAllString(name, "?")))
	}
	e.setLines("watch", lines)
	return nil
}
