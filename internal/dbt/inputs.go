package dbt

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/yamldoc"
)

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
