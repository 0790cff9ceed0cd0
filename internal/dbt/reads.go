package dbt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// keepsEventTime is the key of meta by which a view's author vouches for what its SQL does not plainly show.
const keepsEventTime = "partita_keeps_event_time"

// read is a node that another's job depends on.
type read struct {
	*node
	// inStep is set when each batch reads only the rows of its own time.
	inStep bool
	// doubt says why all of it is taken to be read, where dbt may read less.
	doubt string
}

// reads returns what a node's job depends on, in order. Rows pass through a view without its being rebuilt,
// so whatever reads a view also reads what lies behind it.
func (m *manifest) reads(n *node) []read {
	found := map[*node]read{}
	var visit func(r read)
	visit = func(r read) {
		if before, seen := found[r.node]; seen && (r.inStep || !before.inStep) {
			return
		}
		found[r.node] = r
		if m.kindOf(r.node).holdsRows() {
			return
		}
		for _, parent := range m.parents(r.node) {
			visit(m.through(r, parent))
		}
	}
	for _, parent := range m.parents(n) {
		visit(m.direct(n, parent))
	}
	var reads []read
	for _, r := range found {
		reads = append(reads, r)
	}
	slices.SortFunc(reads, func(a, b read) int { return strings.Compare(a.ID, b.ID) })
	return reads
}

// direct says how a model reads a node that it names.
func (m *manifest) direct(n, parent *node) read {
	switch {
	case m.kindOf(n) != microbatch:
		return read{node: parent}
	case parent.eventTime() == "":
		return read{node: parent, doubt: parent.Name + " has no event_time"}
	case !m.isFiltered(n, parent):
		return read{node: parent, doubt: parent.Name + " is not named by a plain ref() or source() alone, so dbt may not filter it"}
	}
	return m.inStepIfParted(parent)
}

// through says how a node is read by way of a view.
func (m *manifest) through(v read, parent *node) read {
	switch {
	case !v.inStep:
		return read{node: parent, doubt: v.doubt}
	case parent.eventTime() == "":
		return read{node: parent, doubt: parent.Name + " has no event_time"}
	case v.meta(keepsEventTime) != true && !m.handsOnTime(v.node, parent):
		const doubt = "%[1]s does not plainly make each row from rows of the same event_time; if it does, give it meta: {%[2]s: true}"
		return read{node: parent, doubt: fmt.Sprintf(doubt, v.Name, keepsEventTime)}
	}
	return m.inStepIfParted(parent)
}

// inStepIfParted is for a node whose rows are filtered by time. That helps only if changes can be told apart by time too.
func (m *manifest) inStepIfParted(n *node) read {
	switch k := m.kindOf(n); {
	case k == whole || k == incremental:
		return read{node: n, doubt: n.Name + " is rebuilt whole; as a view or a microbatch model it would not be"}
	case k == source && columnName(n.eventTime()) == "":
		return read{node: n, doubt: "the event_time of " + n.Name + " is not a column"}
	}
	return read{node: n, inStep: true}
}

var (
	// refCall finds each ref( and source(, with the braces before it, and then its arguments and braces if it is that simple.
	refCall      = lazy.Regexp(`(\{\{-?\s*)?\b(?:ref|source)\s*\((?:([^()]*)\)(\s*-?\}\})?)?`)
	literalNames = lazy.Regexp(`^\s*(?:['"][^'"]*['"]\s*,\s*)?['"]([^'"]*)['"]\s*(?:,\s*(?:v|version)\s*=[^,]*)?$`)
	jinjaComment = lazy.Regexp(`(?s)\{#.*?#\}`)
	jinjaValue   = lazy.Regexp(`(?s)\{\{.*?\}\}`)
	configCall   = lazy.Regexp(`(?s)^\s*\{\{-?\s*config\s*\(.*?\)\s*-?\}\}`)
	sqlComment   = lazy.Regexp(`--.*`)
	thisValue    = lazy.Regexp(`(?s)\{[{%][^}]*\bthis\b`)
	plainColumn  = lazy.Regexp("^(?:([\\pL_][\\pL\\d_]*)|\"([^\"]+)\"|`([^`]+)`)$")
)

