package scaffold

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// wordsIn yields the bounds of each run of letters and digits. An escape such as %3A parts words.
// It runs many times for each file, where a regular expression would take most of the time.
func wordsIn(text string) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for at := 0; at < len(text); at++ {
			from := at
			for at < len(text) && (isLetter(text[at]) || isDigit(text[at]) || text[at] >= utf8.RuneSelf) {
				at++
			}
			if at > from && !yield(from, at) {
				return
			}
			if at+2 < len(text) && text[at] == '%' && isHex(text[at+1:at+3]) {
				at += 2
			}
		}
	}
}

// familyOf is the same for files whose paths differ only in numbers and ids.
func familyOf(file string) string {
	var family strings.Builder
	copied := 0
	for from, to := range wordsIn(file) {
		if word := file[from:to]; hasDigit(word) || len(word) >= 4 && isHex(word) {
			family.WriteString(file[copied:from] + "0")
			copied = to
		}
	}
	return family.String() + file[copied:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
