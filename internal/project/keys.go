package project

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/yamldoc"
)

var (
	markKeys     = []string{"start", "end"}
	discoverKeys = []string{"idle_after"}
	keyFileKeys  = []string{"file", "column"}
)

func (e *entry) readKeys() {
	keys := e.settings.get("keys").optional()
	if !keys.absent() && !keys.is(yaml.MappingNode) {
		e.fail(keys.node, "keys must give each key its values", "write keys: {region: [us, eu]}, or keys: {region: discover}")
		return
	}
	for _, f := range e.entriesOf(keys) {
		name := f.name()
		if strings.TrimSpace(name) == "" || strings.ContainsAny(name, "{}=!,|/\n\x00") {
			e.failf(f.key, "use letters, digits and _", "%q cannot be a key's name", name)
		}
		key := e.readKey(f)
		key.Name = name
		e.dataset.Keys = append(e.dataset.Keys, key)
	}
}

func (r reader) readKey(f field) graph.Key {
	_, discover := yamldoc.Lookup(f.node, "discover")
	_, file := yamldoc.Lookup(f.node, "file")
	switch {
	case f.word() == "discover":
		return graph.Key{Discover: true}
	case discover != nil && len(f.node.Content) == 2:
		options := field{f.node.Content[0], discover}
		if on, _ := options.truth(); on {
			return graph.Key{Discover: true}
		}
		return graph.Key{Discover: true, IdleAfter: r.duration(r.fields(options, discoverKeys).get("idle_after"))}
	case file != nil && file.Kind == yaml.ScalarNode && !yamldoc.IsNull(file):
		return r.readKeyFile(f.name(), r.fields(f, keyFileKeys))
	case f.is(yaml.ScalarNode) || len(f.node.Content) == 0:
		r.fail(f.node, "the key "+f.name()+" has no list of values", "write [a, b], discover, or {file: values.csv}")
		return graph.Key{}
	}
	key, shared := r.keyLists[f.node]
	if !shared {
		before := len(r.errors)
		key = r.readKeyValues(f)
		if len(r.errors) == before {
			r.keyLists[f.node] = key
		}
	}
	return key
}

func (r reader) readKeyValues(f field) graph.Key {
	values := r.named(f)
	key := graph.Key{Values: make([]string, 0, len(values))}
	seen := make(map[string]bool, len(values))
	for _, value := range values {
		text, ok := r.text(field{f.key, value.key})
		if !ok {
			continue
		}
		if seen[text] {
			r.failf(value.key, "remove one of the two", "the key %s lists %q twice", f.name(), text)
			continue
		}
		seen[text] = true
		addValue(&key, text, r.readMarks(r.fields(value, markKeys), graph.Marks{}))
	}
	return key
}

func addValue(key *graph.Key, value string, marks graph.Marks) {
	key.Values = append(key.Values, value)
	if marks == (graph.Marks{}) {
		return
	}
	if key.Marks == nil {
		key.Marks = map[string]graph.Marks{}
	}
	key.Marks[value] = marks
}
