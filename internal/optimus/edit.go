package optimus

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/yamldoc"
)

// document is a YAML file that is edited as text, so that all but the edits stays as it was typed.
type document struct {
	text    string
	lines   []int // the offset of each line
	newline string
	root    *yaml.Node
	aliased map[*yaml.Node]bool
}

// edit replaces the text between two offsets.
type edit struct {
	from, to int
	text     string
}

type setting struct{ key, value string }

func (s setting) String() string { return s.key + ": " + s.value }

var (
	errShared = errors.New("its settings are shared through a YAML anchor, defaults or for_each, " +
		"so an edit would reach other datasets; write them out, and migrate again")
	errLayout = errors.New("its window is laid out in a way that cannot be edited safely; " +
		"write it on one line in a UTF-8 file, and migrate again")
)

func readDocument(name string) (*document, error) {
	data, err := yamldoc.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var file yaml.Node
	if err := yaml.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	d := &document{text: string(data), newline: "\n", aliased: map[*yaml.Node]bool{}}
	if len(file.Content) > 0 {
		d.root = file.Content[0]
	}
	if strings.Contains(d.text, "\r\n") {
		d.newline = "\r\n"
	}
	offset := 0
	for line := range strings.Lines(d.text) {
		d.lines = append(d.lines, offset+len(line)-len(strings.TrimPrefix(line, "\uFEFF")))
		offset += len(line)
	}
	d.lines = append(d.lines, offset)
	d.findAliases(&file)
	return d, nil
}

func (d *document) findAliases(n *yaml.Node) {
	if n.Kind == yaml.AliasNode {
		d.aliased[n.Alias] = true
	}
	for _, child := range n.Content {
		d.findAliases(child)
	}
}

func (d *document) isShared(n *yaml.Node) bool {
	return d.aliased[n] || slices.ContainsFunc(n.Content, d.isShared)
}

// offset is where a node begins. YAML counts columns in characters.
func (d *document) offset(n *yaml.Node) int {
	at := d.lines[min(n.Line, len(d.lines))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

// extent is the text of a scalar on one line, or of an alias.
func (d *document) extent(n *yaml.Node) (from, to int, ok bool) {
	from = d.offset(n)
	for _, spelling := range []string{`"` + n.Value + `"`, "'" + n.Value + "'", "*" + n.Value, n.Value} {
		if len(n.Content) == 0 && strings.HasPrefix(d.text[from:], spelling) {
			return from, from + len(spelling), true
		}
	}
	return 0, 0, false
}

// lineEnd is the offset of the line break at or after an offset.
func (d *document) lineEnd(at int) int {
	if n := strings.IndexAny(d.text[at:], "\r\n"); n >= 0 {
		return at + n
	}
	return len(d.text)
}

func (d *document) lineBefore(n *yaml.Node) string {
	return d.newline + strings.Repeat(" ", n.Column-1)
}

// replaceWindow returns the edits that turn a dataset's window into a data window, and give it the other settings.
func (d *document) replaceWindow(name string, window, others []setting) ([]edit, error) {
	_, datasets := yamldoc.Lookup(d.root, "datasets")
	_, dataset := yamldoc.Lookup(datasets, name)
	key, value := yamldoc.Lookup(dataset, "window")
	if key == nil || d.aliased[dataset] || d.isShared(value) {
		return nil, errShared
	}
	from, to, ok := d.extent(key)
	if !ok {
		return nil, errLayout
	}
	rewrite := d.rewriteInline
	if value.Kind == yaml.MappingNode && value.Style&yaml.FlowStyle == 0 {
		rewrite = d.rewriteBlock
	}
	edits, end, err := rewrite(value, window)
	if err != nil {
		return nil, err
	}
	edits = append(edits, edit{from, to, "data_window"})
	for _, s := range others {
		switch _, old := yamldoc.Lookup(dataset, s.key); {
		case old != nil && d.aliased[old]:
			return nil, errShared
		case old != nil:
			from, to, ok = d.extent(old)
			if !ok || from == to {
				return nil, errLayout
			}
			edits = append(edits, edit{from, to, s.value})
		case dataset.Style&yaml.FlowStyle != 0:
			edits = append(edits, edit{end, end, ", " + s.String()})
		default:
			edits = append(edits, edit{d.lineEnd(end), d.lineEnd(end), d.lineBefore(key) + s.String()})
		}
	}
	return edits, nil
}

// rewriteInline replaces {…} or an alias whole. end is where the old text ended.
func (d *document) rewriteInline(value *yaml.Node, window []setting) (edits []edit, end int, err error) {
	from, to, _ := d.extent(value)
	if value.Kind == yaml.MappingNode {
		from = d.offset(value)
		to = from + strings.IndexByte(d.text[from:], '}') + 1
	}
	if to <= from || strings.Count(d.text[from:to], "{") > 1 || strings.Contains(d.text[from:to], "#") {
		return nil, 0, errLayout
	}
	var entries []string
	for _, s := range slices.Backward(window) {
		entries = append(entries, s.String())
	}
	return []edit{{from, to, "{" + strings.Join(entries, ", ") + "}"}}, to, nil
}

// rewriteBlock puts the amount on the line of the size and the delay on that of the offset, so that
// their comments stay with them. A line that is left over goes, unless it has a comment.
func (d *document) rewriteBlock(value *yaml.Node, window []setting) (edits []edit, end int, err error) {
	placed := map[*yaml.Node]setting{}
	var unplaced []setting
	for _, s := range window {
		homes := []string{"offset", "shift_by", "truncate_to"}
		if s.key == "amount" {
			homes = []string{"size"}
		}
		unplaced = append(unplaced, s)
		for _, home := range homes {
			if key, _ := yamldoc.Lookup(value, home); key != nil {
				placed[key], unplaced = s, unplaced[:len(unplaced)-1]
				break
			}
		}
	}
	for i := 0; i < len(value.Content); i += 2 {
		key, from := value.Content[i], d.offset(value.Content[i])
		var ok bool
		_, end, ok = d.extent(value.Content[i+1])
		if !ok || value.Content[i+1].Line != key.Line {
			return nil, 0, errLayout
		}
		comment := strings.IndexByte(d.text[end:d.lineEnd(end)], '#')
		switch s, isPlaced := placed[key]; {
		case isPlaced:
			edits = append(edits, edit{from, end, s.String()})
		case comment >= 0:
			edits = append(edits, edit{from, end + comment, ""})
		default:
			lineBreak := len(strings.TrimSuffix(d.text[:d.lines[key.Line-1]-1], "\r"))
			edits = append(edits, edit{lineBreak, d.lineEnd(end), ""})
		}
	}
	for _, s := range unplaced {
		edits = append(edits, edit{d.lineEnd(end), d.lineEnd(end), d.lineBefore(value.Content[0]) + s.String()})
	}
	return edits, end, nil
}

func (d *document) apply(edits []edit) (text []byte) {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.from - b.from })
	copied := 0
	for _, e := range edits {
		text = append(append(text, d.text[copied:e.from]...), e.text...)
		copied = e.to
	}
	return append(text, d.text[copied:]...)
}
