package job

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/tabular"
)

// This file puts DuckDB's errors at their places in the user's files.

var (
	lineOfError   = lazy.Regexp(`(?m)^LINE (\d+):`)
	quotedWord    = lazy.Regexp(`"([^"]+)"`)
	unknownColumn = lazy.Regexp(`(?:Referenced column|a column named|Error: Column) "(.+?)"`)
	unknownThing  = lazy.Regexp(`with name "?([^\s"]+)"? does not exist`)
)

func firstQuoted(message string) string {
	if m := quotedWord().FindStringSubmatch(message); m != nil {
		return m[1]
	}
	return ""
}

// blame reports a binder's error. Unless the views are exactly what the query will see, only an unknown column counts.
func (v *reviewer) blame(ctx context.Context, m mock, views []view, failure error, isExact bool) error {
	message, _, _ := strings.Cut(failure.Error(), "\n")
	line := 0
	if found := lineOfError().FindStringSubmatch(failure.Error()); found != nil {
		line, _ = strconv.Atoi(found[1])
	}
	missed := unknownColumn().FindStringSubmatch(message)
	if missed == nil {
		word := firstQuoted(message)
		if thing := unknownThing().FindStringSubmatch(message); thing != nil {
			word = thing[1]
		}
		if isExact {
			v.fail(m, line, word, m.queryFailure(errors.New(message)))
		}
		return nil
	}
	var names []string
	for _, view := range views {
		columns, err := duck.Describe(ctx, m.session.Conn, view.query())
		if err != nil {
			return err
		}
		names = append(names, duck.NamesOf(columns)...)
	}
	// The reader will respell a column for the query that names it so.
	isRespelt := func(name string) bool { return name != missed[1] && tabular.Fold(name) == strings.ToLower(missed[1]) }
	if isExact || !slices.ContainsFunc(names, isRespelt) {
		v.fail(m, line, missed[1], fault.Usagef("there is no column %s here", missed[1]).WithFix("%s", suggestColumn(missed[1], names)))
	}
	return nil
}

// fail reports an error at a word on a line of the script. With line 0, it is the word's first use.
func (v *reviewer) fail(m mock, line int, word string, err error) {
	text, offset := m.script.text, 0
	for range line - 1 {
		offset += strings.IndexByte(text[offset:], '\n') + 1
	}
	rest := text[offset:]
	if line > 0 {
		rest, _, _ = strings.Cut(rest, "\n")
	}
	whole := regexp.MustCompile(`(?i)(?:^|\W)(` + regexp.QuoteMeta(word) + `)(?:\W|$)`)
	if at := whole.FindStringSubmatchIndex(rest); word != "" && at != nil {
		offset += at[2]
	}
	message, fix := fault.Split(err)
	failure := fault.Usagef("%s: %s", m.Dataset, message).WithFix("%s", fix)
	v.Errors = append(v.Errors, failure.At(v.project.Locate(m.dataset, text, offset)))
}
