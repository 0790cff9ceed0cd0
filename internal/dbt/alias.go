package dbt

import (
	"strings"

	"github.com/partita-dev/partita/internal/sqlscan"
)

// linkAliases makes each source that is the table of one of the project's own nodes read that node, as an ephemeral
// model would. One that the node itself reads, at any depth, stays a source.
func (m *manifest) linkAliases() {
	place := func(n *node) string {
		name := sqlscan.Unquoted(n.Relation)
		if m.Metadata.Adapter == "postgres" || m.Metadata.Adapter == "bigquery" {
			return name
		}
		return strings.ToLower(name)
	}
	nodes := m.sortedNodes()
	makers := map[string]*node{}
	for _, n := range nodes {
		if k := m.kindOf(n); n.Relation != "" && k != source && k != leftOut && k != ephemeral {
			makers[place(n)] = n
		}
	}
	for _, n := range nodes {
		if n.Type != "source" {
			continue
		}
		n.maker = makers[place(n)]
		if n.maker != nil && !m.descends(n.maker, n) {
			n.isAlias, n.DependsOn.Nodes = true, []string{n.maker.ID}
		}
	}
}

func (m *manifest) descends(n, ancestor *node) bool {
	seen := map[*node]bool{}
	for pending := m.parents(n); len(pending) > 0; pending = pending[1:] {
		if parent := pending[0]; !seen[parent] {
			seen[parent] = true
			pending = append(pending, m.parents(parent)...)
		}
	}
	return seen[ancestor]
}
