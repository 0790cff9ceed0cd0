package dbt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// This file keeps a purge of a source from emptying the batches that were made from it.

const (
	// retentionKey is the key of meta that says how long a source keeps its rows.
	retentionKey = "partita_retention"
	forever      = "forever"
)

// retention is what a source's meta says. It is zero where that is nothing.
type retention struct {
	isStated, isForever bool
	seconds             int64
}

func (r retention) isLimited() bool { return r.isStated && !r.isForever }

func retentionOf(source *node) (retention, error) {
	value := source.meta(retentionKey)
	if value == nil || value == forever {
		return retention{isStated: value != nil, isForever: value != nil}, nil
	}
	age, err := calendar.ParseDuration(text(value))
	if err != nil || age.BareM || age.Shortest() < 2*calendar.DaySeconds {
		return retention{}, fault.Usagef("the %s of %s is %v, which is no age of two days or more", retentionKey, source.fullName(), value).
			At(source.File).WithFix("write how long it keeps its rows, such as 90d or 6mo, or else forever")
	}
	return retention{isStated: true, seconds: age.Shortest()}, nil
}

// wholeFor returns how long after its end a period still has all its rows. A purge reaches its start first.
// It is never 0, which as `protect` would cover the period in progress.
func (r retention) wholeFor(grain int) string {
	hours := max(r.seconds/3600-grains[grain].mostHours, 24)
	if hours%24 == 0 {
		return fmt.Sprint(hours/24, "d")
	}
	return fmt.Sprint(hours, "h")
}

// isFixed reports whether a model has full_refresh: false, by which it holds rows that may not be had again.
func (n *node) isFixed() bool { return n.Config.FullRefresh != nil && !*n.Config.FullRefresh }

// purgeable returns the sources whose loss of rows would reach a microbatch model, in order.
// It does not look behind the nodes that are known to keep their rows.
func (m *manifest) purgeable(n *node, keepsRows func(*node) bool) (sources []*node) {
	seen := map[*node]bool{}
	for pending := m.parents(n); len(pending) > 0; pending = pending[1:] {
		parent := pending[0]
		if seen[parent] {
			continue
		}
		seen[parent] = true
		switch k := m.kindOf(parent); {
		case k == source:
			sources = append(sources, parent)
		case parent.Type == "snapshot", (k == incremental || k == microbatch) && parent.isFixed(), keepsRows(parent):
		default:
			pending = append(pending, m.parents(parent)...)
		}
	}
	slices.SortFunc(sources, byID)
	return sources
}

// nearSources returns the sources that a microbatch model reads with no other such model in between.
func (m *manifest) nearSources(n *node) []*node {
	return m.purgeable(n, func(parent *node) bool { return m.kindOf(parent) == microbatch })
}

// guardedSources returns the sources of which a microbatch model with full_refresh: false must notice a purge by itself.
func (m *manifest) guardedSources(n *node) []*node {
	if m.kindOf(n) != microbatch || !n.isFixed() {
		return nil
	}
	all := m.purgeable(n, func(*node) bool { return false })
	return slices.DeleteFunc(all, func(source *node) bool {
		return source.meta(retentionKey) != nil || columnName(source.eventTime()) == ""
	})
}

// guard is a source, parted as its readers are, in which every period is past retention.
// So a period that loses rows has its readers kept, and one that gains rows has them rebuilt.
type guard struct {
	source *node
	grain  int
}

func (im *importer) guardsOf(n *node) (guards []guard) {
	for _, source := range im.guardedSources(n) {
		if im.connection.tableOf(source) != "" {
			guards = append(guards, guard{source, im.periods[n].grain})
		}
	}
	return guards
}

func (im *importer) sortedGuards() []guard {
	return slices.SortedFunc(maps.Keys(im.guardStarts), func(a, b guard) int {
		if a.source == b.source {
			return a.grain - b.grain
		}
		return byID(a.source, b.source)
	})
}

func (im *importer) writeGuards(text *strings.Builder) {
	for _, g := range im.sortedGuards() {
		e := im.newEntry(text, im.guardNames[g])
		e.setText("description", "Has a batch with full_refresh: false kept, once rows of its time have gone.")
		e.setText("owner", im.ownerOf(g.source))
		e.setPeriods(periods{g.grain, im.guardStarts[g]})
		e.set("retention", "0d")
		im.writeTable(e, g.source, true)
		e.setText("updated_column", columnName(g.source.LoadedAt))
	}
}

func (im *importer) guardLines(n *node) (lines []string) {
	for _, g := range im.guardsOf(n) {
		// A period in progress is then built without it.
		lines = append(lines, yamldoc.Quote(im.guardNames[g])+": {allow_missing: true}")
	}
	return lines
}

// writeProtection protects the batches that a purge has reached. That also covers those which read a source whole,
// and those which dbt built before Partita first looked.
func (im *importer) writeProtection(e entry, n *node) {
	var shortest retention
	for _, source := range im.nearSources(n) {
		if r := im.retentions[source]; r.isLimited() && (!shortest.isStated || r.seconds < shortest.seconds) {
			shortest = r
		}
	}
	if !shortest.isStated {
		return
	}
	grain := im.periods[n].grain
	e.set("protect", shortest.wholeFor(grain))
	if shortest.seconds/3600 < grains[grain].mostHours+24 {
		im.note(e.name, "a source is purged within about one of its batches, so a batch that reruns LOSES the purged rows",
			"give it a smaller batch_size")
	}
}

// notePurges says of each source that microbatch models read what a purge of it does.
func (im *importer) notePurges() {
	const fix = "if it is ever purged, say how long it keeps its rows, as in meta: {" + retentionKey + ": 90d}, " +
		"and import again before you build; if it never is, say " + forever
	readers, exposed := map[*node]bool{}, map[*node][]string{}
	for _, n := range im.nodes {
		if im.kindOf(n) != microbatch {
			continue
		}
		guards := im.guardsOf(n)
		for _, source := range im.nearSources(n) {
			readers[source] = true
			if !slices.Contains(guards, guard{source, im.periods[n].grain}) {
				exposed[source] = append(exposed[source], im.names[n])
			}
		}
	}
	for _, source := range slices.SortedFunc(maps.Keys(readers), byID) {
		switch name, r := im.names[source], im.retentions[source]; {
		case r.isForever:
			im.note(name, "it is said to keep its rows forever, so any rows that are deleted from it also go from its readers' batches", "")
		case r.isStated:
			im.note(name, fmt.Sprintf("it is said to keep its rows for %v, so older batches are kept, even after a late row or an edit",
				source.meta(retentionKey)), "")
		case exposed[source] != nil:
			im.note(name, "a purge of its old rows would ERASE history that `dbt run` keeps, in "+strings.Join(exposed[source], ", "), fix)
		default:
			im.note(name, "its readers have full_refresh: false, so a batch is kept once rows of its time go; "+
				"a purge before the first build is not seen", fix)
		}
	}
}
