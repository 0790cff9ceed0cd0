package project

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
)

// claim is a dataset's path.
type claim struct {
	*entry
	order    int
	template *layout.Template
	rest     string // of the template's text, past what its neighbours share
	clashes  bool
}

// checkPlaces refuses a store that cannot tell a dataset's partitions apart,
// and a job that would replace another dataset's data.
func (l *loader) checkPlaces() {
	var claims []*claim
	writers := map[string][]*entry{} // of each table
	for i, e := range l.entries {
		if e.place.absent() || e.badShape || e.noCalendar {
			continue
		}
		e.checkKind()
		s := e.dataset.Store
		switch {
		case s.Kind.Form == store.Template:
			if c := e.readPath(); c != nil {
				c.order, claims = i, append(claims, c)
			}
		case s.Kind.IsTable() && !e.query.absent():
			writers[s.Place] = e.checkTable(writers[s.Place])
		}
	}
	findClashes(claims)
}

// checkKind lets the kind of store judge the dataset's settings.
func (e *entry) checkKind() {
	check := e.dataset.Store.Kind.Check
	if check == nil {
		return
	}
	stated := func(setting string) bool { return !e.settings.get(setting).absent() }
	problem := check(e.project.StoreDataset(e.dataset.Name), stated)
	if problem != nil {
		e.fail(cmp.Or(e.settings.get(problem.Setting).key, e.place.key), problem.Message, problem.Fix)
	}
}

// checkTable compares a query with the others that replace rows of its table, and returns them all.
func (e *entry) checkTable(others []*entry) []*entry {
	for _, other := range others {
		if !dividesWork(e.dataset, other.dataset) {
			e.failf(e.place.node, "give each its own table, or key values or marks that do not overlap",
				"it writes the same table as %s", other.dataset.Name)
			return others
		}
	}
	return append(others, e)
}

func (e *entry) readPath() *claim {
	d := e.dataset
	e.takeStarsAsWritten()
	names := make([]string, len(d.Keys))
	for i, key := range d.Keys {
		names[i] = key.Name
	}
	text := strings.TrimPrefix(d.Store.Location, e.project.Root+"/")
	template, err := layout.Parse(text, d.Calendar, names)
	if err != nil {
		e.failWith(e.place.node, err)
		return nil
	}
	for _, key := range d.Keys {
		if !key.Discover {
			template.Declare(key.Name, key.Values)
		}
	}
	e.checkStars(template)
	inFolder := d.Store.Marker != "" && !strings.HasPrefix(d.Store.Marker, "/")
	if inFolder && template.Extension() != "" && !template.EndsInStar() {
		e.fail(e.settings.get("marker").key, "a marker lies in a partition's folder, but each partition here is one file",
			"remove marker, or end the path in a folder; for one marker above all partitions, write /"+d.Store.Marker)
	}
	e.warnOfResultFiles(template.Extension())
	c := &claim{entry: e, template: template, rest: path.Clean(text)}
	if c.replaces() {
		c.checkOwnFiles()
	}
	return c
}

// takeStarsAsWritten is for a job, which writes each partition to one place.
func (e *entry) takeStarsAsWritten() {
	s := &e.dataset.Store
	plain := layout.WithPlainStars(s.Location)
	if e.dataset.HasJob && plain != s.Location {
		s.Location = plain
		e.warn(e.place.node, "only in a source's path does * match any text; this job's names will have a real * in them",
			"end the path in the partition's folder, or name the file; if the * is meant, write {*}")
	}
}

func (e *entry) checkStars(template *layout.Template) {
	for _, key := range e.dataset.Keys {
		if key.Discover && template.TouchesStar(key.Name) {
			e.failf(e.place.node, "list the key's values, or put what follows a value, such as _, between them",
				"nothing parts {%s} from *, so its values cannot be discovered", key.Name)
		}
	}
}

// replaces reports whether Partita itself would remove what lies in a partition's place.
func (c *claim) replaces() bool { return c.dataset.HasJob && !c.dataset.Job.Direct }

