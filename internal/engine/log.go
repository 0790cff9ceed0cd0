package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
)

// So many of a partition's tasks are searched for one that is known by its build.
const recentTasks = 20

// Log returns the task that is running on a partition, or else is LastLog.
// With no spec, a running task counts only once it has printed something.
func (e *Engine) Log(ctx context.Context, req Request) (task *Task, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	running, err := s.findRunning(ctx, req.Spec != "")
	if err != nil {
		return nil, err
	}
	if running == nil {
		return s.lastTask(ctx)
	}
	return &running.Task, s.readLog(ctx, running)
}

// LastLog returns the newest finished task that covered a partition. With no spec it is one of the dataset's
// newest build, and with no dataset, of the newest build: a failed one if there is one.
func (e *Engine) LastLog(ctx context.Context, req Request) (task *Task, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	return s.lastTask(ctx)
}

// FailureOf returns a failed task's error with its job's last line of output, which tends to say more.
func FailureOf(task Task) string {
	text, last := task.Error, ""
	for line := range strings.Lines(task.Log) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "partita: ") {
			last = line
		}
	}
	if !strings.Contains(text, last) {
		text += ": " + last
	}
	return ShortenCause(text)
}

// ShortenCause cuts an error to what an alert or the page can show.
func ShortenCause(text string) string {
	const longest = 500
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}

func (s *session) lastTask(ctx context.Context) (task *Task, err error) {
	var tasks []Task
	if s.request.Target != "" {
		err = s.one(s.request.Target)
	}
	if err == nil && s.request.Spec == "" {
		tasks, err = s.ledger.LastTask(ctx, s.request.Target)
	} else if err == nil {
		tasks, err = s.tasksOfSpec(ctx)
	}
	if err != nil {
		return nil, err
	}
	if len(tasks) == 0 {
		return nil, fault.New(fault.Unmet, "no such task has run, or its record has been pruned").WithFix("`partita history` lists the builds that are kept")
	}
	return &tasks[0], nil
}

func (s *session) tasksOfSpec(ctx context.Context) ([]Task, error) {
	if err := s.aimAtLog(ctx); err != nil || s.targets[0].Selected.Empty() {
		return nil, err
	}
	d, selected := s.targets[0].Dataset, s.targets[0].Selected
	if failed := s.world.Failed(d, selected); !failed.Empty() {
		selected = failed
	}
	tuple, ordinal := selected.First()
	return s.book.TasksOf(ctx, d, tuple, ordinal, 1)
}

// aimAtLog loads the records of the request's dataset, or of all if it names none, unless that has been done.
func (s *session) aimAtLog(ctx context.Context) error {
	if s.book != nil {
		return nil
	}
	if s.request.Target != "" {
		_, err := s.aimAtOne(ctx)
		return err
	}
	if err := s.bind(ctx, nil); err != nil {
		return err
	}
	return s.load(ctx)
}

// runningTask is a task that a live build has in hand.
type runningTask struct {
	Task
	build ledger.LiveBuild
	// serial is that of its output, or 0 if it has printed nothing.
	serial  int64
	dataset *graph.Dataset
	// first is the first of its partitions that was asked about.
	first partition.Set
}

// findRunning returns a running task that the request is about, or nil. One that has printed something goes first.
func (s *session) findRunning(ctx context.Context, silentToo bool) (*runningTask, error) {
	builds, err := s.ledger.LiveBuilds(ctx)
	if err != nil || len(builds) == 0 {
		return nil, err
	}
	if err := s.aimAtLog(ctx); err != nil {
		return nil, err
	}
	for _, b := range builds {
		tasks, err := s.printingTasks(ctx, b)
		if err != nil {
			return nil, err
		}
		if len(tasks) > 0 {
			return tasks[0], nil
		}
	}
	for _, b := range builds {
		for _, d := range s.graph.Datasets {
			if claimed := s.askedInHand(b, d); silentToo && !claimed.Empty() {
				tuple, ordinal := claimed.First()
				task := Task{Build: b.ID, Dataset: d.Name, Partitions: d.Grid.ID(tuple, ordinal), Started: b.Started}
				return newRunningTask(task, b, d, claimed), nil
			}
		}
	}
	return nil, nil
}

func newRunningTask(task Task, b ledger.LiveBuild, d *graph.Dataset, asked partition.Set) *runningTask {
	task.Dataset, task.Running = d.Name, true
	if task.Attempts > 0 {
		task.Seconds = max(time.Since(task.Started), 0).Round(time.Millisecond).Seconds()
	}
	return &runningTask{Task: task, build: b, dataset: d, first: partition.One(asked.First())}
}

