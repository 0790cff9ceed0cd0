// Package dbt writes a project from a dbt project's manifest, and runs dbt for that project's jobs.
package dbt

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
)

const (
	maxManifestBytes = 512 << 20
	mostNodes        = 500_000
	manifestSchema   = "/manifest/v12.json"
	parseFix         = "run `dbt parse` in the dbt project, with dbt 1.8 or later"
)

// manifest is the part of manifest.json that matters here.
type manifest struct {
	Metadata struct {
		Schema  string `json:"dbt_schema_version"`
		Project string `json:"project_name"`
		Adapter string `json:"adapter_type"`
	}
	// Nodes also has the sources and the functions, once it has been read.
	Nodes     map[string]*node
	Sources   map[string]*node
	Functions map[string]*node
	Macros    map[string]macro
	Disabled  map[string]json.RawMessage
	Groups    map[string]struct {
		Name  string
		Owner struct{ Name, Email any }
	}

	// globalMacros are the project's own that dbt may call with no model naming them.
	globalMacros []string
	// hookFiles are those that declare on-run-start and on-run-end hooks.
	hookFiles []file
	// hasOwnMicrobatch is set when the project replaces dbt's strategy, so that dbt may not filter by time at all.
	hasOwnMicrobatch bool
}

// node is a model, a seed, a snapshot, a source, or something that is left out.
type node struct {
	ID          string `json:"-"`
	Type        string `json:"resource_type"`
	Package     string `json:"package_name"`
	Name        string
	SourceName  string `json:"source_name"`
	Version     any
	Description string
	Database    string
	Relation    string `json:"relation_name"`
	File        string `json:"original_file_path"`
	Patch       string `json:"patch_path"`
	Code        string `json:"raw_code"`
	LoadedAt    string `json:"loaded_at_field"`
	Meta        map[string]any
	SourceMeta  map[string]any `json:"source_meta"`
	DependsOn   dependencies   `json:"depends_on"`
	Config      struct {
		Materialized string
		Strategy     string `json:"incremental_strategy"`
		EventTime    any    `json:"event_time"`
		BatchSize    any    `json:"batch_size"`
		Begin        any
		Lookback     any
		FullRefresh  *bool `json:"full_refresh"`
		Group        string
		Meta         map[string]any
		Header       any    `json:"sql_header"`
		PreHooks     []hook `json:"pre-hook"`
		PostHooks    []hook `json:"post-hook"`
	}

	// calls are the macros that its text names. Unlike DependsOn.Macros, they are the same whether or not it has run.
	calls []string
	// maker is the project's own node whose table a source is. With isAlias, the source stands for that node.
	maker   *node
	isAlias bool
}

type hook struct{ SQL string }

type macro struct {
	Name      string
	Package   string       `json:"package_name"`
	File      string       `json:"original_file_path"`
	Code      string       `json:"macro_sql"`
	DependsOn dependencies `json:"depends_on"`
}

type dependencies struct{ Nodes, Macros []string }

func readManifest(path string) (*manifest, error) {
	m := &manifest{}
	if err := readJSON(path, m); err != nil {
		return nil, fault.Usagef("cannot read dbt's manifest: %w", err).At(path).WithFix(parseFix)
	}
	if !strings.HasSuffix(m.Metadata.Schema, manifestSchema) || m.Nodes == nil {
		return nil, fault.Usagef("this is not version 12 of dbt's manifest").At(path).WithFix(parseFix)
	}
	maps.Copy(m.Nodes, m.Sources)
	maps.Copy(m.Nodes, m.Functions)
	if len(m.Nodes) > mostNodes {
		return nil, fault.Usagef("the manifest has more than %d nodes and sources", mostNodes).At(path).
			WithFix("import it as several projects")
	}
	maps.DeleteFunc(m.Nodes, func(_ string, n *node) bool { return n == nil })
	for id, n := range m.Nodes {
		n.ID = id
	}
	if id := m.findCycle(); id != "" {
		return nil, fault.Usagef("%s depends on itself", id).At(path).WithFix("run `dbt compile`, which shows the cycle")
	}
	m.linkAliases()
	m.findCalls()
	m.findGlobalMacros()
	return m, nil
}

func readJSON(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxManifestBytes {
		return fault.Usagef("it is over the limit of %d MiB", maxManifestBytes>>20)
	}
	return json.NewDecoder(io.LimitReader(file, maxManifestBytes)).Decode(into)
}

// findCycle returns a node on a cycle, or "". dbt writes a manifest before it looks for one.
func (m *manifest) findCycle() (found string) {
	finished := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if done, seen := finished[n]; seen {
			if !done {
				found = n.ID
			}
			return
		}
		finished[n] = false
		for _, parent := range m.parents(n) {
			visit(parent)
		}
		finished[n] = true
	}
	for _, n := range m.sortedNodes() {
		visit(n)
	}
	return found
}

func (m *manifest) sortedNodes() []*node {
	return slices.SortedFunc(maps.Values(m.Nodes), byID)
}

func byID(a, b *node) int { return strings.Compare(a.ID, b.ID) }

// parents returns the nodes that one names, in order, but for those that are left out.
func (m *manifest) parents(n *node) (parents []*node) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(n.DependsOn.Nodes))) {
		if parent := m.Nodes[id]; parent != nil && m.kindOf(parent) != leftOut {
			parents = append(parents, parent)
		}
	}
	return parents
}

// kind says how a node comes by its rows.
type kind int

const (
	leftOut     kind = iota // a test, an analysis, a hook or a function
	source                  // filled by someone else, as another project's model is too
	view                    // holds no rows
	ephemeral               // holds no rows, and is pasted into its readers
	microbatch              // built one period at a time
	incremental             // any other incremental model
	whole                   // a table, a seed, a snapshot, or a materialization that is not known here
)

func (m *manifest) kindOf(n *node) kind {
	c := n.Config
	switch {
	case n.isAlias:
		return ephemeral
	case n.Type == "source" || n.Type == "model" && n.File == "":
		return source
	case n.Type == "seed" || n.Type == "snapshot":
		return whole
	case n.Type != "model":
		return leftOut
	case c.Materialized == "view":
		return view
	case c.Materialized == "ephemeral":
		return ephemeral
	case c.Materialized != "incremental":
		return whole
	case c.FullRefresh != nil && *c.FullRefresh: // each run replaces the table, so one for a range would leave only that range
		return whole
	case c.Strategy == "microbatch" && !m.hasOwnMicrobatch:
		return microbatch
	}
	return incremental
}

func (k kind) holdsRows() bool { return k != view && k != ephemeral }

func (n *node) eventTime() string { return text(n.Config.EventTime) }

// meta looks where each release of dbt keeps it.
func (n *node) meta(key string) any {
	for _, meta := range []map[string]any{n.Config.Meta, n.Meta, n.SourceMeta} {
		if value := meta[key]; value != nil {
			return value
		}
	}
	return nil
}

// text returns "" for a value that is no text. dbt lets many settings hold anything.
func text(value any) string {
	s, _ := value.(string)
	return s
}
