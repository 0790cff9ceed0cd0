package project

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/tabular"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// keyFile is one column of a file of key values.
type keyFile struct{ name, column string }

// failIn reports a fault at a line of a file that is not YAML.
func (r reader) failIn(file string, line int, message, fix string) {
	r.errors = append(r.errors, finding{file, len(r.included), yamldoc.Problem{Line: line, Column: 1, Message: message, Fix: fix}})
}

// readKeyFile reads `{file: customers.csv}`: a value on each row, with an optional start and end.
func (r reader) readKeyFile(keyName string, settings fields) graph.Key {
	f := settings.get("file")
	name, ok := r.expanded(f)
	column, stated := r.text(settings.get("column"))
	if !stated {
		column = keyName
	}
	if key, shared := r.keyFiles[keyFile{name, column}]; shared || !ok {
		return key
	}
	data, ok := r.readNamed(f, name)
	if !ok {
		return graph.Key{}
	}
	table, valueColumn, err := parseKeyFile(name, data, column, stated)
	if err != nil {
		r.failWith(f.node, err)
		return graph.Key{}
	}
	before := len(r.errors)
	key := r.readKeyRows(table, valueColumn)
	if len(key.Values) == 0 && len(r.errors) == before {
		r.fail(f.node, name+" lists no values", "write one on each line, under the header "+column)
	}
	if len(r.errors) == before {
		r.keyFiles[keyFile{name, column}] = key
	}
	return key
}

// parseKeyFile finds the column of values. A file with no header has the columns value, start and end.
func parseKeyFile(name string, data []byte, column string, stated bool) (*tabular.Table, int, error) {
	table, err := tabular.Parse(name, data, column)
	if err == nil {
		headers := []string{column}
		if !stated {
			headers = append(headers, column+"_id", column+"_name", column+"s", "value", "key", "id", "name")
		}
		for _, header := range headers {
			if i, ok := table.Column(header); ok {
				return table, i, nil
			}
		}
		if stated {
			return nil, 0, fmt.Errorf("%s has no column %q; %s", name, column, fault.Suggest(column, table.Header))
		}
		if slices.ContainsFunc(markKeys, func(mark string) bool { return markColumn(table, mark) > 0 }) {
			return table, 0, nil
		}
	}
	if stated {
		return nil, 0, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, 0, fmt.Errorf("%s has no column %q; give it a header row, or save it as UTF-8", name, column)
	}
	headed := append([]byte("sep=,\nvalue,start,end\n"), bytes.TrimPrefix(data, []byte("\uFEFF"))...)
	bare, bareErr := tabular.Parse(name, headed, "value", "start", "end")
	if bareErr != nil || err == nil && len(table.Header) > 1 && !bytes.ContainsRune(data, ',') {
		return nil, 0, fmt.Errorf("%s has several columns, and none is named %q; "+
			"name the column of values with column:, or give the file a header row", name, column)
	}
	for i := range bare.Rows {
		bare.Rows[i].Line -= 2
	}
	return bare, 0, nil
}

// markColumn returns the position of the column of starts or of ends, or -1.
func markColumn(table *tabular.Table, mark string) int {
	i, ok := table.Column(mark)
	if !ok {
		i, _ = table.Column(mark + "_date")
	}
	return i
}

func (r reader) readKeyRows(table *tabular.Table, column int) (key graph.Key) {
	start, end := markColumn(table, "start"), markColumn(table, "end")
	seen := make(map[string]int, len(table.Rows)) // the line of each value
	for _, row := range table.Rows {
		mark := func(i int) calendar.Moment {
			if i < 0 || row.Fields[i] == "" {
				return calendar.Moment{}
			}
			moment, err := parseFixedMoment(row.Fields[i])
			if err != nil {
				message, fix := fault.Split(err)
				r.failIn(table.Name, row.Line, table.Header[i]+": "+message,
					fix+"\nif this is another column, name the column of values with column:")
			}
			return moment
		}
		value, marks := row.Fields[column], graph.Marks{Start: mark(start), End: mark(end)}
		switch line, twice := seen[value]; {
		case value == "":
			r.failIn(table.Name, row.Line, "this row has no "+table.Header[column], "fill it in, or remove the row")
		case twice && marks != key.Marks[value]:
			r.failIn(table.Name, row.Line, fmt.Sprintf("%q is already on line %d, with another start or end", value, line),
				"remove one of the two")
		case !twice:
			seen[value] = row.Line
			addValue(&key, value, marks)
		}
	}
	return key
}

// readHolidays reads a date from the start of each line. What follows it, comments and a header are passed over.
func (r reader) readHolidays(f field, name string) (days []calendar.Moment) {
	data, _ := r.readNamed(f, name)
	text := strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	first := true
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(" \t,;\"", c) })
		if len(words) == 0 {
			continue
		}
		if isHeader := first && !strings.ContainsAny(line, "0123456789"); !isHeader {
			day, err := parseFixedMoment(words[0])
			if err != nil {
				message, fix := fault.Split(err)
				r.failIn(name, i+1, message, fix)
				continue
			}
			days = append(days, day)
		}
		first = false
	}
	return days
}
