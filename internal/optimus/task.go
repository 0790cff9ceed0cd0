package optimus

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// readTask finds the job's destination and reads its assets, with the macros that never change filled in.
func (j *job) readTask() *fault.Error {
	var parts [3]string
	var others []string
	j.eachDay = j.replacesEachDay()
	config := j.get("task", "config")
	for _, e := range config.entries {
		switch i := slices.Index([]string{"PROJECT", "DATASET", "TABLE"}, strings.ToUpper(e.name)); {
		case i >= 0:
			parts[i] = fillConstants(e.text(), j.variables)
		case strings.EqualFold(e.name, "LOAD_METHOD") && strings.EqualFold(e.text(), "APPEND"):
			j.taskNotes.note(j.name, e.value, "LOAD_METHOD APPEND would add a run's rows twice when it is rebuilt; "+
				"make the command replace them, or set protect: true")
		case strings.EqualFold(e.name, "LOAD_METHOD") && j.eachDay:
			j.taskNotes.note(j.name, e.value, "LOAD_METHOD REPLACE runs the command once for each day; "+
				"the command must replace that day's rows")
		default:
			others = append(others, e.name) // never the value, which may be a secret
		}
	}
	if len(others) > 0 {
		j.note(config, "task.config is left out: %s", strings.Join(others, ", "))
	}
	j.warehouse = parts[0]
	constants := maps.Clone(j.variables)
	if !slices.Contains(parts[:], "") {
		j.destination = strings.Join(parts[:], ".")
		constants["JOB_DESTINATION"] = j.destination
	} else {
		j.note(j.get("task"), "the task %s names no PROJECT, DATASET and TABLE, so only declared dependencies lead to this job",
			j.get("task", "name").text())
	}

	j.assets = map[string][]byte{}
	folder := filepath.Join(j.folder, "assets")
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, d fs.DirEntry, err error) error {
		if name == "." && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || d.IsDir() {
			return err
		}
		data, err := yamldoc.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return fault.Usagef("%s: %w", name, err)
		}
		j.assets[name] = []byte(fillConstants(string(data), constants))
		if actions := foreignActions(string(j.assets[name])); len(actions) > 0 {
			j.note(j.value, "assets/%s uses %s, which Partita cannot fill in", name, strings.Join(actions, ", "))
		}
		return nil
	})
	if err != nil {
		return fault.Usagef("cannot read the job's assets: %v", err).At(folder)
	}
	return nil
}

// config returns the task's settings, by their names in upper case.
func (j *job) config() map[string]string {
	config := map[string]string{}
	for _, e := range j.get("task", "config").entries {
		config[strings.ToUpper(e.name)] = fillConstants(e.text(), j.variables)
	}
	return config
}

// replacesEachDay reports whether Optimus runs the query once for each day of a longer window.
func (j *job) replacesEachDay() bool {
	config := j.config()
	task := j.get("task", "name").text()
	splits := task == "bq2bq" || task == "mc2mc" && !strings.EqualFold(config["DISABLE_MULTI_QUERY_GENERATION"], "true")
	return splits && config["LOAD_METHOD"] == "REPLACE"
}

// tables returns the tables that the job's query reads, with the job's own project where they name none.
func (j *job) tables() (names []string) {
	for _, name := range sqlscan.Tables(string(j.assets["query.sql"]), sqlscan.BigQuery) {
		name = strings.Replace(name, ":", ".", 1)
		switch dots := strings.Count(name, "."); {
		case dots == 0: // a temporary table
			continue
		case dots == 1 && j.warehouse != "":
			name = j.warehouse + "." + name
		}
		if !strings.EqualFold(name, j.destination) {
			names = append(names, name)
		}
	}
	return names
}
