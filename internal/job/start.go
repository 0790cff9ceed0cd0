package job

import "errors"

// Urgency ranks tasks that wait for the same slots. The lowest goes first.
type Urgency int

// The urgencies.
const (
	JustDue  Urgency = iota + 1 // scheduled, and has only just fallen due
	Asked                       // of a build that someone asked for
	Backfill                    // scheduled, and older
)

// ErrWithdrawn is a runner's answer for a task that was withdrawn before its job began, so that nothing was touched.
var ErrWithdrawn = errors.New("the task was withdrawn")

// ErrCutShort is its answer for one that was withdrawn, but whose job may have begun. It was stopped, and has not failed.
var ErrCutShort = errors.New("the job was stopped, as its task was withdrawn")

// Start is what a runner needs to know of a task until its job has begun. It stays in the build's process.
type Start struct {
	Urgency Urgency
	// Withdrawn, once closed, asks that the job not begin. One that has begun runs on.
	Withdrawn <-chan struct{}
	// Begun, if set, is to be called once the job is known to have begun, and may be called again.
	// A runner that queues tasks may take some seconds to find that out.
	Begun func()
}

// IsWithdrawn reports whether Withdrawn is closed.
func (s Start) IsWithdrawn() bool {
	select {
	case <-s.Withdrawn:
		return true
	default:
		return false
	}
}

// Begin calls Begun, if that is set.
func (s Start) Begin() {
	if s.Begun != nil {
		s.Begun()
	}
}
