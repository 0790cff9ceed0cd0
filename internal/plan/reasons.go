package plan

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// Verdicts lists what Reasons can say of a partition, in the order in which it is told.
var Verdicts = [...]State{ToBuild, Blocked, Waiting, Absent, Rejected, Unavailable, Kept}

// Reason is why some partitions have their verdict.
type Reason struct {
	Verdict State
	Set     partition.Set
	Ground  Ground
	// These go with the grounds Dirty, Held and Guarded.
	Stale state.Cause
	Hold  Hold
	Guard Guard
}

// Ground is a kind of Reason.
type Ground int8

// The grounds.
const (
	Undelivered Ground = iota
	FailedCheck
	NotLoaded
	NotThere
	OverwritesLossy
	OverwritesProtected
	Dirty // stale on its own account
	Forced
	StaleUpstream
	WithSibling
	Held         // by one of its inputs
	HeldByOthers // another build has its input
	HeldWithSibling
	Guarded
)

// Guard is what keeps a stale partition from being rebuilt.
type Guard string

// The guards.
const (
	Protected Guard = "protected"
	Snapshot  Guard = "snapshot"
	Sibling   Guard = "another output" // of its job is protected, and must be named in its place
	Lossy     Guard = "lost input"     // only --allow-loss passes it
)

// guardOf returns what guards the kept partitions of a dataset that are not lossy.
func guardOf(d *graph.Dataset) Guard {
	if d.Protect != nil {
		return Protected
	}
	return Snapshot
}

// Reasons parts what the plan says of a dataset by cause.
func (p *Plan) Reasons(d *graph.Dataset) (reasons []Reason) {
	step, health := p.Steps[d.Index], p.Health[d.Index]
	var verdict State
	var left partition.Set
	// give gives a reason for as much of what is left as it covers.
	give := func(covered partition.Set, r Reason) {
		r.Verdict, r.Set = verdict, left.Intersect(covered)
		if !r.Set.Empty() {
			reasons = append(reasons, r)
			left = left.Subtract(r.Set)
		}
	}
	giveHolds := func(waits bool) {
		for _, hold := range step.Holds {
			if (hold.Kind == Waits) == waits {
				give(hold.Outputs, Reason{Ground: Held, Hold: hold})
			}
		}
		if d.Siblings != nil && !waits {
			give(left, Reason{Ground: HeldWithSibling})
		}
		give(left, Reason{Ground: HeldByOthers})
	}

	verdict, left = Absent, step.Absent
	give(left, Reason{Ground: Undelivered})

	verdict, left = Rejected, step.Rejected
	give(left, Reason{Ground: FailedCheck})

	verdict, left = Unavailable, step.Unavailable
	give(left, Reason{Ground: NotLoaded})

	verdict, left = ToBuild, step.Build
	give(left.Subtract(health.Exists), Reason{Ground: NotThere})
	give(health.Lossy, Reason{Ground: OverwritesLossy})
	give(health.Protected, Reason{Ground: OverwritesProtected})
	for _, own := range p.World.Reasons(d, left) {
		give(own.Set, Reason{Ground: Dirty, Stale: own.Cause})
	}
	give(step.Forced, Reason{Ground: Forced})
	give(step.Along.Subtract(health.Stale), Reason{Ground: WithSibling})
	give(left, Reason{Ground: StaleUpstream})

	verdict, left = Blocked, step.Blocked
	giveHolds(false)

	verdict, left = Waiting, step.Waiting
	giveHolds(true)

	verdict, left = Kept, health.Kept.Subtract(step.Build).Subtract(step.Unavailable)
	give(health.Lossy, Reason{Ground: Guarded, Guard: Lossy})
	give(p.protectedBySibling(d, left), Reason{Ground: Guarded, Guard: Sibling})
	give(left, Reason{Ground: Guarded, Guard: guardOf(d)})
	return reasons
}
