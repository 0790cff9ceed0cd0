package layout

import (
	"slices"
	"strings"
)

// A shape is a pattern for one name. In it, these stand for a digit, for any byte, and for any bytes or none.
const (
	anyDigit = "\x01"
	anyByte  = "\x02"
	anyBytes = "\x03"

	wildcards = anyDigit + anyByte + anyBytes
	anyText   = anyByte + anyBytes
)

// extend returns each of some starts with each of some endings.
func extend(starts, endings []string) (longer []string) {
	for _, start := range starts {
		for _, ending := range endings {
			longer = append(longer, start+ending)
		}
	}
	return longer
}

// takes reports whether one byte of a shape, other than anyBytes, stands for a byte.
func takes(shape, c byte) bool {
	return shape == c || shape == anyByte[0] || shape == anyDigit[0] && isDigit(c)
}

// fits reports whether a name has a shape. On a mismatch, only the last anyBytes need take more.
func fits(shape, name string) bool {
	afterRun, runEnd := -1, 0
	i := 0
	for j := 0; j < len(name); {
		switch {
		case i < len(shape) && shape[i] == anyBytes[0]:
			i++
			afterRun, runEnd = i, j
		case i < len(shape) && takes(shape[i], name[j]):
			i++
			j++
		case afterRun >= 0:
			runEnd++
			i, j = afterRun, runEnd
		default:
			return false
		}
	}
	return strings.Trim(shape[i:], anyBytes) == ""
}

func canShare(as, bs []string) bool {
	return slices.ContainsFunc(as, func(a string) bool {
		return slices.ContainsFunc(bs, func(b string) bool { return meet(a, b) })
	})
}

// meet reports whether some name fits both shapes.
func meet(a, b string) bool {
	if !strings.ContainsAny(a, wildcards) && !strings.ContainsAny(b, wildcards) {
		return a == b
	}
	// At each i, reached[j] says that some text leads to both a[i] and b[j]. next is the same for a[i+1].
	reached, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	reached[0] = true
	for i := 0; ; i++ {
		for j := range reached {
			if !reached[j] {
				continue
			}
			hasA, hasB := i < len(a), j < len(b)
			if strings.HasPrefix(a[i:], anyBytes) || strings.HasPrefix(b[j:], anyBytes) { // which may end, or take the other's byte
				next[j] = true
				if hasB {
					reached[j+1] = true
				}
			} else if hasA && hasB && (takes(a[i], b[j]) || takes(b[j], a[i])) {
				next[j+1] = true
			}
		}
		if i == len(a) {
			return reached[len(b)]
		}
		reached, next = next, reached
		clear(next)
	}
}
