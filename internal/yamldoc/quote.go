package yamldoc

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Quote spells text as a scalar that every YAML reader takes for that text, inside braces or not.
func Quote(text string) string {
	plain := text != "" && !slices.Contains([]string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text))
	for i, c := range text {
		plain = plain && (unicode.IsLetter(c) || i > 0 && (unicode.IsDigit(c) || strings.ContainsRune("_-./", c)))
	}
	if plain {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}
