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
	exact  map[string]*entry
	folded map[string]*entry
	// These go by connection and table: as it is spelt, and with all the parts of its name.
	inTable, inFull map[[2]string]*entry
}

func (l *loader) newTableIndex() *tableIndex {
	index := &tableIndex{exact: l.byName, folded: map[string]*entry{}, inTable: map[[2]string]*entry{}, inFull: map[[2]string]*entry{}}
	for _, e := range slices.Backward(l.entries) { // the first declared wins
		index.folded[strings.ToLower(e.dataset.Name)] = e
		if s := e.dataset.Store; s.Kind.IsTable() {
			index.inTable[[2]string{s.Connection, strings.ToLower(s.Location)}] = e
			index.inFull[[2]string{s.Connection, table.NameInQueries(s, s.Location)}] = e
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
		e.warnOfLookalikes(tables, index)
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
		found = e.ownerOfTable(name, index)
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

// ownerOfTable returns the dataset on the query's connection whose table has some name, or nil.
func (e *entry) ownerOfTable(name string, index *tableIndex) *entry {
	s := e.dataset.Store
	if found := index.inTable[[2]string{s.Connection, strings.ToLower(name)}]; found != nil || s.Connection == "" {
		return found
	}
	for _, in := range e.dataset.Inputs { // datasets may share a table
		if input := index.exact[in.Dataset]; input != nil && readsAs(e.dataset, input.dataset, name) {
			return input
		}
	}
	found := index.inFull[[2]string{s.Connection, table.NameInQueries(s, name)}]
	if found == nil || !readsAs(e.dataset, found.dataset, name) {
		return nil
	}
	return found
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
			if isNamed || input == nil || !readsAs(e.dataset, input.dataset, table) {
				continue
			}
			if input.dataset.Store.Connection == d.Store.Connection {
				e.noteQualified(input.dataset, table)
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

// readsAs reports whether a name in the query of r is that of a dataset's table, however it is qualified.
func readsAs(r, d *Dataset, name string) bool {
	if !d.Store.Kind.IsTable() {
		return false
	}
	if isPlainly(d, name) {
		return true
	}
	if strings.Count(name, ".") > 1 && sqlscan.Attached(r.Job.SQL) != nil {
		return false // its catalog may be one that the job attaches
	}
	return table.NameInQueries(d.Store, d.Store.Location) == table.NameInQueries(d.Store, name)
}

// isPlainly reports whether a name is that of a dataset's table, but for the usual default schema.
func isPlainly(d *Dataset, name string) bool {
	plain := func(name string) string {
		name = strings.ToLower(sqlscan.Unquoted(name))
		if table.Tokens(d.Store) != sqlscan.Standard {
			return name
		}
		return strings.TrimPrefix(strings.TrimPrefix(name, "public."), "main.")
	}
	return plain(d.Store.Location) == plain(name)
}

// noteQualified changes the job's hash if it reads part of a table by a name that only the connection explains.
// Released ledgers hold partitions that such a query made from the whole table, and those must not pass for fresh.
func (e *entry) noteQualified(input *Dataset, name string) {
	isPartitioned := input.Store.TimeColumn != "" || len(input.Keys) > 0
	if job := e.dataset.Job; isPartitioned && !isPlainly(input, name) && table.Tokens(input.Store) == sqlscan.Standard {
		job.ingredients.qualified = true
		job.Hash = job.hash(nil)
	}
}

// warnOfLookalikes covers the names that only the server could tell for an input's, as by a role's own search path.
func (e *entry) warnOfLookalikes(tables []string, index *tableIndex) {
	d := e.dataset
	lastPart := func(name string) string { return sqlscan.Unquoted(name[strings.LastIndexByte(name, '.')+1:]) }
	for _, in := range d.Inputs {
		input := index.exact[in.Dataset]
		if input == nil || !input.dataset.Store.Kind.IsTable() || input.dataset.Store.Connection != d.Store.Connection {
			continue
		}
		isRead := func(name string) bool {
			return strings.EqualFold(name, in.Alias) || readsAs(e.dataset, input.dataset, name)
		}
		if slices.ContainsFunc(tables, isRead) {
			continue
		}
		for _, name := range e.unknownTables {
			if d.Job.Tables[name] == nil && strings.EqualFold(lastPart(name), lastPart(input.dataset.Store.Location)) {
				e.warn(e.query.node,
					fmt.Sprintf("the query reads all of %s, which is not known to be the table of its input %s", name, in.Alias),
					fmt.Sprintf("if it is, write %s; if not, write /* @ignoreupstream */ before it", in.Alias))
			}
		}
	}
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
