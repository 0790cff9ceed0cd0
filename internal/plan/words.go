package plan

import (
	"fmt"

	"github.com/partita-dev/partita/internal/partition"
)

// This file puts reasons into words. Nothing may depend on them.

// NotServed is why a partition is unavailable.
const NotServed = "its store holds it, but has not loaded it"

var groundWords = map[Ground]string{
	Undelivered:         "due, and not there",
	FailedCheck:         "it failed a check",
	NotLoaded:           NotServed,
	NotThere:            "missing",
	OverwritesLossy:     "overwrites what cannot be made again",
	OverwritesProtected: "overwrites what is protected",
	Forced:              "forced",
	StaleUpstream:       "stale, unless its inputs come out the same",
	WithSibling:         "its job runs for another of its outputs",
	HeldWithSibling:     "its job would overwrite another of its outputs, which is kept unless a spec names it with --force",
	HeldByOthers:        "another build has its input",
}

// guardWords has a guard as a plan tells it, and as `why` does.
var guardWords = map[Guard]struct{ plan, why string }{
	Lossy:     {"an input that it read is gone, so it cannot be made again", "an input that it read has been deleted"},
	Protected: {"stale, but protected", "it is protected"},
	Sibling:   {"stale, but another output of its job is protected", "another output of its job is protected"},
	Snapshot:  {"stale, but a snapshot of inputs that have changed since", "it is a snapshot of inputs that have changed since"},
}

// Say puts one of the plan's reasons into a few words.
func (p *Plan) Say(r Reason) string {
	switch r.Ground {
	case Dirty:
		return "stale: " + string(r.Stale)
	case Held:
		return p.sayHold(r.Hold, r.Set)
	case Guarded:
		return guardWords[r.Guard].plan
	}
	return groundWords[r.Ground]
}

// sayHold says how an input holds back some outputs.
func (p *Plan) sayHold(h Hold, outputs partition.Set) string {
	e := h.Edge
	if h.Kind == FindsNone {
		return fmt.Sprintf("%s has nothing for %s", e.Alias, e.Rule())
	}
	held := p.heldBy(e, outputs, h.Inputs)
	if held.Empty() {
		return "needs " + e.Alias
	}
	what := e.In.Grid.ID(held.First())
	if count := held.Count(); count > 1 {
		what = fmt.Sprintf("%d partitions, from %s", count, what)
	}
	switch {
	case h.Kind == HasNone:
		return fmt.Sprintf("%s has nothing yet of %s", e.Alias, what)
	case h.Kind == WouldLose:
		return fmt.Sprintf("%s lacks %s, which it was made from", e.Alias, what)
	case h.Kind == Waits && held.Subtract(p.Unchecked(e.In)).Empty():
		return fmt.Sprintf("waits for the checks of %s %s", e.Alias, what)
	case h.Kind == Waits:
		return fmt.Sprintf("waits for %s %s", e.Alias, what)
	case h.Kind == Refused:
		return fmt.Sprintf("%s is rejected at %s", e.Alias, what)
	case h.Kind == StaleHeld:
		return fmt.Sprintf("%s is stale and blocked at %s", e.Alias, what)
	case e.AllowMissing.Percent > 0:
		return fmt.Sprintf("%s lacks %s; %g%% are allowed", e.Alias, what, e.AllowMissing.Percent)
	case e.AllowMissing.Count > 0:
		return fmt.Sprintf("%s lacks %s; each reader may lack %d", e.Alias, what, e.AllowMissing.Count)
	}
	return fmt.Sprintf("%s lacks %s", e.Alias, what)
}
