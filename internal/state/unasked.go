package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// This file holds the brakes: what keeps a scheduler from building a partition until something changes or someone asks.

const (
	// RestAfter is how many tasks must fail alike, one after another, for their dataset to rest.
	RestAfter = 10
	// The pause before a resting dataset's next trial doubles from the first of these to the second, in seconds.
	firstRest   = 60
	longestRest = 30 * 60
)

// Streak is a run of scheduled tasks that have failed alike.
type Streak struct {
	// Job is the version of the job and its checks that failed, and Cause a hash of how.
	Job, Cause uint64
	Tasks      int64
	// Trials counts the tasks that were let through since the dataset began to rest. The next is due at Until.
	Trials, Until int64
}

// With returns the streak after one more failure. Once it has caused a rest, only a success ends it.
func (s Streak) With(cause uint64) Streak {
	if cause != s.Cause && !s.Rests() {
		return Streak{Job: s.Job, Cause: cause, Tasks: 1}
	}
	s.Tasks++
	return s
}

// Rests reports whether the streak is long enough for its dataset to rest.
func (s Streak) Rests() bool { return s.Tasks >= RestAfter }

func (s Streak) pause() int64 { return min(int64(firstRest)<<min(s.Trials, 16), longestRest) }

// Streak returns a dataset's streak. An edit of the job ends it.
func (w *World) Streak(d *graph.Dataset) Streak {
	stamp := w.failureStamp(d)
	job := stamp.Job ^ stamp.Settings
	if streak := w.record(d).Streak; streak.Job == job {
		return streak
	}
	return Streak{Job: job}
}

// Resting reports whether a scheduler is to start no task of a dataset, not even a trial.
func (w *World) Resting(d *graph.Dataset) bool {
	streak := w.Streak(d)
	return streak.Rests() && w.Graph.Now < streak.Until
}

// FailUnasked adds to a dataset's streak a scheduled task that used up its retries at some instant.
func (w *World) FailUnasked(d *graph.Dataset, s partition.Set, cause uint64, at int64) {
	r := w.record(d)
	if w.Pardoned(d, s) {
		r.Pardoned = r.Pardoned.Subtract(s)
		return
	}
	r.Streak = w.Streak(d).With(cause)
	if r.Streak.Tasks == 1 {
		r.InStreak = nil
	}
	r.InStreak = r.InStreak.Union(s)
	if r.Streak.Rests() {
		r.Streak.Until = at + r.Streak.pause()
	}
}

// Pardoned reports whether a task is a second chance after a rest. Its failure is then its own, and starts no other.
func (w *World) Pardoned(d *graph.Dataset, s partition.Set) bool {
	return !w.Streak(d).Rests() && s.Subtract(w.record(d).Pardoned).Empty()
}

// BeginTrial records that a resting dataset has been let run one task at some instant.
func (w *World) BeginTrial(d *graph.Dataset, at int64) {
	r := w.record(d)
	r.Streak.Trials++
	r.Streak.Until = at + r.Streak.pause()
}

// EndStreak follows a success. If the dataset was resting, the cause has passed, so what failed of it is tried again.
func (w *World) EndStreak(d *graph.Dataset) {
	r := w.record(d)
	if w.Streak(d).Rests() {
		w.Fold(d)
		r.Failures = w.relayer(d, r.Failures, r.InStreak)
		r.Pardoned = r.Pardoned.Union(r.InStreak)
	}
	r.Streak, r.InStreak = Streak{}, nil
}

// Cancel records that someone stopped the build of some partitions. Like a failure, that lasts until their inputs or their job change.
func (w *World) Cancel(d *graph.Dataset, s partition.Set) {
	w.Fold(d)
	r := w.record(d)
	s = s.Subtract(w.Failed(d, s)).Subtract(r.Claimed(""))
	var layers []Layer
	ByReader(d, s, func(outputs partition.Set, early bool) {
		layers = append(layers, w.stillFailing(d, w.newLayer(d, Built, outputs, early)))
	})
	r.Failures = w.relayer(d, r.Failures, s, layers...)
	r.Cancelled = r.Cancelled.Union(s)
}

