package project

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/sqlscan"
)

// isAuto reports whether an entry of `watch` is the word auto, and not a file or folder of that name.
func (r reader) isAuto(watch field) bool {
	return watch.word() == "auto" && !r.isFolder(watch.node.Value) && !isRegular(r.absolute(watch.node.Value))
}

// watchNamedFiles completes the jobs that have `watch: auto`. It needs every dataset's store.
func (l *loader) watchNamedFiles() {
	isData := l.dataTest()
	for _, e := range l.entries {
		if e.autoWatch.absent() {
			continue
		}
		job := e.dataset.Job
		e.checkNesting(e.autoWatch, job.Run)
		for _, name := range e.namedFiles(job.Run, job.SQL, isData) {
			e.addFile(job, e.autoWatch, "watch "+name, name)
		}
		job.Hash = job.hash(nil)
	}
}

// checkNesting refuses a command whose scripts count, if some could lie too deep to be found.
func (e *entry) checkNesting(at field, command string) {
	if _, whole := splitShell(command, 0); !whole {
		e.failf(at.node, "move the command into a script", "the command nests $( ) too deep, and the limit is %d", maxSubstitutions)
	}
}

// warnOfUnwatchedFiles covers the jobs that say nothing of `watch`.
func (l *loader) warnOfUnwatchedFiles() {
	const mostWarnings = 10 // for one job, whose pattern may match thousands
	isData := l.dataTest()
	for _, e := range l.entries {
		job := e.dataset.Job
		if job == nil || e.isMadeByAnother() || !e.settings.get("watch").absent() {
			continue
		}
		work := e.query
		if work.absent() {
			work = e.settings.get("run")
		}
		names := slices.DeleteFunc(e.namedFiles(job.Run, job.SQL, isData), func(name string) bool {
			return slices.ContainsFunc(job.Files, func(f JobFile) bool { return f.Path == e.absolute(name) })
		})
		for _, name := range names[:min(len(names), mostWarnings)] {
			e.warn(work.node, "the job uses "+name+", but an edit of that file makes nothing stale",
				"add watch: auto, which counts once as a change of the job; or watch: [] to leave it so")
		}
	}
}

// dataTest returns a test of whether a file is some dataset's data. It remembers, since many jobs share a script.
func (l *loader) dataTest() func(name string) bool {
	data := sync.OnceValue(func() *Data { return l.project.data(true) })
	answers := map[string]bool{}
	return func(name string) bool {
		answer, known := answers[name]
		if !known {
			answer = data().Holds(l.project.Resolve(name))
			answers[name] = answer
		}
		return answer
	}
}

// namedFiles returns the scripts that a command names and the files that a query reads, in order.
func (e *entry) namedFiles(command, query string, isData func(name string) bool) []string {
	names := findScripts(e.project, command)
	for _, pattern := range sqlscan.Files(query) {
		names = append(names, e.existingFiles(pattern)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return isScratch(name) || isData(name)
	})
}

// existingFiles returns the files that a query's pattern matches. What is wrong with it is for the query to report.
func (e *entry) existingFiles(pattern string) []string {
	if strings.Contains(pattern, "://") {
		return nil
	}
	names := []string{path.Clean(pattern)}
	if isGlob(pattern) && !isRegular(e.absolute(pattern)) {
		names, _ = e.glob(names[0])
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isRegular(e.absolute(name)) })
}
