package project

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// field is a value with the key that it stands under. The zero field is one that the file lacks; every
// reading method takes it without complaint.
type field struct{ key, node *yaml.Node }

func (f field) absent() bool { return f.node == nil }

func (f field) is(kind yaml.Kind) bool { return f.node != nil && f.node.Kind == kind }

func (f field) name() string {
	if f.key == nil {
		return "the file"
	}
	return f.key.Value
}

// word is a scalar as a keyword: in lower case, with _ between its words.
func (f field) word() string {
	if !f.is(yaml.ScalarNode) {
		return ""
	}
	return strings.Map(func(c rune) rune {
		if c == ' ' || c == '-' {
			return '_'
		}
		return c
	}, strings.ToLower(strings.TrimSpace(f.node.Value)))
}

// optional treats a value that is empty or null as absent.
func (f field) optional() field {
	if yamldoc.IsNull(f.node) {
		return field{}
	}
	return f
}

// fields are the entries of a mapping, in order.
type fields []field

func (fs fields) get(name string) field {
	for _, f := range fs {
		if f.key.Value == name {
			return f
		}
	}
	return field{}
}

// first returns the first entry that has one of some names.
func (fs fields) first(names []string) field {
	for _, f := range fs {
		if slices.Contains(names, f.name()) {
			return f
		}
	}
	return field{}
}

// entriesOf reads a mapping whose keys are the user's own names.
func (r reader) entriesOf(f field) fields {
	if yamldoc.IsNull(f.node) {
		return nil
	}
	if !f.is(yaml.MappingNode) {
		fix := "write `name: value` entries under it, with a space after each colon"
		if f.is(yaml.SequenceNode) {
			fix = "write `name: value` entries under it, with no dash in front"
		}
		r.fail(f.node, f.name()+" must be a mapping", fix)
		return nil
	}
	list := make(fields, 0, len(f.node.Content)/2)
	for i := 0; i < len(f.node.Content); i += 2 {
		if key := f.node.Content[i]; key.Kind == yaml.ScalarNode {
			list = append(list, field{key, f.node.Content[i+1]})
		} else {
			r.fail(key, "a key must be plain text", "if the brackets are part of a value, put that value in quotes")
		}
	}
	return list
}

// fields reads a mapping whose keys must be among the known. A misspelt key is
// reported and then read as the one that was meant, so that it causes no further errors.
func (r reader) fields(f field, known []string) fields {
	list := r.entriesOf(f)
	for i, entry := range list {
		name := entry.name()
		if slices.Contains(known, name) {
			continue
		}
		message := fmt.Sprintf("unknown key %q", name)
		if f.key != nil && f.name() != r.subject {
			message += " in " + f.name()
		}
		fix, certain := fixForKey(f, entry, known)
		r.fail(entry.key, message, fix)
		if meant := fault.Closest(name, known); !certain && meant != "" && list.get(meant).absent() {
			renamed := *entry.key
			renamed.Value = meant
			list[i].key = &renamed
		}
	}
	return list
}

// otherWords maps what other tools call a setting to its key here.
var otherWords = map[string]string{
	"command": "run", "cmd": "run", "script": "run", "query": "sql", "cron": "schedule", "interval": "schedule",
	"depends_on": "inputs", "dependencies": "inputs", "deps": "inputs", "granularity": "grain", "frequency": "grain",
	"tz": "timezone", "start_date": "start", "end_date": "end", "dimensions": "keys", "output": "path", "delay": "max_delay",
}

// fixForKey words the fix for an unknown key. It is certain when the key is no mere typo.
func fixForKey(parent, f field, known []string) (fix string, certain bool) {
	name := f.name()
	bare := parent.node.Style&yaml.FlowStyle != 0 && f.node.Value == "" && yamldoc.IsNull(f.node)
	switch {
	case bare && strings.Contains(name, ":"):
		return "put a space after the colon", true
	case bare:
		return "inside { } a comma ends a value; if this belongs to the value before it, put that value in quotes", true
	case slices.Contains(known, otherWords[name]):
		return "did you mean " + otherWords[name] + "?", true
	case slices.Contains(known, "time") && slices.Contains(timeRuleKeys, name):
		return fmt.Sprintf("it is part of a time rule: write {time: {%s: …}}", name), true
	case slices.Contains(known, "datasets") && slices.Contains(projectKeys, name):
		return "it belongs in " + FileName + ", not in an included file", true
	}
	return fault.Suggest(name, known), false
}

// items reads a list. A lone value is a list of one.
func (r reader) items(f field) fields {
	if yamldoc.IsNull(f.node) {
		return nil
	}
	if !f.is(yaml.SequenceNode) {
		return fields{f}
	}
	list := make(fields, len(f.node.Content))
	for i, item := range f.node.Content {
		list[i] = field{f.key, item}
	}
	return list
}

