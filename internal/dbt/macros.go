package dbt

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
)

var (
	jinjaBlock      = lazy.Regexp(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	jinjaWord       = lazy.Regexp(`[\pL_][\pL\d_]*`)
	calledWord      = lazy.Regexp(`([\pL_][\pL\d_]*)\s*\(`)
	refByName       = lazy.Regexp(`\b(?:ref|source)\s*\([^()]*\)`)
	macroDefinition = lazy.Regexp(`\{%[-+]?\s*(macro|materialization)\s+([\pL_][\pL\d_]*)`)
)

// plainName is a macro's name less an adapter's prefix.
func plainName(name string) string {
	if _, plain, found := strings.Cut(name, "__"); found {
		return plain
	}
	return name
}

// findCalls works out from their text which macros each node and macro may call. dbt lists only those that it has
// seen a node call, which are more after a run than after a parse.
func (m *manifest) findCalls() {
	byName := map[string][]string{}
	for id, mac := range m.Macros {
		if m.isBuiltIn(mac) || replacesRef(mac.Name) { // the second kind is global
			continue
		}
		byName[mac.Name] = append(byName[mac.Name], id)
		if plain := plainName(mac.Name); plain != mac.Name {
			byName[plain] = append(byName[plain], id)
		}
	}
	callsIn := func(code string) (ids []string) {
		for _, word := range wordsIn(code) {
			ids = append(ids, byName[word]...)
		}
		slices.Sort(ids)
		return slices.Compact(ids)
	}
	for id, mac := range m.Macros {
		if !m.isBuiltIn(mac) {
			mac.DependsOn.Macros = append(mac.DependsOn.Macros, callsIn(macroDefinition().ReplaceAllString(mac.Code, "{%"))...)
			m.Macros[id] = mac
		}
	}
	for _, n := range m.Nodes {
		code := []string{n.Code, text(n.Config.Header)}
		for _, h := range slices.Concat(n.Config.PreHooks, n.Config.PostHooks) {
			code = append(code, h.SQL)
		}
		n.calls = callsIn(strings.Join(code, "\n"))
	}
}

// wordsIn returns all that may name a macro. One may be passed as a value or dispatched by a string, so any word of
// Jinja counts. So does any call, since braces within a string seem to end a block early.
func wordsIn(code string) (words []string) {
	code = refByName().ReplaceAllString(jinjaComment().ReplaceAllString(code, ""), "")
	for _, block := range jinjaBlock().FindAllString(code, -1) {
		words = append(words, jinjaWord().FindAllString(block, -1)...)
	}
	for _, call := range calledWord().FindAllStringSubmatch(code, -1) {
		words = append(words, call[1])
	}
	return words
}

func replacesRef(name string) bool { return name == "ref" || name == "source" }

// isStrategy reports whether a macro is one that a model picks by its config.
func isStrategy(name string) bool {
	return strings.HasPrefix(name, "materialization_") || strings.HasPrefix(name, "get_incremental_")
}

func (m *manifest) findGlobalMacros() {
	elsewhere := map[string]bool{}
	for _, mac := range m.Macros {
		if mac.Package != m.Metadata.Project {
			elsewhere[plainName(mac.Name)] = true
		}
	}
	for id, mac := range m.Macros {
		if m.isBuiltIn(mac) {
			continue
		}
		isOwn := mac.Package == m.Metadata.Project
		overrides := isOwn && (elsewhere[plainName(mac.Name)] || replacesRef(mac.Name))
		if overrides || isStrategy(mac.Name) {
			m.globalMacros = append(m.globalMacros, id)
		}
		m.hasOwnMicrobatch = m.hasOwnMicrobatch || isOwn && mac.Name == "get_incremental_microbatch_sql"
	}
	for _, n := range m.Nodes {
		if n.Type == "operation" { // a hook, which runs at each start of dbt
			m.globalMacros = append(m.globalMacros, n.calls...)
			m.hookFiles = append(m.hookFiles, file{n.Package, settingsFile})
		}
	}
}

// isBuiltIn reports whether a macro comes with dbt or its adapter, or with the adapter that that one extends.
func (m *manifest) isBuiltIn(mac macro) bool {
	builtIn := []string{"dbt", "dbt_" + m.Metadata.Adapter, "dbt_postgres", "dbt_spark"}
	return mac.Package != m.Metadata.Project && slices.Contains(builtIn, mac.Package)
}

// macrosFrom returns some macros and all that they call, but for the built-in ones.
func (m *manifest) macrosFrom(ids []string) (macros []macro) {
	seen := map[string]bool{}
	for pending := slices.Clone(ids); len(pending) > 0; pending = pending[1:] {
		id := pending[0]
		mac, known := m.Macros[id]
		if !known || seen[id] {
			continue
		}
		seen[id] = true
		pending = append(pending, mac.DependsOn.Macros...)
		if !m.isBuiltIn(mac) {
			macros = append(macros, mac)
		}
	}
	return macros
}
