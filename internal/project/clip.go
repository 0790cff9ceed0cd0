package project

import "github.com/partita-dev/partita/internal/graph"

func (r reader) readClip(f field) graph.Overhang {
	switch {
	case f.absent():
		return graph.OverhangUnstated
	case r.flag(f, false):
		return graph.OverhangClipped
	}
	return graph.OverhangMeant
}

// checkClips refuses `clip: true` where no rows can be cut. It needs every dataset's store and calendar.
func (l *loader) checkClips() {
	for _, e := range l.entries {
		d := e.dataset
		for _, input := range d.Inputs {
			if input.Overhang != graph.OverhangClipped || d.Job == nil {
				continue
			}
			problem := graph.Problem{Dataset: d.Name, Path: []string{"inputs", input.Alias, "clip"}}
			if d.Job.Run != "" {
				problem.Message = d.Name + ": clip cuts the rows that a query sees, but a command gets whole partitions"
				problem.Fix = "have the command keep the rows of its span, such as PARTITA_DSTART up to PARTITA_DEND, and write clip: false"
			} else if lacking := l.withoutTimeColumn(input.Dataset, map[string]bool{}); lacking != "" {
				problem.Message = d.Name + ": clip cuts rows by their time_column, and " + lacking + " has none"
				problem.Fix = "give " + lacking + " a time_column, the column that says when each row is"
			} else {
				continue
			}
			l.errors = append(l.errors, l.place(problem))
		}
	}
}

// withoutTimeColumn returns the dataset, or one of its members, that is partitioned by time and has no time column.
func (l *loader) withoutTimeColumn(name string, seen map[string]bool) string {
	d := l.project.Datasets[name]
	if seen[name] || d.Calendar == nil {
		return ""
	}
	seen[name] = true // members that form a cycle are an error of their own
	for _, member := range d.Members {
		if lacking := l.withoutTimeColumn(member.Dataset, seen); lacking != "" {
			return lacking
		}
	}
	if !d.Composite() && d.Store.TimeColumn == "" {
		return name
	}
	return ""
}