// named reads names that may have settings: a mapping, or a list of names and mappings.
// A bare name has no node.
func (r reader) named(f field) (list fields) {
	for _, item := range r.items(f) {
		if item.is(yaml.MappingNode) {
			list = append(list, r.entriesOf(item)...)
		} else if _, ok := r.text(item); ok {
			list = append(list, field{key: item.node})
		}
	}
	return list
}

// text reads a scalar as it was typed: NO, 007 and 1.10 stay so.
func (r reader) text(f field) (string, bool) {
	switch {
	case f.absent():
	case f.is(yaml.MappingNode) && f.node.Style&yaml.FlowStyle != 0:
		r.fail(f.node, f.name()+" must be text, but YAML reads { } as a mapping", `put the value in quotes, as in "{date}"`)
	case !f.is(yaml.ScalarNode):
		r.fail(f.node, f.name()+" must be one value, not a list or a mapping",
			"write it on one line, in quotes if it holds brackets or a colon")
	case strings.TrimSpace(f.node.Value) == "":
		r.fail(f.node, f.name()+" has an empty value", "give it a value, or remove it")
	case strings.IndexByte(f.node.Value, 0) >= 0:
		r.fail(f.node, f.name()+" holds a NUL character", "remove it")
	default:
		return f.node.Value, true
	}
	return "", false
}

// freeText reads a scalar that may be empty.
func (r reader) freeText(f field) string {
	f = f.optional()
	if f.is(yaml.ScalarNode) {
		return f.node.Value
	}
	text, _ := r.text(f)
	return text
}

func (r reader) texts(f field) (list []string) {
	for _, item := range r.items(f) {
		if text, ok := r.text(item); ok {
			list = append(list, text)
		}
	}
	return list
}

// parse reads a scalar with the given parser.
func parse[T any](r reader, f field, parser func(string) (T, error)) (value T, ok bool) {
	text, ok := r.text(f)
	if !ok {
		return value, false
	}
	parsed, err := parser(text)
	if !r.accepts(f, err) {
		return value, false
	}
	return parsed, true
}

// choice reads one of some keywords, in any letter case. It is "" if there is none.
func (r reader) choice(f field, choices ...string) string {
	text, ok := r.text(f)
	if !ok {
		return ""
	}
	if word := f.word(); slices.Contains(choices, word) {
		return word
	}
	r.failf(f.node, fault.Suggest(text, choices), "%s cannot be %q", f.name(), text)
	return ""
}

// truth reads YAML's words for true and false, old and new.
func (f field) truth() (value, ok bool) {
	switch f.word() {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

func (r reader) flag(f field, otherwise bool) bool {
	if value, ok := f.truth(); ok {
		return value
	}
	if text, ok := r.text(f); ok {
		r.failf(f.node, "write true or false", "%s cannot be %q", f.name(), text)
	}
	return otherwise
}

func (r reader) count(f field, least, otherwise int) int {
	text, ok := r.text(f)
	if !ok {
		return otherwise
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || int(n) < least {
		r.failf(f.node, fmt.Sprintf("write a whole number from %d to 2147483647", least), "%s cannot be %q", f.name(), text)
		return otherwise
	}
	return int(n)
}

// expanded reads a scalar and replaces each ${VAR} or ${VAR:-default} in it. $${ stands for ${.
func (r reader) expanded(f field) (string, bool) { return r.expandedNoting(f, nil) }

// expandedNoting is expanded, and tells note, unless that is nil, each value that it takes from the environment.
func (r reader) expandedNoting(f field, note func(string)) (string, bool) {
	rest, ok := r.text(f)
	if !strings.Contains(rest, "${") {
		return rest, ok
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(rest, "${")
		b.WriteString(before)
		if !found {
			return b.String(), ok
		}
		if strings.HasSuffix(before, "$") {
			rest = "{" + after
			continue
		}
		inside, after, closed := strings.Cut(after, "}")
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		if !closed || name == "" || strings.ToUpper(name) != EnvironmentName(name) {
			r.fail(f.node, f.name()+" has a ${ that is not followed by a variable's name and }",
				"write ${NAME}, or $${ for the characters themselves")
			return "", false
		}
		value, set := r.getenv(name)
		if note != nil {
			note(value)
		}
		if hasFallback && value == "" {
			value = fallback
		} else if !set {
			r.failf(f.node, fmt.Sprintf("export %s, or give a default with ${%[1]s:-value}", name),
				"%s uses ${%s}, which is not set", f.name(), name)
			ok = false
		}
		b.WriteString(value)
		rest = after
	}
}

// EnvironmentName is a name as jobs see it: in upper case, with _ for other characters.
func EnvironmentName(name string) string {
	return strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
			return c
		}
		return '_'
	}, strings.ToUpper(name))
}
