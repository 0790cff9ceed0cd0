package project

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// ingredients is what a job's hash covers beside its text.
type ingredients struct {
	format  string            // how a query's format enters the hash, if it does
	files   map[string]uint64 // by "assets NAME" or "watch NAME"
	pythons map[string]uint64 // by the input's alias
	clipped []string          // the aliases of the inputs that are
	dialect sqlscan.Dialect   // that of its connection
	vars    Vars              // all that a command gets, or those that a query names
	// qualified says that the query names an input by a table with its database, or with the schema of a search path.
	qualified bool
}

var inputVariable = lazy.Regexp(`\bPARTITA_INPUT_\w+`)

// HashWith returns the Hash that the job would have if each input that is now
// called by a key of aliases were called by its value.
func (j *Job) HashWith(aliases map[string]string) uint64 {
	if len(aliases) == 0 {
		return j.Hash
	}
	return j.hash(aliases)
}

// KnowsItsName reports whether the command asks which dataset it is building, so that another name is another job.
func (j *Job) KnowsItsName() bool {
	return strings.Contains(j.Run, "PARTITA_DATASET") || strings.Contains(j.Run, "PARTITA_CONTEXT")
}

// hash is kept in the ledger, so its recipe must not change: that would make every partition stale.
func (j *Job) hash(aliases map[string]string) uint64 {
	command, query := j.Run, j.SQL
	if len(aliases) > 0 {
		command = renameVariables(command, aliases)
		query = sqlscan.Rename(query, aliases)
	}
	text := []byte("run\x00" + strings.TrimSpace(command))
	if j.SQL != "" {
		text = []byte("sql\x00" + sqlscan.Normalize(query) + j.ingredients.format)
	}
	if own := j.ingredients.dialect; own != sqlscan.Standard { // which has other ideas of what is a comment
		text = append(text, "\x00"+own.Normalize(query)...)
	}
	if j.ingredients.qualified {
		text = append(text, "\x00qualified"...)
	}
	if j.EachDay {
		text = append(text, "\x00each_day"...)
	}
	if j.ExecutesOnSchedule {
		text = append(text, "\x00execution_time"...)
	}
	files := map[string]uint64{}
	maps.Copy(files, j.ingredients.files)
	for alias, digest := range j.ingredients.pythons {
		other, renamed := aliases[alias]
		if renamed {
			alias = other
		}
		files["python "+alias] = digest
	}
	for _, alias := range j.ingredients.clipped {
		files["clip "+cmp.Or(aliases[alias], alias)] = 0
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text = fmt.Appendf(text, "\x00%s\x00%x", name, files[name])
	}
	return xxh3.Hash(j.ingredients.vars.appendTo(text))
}

// appendTo adds the vars to the recipe of a hash. With none, it adds nothing.
func (v Vars) appendTo(recipe []byte) []byte {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		recipe = fmt.Appendf(recipe, "\x00var %s\x00%s", name, v[name])
	}
	return recipe
}

func renameVariables(command string, aliases map[string]string) string {
	const prefix = "PARTITA_INPUT_"
	return inputVariable().ReplaceAllStringFunc(command, func(variable string) string {
		for alias, other := range aliases {
			if variable == prefix+EnvironmentName(alias) {
				return prefix + EnvironmentName(other)
			}
		}
		return variable
	})
}

// readIngredients hashes the files that are part of the job.
func (e *entry) readIngredients(job *Job) {
	job.ingredients = ingredients{files: map[string]uint64{}, pythons: map[string]uint64{}}
	job.ingredients.vars = e.dataset.Vars
	if job.SQL != "" {
		job.ingredients.vars = e.varsOfQuery(job.SQL)
	}
	format := e.dataset.Store.Format
	if format != "parquet" && "."+format != path.Ext(e.dataset.Store.Location) {
		job.ingredients.format = "\x00" + format
	}
	if job.Assets != "" {
		assets := e.settings.get("assets")
		for _, name := range e.folderFiles(assets, job.Assets) {
			// The job sees a copy, so where the folder lies is no part of it.
			e.addFile(job, assets, "assets "+name, path.Join(job.Assets, name))
		}
	}
	for _, watch := range e.items(e.settings.get("watch")) {
		if e.isAuto(watch) {
			e.autoWatch = watch
			continue
		}
		for _, name := range e.watchedFiles(watch) {
			e.addFile(job, watch, "watch "+name, name)
		}
	}
	for _, input := range e.dataset.Inputs {
		if input.Overhang == graph.OverhangClipped {
			job.ingredients.clipped = append(job.ingredients.clipped, input.Alias)
		}
		if input.Python != "" {
			job.ingredients.pythons[input.Alias] = e.digests[e.absolute(input.Python)]
		}
	}
}

// addFile makes a file part of a job, under a label.
func (e *entry) addFile(job *Job, setting field, label, name string) {
	file := e.absolute(name)
	_, known := job.ingredients.files[label]
	if known || e.project.IsLedgerFile(file) {
		return
	}
	digest := e.digest(setting, name)
	job.ingredients.files[label] = digest
	job.Files = append(job.Files, JobFile{file, digest})
}
