package project

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store/table"
)

var connectionKeys = []string{"url", "adbc", "dialect", "options"}

// connection is an entry of `connections`.
type connection struct {
	url, driver, dialect string
	options              map[string]string
	// at is its entry, and optionsAt that of its options. Each is nil once a finding has been made there.
	at, optionsAt *yaml.Node
}

// readConnectionEntry reads a URL, or a mapping. With a driver, the options alone may say where the database is.
func (r reader) readConnectionEntry(f field) (c connection) {
	c.at = f.key
	if !f.is(yaml.MappingNode) {
		c.url, _ = r.expanded(f)
		return c
	}
	entries := r.fields(f, connectionKeys)
	c.url, _ = r.expanded(entries.get("url"))
	c.driver, _ = r.expanded(entries.get("adbc"))
	c.options = r.readConnectionOptions(entries.get("options"))
	c.optionsAt = entries.get("options").key
	hasUnknownKey := slices.ContainsFunc(entries, func(f field) bool { return !slices.Contains(connectionKeys, f.name()) })
	if entries.first([]string{"url", "adbc"}).absent() && !hasUnknownKey {
		r.fail(f.node, f.name()+" has no URL", "write {url: URL}")
	}
	if c.driver != "" {
		c.dialect = r.readDialect(entries, c.driver)
		r.noteSecretsOfURL(c.url)
		c.url = cmp.Or(c.url, table.NoURL+f.name())
	} else if dialect := entries.get("dialect"); !dialect.absent() && entries.get("adbc").absent() {
		r.fail(dialect.key, "dialect has a meaning only with adbc", "name a driver with adbc, or remove dialect")
	}
	return c
}

// encodingFix repeats nothing of a URL.
const encodingFix = "percent-encode its password and parameters: write / as %2F, @ as %40, ? as %3F, # as %23 and % as %25"

// vetConnection judges one that a dataset uses. Any other may be meant for another environment.
func (e *entry) vetConnection(name string) {
	c := e.connections[name]
	if c.at != nil && c.isBroken() {
		e.fail(c.at, "the URL of the connection "+name+" has a character that must be encoded", encodingFix)
		c.at = nil
	}
	if c.optionsAt != nil && len(c.options) > 0 && c.driver == "" && !e.dataset.Store.Kind.TakesConnection {
		e.warn(c.optionsAt, "options are ignored by "+e.dataset.Name+", since only ADBC drivers and Iceberg catalogs take them",
			"put them in the URL, or name a driver with adbc")
		c.optionsAt = nil
	}
	e.connections[name] = c
}

// isBroken reports whether a driver would misread the URL, and might then quote a piece of its password.
func (c connection) isBroken() bool {
	if c.dialect != "snowflake" {
		return secret.BreaksURL(c.url)
	}
	user, _, parameters := table.SplitURL(c.url)
	for name := range parameters {
		if strings.Contains(name, "@") {
			return true
		}
	}
	_, err := url.PathUnescape(c.url)
	return err != nil || strings.Contains(user, "/")
}

func (r reader) readDialect(entries fields, driver string) string {
	if stated := entries.get("dialect"); !stated.absent() {
		return r.choice(stated, table.Dialects...)
	}
	dialect := table.DialectOf(driver)
	if dialect == "" {
		r.fail(entries.get("adbc").node, "the driver's name does not say what SQL it speaks",
			"add dialect, which is one of "+strings.Join(table.Dialects, ", "))
	}
	return dialect
}

// noteSecretsOfURL goes by a driver's looser idea of one.
func (r reader) noteSecretsOfURL(address string) {
	user, _, parameters := table.SplitURL(address)
	_, password, _ := strings.Cut(user, ":")
	plain, _ := url.QueryUnescape(password) // which is "" if it is not escaped rightly
	r.noteSecret(password)
	r.noteSecret(plain)
	for name := range parameters {
		if value := parameters.Get(name); isSecret(name, value) {
			r.noteSecret(value)
			r.noteSecret(url.QueryEscape(value))
		}
	}
}

// isSecret goes by a setting's name.
func isSecret(name, value string) bool {
	if strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		return false
	}
	words := []string{"pass", "pwd", "secret", "token", "key", "credential", "authorization"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}

func (r reader) readConnectionOptions(f field) (options map[string]string) {
	for _, option := range r.atMost(maxVariables, "options", r.entriesOf(f)) {
		var parts []string
		value := r.value(option, func(part string) { parts = append(parts, part) })
		if options == nil {
			options = map[string]string{}
		}
		options[option.name()] = value
		if !isSecret(option.name(), value) {
			continue
		}
		// A server may repeat the token of "Bearer ${TOKEN}" alone.
		for _, part := range append(parts, value) {
			r.noteSecret(part)
		}
	}
	return options
}
