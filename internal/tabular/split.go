package tabular

import (
	"errors"
	"strings"
)

// splitter cuts text into records. Unlike encoding/csv, it takes bare CR as a
// line end and stray quotes as text, yet refuses a quote that never closes,
// which would swallow the rest of the file.
type splitter struct {
	rest      string
	line      int
	delimiter byte
	width     int // of the last record, to size the next
}

func newSplitter(text string, delimiter byte) *splitter {
	return &splitter{rest: text, line: 1, delimiter: delimiter}
}

func (s *splitter) more() bool { return s.rest != "" }

// next gives the next record. Fields are trimmed unless they are quoted.
func (s *splitter) next() (Row, error) {
	row := Row{Line: s.line, Fields: make([]string, 0, s.width)}
	for {
		field, err := s.field()
		if err != nil {
			return row, err
		}
		row.Fields = append(row.Fields, field)
		if s.rest == "" || s.rest[0] != s.delimiter {
			break
		}
		s.rest = s.rest[1:]
	}
	s.rest = strings.TrimPrefix(strings.TrimPrefix(s.rest, "\r"), "\n")
	s.line++
	s.width = len(row.Fields)
	return row, nil
}

func (s *splitter) field() (string, error) {
	body, quoted := strings.CutPrefix(strings.TrimLeft(s.rest, " "), `"`)
	if !quoted {
		return strings.TrimSpace(s.bare()), nil
	}
	end := 0
	for {
		i := strings.IndexByte(body[end:], '"')
		if i < 0 {
			return "", errors.New(`a quote opens here and never closes; inside quotes, write " as ""`)
		}
		if end += i; !strings.HasPrefix(body[end:], `""`) {
			break
		}
		end += 2
	}
	value := strings.ReplaceAll(strings.ReplaceAll(body[:end], `""`, `"`), "\r\n", "\n")
	s.line += strings.Count(value, "\n")
	s.rest = body[end+1:]
	return value + strings.TrimRight(s.bare(), " \t"), nil
}

// bare takes the text up to the next delimiter or line end.
func (s *splitter) bare() string {
	i := 0
	for i < len(s.rest) && s.rest[i] != s.delimiter && s.rest[i] != '\n' && s.rest[i] != '\r' {
		i++
	}
	text := s.rest[:i]
	s.rest = s.rest[i:]
	return text
}
