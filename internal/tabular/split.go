package tabular

import (
	"errors"
	"fmt"
	"strings"
)

// Dialect is how a delimited file is written.
type Dialect struct {
	Delimiter byte
	// Backslashes says that a quote inside quotes is written \", as Spark does.
	Backslashes bool
}

var errOpenQuote = errors.New(`a quote opens here and never closes; inside quotes, write " as ""`)

var errManyColumns = fmt.Errorf("this row has more than %d fields; keep fewer columns, or save the file as Parquet", mostColumns)

// errBackslashes says that a text makes no sense unless \" is a quote inside quotes.
var errBackslashes = errors.New(`this row writes a quote inside quotes as \"`)

// splitter cuts text into records. Unlike encoding/csv, it takes bare CR as a
// line end and stray quotes as text, yet refuses a quote that never closes,
// which would swallow the rest of the file.
type splitter struct {
	Dialect
	rest string
	line int
	// exact keeps the spaces round a field, and tells "" from nothing.
	exact bool
	// isBounded refuses a row of more than mostColumns fields.
	isBounded bool
	// irregular is set once a record has been met that a strict reader would take otherwise.
	irregular bool
}

// next reads a record into row, whose lists it reuses.
func (s *splitter) next(row *Row) error {
	row.Line = s.line
	row.Fields = row.Fields[:0]
	row.forms = row.forms[:0]
	for {
		field, quoted, err := s.field()
		if err != nil {
			return err
		}
		row.Fields = append(row.Fields, field)
		if s.exact {
			row.forms = append(row.forms, exactForm(field, quoted))
		}
		if s.rest == "" || s.rest[0] != s.Delimiter {
			break
		}
		if s.isBounded && len(row.Fields) == mostColumns {
			return errManyColumns
		}
		s.rest = s.rest[1:]
	}
	if strings.HasPrefix(s.rest, "\r") {
		s.rest = s.rest[1:]
		s.irregular = true
	}
	s.rest = strings.TrimPrefix(s.rest, "\n")
	s.line++
	return nil
}

func exactForm(field string, quoted bool) form {
	if field == "" && !quoted {
		return absent
	}
	return printed
}

func (s *splitter) field() (value string, quoted bool, err error) {
	indent := 0
	for indent < len(s.rest) && s.rest[indent] == ' ' && s.Delimiter != ' ' {
		indent++
	}
	if indent < len(s.rest) && s.rest[indent] == '"' {
		s.irregular = s.irregular || indent > 0
		value, err = s.quoted(s.rest[indent:])
		return value, true, err
	}
	value = s.bare()
	if s.exact {
		return value, false, nil
	}
	trimmed := strings.TrimSpace(value)
	s.irregular = s.irregular || len(trimmed) < len(value)
	return trimmed, false, nil
}

// quoted takes a field from a text that starts with a quote. If the field goes on past the closing one, its quotes are text.
func (s *splitter) quoted(text string) (string, error) {
	body := text[1:]
	end := s.closingQuote(body)
	if end < 0 {
		return "", s.orBackslashes(body, errOpenQuote)
	}
	value := body[:end]
	breaks := countLines(value)
	s.line += breaks
	s.rest = body[end+1:]
	tail := s.bare()
	s.irregular = s.irregular || tail != "" || s.Backslashes
	tail = strings.TrimRight(tail, " \t")
	if tail != "" {
		var err error
		if breaks > 0 { // what closed it was some later field's opening quote
			err = errOpenQuote
		}
		if err := s.orBackslashes(body[:end+1], err); err != nil {
			return "", err
		}
		return text[:end+2] + tail, nil
	}
	if s.Backslashes {
		return backslashEscapes.Replace(value), nil
	}
	return strings.ReplaceAll(value, `""`, `"`), nil
}

var backslashEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`)

// orBackslashes returns errBackslashes if that may be why some text made no sense, and otherwise err.
func (d Dialect) orBackslashes(text string, err error) error {
	if !d.Backslashes && strings.Contains(text, `\"`) {
		return errBackslashes
	}
	return err
}

// closingQuote returns where the quotes that body lies in end, or -1.
func (d Dialect) closingQuote(body string) int {
	for i := 0; i < len(body); i++ {
		switch {
		case d.Backslashes && body[i] == '\\':
			i++
		case body[i] != '"':
		case !d.Backslashes && i+1 < len(body) && body[i+1] == '"':
			i++
		default:
			return i
		}
	}
	return -1
}

// bare takes the text up to the next delimiter or line end.
func (s *splitter) bare() string {
	rest, delimiter := s.rest, s.Delimiter
	i := 0
	for ; i < len(rest); i++ {
		c := rest[i]
		if c == delimiter || c <= '"' && (c == '\n' || c == '\r') {
			break
		}
		if c == '"' {
			s.irregular = true
		}
	}
	s.rest = rest[i:]
	return rest[:i]
}

// wholeRecords returns how much of a text, of which more is to come, is whole records.
func (d Dialect) wholeRecords(text string) (length int) {
	text = strings.TrimSuffix(text, "\r") // its LF may be yet to come
	for at := 0; ; {
		quote := strings.IndexByte(text[at:], '"')
		outside := text[at:]
		if quote >= 0 {
			outside = outside[:quote]
		}
		if end := strings.LastIndexAny(outside, "\r\n"); end >= 0 {
			length = at + end + 1
		}
		if quote < 0 {
			return length
		}
		before := text[length : at+quote]
		if d.Delimiter != ' ' {
			before = strings.TrimRight(before, " ")
		}
		at += quote + 1
		if before != "" && before[len(before)-1] != d.Delimiter {
			continue // a quote inside a field is text
		}
		end := d.closingQuote(text[at:])
		if end < 0 {
			return length
		}
		at += end + 1
	}
}
