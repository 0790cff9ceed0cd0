package project

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// checkQueryBatch warns of a query that may give other rows in a batch than for one partition at a time.
// Where files could not be told apart at all, it takes the batch away.
func (e *entry) checkQueryBatch(job *Job) {
	if !e.dataset.Stored {
		job.Batch = 1
		return
	}
	at := e.settings.get("batch").node
	cause, fix := e.whyRowsCannotBeSorted(job)
	switch {
	case cause == "":
		e.warnOfBatchedInputs(job)
	case e.dataset.Store.Kind.IsTable():
		e.warn(at, "batch does not suit this query, because "+cause, fix+", or remove batch")
	default:
		job.Batch = 1
		e.warn(at, "batch has no effect, because "+cause, fix+", or remove batch")
	}
}

func (e *entry) whyRowsCannotBeSorted(job *Job) (cause, fix string) {
	column := e.dataset.Store.TimeColumn
	switch {
	case column == "":
		return "no time_column sorts the query's rows into partitions", "add time_column: NAME"
	case e.dataset.TimeFilledIn:
		return "the query gives no column " + column + " to sort its rows into partitions", "select that column"
	case sqlscan.Standard.MakesFromTimes(job.SQL, column):
		return "the query makes " + column + " of a time macro, which has one value for a whole batch", "take it from the input's rows"
	}
	return "", ""
}

// warnOfBatchedInputs finds a rule whose meaning the query would have to repeat, and shows no sign of.
func (e *entry) warnOfBatchedInputs(job *Job) {
	at, words := e.settings.get("batch").node, sqlscan.WordsOf(job.SQL)
	for _, input := range e.dataset.Inputs {
		if input.Dataset == e.dataset.Name { // such a partition waits for the one before, so they are never in one batch
			continue
		}
		switch input.Time.Kind {
		case graph.TimeAsOf:
			if !words.Has("asof") {
				e.warn(at, "in a batch, "+input.Alias+" holds the versions of all its partitions, and a plain join would count each",
					"match them by time with an ASOF JOIN, or remove batch")
			}
		case graph.TimeRange, graph.TimeSince, graph.TimeLast:
			if !words.HasTimes {
				e.warn(at, "in a batch, "+input.Alias+" holds the windows of all its partitions together",
					"work out each period's window in the query, and keep the rows from {{start}} up to {{end}}; or remove batch")
			}
		}
	}
}
