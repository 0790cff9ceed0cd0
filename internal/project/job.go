package project

import (
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/kinds"
	"github.com/partita-dev/partita/internal/store/table"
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
	e.dataset.Checks.Timeout = job.Timeout
	job.Queue, _ = e.text(s.get("queue"))
	job.Assets, _ = e.text(s.get("assets"))
	job.InEnvironments = e.flag(s.get("in_environments"), false)
	job.EachDay = e.flag(s.get("each_day"), false)
	job.Exclusive = e.flag(s.get("exclusive"), false)
	job.ExecutesOnSchedule = e.choice(s.get("execution_time"), "clock", "scheduled") == "scheduled"

	work := e.oneOf(s, "a dataset has one job", jobKeys...)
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
			e.dataset.noteOrigin(job.SQL, origin{text, 1, 1})
		} else {
			e.noteOrigin(text, work.node)
		}
		e.checkQuery(&job)
	}
	e.readIngredients(&job)
	job.ingredients.dialect = table.Tokens(e.dataset.Store)
	job.Hash = job.hash(nil)
	e.dataset.Job, e.dataset.HasJob = &job, true
}

// checkWrites settles whether a command writes to the dataset's store directly.
func (e *entry) checkWrites(run field, job *Job) {
	kind := e.dataset.Store.Kind
	switch kind.Commands {
	case store.Direct:
		if writes := e.settings.get("writes"); writes.word() == "staged" {
			e.failf(writes.node, "remove writes", "a command's output cannot be staged for %s:", kind.Key)
		}
		job.Direct = true
	case store.DirectIfStated:
		if !job.Direct {
			fix := "use path: for an output, or add writes: direct if the command updates the " + kind.Key + " itself"
			e.failf(run.key, fix, "Partita cannot replace a partition inside a %s:", kind.Key)
		}
	}
}

func (e *entry) checkCommand(run field, job *Job) {
	e.checkWrites(run, job)
	e.refuseEach(run, job.Run)
	if job.Exclusive && e.settings.get("connection").absent() {
		e.fail(e.settings.get("exclusive").node, "exclusive needs a connection", "name the connection whose DuckDB file the command opens")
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
	kind := e.dataset.Store.Kind
	if !kind.TakesQueries {
		keys := kinds.Keys(func(k *store.Kind) bool { return k.TakesQueries })
		e.failf(e.query.key, "use "+spellKeys(keys, " or ")+" for its result, or write with a run: command",
			"a query cannot write to %s:", kind.Key)
	}
	if job.Direct {
		e.fail(e.settings.get("writes").node, "writes: direct is for commands; a query's result always replaces its partition", "remove writes")
	}
	if job.EachDay {
		e.fail(e.settings.get("each_day").node, "each_day is for commands; a query runs once", "remove each_day")
	}
	if job.SQL != "" && sqlscan.Normalize(job.SQL) == "" {
		e.fail(e.query.node, "the query is empty", "write a SELECT statement")
	}
	e.checkMacros(e.query, job.SQL)
	if column := e.dataset.Store.TimeColumn; column != "" {
		e.dataset.TimeFilledIn = !sqlscan.WordsOf(job.SQL).MayGive(column)
	}
	if job.Batch > 1 {
		e.checkQueryBatch(job)
	}
}

// readAltered reads on_altered, whose default depends on the job.
func (e *entry) readAltered() {
	d, f := e.dataset, e.settings.get("on_altered")
	choice := e.choice(f, "accept", "rebuild")
	d.AcceptsAltered = choice == "accept" || choice == "" && d.Job != nil && d.Job.Direct
	kind := d.Store.Kind
	if choice == "rebuild" && !kind.SetsAside {
		e.failf(f.node, "remove on_altered, and use `partita restate` for what is to be rebuilt",
			"on_altered cannot be rebuild with %s:, where nothing can be set aside first", kind.Key)
	}
}
