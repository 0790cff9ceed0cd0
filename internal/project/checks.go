package project

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/yamldoc"
)

var (
	checkKinds = []string{"not_null", "unique", "values", "rows", "sql", "run"}
	checkKeys  = append([]string{"name", "severity"}, checkKinds...)
)

const (
	// A percentage is of the median of so many earlier partitions, unless `of` says otherwise.
	usualLookBack   = 7
	longestLookBack = 1000
)

func (e *entry) readChecks() {
	d, list := e.dataset, e.settings.get("checks")
	for _, item := range e.items(list) {
		if !item.is(yaml.MappingNode) {
			e.fail(item.node, "a check must be a mapping", "write one such as {not_null: [id]} or {rows: {min: 1}}")
			continue
		}
		e.readCheck(item)
	}
	if e.atMost(maxChecks, "checks", e.checkFields) == nil {
		d.Checks.Checks = nil
	}
	switch {
	case d.Checks.Empty():
	case d.Composite():
		e.fail(list.key, "a composite has no partitions of its own to check", "give the checks to its members")
	case d.Store.Kind == store.None && e.namesStore(): // which could not be read
	case d.Store.Kind == store.None && d.Job == nil:
		e.fail(list.key, "it has neither a store nor a job, so there is nothing to check",
			"say where its data is, with path:, file: or table:")
	case !d.Store.Kind.Queryable:
		e.refuseChecksOfRows()
	}
}

func (e *entry) namesStore() bool {
	return slices.ContainsFunc(storeKeys, func(key string) bool { return !e.settings.get(key).absent() })
}

func (e *entry) refuseChecksOfRows() {
	for i, c := range e.dataset.Checks.Checks {
		if c.Kind != check.Command {
			e.failf(e.checkFields[i].key, "check it with a command, as in {run: ./audit.sh}",
				"%s needs rows that a query can read, in a path:, a file:, a table:, a delta: or an iceberg:", c.Kind)
		}
	}
}

func (e *entry) readCheck(item field) {
	before := len(e.errors)
	settings := e.fields(item, checkKeys)
	f := e.oneOf(settings, "each check is an item of the list, with a dash of its own", checkKinds...)
	if f.absent() {
		if len(e.errors) == before {
			e.fail(item.node, "the check does not say what to check", "add one of "+strings.Join(checkKinds, ", "))
		}
		return
	}
	c := check.Check{Kind: check.Kind(f.name()), Name: f.name(), Where: e.where(f.key)}
	c.Warns = e.choice(settings.get("severity"), "error", "warn") == "warn"
	name, _ := e.text(settings.get("name"))
	before = len(e.errors)
	checks := e.readCheckOfKind(c, f)
	if len(checks) == 0 && len(e.errors) == before {
		e.failf(f.key, "write "+string(c.Kind)+": "+checkExamples[c.Kind], "%s names no column", c.Kind)
	}
	suite := &e.dataset.Checks
	for _, c := range checks {
		c.Name, c.Number = cmp.Or(name, c.Name), len(suite.Checks)+1
		suite.Checks = append(suite.Checks, c)
		e.checkFields = append(e.checkFields, f)
	}
}

var checkExamples = map[check.Kind]string{check.NotNull: "[id]", check.Unique: "[id]", check.Values: "{status: [open, paid]}"}

// readCheckOfKind completes a check. One that lists columns which have nothing to do with each other becomes several.
func (e *entry) readCheckOfKind(c check.Check, f field) (checks []check.Check) {
	on := func(at *yaml.Node, columns ...string) check.Check {
		one := c
		one.Columns, one.Where = columns, e.where(at)
		one.Name = fmt.Sprintf("%s(%s)", c.Kind, strings.Join(columns, ", "))
		return one
	}
	switch c.Kind {
	case check.NotNull:
		for _, item := range e.items(f) {
			if name, ok := e.text(item); ok {
				checks = append(checks, on(item.node, name))
			}
		}
		return checks
	case check.Unique:
		if names := e.texts(f); names != nil {
			checks = append(checks, on(f.node, names...))
		}
		return checks
	case check.Values:
		for _, column := range e.entriesOf(f) {
			one := on(column.key, column.name())
			one.Allowed = e.readAllowed(column)
			checks = append(checks, one)
		}
		return checks
	case check.Rows:
		c.Size = e.readSize(f)
	case check.Query:
		c.Text, _ = e.text(f)
		c.Name = fmt.Sprintf("sql at %s:%d", e.file, f.key.Line)
		e.checkMacros(f, c.Text)
		e.noteOrigin(c.Text, f.node)
	case check.Command:
		c.Text, _ = e.text(f)
		c.Name = fmt.Sprintf("run at %s:%d", e.file, f.key.Line)
		e.refuseEach(f, c.Text)
	}
	return []check.Check{c}
}

