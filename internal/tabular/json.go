package tabular

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonRows reads records: objects, one after another or in an array.
type jsonRows struct {
	file    *File
	text    *jsonText
	decoder *jsontext.Decoder
	// columns has the position in file.Header of each spelling that has been met, and folded that of each in lower case.
	columns, folded map[string]int
	// given says which columns the record has named so far.
	given []bool
}

// twinError says that a record has two names that are this one in lower case, so that they are not one column.
type twinError string

func (e twinError) Error() string { return fmt.Sprintf("this record has %q twice", string(e)) }

// lenient leaves two faults to be found here, where the message can be better.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// eachRecord visits a JSON file's rows, and adds each new name to its header.
func (f *File) eachRecord(from io.Reader, visit func(*Row) error) error {
	text := &jsonText{from: bufio.NewReader(from), line: 1}
	r := jsonRows{file: f, text: text, columns: map[string]int{}, folded: map[string]int{}}
	r.decoder = jsontext.NewDecoder(text, lenient...)
	for i, name := range f.Header {
		r.columns[name], r.folded[strings.ToLower(name)] = i, i
	}
	var row Row
	for {
		found, err := r.next(&row)
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return f.errorAt(text.lineAt(syntax.ByteOffset), fmt.Errorf("this is not JSON: %w", syntax.Err))
		}
		if errors.Is(err, errLongRecord) {
			return f.errorAt(text.line, errLongRecord)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return f.errorAt(row.Line, err)
		}
		if !found {
			continue
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
}

// next reads a record, or else a bracket of the array that holds them.
func (r *jsonRows) next(row *Row) (found bool, err error) {
	d := r.decoder
	r.text.recordStart = d.InputOffset()
	kind := d.PeekKind()
	if kind == 0 || kind == ']' || kind == 'n' || kind == '[' && d.StackDepth() == 0 {
		_, err := d.ReadToken()
		return false, err
	}
	row.Fields, row.forms = row.Fields[:0], row.forms[:0]
	row.pad(len(r.file.Header))
	r.given = append(r.given[:0], make([]bool, len(r.file.Header))...)
	if kind != '{' {
		row.Line = r.text.lineAt(d.InputOffset() + 1)
		return true, r.readField(row, []byte("json"))
	}
	if _, err := d.ReadToken(); err != nil {
		return false, err
	}
	row.Line = r.text.lineAt(d.InputOffset())
	var name []byte
	for d.PeekKind() != '}' {
		spelt, err := d.ReadValue()
		if err == nil {
			name, err = unquote(name[:0], spelt)
		}
		if err == nil {
			err = r.readField(row, name)
		}
		if err != nil {
			return false, err
		}
	}
	_, err = d.ReadToken()
	return true, err
}

func unquote(to []byte, spelt jsontext.Value) ([]byte, error) {
	if !utf8.Valid(spelt) {
		return nil, errNotUTF8
	}
	to, _ = jsontext.AppendUnquote(to, spelt) // only half a surrogate pair is left to fail, and that is no character
	return to, nil
}

// place finds the column of a new spelling: one whose name differs only in letter case, or else a new one.
func (r *jsonRows) place(name string) int {
	lower := strings.ToLower(name)
	i, known := r.folded[lower]
	if !known || slices.Contains(r.file.Twins, lower) {
		i = len(r.file.Header)
		r.file.Header = append(r.file.Header, name)
		r.given = append(r.given, false)
	}
	r.columns[name], r.folded[lower] = i, i
	return i
}

func (r *jsonRows) readField(row *Row, name []byte) error {
	i, known := r.columns[string(name)]
	if !known {
		i = r.place(string(name))
		row.pad(i + 1)
	}
	if len(r.columns) > mostNames {
		return fmt.Errorf("the records have more than %d names between them", mostNames)
	}
	if r.given[i] {
		if lower := strings.ToLower(string(name)); !slices.Contains(r.file.Twins, lower) {
			return twinError(lower)
		}
	}
	r.given[i] = true
	value, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	if row.forms[i] != absent {
		return fmt.Errorf("this record has %q twice", name)
	}
	row.Fields[i], row.forms[i], err = fieldOf(value)
	return err
}

func fieldOf(value jsontext.Value) (string, form, error) {
	switch value.Kind() {
	case 'n':
		return "", absent, nil
	case '"':
		var buffer [64]byte
		text, err := unquote(buffer[:0], value)
		return string(text), quoted, err
	case '{', '[':
		if !utf8.Valid(value) {
			return "", nested, errNotUTF8
		}
		return string(value), nested, nil
	}
	return withoutStandIn(string(value)), literal, nil
}