// columnName returns "" for an expression that is more than a column.
func columnName(expression string) string {
	if match := plainColumn().FindStringSubmatch(strings.TrimSpace(expression)); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// codeOf returns a model's code with that of its macros.
func (m *manifest) codeOf(n *node) string {
	code := []string{n.Code}
	for _, mac := range m.macrosFrom(n.calls) {
		code = append(code, mac.Code)
	}
	return jinjaComment().ReplaceAllString(strings.Join(code, "\n"), "")
}

// bodyOf is codeOf less the config at its top, whose hooks and settings are no part of the query.
func (m *manifest) bodyOf(n *node) string { return configCall().ReplaceAllString(m.codeOf(n), "") }

// isFiltered reports whether dbt is sure to filter a parent wherever a microbatch model names it.
// It does so when the relation is printed as it is, and not after .render() or the like.
func (m *manifest) isFiltered(n, parent *node) bool {
	for _, mac := range m.macrosFrom(m.globalMacros) {
		if replacesRef(mac.Name) && strings.Contains(mac.Code, ".render(") {
			return false
		}
	}
	code := m.codeOf(n)
	for _, call := range refCall().FindAllStringSubmatch(code, -1) {
		name := nameIn(call)
		if !isPlain(call) && (name == "" || name == parent.Name) {
			return false
		}
	}
	// A ref in a comment only declares that the table is read in some other way.
	calls := refCall().FindAllStringSubmatch(sqlComment().ReplaceAllString(code, ""), -1)
	return slices.ContainsFunc(calls, func(call []string) bool { return nameIn(call) == parent.Name })
}

func isPlain(call []string) bool { return call[1] != "" && call[3] != "" }

func nameIn(call []string) string {
	if match := literalNames().FindStringSubmatch(call[2]); match != nil {
		return match[1]
	}
	return ""
}

// readsItself reports whether a microbatch model's code uses its own table, which dbt does not filter.
func (m *manifest) readsItself(n *node) bool {
	return m.kindOf(n) == microbatch && thisValue().MatchString(m.bodyOf(n))
}

// handsOnTime reports whether each row of a view plainly comes from one row of its only parent, with the same event time.
func (m *manifest) handsOnTime(v, parent *node) bool {
	const table, unknown = "partita_parent", "partita_value()"
	if v.isAlias {
		return strings.EqualFold(v.eventTime(), parent.eventTime())
	}
	code := jinjaComment().ReplaceAllString(v.Code, "")
	if len(m.parents(v)) != 1 || strings.Contains(code, "{%") {
		return false
	}
	dialect := m.dialect()
	for _, mac := range m.macrosFrom(v.calls) {
		if dialect.MixesRows(withoutQuotes(mac.Code)) {
			return false
		}
	}
	mixes := false
	query := jinjaValue().ReplaceAllStringFunc(code, func(value string) string {
		call := refCall().FindStringSubmatch(value)
		switch {
		case configCall().MatchString(value):
			return ""
		case call != nil && call[0] == value && isPlain(call):
			return table
		}
		mixes = mixes || dialect.MixesRows(withoutQuotes(value))
		return unknown
	})
	origin, ok := dialect.Origin(query, columnName(v.eventTime()), table)
	return ok && !mixes && origin != "" && strings.EqualFold(origin, columnName(parent.eventTime()))
}

// withoutQuotes lays bare the SQL that Jinja's strings may hold.
var withoutQuotes = strings.NewReplacer("'", " ", `"`, " ", "{", " ", "}", " ", "#", " ").Replace

func (m *manifest) dialect() sqlscan.Dialect {
	switch m.Metadata.Adapter {
	case "bigquery":
		return sqlscan.BigQuery
	case "snowflake":
		return sqlscan.Snowflake
	}
	return sqlscan.Standard
}
