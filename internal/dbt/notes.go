package dbt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
)

func (im *importer) noteLimits(e entry, n *node) {
	if n.isAlias {
		im.note(e.name, "this source is the table of "+im.names[n.maker]+", so its readers are built after that", "")
		return
	}
	isFixed := n.isFixed()
	switch k := im.kindOf(n); {
	case k == incremental && isFixed:
		im.note(e.name, "with full_refresh: false it runs incrementally, "+
			"so a late row or an edit reaches only the rows that its own SQL picks", "")
	case k == incremental:
		im.note(e.name, "it runs with --full-refresh, which REPLACES its table, since an incremental run may miss late rows",
			"if it holds rows that its inputs no longer have, give it full_refresh: false before you build")
	case k == microbatch && im.Metadata.Adapter == "postgres":
		im.note(e.name, "dbt merges its batches on PostgreSQL, so a row that its query no longer gives stays in the table",
			"if rows can go, delete the batch's rows in a pre_hook")
	case n.Type == "snapshot":
		im.note(e.name, "a snapshot is taken at each build in which its input has changed", "")
	case n.Config.Strategy == "microbatch" && k == whole:
		im.note(e.name, "with full_refresh: true, each run builds all of its batches", "")
	}
	if im.kindOf(n) == microbatch && isFixed {
		im.note(e.name, "despite full_refresh: false, the first build REPLACES each batch that is not kept, and so does one after an edit",
			"if a source no longer has its oldest rows, give that a "+retentionKey+" in its meta, and import again before you build")
	}
	if im.hasOwnMicrobatch && n.Config.Strategy == "microbatch" {
		im.note(e.name, "the project has its own microbatch strategy, so this is built whole", "")
	}
	for _, id := range n.DependsOn.Nodes {
		if im.Nodes[id] == nil {
			im.note(e.name, "it depends on "+id+", which the manifest lacks, so a change there goes unseen", "")
		}
	}
	if len(n.DependsOn.Nodes) == 0 && n.Type != "seed" {
		im.note(e.name, "it has no ref() or source(), so only an edit reruns it", "if it reads a table by name, declare that as a source")
	}
	if unseenValue().MatchString(im.bodyOf(n)) {
		im.note(e.name, "it uses the clock or env_var(), whose changes make nothing stale",
			"run `partita restate` when it should run again")
	}
}

var unseenValue = lazy.Regexp(`(?i)\b(env_var|current_date|current_timestamp|run_started_at|now\s*\(|today\s*\(|getdate|sysdate)`)

func (im *importer) reportLeftOut() {
	leave := func(fix, format string, args ...any) {
		im.report.LeftOut = append(im.report.LeftOut, Remark{Message: fmt.Sprintf(format, args...), Fix: fix})
	}
	byType := map[string][]string{}
	for _, n := range im.sortedNodes() {
		if im.names[n] == "" {
			byType[n.Type] = append(byType[n.Type], n.fullName())
		}
	}
	if tests := byType["test"]; len(tests) > 0 {
		leave("run `dbt test` after a build", "data tests: %d", len(tests))
	}
	if hooks := byType["operation"]; len(hooks) > 0 {
		im.note("", "on-run-start and on-run-end hooks run at each start of dbt, so at least once for each model", "")
	}
	for _, left := range []struct {
		title, fix string
		names      []string
	}{
		{"functions", "create them with dbt before a build", byType["function"]},
		{"analyses", "", byType["analysis"]},
		{"sources that nothing reads", "", byType["source"]},
		{"disabled", "", slices.Sorted(maps.Keys(im.Disabled))},
	} {
		if len(left.names) > 0 {
			leave(left.fix, "%s: %s", left.title, strings.Join(left.names, ", "))
		}
	}
}