// Cancelled returns those of some partitions whose build was stopped, and whose job and inputs are as they were then.
func (w *World) Cancelled(d *graph.Dataset, among partition.Set) partition.Set {
	return w.givenUp(d, among.Intersect(w.record(d).Cancelled))
}

// Failed returns those of some partitions that used up their retries with the job, the checks and the inputs that they have now.
func (w *World) Failed(d *graph.Dataset, among partition.Set) partition.Set {
	return w.givenUp(d, among.Subtract(w.record(d).Cancelled))
}

func (w *World) givenUp(d *graph.Dataset, among partition.Set) (found partition.Set) {
	for _, l := range w.record(d).Failures {
		if l.Stamp == w.failureStamp(d) {
			own := l.Set.Intersect(among).Intersect(d.Expected)
			found = found.Union(own.Subtract(w.driftOf(d, l, own, anyEdge).others))
		}
	}
	return found
}

// Braked returns those of some partitions that a scheduler leaves alone: those that have failed, and those that are only put off.
func (w *World) Braked(d *graph.Dataset, among partition.Set) (failed, putOff partition.Set) {
	r := w.record(d)
	failed = w.Failed(d, among)
	if r.Paused || w.Resting(d) {
		return failed, among
	}
	if w.Streak(d).Rests() { // any of them may be the trial
		failed = failed.Subtract(r.InStreak)
	}
	return failed, w.Cancelled(d, among)
}

// TooOld returns those of some partitions that a scheduler does not rebuild, by `auto_rebuild`.
// It does run a job that lacks another of its outputs.
func (w *World) TooOld(d *graph.Dataset, among partition.Set) partition.Set {
	if d.AutoRebuild == nil {
		return nil
	}
	old := among.Before(d.EndedBefore(*d.AutoRebuild))
	for _, sibling := range d.Siblings {
		old = w.Exists(sibling, old)
	}
	return old
}

// KeptForAge returns the kept partitions of a scheduler's world that nothing but `auto_rebuild` keeps.
func (w *World) KeptForAge(d *graph.Dataset, health Health) partition.Set {
	old := w.TooOld(d, health.Kept).Subtract(health.Lossy)
	if old.Empty() {
		return nil
	}
	return old.Subtract(d.AnyOutput(func(d *graph.Dataset) partition.Set { return w.protected(d, old) }))
}

// Pause stops a scheduler from building a dataset.
func (w *World) Pause(d *graph.Dataset) { w.record(d).Paused = true }

// Resume lets a scheduler build a dataset again, whether it was paused, resting or cancelled.
func (w *World) Resume(d *graph.Dataset) {
	w.Fold(d)
	r := w.record(d)
	r.Failures = w.relayer(d, r.Failures, r.Cancelled)
	r.Paused, r.Cancelled = false, nil
	// It is asked for, so if it fails as before it is to rest as before.
	w.EndStreak(d)
	r.Pardoned = nil
}

// ForgetFailures drops the failures of every version of a job. What was cancelled under this version stays so.
func (w *World) ForgetFailures(d *graph.Dataset) {
	w.Fold(d)
	r := w.record(d)
	r.Failures = slices.DeleteFunc(slices.Clone(r.Failures), func(l Layer) bool { return l.Stamp != w.failureStamp(d) })
	r.Failures = w.relayer(d, r.Failures, d.Expected.Subtract(r.Cancelled))
	r.Streak, r.InStreak, r.Pardoned = Streak{}, nil, nil
}

// SetStarting records whether a scheduled build may yet start jobs under its claim.
func (w *World) SetStarting(d *graph.Dataset, owner string, starting bool) {
	r := w.record(d)
	if i := slices.IndexFunc(r.Claims, func(c Claim) bool { return c.Owner == owner }); i >= 0 {
		r.Claims = slices.Clone(r.Claims)
		r.Claims[i].Starting = starting
	}
}