// readAllowed leaves out null, which passes in any case.
func (e *entry) readAllowed(column field) (allowed []string) {
	before := len(e.errors)
	for _, item := range e.atMost(maxAllowedValues, "values of "+column.name(), e.items(column)) {
		if !yamldoc.IsNull(item.node) {
			allowed = append(allowed, e.freeText(item))
		}
	}
	if allowed == nil && len(e.errors) == before {
		e.failf(column.key, "write values: "+checkExamples[check.Values], "values lists nothing for %s", column.name())
	}
	return allowed
}

func (e *entry) readSize(f field) (size check.Size) {
	before := len(e.errors)
	settings := e.fields(f, []string{"min", "max", "of"})
	size.Min, _ = parse(e.reader, settings.get("min"), parseBound)
	size.Max, _ = parse(e.reader, settings.get("max"), parseBound)
	of := settings.get("of")
	isRelative := size.Min != nil && size.Min.Percent || size.Max != nil && size.Max.Percent
	if isRelative {
		size.Of = e.count(of, 1, usualLookBack)
	}
	switch {
	case len(e.errors) > before:
	case size.Min == nil && size.Max == nil:
		e.fail(f.key, "rows has neither min nor max", "write rows: {min: 1}")
	case !isRelative && !of.absent():
		e.fail(of.key, "of goes with a percentage", "write rows: {min: 50%, of: 7}, or remove of")
	case size.Of > longestLookBack:
		e.failf(of.node, "write a smaller number", "of is over the limit of %d", longestLookBack)
	case isRelative && e.settings.get("grain").absent() && e.settings.get("schedule").absent():
		e.fail(f.key, "a percentage is of earlier partitions, and the dataset has no time", "write a number of rows")
	case size.Min != nil && size.Max != nil && size.Min.Percent == size.Max.Percent && size.Min.Value > size.Max.Value:
		e.fail(f.key, "min is more than max, so no partition can pass", "swap them")
	}
	return size
}

func parseBound(text string) (*check.Bound, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(digits), "_", ""), 64)
	isCount := value == math.Trunc(value)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) || !percent && !isCount {
		return nil, fault.Usagef("%q is no number of rows", text).WithFix("write a whole number, or a percentage such as 50%%")
	}
	return &check.Bound{Value: value, Percent: percent}, nil
}

// finishChecks needs every dataset's store and inputs.
func (l *loader) finishChecks() {
	isData := l.dataTest()
	for _, e := range l.entries {
		suite := &e.dataset.Checks
		var recipe []byte
		for i, c := range suite.Checks {
			text := c.Text
			switch c.Kind {
			case check.Query:
				e.checkTablesOfCheck(e.checkFields[i], text)
				text = sqlscan.Normalize(text)
				recipe = e.varsOfQuery(c.Text).appendTo(recipe)
				recipe = e.appendDigests(recipe, e.checkFields[i], e.namedFiles("", c.Text, isData))
			case check.Command:
				e.checkNesting(e.checkFields[i], c.Text)
				recipe = e.dataset.Vars.appendTo(recipe)
				recipe = e.appendDigests(recipe, e.checkFields[i], e.namedFiles(c.Text, "", isData))
			}
			recipe = fmt.Appendf(recipe, "%s %t %q %q %s %s %d %q\n",
				c.Kind, c.Warns, c.Columns, c.Allowed, boundText(c.Size.Min), boundText(c.Size.Max), c.Size.Of, text)
		}
		if recipe != nil {
			// The same bytes give other rows where they are read in another way.
			d := e.dataset
			recipe = fmt.Appendf(recipe, "%s %q", d.Store.Reading(), d.Store.TimeColumn)
			suite.Hash = max(xxh3.Hash(recipe), 1)
		}
	}
}

// boundText is part of a hash that ledgers hold. Another spelling would have every source checked again.
func boundText(b *check.Bound) string {
	if b == nil {
		return "<nil>"
	}
	return fmt.Sprintf("&{%v %t}", b.Value, b.Percent)
}

// appendDigests makes an edit of a check's script, or of a file that its query reads, an edit of the check.
func (e *entry) appendDigests(recipe []byte, setting field, names []string) []byte {
	for _, name := range names {
		recipe = fmt.Appendf(recipe, "%x ", e.digest(setting, name))
	}
	return recipe
}

// checkTablesOfCheck refuses a query that reads a dataset of which nothing says which partitions it is to see.
func (e *entry) checkTablesOfCheck(f field, query string) {
	d := e.dataset
	for _, table := range sqlscan.Tables(query, sqlscan.Standard) {
		isInput := d.Job != nil && slices.ContainsFunc(d.Inputs, func(in graph.Input) bool { return strings.EqualFold(in.Alias, table) })
		switch {
		case strings.EqualFold(table, d.Name):
		case isInput && d.Job.Batch > 1:
			e.failf(f.node, "remove batch, or check only "+d.Name,
				"the check reads %s, whose partitions a batch does not tell apart", table)
		case !isInput && e.byName[table] != nil:
			e.failf(f.node, "a check can read its own dataset and its job's inputs; check this in a dataset that reads both",
				"the check reads %s, which is not an input", table)
		}
	}
}
