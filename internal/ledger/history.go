package ledger

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/span"
)

// The outcomes of a build.
const (
	Running     = "running"
	Succeeded   = "succeeded"
	Failed      = "failed"
	Incomplete  = "incomplete" // something asked for was blocked
	Interrupted = "interrupted"
	Cancelled   = "cancelled" // someone stopped it through a server
	Died        = "died"
)

// Build is one past or running build.
type Build struct {
	ID      int64     `json:"id"`
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome"`
	Built   int64     `json:"built"`
	Failed  int64     `json:"failed"`
	Provenance
}

// Provenance is who ran a build, where, and on which commit. Each is "" where it is not known.
type Provenance struct {
	User   string `json:"user,omitempty"`
	Host   string `json:"host,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// Task is one task, which has finished unless it is Running.
type Task struct {
	Build      int64     `json:"build"`
	Dataset    string    `json:"dataset"`
	Partitions string    `json:"partitions"` // a spec
	Started    time.Time `json:"started"`
	Seconds    float64   `json:"seconds"`
	Attempts   int       `json:"attempts"`
	Error      string    `json:"error,omitempty"`
	Log        string    `json:"log,omitempty"`
	// Running is set while its build has it in hand. Log is then its output so far. With no Attempts, nothing has
	// been heard from it: it may still be queued, and Started is its build's.
	Running bool `json:"running"`
	// Seq is the ledger's sequence number when it was claimed.
	Seq int64 `json:"-"`
}

// StartBuild records that a build has begun, and returns its number. It must be called within Update.
func (b *Book) StartBuild(ctx context.Context, owner, command string, by Provenance) (id int64, err error) {
	err = b.tx.QueryRowContext(ctx, `INSERT INTO partita_builds
		SELECT coalesce(max(id), 0) + 1, $1, $2, $3, 0, $4, 0, 0, $5, $6, $7 FROM partita_builds RETURNING id`,
		owner, plainText(command), time.Now().UnixMilli(), Running, plainText(by.User), plainText(by.Host), plainText(by.Commit)).Scan(&id)
	return id, err
}

// CountBuilt adds to a build's totals. It must be called within Update.
func (b *Book) CountBuilt(ctx context.Context, id, built, failed int64) error {
	_, err := b.tx.ExecContext(ctx, "UPDATE partita_builds SET built = built + $1, failed = failed + $2 WHERE id = $3", built, failed, id)
	return err
}

// AddTask records a finished task. It must be called within Update.
func (b *Book) AddTask(ctx context.Context, d *graph.Dataset, tuple int64, periods span.Range, serial int64, t Task) error {
	keys := storedKeys(b.tx, d.Grid.Space.Spec(tuple))
	_, err := b.tx.ExecContext(ctx, "INSERT INTO partita_tasks VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
		t.Build, serial, b.pages[d.Index].ID, d.Name, keys, labelOf(d.Calendar, periods.Lo), labelOf(d.Calendar, periods.Hi),
		plainText(t.Partitions), t.Seq, t.Started.UnixMilli(), int64(t.Seconds*1000), t.Attempts,
		plainText(t.Error), append([]byte{}, t.Log...))
	return err
}

// plainText makes text fit to be shown.
func plainText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", "?")
}

// EndBuild records how a build ended, and drops the builds that are both beyond the newest keep and older than age.
func (l *Ledger) EndBuild(ctx context.Context, id int64, outcome string, keep int, age time.Duration) error {
	return l.write(ctx, func(q querier, _ int64) error {
		now := time.Now()
		const end = "UPDATE partita_builds SET ended = $1, outcome = $2 WHERE id = $3"
		if _, err := q.ExecContext(ctx, end, now.UnixMilli(), outcome, id); err != nil {
			return err
		}
		if err := l.dropStrayOutput(ctx, q); err != nil {
			return err
		}
		// Searching from the oldest visits only the builds that are to go.
		var firstKept int64
		err := q.QueryRowContext(ctx, "SELECT coalesce(min(id), 0) FROM partita_builds WHERE id > $1 OR started > $2",
			id-int64(max(keep, 1)), now.Add(-age).UnixMilli()).Scan(&firstKept)
		for _, prune := range []string{"DELETE FROM partita_tasks WHERE build < $1", "DELETE FROM partita_builds WHERE id < $1"} {
			if err == nil {
				_, err = q.ExecContext(ctx, prune, firstKept)
			}
		}
		return err
	})
}

// anyRunning reports whether a live process is running a build.
func (l *Ledger) anyRunning(ctx context.Context, q querier) (bool, error) {
	live, err := l.liveBuilds(ctx, q)
	return len(live) > 0, err
}

// Running reports whether any build is.
func (l *Ledger) Running(ctx context.Context) (running bool, err error) {
	err = l.ask(ctx, func(q querier) (err error) {
		running, err = l.anyRunning(ctx, q)
		return err
	})
	return running, err
}

// Builds returns the newest builds, newest first.
func (l *Ledger) Builds(ctx context.Context, limit int) ([]Build, error) {
	return l.BuildsUpTo(ctx, math.MaxInt64, limit)
}

// BuildsUpTo returns a build and those before it, newest first.
func (l *Ledger) BuildsUpTo(ctx context.Context, id int64, limit int) ([]Build, error) {
	builds, owners := []Build{}, []string(nil)
	var b Build
	var owner string
	var started, ended int64
	fields := []any{&b.ID, &owner, &b.Command, &started, &ended, &b.Outcome, &b.Built, &b.Failed, &b.User, &b.Host, &b.Commit}
	err := l.read(ctx, func(q querier, m meta) error {
		provenance := "run_by, host, git_commit"
		if m.format == 1 {
			provenance = "'', '', ''"
		}
		query := "SELECT id, owner, command, started, ended, outcome, built, failed, " + provenance +
			" FROM partita_builds WHERE id <= $1 ORDER BY id DESC LIMIT $2"
		return each(ctx, q, query, []any{id, limit}, fields, func() error {
			b.Started, b.Ended = time.UnixMilli(started).UTC(), time.Time{}
			if ended != 0 {
				b.Ended = time.UnixMilli(ended).UTC()
			}
			builds, owners = append(builds, b), append(owners, owner)
			return nil
		})
	})
	for i := range builds {
		if err == nil && builds[i].Outcome == Running {
			var alive bool
			alive, err = l.Held(ctx, owners[i])
			if !alive {
				builds[i].Outcome = Died
			}
		}
	}
	return builds, l.explain(err)
}

func (l *Ledger) tasks(ctx context.Context, log, rest string, args ...any) ([]Task, error) {
	tasks := []Task{}
	var t Task
	var started, millis int64
	var output []byte
	query := "SELECT build, name, spec, seq, started, millis, attempts, error, " + log +
		" FROM partita_tasks WHERE " + rest
	fields := []any{&t.Build, &t.Dataset, &t.Partitions, &t.Seq, &started, &millis, &t.Attempts, &t.Error, &output}
	err := l.ask(ctx, func(q querier) error {
		return each(ctx, q, query, args, fields, func() error {
			t.Started, t.Seconds, t.Log = time.UnixMilli(started).UTC(), float64(millis)/1000, string(output)
			tasks = append(tasks, t)
			return nil
		})
	})
	return tasks, err
}

// TasksOfBuild returns a build's tasks without their logs, failures first.
func (l *Ledger) TasksOfBuild(ctx context.Context, id int64, limit int) ([]Task, error) {
	return l.tasks(ctx, "''", "build = $1 ORDER BY error = '', serial LIMIT $2", id, limit)
}

// LastTask returns the task that best stands for the newest build of a dataset, or of any if name is "": a failed one if there is one.
func (l *Ledger) LastTask(ctx context.Context, name string) ([]Task, error) {
	return l.tasks(ctx, "log", "$1 IN (name, '') ORDER BY build DESC, error = '', serial DESC LIMIT 1", name)
}

// TasksOf returns the newest tasks that covered a partition, newest first.
func (b *Book) TasksOf(ctx context.Context, d *graph.Dataset, tuple, ordinal int64, limit int) ([]Task, error) {
	const covering = "dataset = $1 AND keys IN ($2, $3) AND hi > $4 AND lo <= $4 ORDER BY build DESC, serial DESC LIMIT $5"
	keys, label := d.Grid.Space.Spec(tuple), labelOf(d.Calendar, ordinal)
	return b.ledger.tasks(ctx, "log", covering, b.pages[d.Index].ID, keys, shortKeys(keys), label, limit)
}

// Pace returns how long a task of a dataset tends to take, from a sample of past ones, or 0.
func (b *Book) Pace(ctx context.Context, d *graph.Dataset) (time.Duration, error) {
	p := &b.pages[d.Index]
	if p.lastChange == 0 {
		return 0, nil
	}
	var millis float64
	const query = `SELECT coalesce(avg(millis + 0.5), 0) FROM (SELECT millis FROM partita_tasks
		WHERE dataset = $1 AND error = '' ORDER BY keys DESC, hi DESC LIMIT 50) AS sample`
	err := b.ask(ctx, func(q querier) error { return q.QueryRowContext(ctx, query, p.ID).Scan(&millis) })
	return time.Duration(millis * float64(time.Millisecond)), err
}
