package tabular

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// contents is the evidence of what a column's objects and lists hold.
type contents struct {
	names  []string
	fields map[string]*evidence
	items  *evidence
}

// addNested takes in an object or an array.
func (e *evidence) addNested(cell Cell) error {
	if e.decoder == nil {
		e.decoder = new(jsontext.Decoder)
	}
	e.decoder.Reset(strings.NewReader(cell.Value), lenient...)
	return e.addValue(e.decoder, cell.Line)
}

const declareAsJSON = "declare its column as json under schema:"

// addValue takes in the decoder's next value.
func (e *evidence) addValue(d *jsontext.Decoder, line int) error {
	if *e.parts > mostNested {
		return fmt.Errorf("the objects and lists have more than %d distinct paths between them; %s", mostNested, declareAsJSON)
	}
	kind := d.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		text, form, err := fieldOf(value)
		if err != nil {
			return err
		}
		return e.add(Cell{line, text}, form)
	}
	if d.StackDepth() == deepestNesting {
		return fmt.Errorf("a value here is nested more than %d levels deep; %s", deepestNesting, declareAsJSON)
	}
	if e.inside == nil {
		e.inside = &contents{fields: map[string]*evidence{}, items: e.newPart()}
	}
	if kind == '{' {
		e.count(objects, Cell{line, "{…}"})
	} else {
		e.count(lists, Cell{line, "[…]"})
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' && d.PeekKind() != ']' {
		err = e.addPart(d, line, kind == '{')
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// addPart takes in the next value of a list, or the next name and value of an object.
func (e *evidence) addPart(d *jsontext.Decoder, line int, named bool) error {
	c := e.inside
	if !named {
		return c.items.addValue(d, line)
	}
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	if c.fields[name] == nil && len(c.names) >= mostFields {
		name = "" // which makes the object a map
	}
	if c.fields[name] == nil {
		c.fields[name] = e.newPart()
		c.names = append(c.names, name)
	}
	return c.fields[name].addValue(d, line)
}

// newPart is for values inside others, which DuckDB is left to convert.
func (e *evidence) newPart() *evidence {
	*e.parts++
	return &evidence{spellings: max(e.spellings, isoSpelling), parts: e.parts}
}

// contents settles the type of a column of objects or of lists.
func (s *settler) contents(c *contents, of class) Type {
	if of == lists {
		item := s.column("", c.items).Type
		return Type{Kind: List, Item: &item}
	}
	object := Type{Kind: Object}
	for _, name := range c.names {
		object.Fields = append(object.Fields, Field{name, s.column(name, c.fields[name]).Type})
	}
	return object.orMap()
}

// appendJSON copies a JSON value, with quotes round each number whose digits DuckDB's parser would lose.
// That is any fraction, if some may be bound for a decimal.
func appendJSON(to []byte, value string, hasDecimals bool) []byte {
	for rest := value; rest != ""; {
		end := 1
		switch c := rest[0]; {
		case c == '"':
			end += Dialect{Backslashes: true}.closingQuote(rest[1:]) + 1
		case c == '-' || isDigit(c):
			end = len(rest) - len(strings.TrimLeft(rest, "+-.eE0123456789"))
			to = appendJSONNumber(to, withoutStandIn(rest[:end]), hasDecimals)
			rest = rest[end:]
			continue
		case c <= ' ':
			rest = rest[1:]
			continue
		}
		to = append(to, rest[:end]...)
		rest = rest[end:]
	}
	return to
}

func appendJSONNumber(to []byte, text string, hasDecimals bool) []byte {
	n, ok := parseNumber(text, '.')
	if !ok || n.isInteger() || !hasDecimals && !n.size().Inexact {
		return append(to, text...)
	}
	return append(append(append(to, '"'), text...), '"')
}
