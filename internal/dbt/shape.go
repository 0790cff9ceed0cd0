package dbt

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// shape is a hash of all that a node's edges, store and watched files were derived from. It leaves out begin, which
// may be counted from today. Projects hold it, so a change of this recipe makes their users import again.
func (m *manifest) shape(n *node) string {
	hash := sha256.New()
	describe := func(n *node, how bool) {
		k := m.kindOf(n)
		_, _ = fmt.Fprintf(hash, "%q %d %q %q %t %q\n", n.ID, k, n.Relation, n.eventTime(), how, m.filesOf(n))
		switch k {
		case source:
			_, _ = fmt.Fprintf(hash, "%q\n", n.LoadedAt)
		case microbatch:
			_, _ = fmt.Fprintf(hash, "%q\n", text(n.Config.BatchSize))
		}
	}
	describe(n, m.readsItself(n))
	for _, r := range m.reads(n) {
		describe(r.node, r.inStep)
	}
	for _, source := range m.guardedSources(n) {
		_, _ = fmt.Fprintf(hash, "guard %q %q\n", source.ID, source.eventTime())
	}
	if m.kindOf(n) == microbatch {
		for _, source := range m.nearSources(n) {
			if value := source.meta(retentionKey); value != nil {
				_, _ = fmt.Fprintf(hash, "retention %q %v\n", source.ID, value)
			}
		}
	}
	_, _ = fmt.Fprintf(hash, "%q", m.globalFiles())
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}

// file is a file of a dbt package.
type file struct{ pkg, path string }

// filesOf returns the files that say what a node is: its own, that of its properties, and those of its macros and functions.
func (m *manifest) filesOf(n *node) []file {
	files := m.macroFiles(n.calls)
	if n.File != "" {
		files = append(files, file{n.Package, n.File})
	}
	if pkg, path, found := strings.Cut(n.Patch, "://"); found {
		files = append(files, file{pkg, path})
	}
	for _, id := range n.DependsOn.Nodes {
		if function := m.Functions[id]; function != nil {
			files = append(files, file{function.Package, function.File})
		}
	}
	if n.Package != m.Metadata.Project && n.File != "" {
		files = append(files, file{n.Package, settingsFile})
	}
	return sortedFiles(files)
}

// globalFiles returns the files that bear on every node.
func (m *manifest) globalFiles() []file {
	files := append(m.macroFiles(m.globalMacros), m.hookFiles...)
	return sortedFiles(append(files, file{m.Metadata.Project, settingsFile}))
}

func (m *manifest) macroFiles(ids []string) (files []file) {
	for _, mac := range m.macrosFrom(ids) {
		files = append(files, file{mac.Package, mac.File})
	}
	return files
}

func sortedFiles(files []file) []file {
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.pkg+"/"+a.path, b.pkg+"/"+b.path) })
	return slices.Compact(files)
}
