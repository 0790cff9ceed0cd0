package optimus

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// value is a node of one of Optimus's files. Looking up what is not there gives the zero value.
type value struct {
	file    string
	node    *yaml.Node
	entries []entry // of a mapping
	items   []value // of a list
}

type entry struct {
	name string
	value
}

func newValue(file string, node *yaml.Node, budget *int) value {
	v := value{file: file, node: node}
	for i := 0; i < len(node.Content) && *budget > 0; i++ {
		*budget--
		if node.Kind == yaml.SequenceNode {
			v.items = append(v.items, newValue(file, node.Content[i], budget))
		} else if i%2 == 1 {
			v.entries = append(v.entries, entry{node.Content[i-1].Value, newValue(file, node.Content[i], budget)})
		}
	}
	return v
}

func (v value) get(path ...string) value {
	for _, name := range path {
		i := slices.IndexFunc(v.entries, func(e entry) bool { return e.name == name })
		if i < 0 {
			return value{}
		}
		v = v.entries[i].value
	}
	return v
}

func (v value) text() string {
	if yamldoc.IsNull(v.node) {
		return ""
	}
	return strings.TrimSpace(v.node.Value)
}

func (v value) empty() bool { return v.text() == "" && len(v.entries) == 0 && len(v.items) == 0 }

func (v value) where() string {
	if v.node == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", v.file, v.node.Line, v.node.Column)
}

// Optimus reads these settings as numbers or flags, and cannot tell their zeros from none.
var typedSettings = []string{
	"version", "behavior.depends_on_past", "behavior.catch_up",
	"behavior.retry.count", "behavior.retry.delay", "behavior.retry.exponential_backoff",
}

// uninherited are the keys of a window that a this.yaml does not pass down.
var uninherited = []string{"preset", "shift_by", "location"}

// unset reports whether the value at a path gives way to its default.
func (v value) unset(path string) bool {
	switch {
	case strings.HasPrefix(path, "labels.") || strings.HasPrefix(path, "task.config."):
		return false
	case slices.Contains(typedSettings, path):
		return v.empty() || v.zero()
	}
	return v.empty()
}

func (v value) zero() bool {
	length, err := time.ParseDuration(v.text())
	return err == nil && length == 0 || slices.Contains([]string{"false", "no", "off"}, strings.ToLower(v.text()))
}

// over lays the value at a path over its defaults: the nearest wins, mappings merge and lists add up.
func (v value) over(defaults value, path string) value {
	if v.unset(path) && !defaults.empty() {
		return defaults
	}
	merged := v
	merged.entries = nil
	for _, e := range v.entries {
		inner := strings.TrimPrefix(path+"."+e.name, ".")
		merged.entries = append(merged.entries, entry{e.name, e.over(defaults.get(e.name), inner)})
	}
	for _, e := range defaults.entries {
		if len(v.entries) > 0 && v.get(e.name).node == nil {
			merged.entries = append(merged.entries, e)
		}
	}
	if len(v.items) > 0 {
		merged.items = slices.Concat(v.items, defaults.items)
	}
	return merged
}

// without returns a mapping less the entry at a path.
func (v value) without(path ...string) value {
	var kept []entry
	for _, e := range v.entries {
		if e.name != path[0] {
			kept = append(kept, e)
		} else if len(path) > 1 {
			kept = append(kept, entry{e.name, e.without(path[1:]...)})
		}
	}
	v.entries = kept
	return v
}

// maxValues is far more than any of Optimus's files holds.
const maxValues = 20_000

// readFile reads a mapping. It is the zero value, with no error, if the file is not there.
func readFile(name string) (value, *fault.Error) {
	data, err := yamldoc.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return value{}, nil
	} else if err != nil {
		return value{}, fault.Usagef("cannot read it: %v", err).At(name)
	}
	root, problems := yamldoc.Parse(data)
	if len(problems) > 0 {
		return value{}, problems[0].In(name)
	}
	budget := maxValues
	v := newValue(name, root, &budget)
	switch {
	case root.Kind != yaml.MappingNode:
		return value{}, fault.Usagef("the file must be a mapping").WithFix("write `name: value` entries").At(v.where())
	case budget <= 0:
		return value{}, fault.Usagef("the file has more than %d values", maxValues).At(name)
	}
	return v, nil
}
