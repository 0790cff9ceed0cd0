// Package yamldoc reads a YAML file into a tree of nodes that keep their positions and their text as
// typed. Aliases and merges are already resolved, within bounds, and syntax errors come with their fix.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
)

// Limits on one file. Values are counted as if each alias were written out.
const (
	maxBytes  = 64 << 20
	maxDepth  = 64
	maxValues = 20_000_000
)

// ReadFile reads a file of settings. It refuses a pipe, a device or a huge file, where reading might never end.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d MB", maxBytes>>20)
	default:
		var data []byte
		if data, err = os.ReadFile(path); err == nil {
			return data, nil
		}
	}
	if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
		err = inner.Err // callers name the file as the user did
	}
	return nil, err
}

// Problem is a fault at a place in a file.
type Problem struct {
	Line, Column int
	Message, Fix string
}

// In returns the problem as an error of the named file.
func (p Problem) In(file string) *fault.Error {
	return fault.Usagef("%s", p.Message).WithFix("%s", p.Fix).At(fmt.Sprintf("%s:%d:%d", file, p.Line, p.Column))
}

// Parse reads a file's one document; an empty file is an empty mapping. The root is nil if a problem
// leaves nothing to read. A duplicate key does not: its first value stands.
func Parse(data []byte) (root *yaml.Node, problems []Problem) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxProblems(data, err)
		}
		switch content := document.Content[0]; {
		case IsNull(content):
		case root != nil:
			return nil, []Problem{{document.Line, 1, "a second YAML document begins here", "remove the --- line, and join the two"}}
		default:
			root = content
		}
	}
	if root == nil {
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1, Column: 1}, nil
	}
	r := resolver{sizes: map[*yaml.Node]int{}}
	r.resolve(root, 0)
	if r.stopped {
		return nil, r.problems
	}
	return root, r.problems
}

// IsNull reports whether a node is absent, left empty, or written as null.
func IsNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// Lookup returns a mapping's key and value of that name, or nils.
func Lookup(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// resolver replaces each alias by the node that it names, which is shared and not copied.
type resolver struct {
	sizes    map[*yaml.Node]int // of the anchored nodes that are finished
	total    int
	stopped  bool
	problems []Problem
}

func (r *resolver) report(at *yaml.Node, message, fix string) {
	r.problems = append(r.problems, Problem{at.Line, at.Column, message, fix})
}

func (r *resolver) stop(at *yaml.Node, message, fix string) {
	r.report(at, message, fix)
	r.stopped = true
}

func (r *resolver) resolve(n *yaml.Node, depth int) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		size, finished := r.sizes[n.Alias]
		r.total += size
		if !finished {
			r.stop(n, fmt.Sprintf("the alias *%s is inside its own anchor", n.Value), "move it out of the value that it repeats")
		} else if r.total > maxValues {
			r.stop(n, fmt.Sprintf("aliases expand this file beyond the limit of %d values", maxValues), "use fewer aliases of aliases")
		}
		return n.Alias
	}
	if depth > maxDepth {
		r.stop(n, fmt.Sprintf("this is nested deeper than the limit of %d levels", maxDepth), "check for brackets that are never closed")
		return n
	}
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		r.report(n, fmt.Sprintf("YAML reads %s as a tag, and tags have no meaning here", n.Tag),
			"if it is part of the text, put the value in quotes")
	}
	before := r.total
	r.total++
	for i, child := range n.Content {
		n.Content[i] = r.resolve(child, depth+1)
		if r.stopped {
			return n
		}
	}
	if n.Kind == yaml.MappingNode {
		r.flatten(n)
	}
	if n.Anchor != "" {
		r.sizes[n] = r.total - before
	}
	return n
}

// flatten drops a mapping's duplicate keys and replaces each << by the entries that it brings.
func (r *resolver) flatten(mapping *yaml.Node) {
	if len(mapping.Content) == 2 && mapping.Content[0].Tag != "!!merge" {
		return
	}
	seen := make(map[string]int, len(mapping.Content)/2) // the line of each key
	own, merges := mapping.Content[:0], false
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if key.Tag == "!!merge" {
			merges = true
		} else if key.Kind == yaml.ScalarNode {
			if line, twice := seen[key.Value]; twice {
				r.report(key, fmt.Sprintf("duplicate key %q: it is already on line %d", key.Value, line), "remove or rename one of the two")
				continue
			}
			seen[key.Value] = key.Line
		}
		own = append(own, key, mapping.Content[i+1])
	}
	mapping.Content = own
	if !merges {
		return
	}
	mapping.Content = nil
	for i := 0; i < len(own); i += 2 {
		if own[i].Tag != "!!merge" {
			mapping.Content = append(mapping.Content, own[i], own[i+1])
			continue
		}
		sources := own[i+1 : i+2]
		if own[i+1].Kind == yaml.SequenceNode {
			sources = own[i+1].Content
		}
		for _, source := range sources {
			r.merge(mapping, own[i], source, seen)
		}
	}
}

func (r *resolver) merge(into, at, source *yaml.Node, seen map[string]int) {
	if source.Kind != yaml.MappingNode {
		r.report(at, "<< merges only mappings", "write <<: *NAME, where &NAME marks a mapping")
		return
	}
	for i := 0; i < len(source.Content); i += 2 {
		key := source.Content[i]
		if _, taken := seen[key.Value]; !taken {
			seen[key.Value] = key.Line
			into.Content = append(into.Content, key, source.Content[i+1])
		}
	}
}
