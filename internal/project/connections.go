package project

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	connectionKeys = []string{"url", "adbc", "dialect", "options"}
	// secretOption matches the names of the options whose values are masked.
	secretOption = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|authorization`)
)

// connection is an entry of `connections`.
type connection struct {
	url, driver, dialect string
	options              map[string]string
}

// readConnectionEntry reads a URL, or a mapping. With a driver, the options alone may say where the database is.
func (r reader) readConnectionEntry(f field) (c connection) {
	if !f.is(yaml.MappingNode) {
		c.url, _ = r.expanded(f)
		return c
	}
	entries := r.fields(f, connectionKeys)
	c.url, _ = r.expanded(entries.get("url"))
	c.driver, _ = r.expanded(entries.get("adbc"))
	c.dialect, _ = r.expanded(entries.get("dialect"))
	c.options = r.readConnectionOptions(entries.get("options"))
	hasUnknownKey := slices.ContainsFunc(entries, func(f field) bool { return !slices.Contains(connectionKeys, f.name()) })
	if entries.first([]string{"url", "adbc"}).absent() && !hasUnknownKey {
		r.fail(f.node, f.name()+" has no URL", "write {url: URL}")
	}
	return c
}

func (r reader) readConnectionOptions(f field) (options map[string]string) {
	for _, option := range r.entriesOf(f) {
		var parts []string
		value := r.value(option, func(part string) { parts = append(parts, part) })
		if options == nil {
			options = map[string]string{}
		}
		options[option.name()] = value
		isSwitch := strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
		if !secretOption.MatchString(option.name()) || isSwitch {
			continue
		}
		// A server may repeat the token of "Bearer ${TOKEN}" alone.
		for _, secret := range append(parts, value) {
			r.noteSecret(secret)
		}
	}
	return options
}
