package optimus

import (
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
)

var (
	templateAction = lazy.Regexp(`(?s)\{\{.*?\}\}`)
	// actionWord is a quoted text, a comment, a variable, a field, a function or a number.
	actionWord = lazy.Regexp(`(?s)"(?:\\.|[^"\\])*"|` + "`[^`]*`" + `|/\*.*?\*/|\$?[\w.]+`)
	// actionName matches the words that are fields or functions.
	actionName = lazy.Regexp(`^(?:\.?[A-Za-z_])`)
)

// fillConstants replaces each field that has a constant: by its text where it stands alone, and quoted where it is
// an argument. It leaves the rest of a template as it is.
func fillConstants(text string, constants map[string]string) string {
	lookUp := func(word string) (string, bool) {
		name, isField := strings.CutPrefix(word, ".")
		constant, known := constants[strings.ToUpper(name)]
		return constant, isField && known
	}
	quote := func(word string) string {
		if constant, known := lookUp(word); known {
			return strconv.Quote(constant)
		}
		return word
	}
	return templateAction().ReplaceAllStringFunc(text, func(action string) string {
		inside := strings.TrimSpace(action[len("{{") : len(action)-len("}}")])
		if constant, known := lookUp(inside); known {
			return constant
		}
		return actionWord().ReplaceAllStringFunc(action, quote)
	})
}

// runNames are the macros and functions that a run fills in, and the words of Go's templates.
var runNames = strings.Fields(`
	.DSTART .DEND .START_DATE .END_DATE .SCHEDULE_TIME .SCHEDULE_DATE .EXECUTION_TIME .JOB_DESTINATION
	Date replace trunc date toDate date_modify unixEpoch list join dateFrom dateFromStr
	if else end range with break continue true false and or not eq ne lt le gt ge len index slice print printf println`)

// foreignActions returns the template actions that use any other field or function.
func foreignActions(text string) (found []string) {
	isForeign := func(word string) bool { return actionName().MatchString(word) && !slices.Contains(runNames, word) }
	for _, action := range templateAction().FindAllString(text, -1) {
		if slices.ContainsFunc(actionWord().FindAllString(action, -1), isForeign) && !slices.Contains(found, action) {
			found = append(found, action)
		}
	}
	return found
}
