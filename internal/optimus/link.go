package optimus

import (
	"maps"
	"slices"
	"strings"
)

// link gives each job its upstreams, both declared and found in its query.
func (s *source) link(jobs []*job, byName map[string]*job) {
	writers := map[string][]*job{} // Optimus compares tables in lower case
	for _, j := range jobs {
		if j.destination != "" {
			table := strings.ToLower(j.destination)
			writers[table] = append(writers[table], j)
		}
	}
	external := map[string][]string{}
	for _, j := range jobs {
		for _, dependency := range j.get("dependencies").items {
			s.linkDeclared(j, dependency, byName)
		}
		for _, table := range j.tables() {
			found := writersOf(strings.ToLower(table), writers)
			j.inputs = append(j.inputs, found...)
			if len(found) == 0 && !slices.Contains(external[table], j.name) {
				external[table] = append(external[table], j.name)
			}
		}
		slices.SortFunc(j.inputs, func(a, b *job) int { return strings.Compare(a.name, b.name) })
		j.inputs = slices.DeleteFunc(slices.Compact(j.inputs), func(in *job) bool { return in == j })
	}
	for _, table := range slices.Sorted(maps.Keys(external)) {
		s.report.Tables = append(s.report.Tables, Table{table, external[table]})
	}
	breakCycles(jobs)
}

// writersOf also takes BigQuery's wildcard tables, such as events_*.
func writersOf(table string, writers map[string][]*job) (found []*job) {
	prefix, isWildcard := strings.CutSuffix(table, "*")
	if !isWildcard {
		return writers[table]
	}
	for name, jobs := range writers {
		if strings.HasPrefix(name, prefix) {
			found = append(found, jobs...)
		}
	}
	return found
}

func (s *source) linkDeclared(j *job, dependency value, byName map[string]*job) {
	name := dependency.get("job").text()
	if name == "" {
		name = dependency.text()
	}
	local := strings.TrimPrefix(name, s.name+"/")
	switch http := dependency.get("http"); {
	case !http.empty():
		j.note(http, "the http dependency %s is left out; a source with probe: can ask the same address", http.get("name").text())
	case name == "":
		j.note(dependency, "a dependency that names no job is left out")
	case strings.Contains(local, "/"):
		j.note(dependency, "the dependency on %s is left out, as it is in another project; declare it as a source to wait for it", name)
	case byName[local] == nil:
		j.note(dependency, "the dependency on %s is left out, as no such job was imported", name)
	case byName[local] == j:
		j.note(dependency, "the job's dependency on itself is left out; depends_on_past is the way to wait for the run before")
	default:
		j.inputs = append(j.inputs, byName[local])
	}
}

// breakCycles drops the input that closes each cycle, because a project with one would not load.
func breakCycles(jobs []*job) {
	const visiting, done = 1, 2
	states := map[*job]int{}
	var visit func(*job)
	visit = func(j *job) {
		states[j] = visiting
		j.inputs = slices.DeleteFunc(j.inputs, func(in *job) bool {
			if states[in] == 0 {
				visit(in)
			}
			if states[in] == visiting {
				j.note(j.value, "the upstream %s is left out, as it closes a cycle; "+
					"mark the table that should not count with /* @ignoreupstream */", in.name)
			}
			return states[in] == visiting
		})
		states[j] = done
	}
	for _, j := range jobs {
		if states[j] == 0 {
			visit(j)
		}
	}
}
