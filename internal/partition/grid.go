package partition

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// NoPartition is the id of the one partition of a dataset with no dimension.
const NoPartition = "NP"

// Grid is a dataset's dimensions, which give the numbers in a Set their meaning.
type Grid struct {
	Calendar *calendar.Calendar // nil without time
	Space    *Space
}

// Across returns some periods for every tuple.
func (g Grid) Across(periods span.Range) Set { return Of(g.Space.All().Set(), periods.Set()) }

// ID returns a partition's full id, which is also a spec for it.
func (g Grid) ID(tuple, ordinal int64) string {
	return g.Spec(tuple, span.Range{Lo: ordinal, Hi: ordinal + 1})
}

// Spec returns the spec of a run of partitions.
func (g Grid) Spec(tuple int64, periods span.Range) string {
	var parts []string
	if g.Calendar != nil {
		parts = append(parts, g.TimeSpec(periods))
	}
	if len(g.Space.Names) > 0 {
		parts = append(parts, g.Space.Spec(tuple))
	}
	if len(parts) == 0 {
		return NoPartition
	}
	return strings.Join(parts, "|")
}

// Spec returns the part of a spec that names one tuple. Ledgers know tuples by it, so its form must not change.
func (s *Space) Spec(tuple int64) string {
	if len(s.Names) == 1 {
		return Escape(s.Values[0][tuple])
	}
	values := s.Tuple(tuple)
	for i, value := range values {
		values[i] = Escape(value)
	}
	return strings.Join(values, "|")
}

// TimeSpec returns a range of periods as ID or FIRST/LAST.
func (g Grid) TimeSpec(periods span.Range) string {
	if periods.Len() == 1 {
		return g.Calendar.ID(periods.Lo)
	}
	return g.Calendar.ID(periods.Lo) + "/" + g.Calendar.ID(periods.Hi-1)
}

// Escape writes a key value as ids and specs hold it.
func Escape(value string) string {
	if value == "*" {
		return "%2A"
	}
	if !slices.ContainsFunc([]byte(value), needsEscape) {
		return value
	}
	var text strings.Builder
	for _, b := range []byte(value) {
		if needsEscape(b) {
			fmt.Fprintf(&text, "%%%02X", b)
		} else {
			text.WriteByte(b)
		}
	}
	return text.String()
}

func needsEscape(b byte) bool {
	return b < ' ' || b == 0x7f || b == '|' || b == '/' || b == ',' || b == '%'
}

// Unescape is Escape's inverse. A % that starts no escape stands for itself.
func Unescape(text string) string {
	if value, err := url.PathUnescape(text); err == nil {
		return value
	}
	return text
}
