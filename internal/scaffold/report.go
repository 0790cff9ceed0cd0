package scaffold

import (
	"fmt"
	"strings"
)

// Section words one part of an import's report: a title, and its items indented. With none, it is "".
func Section[T fmt.Stringer](title string, items []T) string {
	if len(items) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n" + title + ":\n")
	for _, item := range items {
		b.WriteString("  " + strings.ReplaceAll(item.String(), "\n", "\n  ") + "\n")
	}
	return b.String()
}
