package layout

import (
	"slices"
	"strings"
)

// mostValuesCompared bounds the work of Overlaps. A key with more counts as any text.
const mostValuesCompared = 200

// Declare says that a key has only these values, so that Overlaps can tell
// out/{shop}.csv from out/total.csv, and a Matcher where a value ends and a * begins. Without it, a key may be any text.
func (t *Template) Declare(keyName string, values []string) {
	if i := slices.Index(t.keys, keyName); i >= 0 {
		t.declared[i] = slices.Sorted(slices.Values(values))
	}
}

// Overlaps reports whether a partition of one template could be, or lie inside, a partition of the other.
func (t *Template) Overlaps(other *Template) bool {
	a, b := t.levels(), other.levels()
	for i := range min(len(a), len(b)) {
		if !canShare(t.shapes(a[i]), other.shapes(b[i])) {
			return false
		}
	}
	return true
}

// levels returns the whole path as segments.
func (t *Template) levels() []segment {
	var levels []segment
	for _, name := range rootNames(t.root) {
		levels = append(levels, segment{{field: literal, text: name}})
	}
	return append(levels, t.segments...)
}

// rootNames splits a root into names. The first tells relative paths from absolute ones and from S3.
func rootNames(root string) []string {
	if root != "." && !strings.HasPrefix(root, "/") && !strings.HasPrefix(root, "s3://") {
		root = "./" + root
	}
	return strings.Split(strings.TrimSuffix(root, "/"), "/")
}

// shapes returns patterns that cover every name of a segment.
func (t *Template) shapes(seg segment) []string {
	shapes := []string{""}
	for _, p := range seg {
		var endings []string
		switch {
		case p.field == literal:
			endings = []string{p.text}
		case p.field == star:
			endings = []string{anyBytes}
		case p.field != key:
			digits := p.append(nil, nil, &numbers{})
			endings = []string{strings.ReplaceAll(string(digits), "0", anyDigit)}
		case len(t.declared[p.key]) == 0 || len(t.declared[p.key]) > mostValuesCompared || len(shapes) > 1:
			endings = []string{anyText}
		default:
			for _, value := range t.declared[p.key] {
				endings = append(endings, string(appendEscaped(nil, value, p.separator)))
			}
		}
		shapes = extend(shapes, endings)
	}
	return shapes
}
