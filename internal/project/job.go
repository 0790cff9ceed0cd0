package project

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// readJob checks a job's settings even on a source, where they describe how it is built elsewhere.
func (e *entry) readJob() {
	s := e.settings
	job := Job{
		Direct:      e.choice(s.get("writes"), "direct", "staged") == "direct",
		Batch:       e.count(s.get("batch"), 1, 1),
		Retries:     e.count(s.get("retries"), 0, 0),
		RetryDelay:  time.Second,
		FlatRetries: !e.flag(s.get("retry_backoff"), true),
		Concurrency: e.count(s.get("concurrency"), 1, 0),
	}
	if delay, ok := parse(e.reader, s.get("retry_delay"), calendar.ParseElapsed); ok {
		job.RetryDelay = delay
	}
	job.Timeout, _ = parse(e.reader, s.get("timeout"), calendar.ParseElapsed)
	job.Queue, _ = e.text(s.get("queue"))
	job.Assets, _ = e.text(s.get("assets"))

	work := e.oneOf(s, "a dataset has one job", "run", "sql", "sql_file")
	if work.absent() {
		return
	}
	text, _ := e.text(work)
	if work.name() == "run" {
		job.Run = text
		e.checkCommand(work, &job)
	} else {
		e.query, job.SQL = work, text
		if work.name() == "sql_file" && text != "" {
			job.SQL = e.readText(work, text)
		}
		e.checkQuery(&job)
	}
	job.Hash = e.hash(&job)
	e.dataset.Job, e.dataset.HasJob = &job, true
}

func (e *entry) checkCommand(run field, job *Job) {
	switch kind := e.dataset.Store.Kind; kind {
	case TableStore, DruidStore, ProbeStore:
		if writes := e.settings.get("writes"); writes.word() == "staged" {
			e.failf(writes.node, "remove writes", "a command's output cannot be staged for %s:", storeKeys[kind])
		}
		job.Direct = true
	case FileStore:
		if !job.Direct {
			e.fail(run.key, "Partita cannot replace a partition inside a file:", "use path: for an output, or add writes: direct if the command updates the file itself")
		}
	}
	variables := map[string]string{}
	claim := func(prefix, name string) {
		variable := prefix + EnvironmentName(name)
		if other, taken := variables[variable]; taken {
			e.failf(run.key, "rename one; an input takes another name with `NAME: {dataset: …}`", "%s and %s would both reach the command as %s", other, name, variable)
		}
		variables[variable] = name
	}
	for _, key := range e.dataset.Keys {
		claim("PARTITA_KEY_", key.Name)
	}
	for _, input := range e.dataset.Inputs {
		claim("PARTITA_INPUT_", input.Alias)
	}
}

func (e *entry) checkQuery(job *Job) {
	if kind := e.dataset.Store.Kind; kind == FileStore || kind == DruidStore || kind == ProbeStore {
		e.failf(e.query.key, "use path: or table: for its result, or write with a run: command", "a query cannot write to %s:", storeKeys[kind])
	}
	if job.Direct {
		e.fail(e.settings.get("writes").node, "writes: direct is for commands; a query's result always replaces its partition", "remove writes")
	}
	_, err := sqlscan.Fill(job.SQL, func(macro string) (string, bool) {
		known := slices.Contains([]string{"dstart", "dend", "start", "end"}, strings.ToLower(macro))
		for _, key := range e.dataset.Keys {
			known = known || strings.EqualFold(key.Name, macro)
		}
		return "", known
	})
	if err != nil {
		e.failWith(e.query.node, err)
	}
}

// hash is kept in the ledger, so its recipe must not change: that would make every partition stale.
func (e *entry) hash(job *Job) uint64 {
	recipe := "run\x00" + strings.TrimSpace(job.Run)
	if !e.query.absent() {
		query := sqlscan.Normalize(job.SQL)
		if query == "" && job.SQL != "" {
			e.fail(e.query.node, "the query is empty", "write a SELECT statement")
		}
		recipe = "sql\x00" + query
		if format := e.dataset.Store.Format; format != "parquet" && "."+format != path.Ext(e.dataset.Store.Location) {
			recipe += "\x00" + format
		}
	}
	files := map[string]uint64{}
	if job.Assets != "" {
		assets := e.settings.get("assets")
		for _, name := range e.folderFiles(assets, job.Assets) {
			// The job sees a copy, so where the folder lies is no part of it.
			files["assets "+name] = e.digest(assets, path.Join(job.Assets, name))
		}
	}
	for _, watch := range e.items(e.settings.get("watch")) {
		for _, name := range e.watchedFiles(watch) {
			files["watch "+name] = e.digest(watch, name)
		}
	}
	for _, input := range e.dataset.Inputs {
		if input.Python != "" {
			files["python "+input.Alias] = e.digests[e.absolute(input.Python)]
		}
	}
	text := []byte(recipe)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text = fmt.Appendf(text, "\x00%s\x00%x", name, files[name])
	}
	return xxh3.Hash(text)
}