// checkOwnFiles keeps a job from replacing the project file or the ledger.
func (c *claim) checkOwnFiles() {
	top, _, _ := strings.Cut(c.rest, "/")
	if top == ".partita" || c.rest == FileName || strings.HasPrefix(c.file+"/", c.rest+"/") {
		c.fail(c.place.node, "building it would replace the project's own files", "give it a place of its own, such as out/"+c.dataset.Name)
		return
	}
	ledger := c.project.LedgerFile()
	if ledger != "" && c.project.pattern(c.dataset, true).Holds(c.project.Resolve(ledger)) {
		c.fail(c.place.node, "building it would replace the ledger", "move the ledger out of the dataset's place")
	}
}

// findClashes splits the claims by the next byte or placeholder of their paths, as a trie would. Paths
// that part at a literal byte cannot meet, so few pairs are ever compared.
func findClashes(claims []*claim) {
	if len(claims) < 2 {
		return
	}
	slices.SortStableFunc(claims, func(a, b *claim) int { return strings.Compare(a.next(), b.next()) })
	var groups [][]*claim
	for lo, hi := 0, 0; lo < len(claims); lo = hi {
		next := claims[lo].next()
		for hi < len(claims) && claims[hi].next() == next {
			hi++
		}
		if len(next) != 1 || next == "*" { // a placeholder, a *, or the path's end
			for _, c := range claims[lo:hi] {
				c.compare(claims[:lo])
				c.compare(claims[hi:])
			}
		}
		if next != "" {
			groups = append(groups, claims[lo:hi])
			continue
		}
		for i := lo + 1; i < hi; i++ {
			claims[i].compare(claims[lo:i])
		}
	}
	for _, group := range groups {
		for _, c := range group {
			c.rest = c.rest[len(c.next()):]
		}
		findClashes(group)
	}
}

func (c *claim) next() string {
	switch {
	case c.rest == "":
		return ""
	case c.rest[0] == '{' || strings.HasPrefix(c.rest, "%{"):
		return c.rest[:max(strings.IndexByte(c.rest, '}'), 0)+1]
	case c.rest[0] == '%':
		return c.rest[:min(2, len(c.rest))]
	}
	return c.rest[:1]
}

// compare reports the first of the others that c cannot share its place with. Sources may share one freely.
func (c *claim) compare(others []*claim) {
	for _, other := range others {
		first, second := other, c
		if first.order > second.order {
			first, second = second, first
		}
		harmless := !c.replaces() && !other.replaces() && (!c.dataset.HasJob || !other.dataset.HasJob)
		if harmless || second.clashes || !c.template.Overlaps(other.template) {
			continue
		}
		if c.dataset.Store.Identity == other.dataset.Store.Identity && dividesWork(c.dataset, other.dataset) {
			continue
		}
		second.clashes = true
		second.failf(second.place.node, "give each dataset a folder of its own",
			"its path overlaps that of %s (%s:%d), so building one would replace data of the other",
			first.dataset.Name, first.file, first.place.node.Line)
		if second == c {
			return
		}
	}
}

// dividesWork reports whether two datasets in one place have no partition in common, by a key's values or by their marks.
func dividesWork(a, b *Dataset) bool {
	for _, key := range a.Keys {
		i := slices.IndexFunc(b.Keys, func(k graph.Key) bool { return k.Name == key.Name })
		if i >= 0 && !key.Discover && !b.Keys[i].Discover && !shareValue(key.Values, b.Keys[i].Values) {
			return true
		}
	}
	return a.Calendar != nil && a.Calendar == b.Calendar && (endsBefore(a, b) || endsBefore(b, a))
}

func shareValue(a, b []string) bool {
	inA := make(map[string]bool, len(a))
	for _, value := range a {
		inA[value] = true
	}
	return slices.ContainsFunc(b, func(value string) bool { return inA[value] })
}

func endsBefore(a, b *Dataset) bool {
	if a.Marks.End.IsZero() || b.Marks.Start.IsZero() {
		return false
	}
	return a.Calendar.At(a.Marks.End.Span(a.Frame, 0).Hi-1) < b.Calendar.At(b.Marks.Start.Span(b.Frame, 0).Lo)
}
