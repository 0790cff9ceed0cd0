package project

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
)

// RefuseBypass fails if a job would read production's partitions of an input of which it is to read the environment's.
// Its result would pass for one that was made from those.
func (p *Project) RefuseBypass(name, alias, input string) error {
	d, in := p.Datasets[name], p.Environment.Production.Datasets[input]
	if d.Job.InEnvironments || in.Job == nil {
		return nil
	}
	how, fix := "", ""
	switch {
	case d.Job.SQL != "":
		how, fix = queryBypass(d, in), "name the input "+alias+" alone"
	case in.Store.Kind.IsTable():
		how, fix = "a command is not told which table holds each partition", "read it with partita query, which heeds PARTITA_ENV"
	default:
		variable := "PARTITA_INPUT_" + EnvironmentName(alias)
		how, fix = p.commandBypass(d, in, variable), "read the paths that $"+variable+" lists"
	}
	if how == "" {
		return nil
	}
	return fault.New(fault.Unmet, "the environment has its own %s, but the job would read production's: %s", input, how).
		WithFix("%s; if it does read the environment's, give %s in_environments: true", fix, name)
}

// queryBypass says how a query goes round its view of an input, or "".
func queryBypass(d, in *Dataset) string {
	job := d.Job
	for _, file := range sqlscan.Files(job.SQL) {
		if spellsPlace(file, in) {
			return "it names the files " + file
		}
	}
	unserved := slices.DeleteFunc(sqlscan.Tables(job.SQL, job.Dialect), func(name string) bool {
		isAlias := slices.ContainsFunc(d.Inputs, func(input graph.Input) bool { return strings.EqualFold(input.Alias, name) })
		return isAlias || job.Tables[name] != nil
	})
	for _, name := range append(unserved, sqlscan.IgnoredTables(job.SQL, job.Dialect)...) {
		if readsAs(d, in, name) {
			return "it names the table " + name
		}
	}
	return ""
}

// commandBypass says how a command, or a script that it names, spells an input's place and never asks for it, or "".
func (p *Project) commandBypass(d, in *Dataset, variable string) string {
	text := d.Job.Run
	for _, name := range findScripts(p, d.Job.Run) {
		script, _ := os.ReadFile(p.Resolve(name)) // one that cannot be read fails the job
		text += "\n" + string(script)
	}
	asks := regexp.MustCompile(variable + `\b|PARTITA_CONTEXT|\b(import|from) partita\b`).MatchString(text)
	if asks || !spellsPlace(text, in) {
		return ""
	}
	return "it spells the path " + fixedPart(in)
}

// fixedPart returns a dataset's path up to the first name that has a placeholder.
func fixedPart(d *Dataset) string {
	before, _, varies := strings.Cut(strings.TrimPrefix(d.Store.Location, "./"), "{")
	if !varies {
		return before
	}
	return before[:strings.LastIndexByte(before, '/')+1]
}

func spellsPlace(text string, d *Dataset) bool {
	if d.Store.Kind.Form != store.Template || fixedPart(d) == "" {
		return false
	}
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(fixedPart(d))).MatchString(text)
}
