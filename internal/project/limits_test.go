package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/graph"
)

// listOf repeats a format, in which %[1]d counts from 0 and %[2]d is the next round a ring.
func listOf(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i, (i+1)%n)
	}
	return strings.Join(items, ", ")
}

func TestListsAreRefusedJustPastTheirLimits(t *testing.T) {
	const job = "datasets: {d: {grain: day, run: x, path: 'd/{date}', "
	for _, c := range []struct {
		limit               int
		before, item, after string
	}{
		{maxChecks, job + "checks: [{not_null: [", "c%[1]d", "]}]}}"},
		{maxAllowedValues, job + "checks: [{values: {c: [", "%[1]d", "]}}]}}"},
		{maxSchemaColumns, job + "schema: {", "c%[1]d: text", "}}}"},
		{maxVariables, job + "vars: {", "v%[1]d: 1", "}}}"},
		{maxVariables, job + "env: {", "V%[1]d: 1", "}}}"},
		{maxVariables, job + "}}\nconnections: {c: {url: x, options: {", "o%[1]d: 1", "}}}"},
		{maxWebhooks, job + "}}\nnotify: [", "'https://hooks.invalid/%[1]d'", "]"},
		{maxRefreshes, job + "refresh: [", "%[1]dd", "]}}"},
		{graph.MaxComponent, "datasets: {", "d%[1]d: {grain: day, inputs: {d%[2]d: {time: previous}}}", "}"},
	} {
		text := func(n int) string { return "start: 2024-01-01\n" + c.before + listOf(n, c.item) + c.after }
		if c.limit <= 10_000 { // more would slow the test
			load(t, text(c.limit), nil)
		}
		expectRefusal(t, text(c.limit+1), c.limit)
	}
	expectRefusal(t, "datasets: {d: {run: x}, "+listOf(graph.MaxComponent, "o%[1]d: {made_by: d}")+"}", graph.MaxComponent)
	expectRefusal(t, "datasets: {'d${each}': {for_each: ["+listOf(graph.MaxDatasets+1, "%[1]d")+"]}}", graph.MaxDatasets)
}

func expectRefusal(t *testing.T, text string, limit int) {
	t.Helper()
	_, err := Load(writeProject(t, text, nil), getenv)
	if want := fmt.Sprintf("the limit is %d\n", limit); err == nil || strings.Count(err.Error(), want) != 1 {
		t.Errorf("%.120s\ngave %.300v, want %q once", text, err, want)
	}
}

// Each level was once read twice as often as the one around it.
func TestScriptsAreFoundWithinNestedCommands(t *testing.T) {
	nested := func(depth int) string {
		return "datasets: {d: {watch: auto, run: '" + strings.Repeat("sh -c $(", depth) + "./a.sh" + strings.Repeat(")", depth) + "'}}"
	}
	p := load(t, nested(maxSubstitutions), files{"a.sh": ""})
	expect(t, "files", len(p.Datasets["d"].Job.Files), 1)
	expectRefusal(t, nested(maxSubstitutions+1), maxSubstitutions)
	expectRefusal(t, nested(20_000), maxSubstitutions)
}

func TestAnEnvironmentsSchemaIsNeverCutShort(t *testing.T) {
	p := load(t, "datasets: {d: {}}\nenvironments: {schema: '"+strings.Repeat("s", maxSchemaName-3)+"{env}'}", nil)
	for name, fits := range map[string]bool{"dev": true, "dev2": false} {
		_, err := p.InEnvironment(name)
		expect(t, name, err == nil, fits)
	}
}
