package layout

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Pattern is a template read without its calendar: a placeholder of time is
// digits, and any other is some text within one name.
type Pattern struct {
	// Root is what Template.Root would be.
	Root   string
	levels [][]string // the shapes of each name below the root
}

// timeShapes spells each placeholder of time, with d for a digit.
var timeShapes = map[string][]string{
	"year": {"dddd"}, "quarter": {"d"}, "month": {"dd", "d"}, "day": {"dd", "d"},
	"hour": {"dd", "d"}, "minute": {"dd", "d"}, "date": {"dddd-dd-dd", "dddd-d-dd", "dddd-dd-d", "dddd-d-d"},
	"day_of_year": {"ddd", "dd", "d"}, "week_year": {"dddd"}, "week": {"dd", "d"},
}

// Loosely reads any text as a pattern. keys names the placeholders that are known
// to be keys, each with its values, or with none if it may have any.
func Loosely(text string, keys map[string][]string) Pattern {
	rest, inS3 := strings.CutPrefix(text, "s3://")
	names := strings.Split(path.Clean(rest), "/")
	var p Pattern
	rootLength := 0
	for i, name := range names {
		shapes, fixed := looseShapes(name, keys)
		if fixed && i == rootLength && i < len(names)-1 {
			names[i] = shapes[0]
			rootLength++
		} else {
			p.levels = append(p.levels, shapes)
		}
	}
	p.Root = path.Clean(strings.Join(names[:rootLength], "/"))
	switch {
	case inS3:
		p.Root = "s3://" + p.Root
	case rootLength == 1 && names[0] == "":
		p.Root = "/"
	}
	return p
}

// looseShapes returns the shapes of one name, and whether it has no placeholder.
func looseShapes(name string, keys map[string][]string) (shapes []string, fixed bool) {
	shapes, fixed = []string{""}, true
	for name != "" {
		placeholder, length, _ := cutPlaceholder(name) // what is no placeholder is plain text
		endings := []string{name[:1]}
		switch {
		case strings.HasPrefix(name, plainStar):
			endings = []string{"*"}
		case name[0] == '*':
			endings, fixed = []string{anyBytes}, false
		case length > 0:
			endings = placeholderShapes(placeholder, name[:length], nextPlainByte(name[length:]), keys)
			fixed = false
		}
		if len(shapes)*len(endings) > mostValuesCompared {
			endings = []string{anyText}
		}
		shapes = extend(shapes, endings)
		name = name[max(length, 1):]
	}
	return shapes, fixed
}

// nextPlainByte returns the first byte of a name that stands for itself, or 0.
func nextPlainByte(name string) byte {
	for name != "" {
		_, length, _ := cutPlaceholder(name) // what is no placeholder is plain text
		switch {
		case strings.HasPrefix(name, plainStar):
			return '*'
		case length == 0 && name[0] != '*':
			return name[0]
		}
		name = name[max(length, 1):]
	}
	return 0
}

// placeholderShapes is given the byte that a key's values escape if another key follows.
func placeholderShapes(name, written string, separator byte, keys map[string][]string) (shapes []string) {
	values, isKey := keys[name]
	if !isKey || !strings.HasSuffix(written, "}") {
		for _, shape := range timeShapes[name] {
			shapes = append(shapes, strings.ReplaceAll(shape, "d", anyDigit))
		}
	} else if len(values) <= mostValuesCompared {
		for _, value := range values {
			shapes = append(shapes, string(appendEscaped(nil, value, 0)))
			if strings.IndexByte(cmp.Or(value, NullValue), separator) >= 0 {
				shapes = append(shapes, string(appendEscaped(nil, value, separator)))
			}
		}
	}
	if len(shapes) == 0 {
		return []string{anyText}
	}
	return shapes
}

// Depth is the number of levels from the root down to a place.
func (p Pattern) Depth() int { return len(p.levels) }

// Start is the text with which every name in the root begins.
func (p Pattern) Start() string {
	shape := p.levels[0][0]
	end := strings.IndexAny(shape+anyText, wildcards)
	for _, other := range p.levels[0] {
		for !strings.HasPrefix(other, shape[:end]) {
			end--
		}
	}
	return shape[:end]
}

// StartsWithAnyText reports whether a name in the root may begin with anything at all.
func (p Pattern) StartsWithAnyText() bool {
	shape := p.levels[0][0]
	return strings.HasPrefix(shape, anyText) || strings.HasPrefix(shape, anyBytes)
}

// Admits reports whether a path below the root leads to a place, is one, or lies inside one.
func (p Pattern) Admits(names []string) bool {
	for i := range min(len(names), len(p.levels)) {
		if !slices.ContainsFunc(p.levels[i], func(shape string) bool { return fits(shape, names[i]) }) {
			return false
		}
	}
	return true
}

// Holds reports whether a file, named as the root is, lies at or inside a place.
func (p Pattern) Holds(file string) bool {
	below, ok := Below(p.Root, file)
	if !ok {
		return false
	}
	names := strings.Split(below, "/")
	return len(names) >= len(p.levels) && p.Admits(names)
}

// Below returns what follows a folder in a path, if the path lies inside it. Both must be clean.
func Below(folder, path string) (string, bool) {
	return strings.CutPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// Absolute returns the clean path that a name stands for, when a relative one starts from a folder.
func Absolute(folder, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(folder, name)
}

// Within reports whether a path is a folder or lies inside it. Both must be clean.
func Within(folder, path string) bool {
	_, inside := Below(folder, path)
	return inside || path == folder
}

// Overlap reports whether places of two templates can be the same, or lie inside one another.
// It goes by their text alone, so a relative path never meets an absolute one.
func Overlap(a, b string) bool {
	mayBeKeys := map[string][]string{"week": nil, "week_year": nil, "day_of_year": nil}
	first, second := Loosely(a, mayBeKeys).whole(), Loosely(b, mayBeKeys).whole()
	for i := range min(len(first), len(second)) {
		if !canShare(first[i], second[i]) {
			return false
		}
	}
	return true
}

// whole returns the shapes of every level, the root's too.
func (p Pattern) whole() (levels [][]string) {
	for _, name := range rootNames(p.Root) {
		levels = append(levels, []string{name})
	}
	return append(levels, p.levels...)
}
