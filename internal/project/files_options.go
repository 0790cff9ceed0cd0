package project

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/tabular"
)

// readFileOptions reads the settings that say what a dataset's files mean.
func (e *entry) readFileOptions() {
	s := &e.dataset.Store
	s.Encoding, _ = parse(e.reader, e.settings.get("encoding"), tabular.CheckEncoding)
	schema := e.settings.get("schema")
	if schema.is(yaml.SequenceNode) || schema.is(yaml.ScalarNode) {
		e.fail(schema.node, "schema gives each column a type", "write it as schema: {id: text, amount: double}")
		return
	}
	named := map[string]bool{}
	for _, column := range e.atMost(maxSchemaColumns, "columns in schema", e.named(schema)) {
		declared, _ := parse(e.reader, column, tabular.ParseType)
		folded := tabular.Fold(column.name())
		if named[folded] {
			e.failf(column.key, "remove one", "schema names the column %s twice", column.name())
		}
		named[folded] = true
		s.Schema = append(s.Schema, tabular.Field{Name: column.name(), Type: declared})
	}
	header := e.settings.get("header")
	if header.absent() {
		return
	}
	s.Header = tabular.HasHeader
	if !e.flag(header, true) {
		s.Header = tabular.NoHeader
	}
	switch {
	case s.Header == tabular.HasHeader:
	case schema.absent():
		e.fail(header.node, "with no header, the columns need names", "list them in order, as in schema: {id: integer, name: text}")
	case s.Format != "" && s.Format != "csv":
		e.failf(header.node, "remove header", "header is for delimited text, and the format is %s", s.Format)
	}
}

// warnOfResultFiles tells where the files that a query writes are not as their settings suggest.
func (e *entry) warnOfResultFiles(extension string) {
	d := e.dataset
	if e.query.absent() {
		return
	}
	if format, isMisnamed := d.Store.ResultFormat(extension); isMisnamed {
		e.warn(e.place.node, fmt.Sprintf("the query writes %s, into files that end in %s", format, extension),
			"end the path in .csv, .json or .parquet; a query writes no other format")
	}
	if d.Store.Encoding != "" && d.Store.Encoding != "utf-8" {
		e.warn(e.settings.get("encoding").node, "the query writes UTF-8, whatever encoding says", "remove encoding")
	}
	if d.Store.Header == tabular.NoHeader {
		e.warn(e.settings.get("header").node, "the query writes a header, whatever header says", "remove header")
	}
}
