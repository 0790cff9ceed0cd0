package dbt

import (
	"fmt"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/project"
)

var notInName = lazy.Regexp(`[^A-Za-z0-9_.-]|^[.-]|^$`)

// chooseNames gives the project's own nodes the first pick. Names must differ even as variables of a command.
func (im *importer) chooseNames() {
	taken := map[string]bool{}
	choose := func(name, pkg string) string {
		name, pkg = notInName().ReplaceAllString(name, "_"), notInName().ReplaceAllString(pkg, "_")
		chosen := name
		if taken[project.EnvironmentName(chosen)] {
			chosen = pkg + "." + name
		}
		for n := 2; taken[project.EnvironmentName(chosen)]; n++ {
			chosen = fmt.Sprintf("%s.%s_%d", pkg, name, n)
		}
		taken[project.EnvironmentName(chosen)] = true
		return chosen
	}
	for _, own := range []bool{true, false} {
		for _, n := range im.nodes {
			if own == (n.Package == im.Metadata.Project) {
				im.names[n] = choose(n.fullName(), n.Package)
			}
		}
	}
	for _, n := range im.nodes {
		_, parted := im.periods[n]
		if _, readWhole := im.wholeNames[n]; readWhole && parted {
			im.wholeNames[n] = choose(im.names[n]+".whole", n.Package)
		} else if readWhole {
			im.wholeNames[n] = im.names[n]
		}
		if im.kindOf(n) == microbatch {
			im.tableNames[n] = choose(im.names[n]+".table", n.Package)
		}
	}
	for _, g := range im.sortedGuards() {
		im.guardNames[g] = choose(im.names[g.source]+"."+grains[g.grain].name+"s", g.source.Package)
	}
	im.projectName = choose("dbt_project", im.Metadata.Project)
	im.overridesName = choose("dbt_overrides", im.Metadata.Project)
}

func (n *node) fullName() string {
	switch {
	case n.SourceName != "":
		return n.SourceName + "." + n.Name
	case n.Version != nil:
		return fmt.Sprint(n.Name, ".v", n.Version)
	}
	return n.Name
}
