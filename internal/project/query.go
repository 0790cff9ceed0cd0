package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store/table"
)

// tableIndex finds the dataset that a name in a query stands for. SQL ignores letter case.
type tableIndex struct {
	exact   map[string]*entry
	folded  map[string]*entry
	inTable map[[2]string]*entry // by connection and table
}

func (l *loader) newTableIndex() *tableIndex {
	index := &tableIndex{exact: l.byName, folded: map[string]*entry{}, inTable: map[[2]string]*entry{}}
	for _, e := range slices.Backward(l.entries) { // the first declared wins
		index.folded[strings.ToLower(e.dataset.Name)] = e
		if s := e.dataset.Store; s.Kind.IsTable() {
			index.inTable[[2]string{s.Connection, table.NameInQueries(s, s.Location)}] = e
		}
	}
	return index
}

// findQueryInputs adds, with default rules, the datasets that a query reads and `inputs` leaves out.
func (l *loader) findQueryInputs() {
	var index *tableIndex
	for _, e := range l.entries {
		if e.query.absent() {
			continue
		}
		if index == nil {
			index = l.newTableIndex()
		}
		e.dataset.Job.Dialect = e.dialectOfQuery(index)
		tables := sqlscan.Tables(e.dataset.Job.SQL, e.dataset.Job.Dialect)
		for _, table := range tables {
			e.addQueryInput(table, index)
		}
		e.findInputsByTable(tables, index)
	}
}

// dialectOfQuery is that of the dataset's warehouse, unless the query reads something that only DuckDB can.
func (e *entry) dialectOfQuery(index *tableIndex) sqlscan.Dialect {
	d := e.dataset
	dialect := table.Tokens(d.Store)
	if dialect == sqlscan.Standard {
		return dialect
	}
	for _, name := range sqlscan.Tables(d.Job.SQL, sqlscan.Standard) {
		read := index.folded[strings.ToLower(name)]
		for _, in := range d.Inputs {
			if strings.EqualFold(in.Alias, name) {
				read = index.exact[in.Dataset]
			}
		}
		if read != nil && (!read.dataset.Store.Kind.IsTable() || read.dataset.Store.Connection != d.Store.Connection) {
			return sqlscan.Standard
		}
	}
	return dialect
}

func (e *entry) addQueryInput(name string, index *tableIndex) {
	d := e.dataset
	if slices.ContainsFunc(d.Inputs, func(in graph.Input) bool { return strings.EqualFold(in.Alias, name) }) {
		return
	}
	found := index.exact[name]
	if found == nil {
		found = index.folded[strings.ToLower(name)]
	}
	if found == nil {
		// On a connection, a query may read a dataset's table by the table's own name.
		found = index.inTable[[2]string{d.Store.Connection, table.NameInQueries(d.Store, name)}]
		if found == nil {
			e.unknownTables = append(e.unknownTables, name)
			return
		}
		if found == e || slices.ContainsFunc(d.Inputs, func(in graph.Input) bool { return in.Dataset == found.dataset.Name }) {
			return
		}
	}
	d.Inputs = append(d.Inputs, graph.Input{Alias: found.dataset.Name, Dataset: found.dataset.Name})
}

// findInputsByTable fills Job.Tables. The query's own connection goes before any other.
func (e *entry) findInputsByTable(tables []string, index *tableIndex) {
	d := e.dataset
	for _, table := range tables {
		if slices.ContainsFunc(d.Inputs, func(in graph.Input) bool { return strings.EqualFold(in.Alias, table) }) {
			continue
		}
		var near, far []string
		for _, in := range d.Inputs {
			input := index.exact[in.Dataset]
			isNamed := slices.ContainsFunc(tables, func(name string) bool { return strings.EqualFold(name, in.Alias) })
			if isNamed || input == nil || !isTableOf(input.dataset, table) {
				continue
			}
			if input.dataset.Store.Connection == d.Store.Connection {
				near = append(near, in.Alias)
			} else {
				far = append(far, in.Alias)
			}
		}
		if near == nil {
			near = far
		}
		if near == nil {
			continue
		}
		if d.Job.Tables == nil {
			d.Job.Tables = map[string][]string{}
		}
		d.Job.Tables[table] = near
	}
}

// isTableOf reports whether a name in a query is that of a dataset's table, with or without the default schema.
func isTableOf(d *Dataset, name string) bool {
	plain := func(name string) string {
		name = table.NameInQueries(d.Store, name)
		name = strings.ToLower(strings.NewReplacer(`"`, "", "`", "").Replace(name))
		return strings.TrimPrefix(strings.TrimPrefix(name, "public."), "main.")
	}
	return d.Store.Kind.IsTable() && plain(d.Store.Location) == plain(name)
}

// warnOfUnknownTables covers the embedded DuckDB, which has no tables but the inputs. A dotted name may be a file or a catalog.
func (l *loader) warnOfUnknownTables() {
	for _, e := range l.entries {
		for _, table := range e.unknownTables {
			isInput := e.dataset.Job.Tables[table] != nil
			if isInput || e.dataset.Store.Connection != "" || strings.ContainsAny(table, "./") {
				continue
			}
			e.warn(e.query.node, fmt.Sprintf("the query reads %s, which is neither a dataset nor an input", table), l.suggestDataset(table))
		}
	}
}
