// Package lazy puts off work that every command would otherwise pay for as it starts.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression, which it compiles when first called.
type Pattern = func() *regexp.Regexp

// Regexp is regexp.MustCompile for a package's variable.
func Regexp(text string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
