package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A running task that has printed something has two notes, so that tasks can be listed without their output.
// They are named running/OWNER/SERIAL/task and running/OWNER/SERIAL/log.
const runningNotes = "running/"

// Output is a running task's output so far.
type Output struct {
	Task Task
	// Serial tells it from the others of its build.
	Serial int64
	// Seq is the Task's, whose own JSON leaves it out.
	Seq int64
}

func outputNote(owner string, serial int64, part string) string {
	return fmt.Sprintf("%s%s/%d/%s", runningNotes, owner, serial, part)
}

// SaveOutput keeps some outputs of a build's running tasks, and drops those with some serials.
func (l *Ledger) SaveOutput(ctx context.Context, owner string, outputs []Output, ended []int64) error {
	return l.write(ctx, func(q querier, _ int64) error {
		for _, serial := range ended {
			const drop = "DELETE FROM partita_notes WHERE name IN ($1, $2)"
			if _, err := q.ExecContext(ctx, drop, outputNote(owner, serial, "task"), outputNote(owner, serial, "log")); err != nil {
				return err
			}
		}
		for _, o := range outputs {
			if _, err := q.ExecContext(ctx, setNote, outputNote(owner, o.Serial, "log"), []byte(o.Task.Log)); err != nil {
				return err
			}
			o.Seq, o.Task.Log = o.Task.Seq, ""
			task, _ := json.Marshal(o) // it holds only text, numbers and the time
			if _, err := q.ExecContext(ctx, setNote, outputNote(owner, o.Serial, "task"), task); err != nil {
				return err
			}
		}
		return nil
	})
}

// Outputs lists a build's running tasks that have printed something, oldest first and without their logs.
// A task may be listed for a moment after its claim has ended.
func (l *Ledger) Outputs(ctx context.Context, owner string) (outputs []Output, err error) {
	var note []byte
	err = l.ask(ctx, func(q querier) error {
		const query = "SELECT value FROM partita_notes WHERE name LIKE $1"
		return each(ctx, q, query, []any{runningNotes + owner + "/%/task"}, []any{&note}, func() error {
			var o Output
			err := json.Unmarshal(note, &o)
			o.Task.Seq = o.Seq
			outputs = append(outputs, o)
			return err
		})
	})
	slices.SortFunc(outputs, func(a, b Output) int { return a.Task.Started.Compare(b.Task.Started) })
	return outputs, err
}

// LogOf returns the log of one of Outputs, or "" once that has been dropped.
func (l *Ledger) LogOf(ctx context.Context, owner string, serial int64) (string, error) {
	log, err := l.Note(ctx, outputNote(owner, serial, "log"))
	return string(log), err
}

// LiveBuild is a build whose process is alive.
type LiveBuild struct {
	ID      int64
	Owner   string
	Started time.Time
}

// LiveBuilds returns the running builds, newest first.
func (l *Ledger) LiveBuilds(ctx context.Context) (live []LiveBuild, err error) {
	err = l.ask(ctx, func(q querier) (err error) {
		live, err = l.liveBuilds(ctx, q)
		return err
	})
	return live, err
}

func (l *Ledger) liveBuilds(ctx context.Context, q querier) (live []LiveBuild, err error) {
	var unended []LiveBuild
	var b LiveBuild
	var started int64
	const query = "SELECT id, owner, started FROM partita_builds WHERE outcome = $1 ORDER BY id DESC"
	err = each(ctx, q, query, []any{Running}, []any{&b.ID, &b.Owner, &started}, func() error {
		b.Started = time.UnixMilli(started).UTC()
		unended = append(unended, b)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, b := range unended {
		alive, err := l.backend.held(ctx, q, b.Owner)
		if err != nil {
			return nil, err
		}
		if alive {
			live = append(live, b)
		}
	}
	return live, nil
}

// dropStrayOutput drops what builds that have ended or died have left of their running tasks.
func (l *Ledger) dropStrayOutput(ctx context.Context, q querier) error {
	var name string
	stray := map[string]bool{}
	err := each(ctx, q, "SELECT name FROM partita_notes WHERE name LIKE $1", []any{runningNotes + "%"}, []any{&name}, func() error {
		stray[strings.Split(name, "/")[1]] = true
		return nil
	})
	if err != nil || len(stray) == 0 {
		return err
	}
	live, err := l.liveBuilds(ctx, q)
	if err != nil {
		return err
	}
	for _, b := range live {
		delete(stray, b.Owner)
	}
	for owner := range stray {
		if _, err := q.ExecContext(ctx, "DELETE FROM partita_notes WHERE name LIKE $1", runningNotes+owner+"/%"); err != nil {
			return err
		}
	}
	return nil
}