// askedInHand returns the partitions of a dataset that the request is about, and that a build has claimed.
func (s *session) askedInHand(b ledger.LiveBuild, d *graph.Dataset) partition.Set {
	if s.request.Target != "" && s.request.Target != d.Name {
		return nil
	}
	claimed := s.world.Record(d).ClaimOf(b.Owner)
	if s.request.Spec == "" && s.request.Where == nil || s.request.Target == "" {
		return claimed
	}
	return claimed.Intersect(s.targets[0].Selected)
}

// printingTasks returns a build's running tasks that the request is about, and that have printed something.
func (s *session) printingTasks(ctx context.Context, b ledger.LiveBuild) (tasks []*runningTask, err error) {
	outputs, err := s.ledger.Outputs(ctx, b.Owner)
	for _, output := range outputs {
		for _, d := range s.graph.Datasets {
			own := s.partitionsOf(output, d)
			if own.Empty() {
				continue
			}
			if asked := own.Intersect(s.askedInHand(b, d)); !asked.Empty() {
				task := newRunningTask(output.Task, b, d, asked)
				task.serial = output.Serial
				tasks = append(tasks, task)
				break
			}
		}
	}
	return tasks, err
}

// partitionsOf returns the partitions of a dataset that a running task writes.
func (s *session) partitionsOf(o ledger.Output, d *graph.Dataset) partition.Set {
	if cmp.Or(d.MadeBy, d.Name) != o.Task.Dataset {
		return nil
	}
	selection, _ := d.Grid.Select(o.Task.Partitions, d.Frame, s.graph.Now) // if the project has changed, it may name none
	return selection.Named
}

func (s *session) readLog(ctx context.Context, t *runningTask) (err error) {
	if t.serial != 0 {
		t.Log, err = s.ledger.LogOf(ctx, t.build.Owner, t.serial)
	}
	return err
}

// BuildLog returns some tasks of a build with their output: failures, then those that are running and have printed
// something, and then the rest.
func (e *Engine) BuildLog(ctx context.Context, id, now int64, limit int) (tasks []Task, err error) {
	builds, err := e.ledger.LiveBuilds(ctx)
	if err != nil {
		return nil, err
	}
	live := slices.IndexFunc(builds, func(b ledger.LiveBuild) bool { return b.ID == id })
	tasks, err = e.ledger.TasksOfBuild(ctx, id, limit)
	if err != nil || len(tasks) == 0 && live < 0 {
		return tasks, err
	}
	s := e.newSession(Request{Now: now})
	defer s.close(&err)
	if err := s.aimAtLog(ctx); err != nil {
		return nil, err
	}
	if live >= 0 {
		if tasks, err = s.addRunning(ctx, tasks, builds[live], limit); err != nil {
			return nil, err
		}
	}
	for i, task := range tasks {
		if task.Running {
			continue
		}
		if tasks[i].Log, err = s.outputOf(ctx, task); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// addRunning puts a build's running tasks behind the failures, with which its finished tasks begin.
func (s *session) addRunning(ctx context.Context, tasks []Task, b ledger.LiveBuild, limit int) ([]Task, error) {
	running, err := s.printingTasks(ctx, b)
	if err != nil {
		return nil, err
	}
	place := 0
	for place < len(tasks) && tasks[place].Error != "" {
		place++
	}
	for i, t := range running[:min(len(running), limit-place)] {
		if err := s.readLog(ctx, t); err != nil {
			return nil, err
		}
		tasks = slices.Insert(tasks, place+i, t.Task)
	}
	return tasks[:min(len(tasks), limit)], nil
}

// outputOf finds a task's output among the recent ones of its partition. It is "" once the project has no such partition.
func (s *session) outputOf(ctx context.Context, task Task) (string, error) {
	d := s.graph.Dataset(task.Dataset)
	if d == nil {
		return "", nil
	}
	selection, _ := d.Grid.Select(task.Partitions, d.Frame, s.graph.Now)
	if selection.Named.Empty() {
		return "", nil
	}
	tuple, ordinal := selection.Named.First()
	known, err := s.book.TasksOf(ctx, d, tuple, ordinal, recentTasks)
	if i := slices.IndexFunc(known, func(t Task) bool { return t.Build == task.Build && t.Seq == task.Seq }); i >= 0 {
		return known[i].Log, nil
	}
	return "", err
}
