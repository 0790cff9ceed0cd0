package job

import (
	"strings"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
)

// longestValue leaves room in an environment variable, which Linux limits to 128 KiB.
const longestValue = 120 << 10

// checkKeys refuses a task whose key values cannot reach its job or its table.
func (a *attempt) checkKeys() error {
	isCommand := a.dataset.Job.Run != ""
	needsText := a.dataset.Store.Kind.TextKeys
	for i, value := range a.Keys {
		hasNUL := strings.Contains(value, "\x00")
		var why string
		switch {
		case isCommand && hasNUL:
			why = "holds a NUL, which no environment variable can"
		case isCommand && len(value) > longestValue:
			why = "is too long for an environment variable"
		case needsText && (hasNUL || !utf8.ValidString(value)):
			why = "is not text that a table can hold"
		default:
			continue
		}
		return fault.New(fault.Unmet, "the value %q of the key %s %s", secret.Excerpt(value, 60), a.dataset.Keys[i].Name, why).
			WithFix("correct it where it comes from")
	}
	return nil
}
