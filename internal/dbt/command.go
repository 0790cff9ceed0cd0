package dbt

import (
	"fmt"
	"path"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/proc"
)

var notInSelector = lazy.Regexp(`[^A-Za-z0-9_.-]`)

// command returns the lines of a node's job.
func (im *importer) command(n *node) []string {
	verb := n.Type
	if verb == "model" {
		verb = "run"
	}
	// A name alone would also select a folder or a package of that name, and all of a model's versions.
	pattern := func(name string) string { return notInSelector().ReplaceAllString(name, "?") }
	selector := "package:" + pattern(n.Package) + ",file:" + pattern(path.Base(n.File))
	if n.Type == "snapshot" { // one file may hold several
		selector += ",fqn:" + pattern(n.Name)
	}
	run := "dbt " + verb + " --select " + proc.ShellWord(selector)
	if im.target != "" {
		run += " --target " + proc.ShellWord(im.target)
	}
	if im.kindOf(n) == incremental || n.Type == "seed" {
		run += " --full-refresh"
	}
	folder := im.folder
	if strings.HasPrefix(folder, "-") {
		folder = "./" + folder
	}
	lines := []string{fmt.Sprintf("partita dbt-job %s %s %s --", proc.ShellWord(folder), proc.ShellWord(n.ID), im.shape(n)), run}
	if im.kindOf(n) == microbatch {
		lines = append(lines, `--event-time-start "${PARTITA_START%Z}" --event-time-end "${PARTITA_END%Z}"`)
	}
	return lines
}
