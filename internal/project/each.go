package project

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/yamldoc"
)

const eachMark = "${each}"

var (
	// codeKeys hold users' code, into which nothing is pasted.
	codeKeys = []string{"run", "sql", "checks"}
	// The $ before each of these is matched so that $${each} and ${dataset} can be left alone.
	eachPattern    = lazy.Regexp(`\$?\$\{each\}`)
	datasetPattern = lazy.Regexp(`[$%]?\{dataset\}`)
)

// instance is one dataset of an entry. each is its value of for_each, or "" without that.
type instance struct {
	field
	each string
}

// instances returns the datasets that an entry stands for.
func (r reader) instances(entry field) (list []instance) {
	key, values := yamldoc.Lookup(entry.node, "for_each")
	if key == nil {
		return []instance{{field: entry}}
	}
	r.subject = entry.name()
	if !strings.Contains(entry.name(), eachMark) {
		r.failf(entry.key, "name it "+entry.name()+"_"+eachMark, "for_each repeats it, but its name has no %s", eachMark)
		return []instance{{field: entry}}
	}
	items := r.items(field{key, values})
	if len(items) == 0 {
		r.fail(key, "for_each lists nothing", "give it at least one value")
	}
	seen := map[string]bool{}
	for _, item := range r.atMost(graph.MaxDatasets, "values in for_each", items) {
		value, ok := r.text(item)
		switch {
		case !ok:
		case seen[value]:
			r.failf(item.node, "remove one of the two", "for_each lists %q twice", value)
		case !IsDatasetName(value):
			r.failf(item.node, "use letters, digits, _, - and .", "%q cannot be part of a dataset's name", value)
		default:
			seen[value] = true
			list = append(list, instance{withEach(entry, value), value})
		}
	}
	return list
}

// withEach puts a value in place of ${each} in an entry's name and its settings.
func withEach(entry field, value string) field {
	edit := replacing(eachPattern(), eachMark, value)
	isText := func(setting string) bool { return !slices.Contains(codeKeys, setting) }
	return field{rewrite(entry.key, edit), rewriteSettings(entry.node, isText, edit)}
}

// refuseEach refuses ${each} in a command, where the shell would take it for an unset variable.
func (e *entry) refuseEach(f field, command string) {
	if e.each != "" && strings.Contains(command, eachMark) {
		e.fail(f.node, "nothing is pasted into a command, so "+eachMark+" would be empty in it",
			"write ${PARTITA_VAR_EACH} for the value; a variable of the shell's own needs another name")
	}
}

// withOwnName puts a dataset's name in place of {dataset} in its location, unless it has a key of that name.
func withOwnName(dataset field) field {
	_, keys := yamldoc.Lookup(dataset.node, "keys")
	if declared, _ := yamldoc.Lookup(keys, "dataset"); declared != nil {
		return dataset
	}
	isLocation := func(setting string) bool { return slices.Contains(storeKeys, setting) && setting != "probe" }
	return field{dataset.key, rewriteSettings(dataset.node, isLocation, replacing(datasetPattern(), "{dataset}", dataset.name()))}
}

// replacing returns an edit that puts a value in place of the matches that are exactly a mark.
func replacing(pattern *regexp.Regexp, mark, value string) func(string) string {
	return func(text string) string {
		if !strings.Contains(text, mark) {
			return text
		}
		return pattern.ReplaceAllStringFunc(text, func(match string) string {
			if match == mark {
				return value
			}
			return match
		})
	}
}

// rewriteSettings edits the text under some of a mapping's keys.
func rewriteSettings(mapping *yaml.Node, wanted func(setting string) bool, edit func(string) string) *yaml.Node {
	return withChildren(mapping, func(i int, child *yaml.Node) *yaml.Node {
		if i%2 == 0 || !wanted(mapping.Content[i-1].Value) {
			return child
		}
		return rewrite(child, edit)
	})
}

// rewrite edits all the text under a node. Nodes may be shared, so it copies those that change.
func rewrite(node *yaml.Node, edit func(string) string) *yaml.Node {
	if text := edit(node.Value); text != node.Value {
		edited := *node
		edited.Value, edited.Tag = text, "!!str"
		return &edited
	}
	return withChildren(node, func(_ int, child *yaml.Node) *yaml.Node { return rewrite(child, edit) })
}

// withChildren returns the node itself if none of its children is replaced, and otherwise a copy.
func withChildren(node *yaml.Node, replace func(i int, child *yaml.Node) *yaml.Node) *yaml.Node {
	result := node
	for i, child := range node.Content {
		other := replace(i, child)
		if other == child {
			continue
		}
		if result == node {
			copied := *node
			copied.Content, result = slices.Clone(node.Content), &copied
		}
		result.Content[i] = other
	}
	return result
}
