package layout

import (
	"strconv"
	"strings"
)

// NullValue is Hive's name for a key value that is null or empty.
const NullValue = "__HIVE_DEFAULT_PARTITION__"

// StagingPrefix starts the names under which jobs stage their output. No partition's name does.
const StagingPrefix = ".partita-"

// AlteredFolder, in a root, holds the copies of partitions that were set aside.
const AlteredFolder = StagingPrefix + "altered"

// Render returns a partition's path below the root. A * stays as it is.
func (t *Template) Render(keys []string, ordinal int64) string {
	numbers := t.numbersOf(ordinal)
	out := make([]byte, 0, 64)
	for i, seg := range t.segments {
		if i > 0 {
			out = append(out, '/')
		}
		for _, p := range seg {
			out = p.append(out, keys, &numbers)
		}
	}
	return string(out)
}

func (p part) append(out []byte, keys []string, n *numbers) []byte {
	switch p.field {
	case literal:
		return append(out, p.text...)
	case key:
		return appendEscaped(out, keys[p.key], p.separator)
	case date:
		out = append(part{field: year}.append(out, nil, n), '-')
		out = append(part{field: month}.append(out, nil, n), '-')
		return part{field: day}.append(out, nil, n)
	case star:
		return append(out, '*')
	}
	var room [8]byte
	digits := strconv.AppendInt(room[:0], int64(n[p.field]), 10)
	for range widths[p.field] - len(digits) {
		out = append(out, '0')
	}
	return append(out, digits...)
}

// appendEscaped escapes a key value as Hive does, and further where it would
// otherwise not stay in its place.
func appendEscaped(out []byte, value string, separator byte) []byte {
	const hex = "0123456789ABCDEF"
	if value == "" {
		value = NullValue
	}
	reserved := value == "." || value == ".." || strings.HasPrefix(value, StagingPrefix)
	for i := range len(value) {
		c := value[i]
		if c < ' ' || c == separator || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 || (reserved && c == '.') {
			out = append(out, '%', hex[c>>4], hex[c&15])
		} else {
			out = append(out, c)
		}
	}
	return out
}

// unescape undoes each %XX, and leaves any other % alone.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if c, ok := escapeAt(text[i:]); ok {
			out, i = append(out, c), i+2
		} else {
			out = append(out, text[i])
		}
	}
	return string(out)
}

func escapeAt(text string) (byte, bool) {
	if len(text) < 3 || text[0] != '%' {
		return 0, false
	}
	c, err := strconv.ParseUint(text[1:3], 16, 8)
	return byte(c), err == nil
}
