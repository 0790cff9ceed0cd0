package layout

import "strings"

// ColumnKind is the type of a Column.
type ColumnKind int8

// The kinds of column.
const (
	TextColumn ColumnKind = iota
	IntegerColumn
	DateColumn
)

// Column is a value that a partition's path holds, and its files may not.
type Column struct {
	Name string
	Kind ColumnKind
	// IsKey says that the value is a key's, and not a part of the time.
	IsKey bool
	parts []part
	// level is that of its name. Where the name has a *, the value is read from it, between start and end.
	level      int
	hasStar    bool
	start, end string
}

// Columns lists the keys, then the folders that are named as Hive names them, NAME=VALUE.
func (t *Template) Columns() []Column {
	var columns []Column
	taken := map[string]bool{}
	add := func(c Column) {
		if name := strings.ToLower(c.Name); !taken[name] {
			columns, taken[name] = append(columns, c), true
		}
	}
	for i, name := range t.keys {
		add(Column{Name: name, IsKey: true, parts: []part{{field: key, key: i}}})
	}
	for level, seg := range t.segments {
		name, value, ok := strings.Cut(seg[0].text, "=")
		if !ok || name == "" || len(seg) == 1 {
			continue
		}
		c := Column{Name: name, parts: append(segment{{field: literal, text: value}}, seg[1:]...)}
		c.level, c.hasStar, c.start = level, seg.stars() > 0, name+"="
		if last := &c.parts[len(c.parts)-1]; level == len(t.segments)-1 {
			c.end = t.Extension()
			last.text = strings.TrimSuffix(last.text, c.end)
		}
		if value == "" && (len(seg) == 2 || (len(seg) == 3 && c.parts[2].field == literal && c.parts[2].text == "")) {
			switch f := seg[1].field; {
			case f == date:
				c.Kind = DateColumn
			case f < date:
				c.Kind = IntegerColumn
			}
		}
		add(c)
	}
	return columns
}

// Value returns a column's value in a partition, as text. Where the template has a *, piece is a path that matched it.
func (t *Template) Value(c Column, keys []string, ordinal int64, piece string) string {
	if c.hasStar && piece != "" {
		name := strings.Split(piece, "/")[c.level]
		value := unescape(strings.TrimSuffix(strings.TrimPrefix(name, c.start), c.end))
		if value == NullValue {
			return ""
		}
		return value
	}
	numbers := t.numbersOf(ordinal)
	var out []byte
	for _, p := range c.parts {
		if p.field == key {
			out = append(out, keys[p.key]...)
		} else {
			out = p.append(out, nil, &numbers)
		}
	}
	return string(out)
}
