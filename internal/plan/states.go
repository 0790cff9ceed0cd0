package plan

import "github.com/partita-dev/partita/internal/partition"

// State is the one word that says most about a partition. Commands, the API, metrics and the page all use these.
type State string

// How fresh a partition is.
const (
	Fresh       State = "fresh"
	Stale       State = "stale"
	Kept        State = "kept" // stale, but not to be overwritten
	Missing     State = "missing"
	Unavailable State = "unavailable" // its store holds it, and cannot serve it just now
	Rejected    State = "rejected"    // a source's that has failed a check
	Unreadable  State = "unreadable"  // to a scheduler: its store, or that of something that it reads, cannot be read
	NotDue      State = "not due"
	NotExpected State = "not expected" // outside the marks, skipped, or gone past its retention
)

// A plan's verdicts.
const (
	ToBuild State = "build"
	Blocked State = "blocked" // it needs what cannot be had
	Waiting State = "waiting" // it needs what is yet to come
	Absent  State = "absent"  // a source's partition that is needed, due and not there
)

// What builds have to do with it.
const (
	Running State = "running" // a build has claimed it
	Failed  State = "failed"  // its task used up its retries
)

// States lists those among which Classify parts the expected partitions, the most pressing first.
var States = [...]State{Unreadable, Running, Failed, Rejected, Blocked, Missing, Unavailable, Stale, Waiting, Kept, Fresh, NotDue}

// Classify returns the partitions in each of States. Each is in one. status must be that of one of the plan's targets.
func (p *Plan) Classify(status Status) (sets [len(States)]partition.Set) {
	d := status.Dataset
	step := p.Steps[d.Index]
	overlapping := map[State]partition.Set{
		Running:     p.World.Record(d).Claimed(""),
		Failed:      status.Failed.Subtract(status.Fresh),
		Rejected:    status.Rejected,
		Blocked:     step.Blocked,
		Missing:     status.MissingOutright().Subtract(step.Waiting),
		Unavailable: status.Unavailable,
		Stale:       status.Stale.Subtract(step.Waiting),
		Waiting:     step.Waiting,
		Kept:        status.Kept,
		Fresh:       status.Fresh,
		NotDue:      d.Expected.From(d.DueBefore),
	}
	var taken partition.Set
	for i, state := range States {
		sets[i] = overlapping[state].Subtract(taken)
		taken = taken.Union(sets[i])
	}
	return sets
}
