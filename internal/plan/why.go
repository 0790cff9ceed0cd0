package plan

import (
	"cmp"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// Cause is one link in the chain that explains a partition's state.
type Cause struct {
	Dataset   string `json:"dataset"`
	Partition string `json:"partition"`
	// State may also be what happened to an input.
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Rule is the rule through which the link above reads this partition.
	Rule string `json:"rule,omitempty"`
	At   string `json:"at,omitempty"`
	// Others counts further partitions of the same input that are in the same state.
	Others int64 `json:"others,omitempty"`
	// Gone is set for an absent partition that was there once.
	Gone bool `json:"gone,omitempty"`
	// Guard is what keeps a kept partition from being rebuilt.
	Guard Guard `json:"guard,omitempty"`
	// Made is given for the partition that was asked about, if a job has made it.
	Made   *Made    `json:"made,omitempty"`
	Causes []*Cause `json:"causes,omitempty"`

	// Stale is why it is stale on its own account, and Hold how an input holds it back, where either is so.
	Stale state.Cause `json:"-"`
	Hold  HoldKind    `json:"-"`
}

// Root follows the first cause of each link to the end of the chain.
func (c *Cause) Root() *Cause {
	for len(c.Causes) > 0 {
		c = c.Causes[0]
	}
	return c
}

// Made is how a partition came to be.
type Made struct {
	// How is ByJob, "marked" or "taken on trust".
	How string `json:"how"`
	// Job is the version of the job that it counts as made by, and CurrentJob the one in the project.
	Job        string `json:"job"`
	CurrentJob string `json:"current_job"`
	// Build is the last build that wrote it, while the history has that.
	Build  int64  `json:"build,omitempty"`
	At     string `json:"at,omitempty"`
	User   string `json:"user,omitempty"`
	Host   string `json:"host,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// ByJob is how a partition came to be that its job wrote.
const ByJob = "built"

func madeOf(w *state.World, d *graph.Dataset, one partition.Set) *Made {
	l, found := w.LayerOf(d, one)
	if !found || !d.HasJob {
		return nil
	}
	made := &Made{How: ByJob, Job: l.Stamp.String(), CurrentJob: w.Stamp(d).String()}
	switch l.Way {
	case state.Found, state.Trusted:
		made.How = "taken on trust"
	case state.Marked:
		made.How = "marked"
	}
	return made
}

// History gives Why what a plan does not hold.
type History interface {
	// Changes returns a dataset's logged changes, oldest first.
	Changes(d *graph.Dataset) []state.Change
	// Builds returns the sequence numbers at which a partition's last two successful tasks began, or 0.
	Builds(d *graph.Dataset, tuple, ordinal int64) (last, previous int64)
	// Findings returns what checks last found of a source's partition, or "".
	Findings(d *graph.Dataset, partition string) string
}

// A chain through many inputs is cut after so many links.
const maxCauses = 200

type explainer struct {
	*Plan
	history History
	told    map[string]bool
}

// Why explains one partition. It reads the verdicts of the plan, which must have that partition as its target.
func (p *Plan) Why(history History, d *graph.Dataset, tuple, ordinal int64) *Cause {
	one := partition.One(tuple, ordinal)
	cause := (&explainer{p, history, map[string]bool{}}).explain(d, one)
	cause.Made = madeOf(p.World, d, one.Intersect(p.Health[d.Index].Exists))
	return cause
}

func (x *explainer) newCause(d *graph.Dataset, s partition.Set) (c *Cause, one partition.Set, repeated bool) {
	tuple, ordinal := s.First()
	c = &Cause{Dataset: d.Name, Partition: d.Grid.ID(tuple, ordinal), Others: s.Count() - 1}
	key := d.Name + " " + c.Partition
	repeated, x.told[key] = x.told[key] || len(x.told) > maxCauses, true
	return c, partition.One(tuple, ordinal), repeated
}

// explain explains the first of some partitions.
func (x *explainer) explain(d *graph.Dataset, s partition.Set) *Cause {
	c, one, repeated := x.newCause(d, s)
	step, h, r := &x.Steps[d.Index], x.Health[d.Index], x.World.Record(d)
	in := func(s partition.Set) bool { return !one.Intersect(s).Empty() }
	_, ordinal := one.First()
	switch {
	case in(h.Unavailable):
		c.State = Unavailable
		if !d.Composite() {
			c.Reason = NotServed
		}
	case in(h.Rejected):
		c.State = Rejected
		if !d.Composite() {
			c.Reason = cmp.Or(x.history.Findings(d, c.Partition), groundWords[FailedCheck])
		}
	case in(step.Blocked):
		c.State = Blocked
	case in(step.Waiting):
		c.State = Waiting
	case in(h.Kept):
		c.State, c.Guard = Kept, guardOf(d)
		if in(h.Lossy) {
			c.Guard = Lossy
		} else if in(x.protectedBySibling(d, one)) {
			c.Guard = Sibling
		}
		c.Reason = guardWords[c.Guard].why
	case in(h.Stale):
		c.State = Stale
	case ordinal >= d.DueBefore && !in(x.World.Serves(d, one)) && !in(step.Build):
		c.State, c.Reason = NotDue, "it falls due at "+d.Frame.Zone.Format(d.DueAt(ordinal))
	case in(h.Exists):
		c.State = Fresh
		if x.World.Gated(d) {
			c.Reason = x.whyAdmitted(d, one, c.Partition)
		}
	case !d.HasJob && !d.Composite():
		c.State, c.Reason = Absent, "it is due, and no one has delivered it"
		c.Gone = in(r.Gone)
		if c.Gone {
			c.Reason = x.whyGone(d, one)
		}
	case d.Composite():
		c.State = Missing
	default:
		c.State, c.Reason = Missing, x.whyMissing(d, one)
	}
	if !repeated {
		x.addCauses(c, d, one)
	}
	if brake := x.brakeOn(d, one, c.State); brake != "" && c.Reason != "" {
		c.Reason += "; " + brake
	}
	return c
}

// brakeOn says what keeps `serve` from building a partition, or "".
func (x *explainer) brakeOn(d *graph.Dataset, one partition.Set, is State) string {
	switch {
	case !d.HasJob || is != Missing && is != Stale:
		return ""
	case !one.Intersect(x.World.Record(d).Claimed("")).Empty():
		return onlyIf(is == Stale, "a build is working on it")
	case x.World.Record(d).Paused:
		return "its dataset is paused"
	case x.World.Resting(d):
		return "its dataset rests until " + d.Frame.Zone.Format(x.World.Streak(d).Until) + ", since its tasks keep failing"
	case !x.World.Cancelled(d, one).Empty():
		return "its build was cancelled"
	case is == Stale && !x.World.TooOld(d, one).Empty():
		return "auto_rebuild leaves it to a build that is asked for"
	}
	return onlyIf(is == Stale && !x.World.Failed(d, one).Empty(), "its job failed")
}

// onlyIf spares a missing partition what whyMissing has said of it already.
func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// whyAdmitted is what there is to say of a source's partition that no check has stopped.
func (x *explainer) whyAdmitted(d *graph.Dataset, one partition.Set, id string) string {
	if !one.Intersect(x.World.Unjudged(d)).Empty() {
		return "it has yet to be checked"
	}
	return x.history.Findings(d, id)
}

func (x *explainer) whyMissing(d *graph.Dataset, one partition.Set) string {
	r := x.World.Record(d)
	in := func(s partition.Set) bool { return !one.Intersect(s).Empty() }
	switch {
	case in(r.Claimed("")):
		return "a build is working on it"
	case in(x.World.Failed(d, one)):
		return "its job failed"
	case in(r.Incomplete):
		return "its job began to write it, and did not finish"
	case in(r.Gone):
		return x.whyGone(d, one)
	}
	return "it was never built"
}

func (x *explainer) whyGone(d *graph.Dataset, one partition.Set) string {
	if x.World.Expired(d, one).Empty() {
		return "it was deleted"
	}
	return "it was deleted, and has expired"
}

func (c *Cause) add(e *graph.Edge, cause *Cause) {
	cause.Rule = e.Rule()
	c.Causes = append(c.Causes, cause)
}

// follow explains the first of the partitions that one output reads among some inputs.
func (x *explainer) follow(c *Cause, e *graph.Edge, one, inputs partition.Set) {
	reads := x.heldBy(e, one, inputs)
	if reads.Empty() {
		return
	}
	if e.Inner() && !e.In.Composite() {
		reads = x.chainBehind(e.In, reads, inputs)
	}
	c.add(e, x.explain(e.In, reads))
}

// chainBehind adds to some partitions the like ones that hold them in turn, round a cycle. The first is the one to explain.
func (x *explainer) chainBehind(of *graph.Dataset, reads, alike partition.Set) partition.Set {
	within := func(d *graph.Dataset) partition.Set {
		switch {
		case d == of:
			return alike
		case d.Composite():
			return d.Begun()
		}
		return x.Health[d.Index].Stale.Union(x.Steps[d.Index].wanted)
	}
	step := func(e *graph.Edge, outputs, _ partition.Set, _ state.Reached) partition.Set {
		return x.World.Needs(e, outputs)
	}
	seeds := make(graph.Sets, len(of.Component.Datasets))
	seeds[of.Slot] = reads
	return state.Closure{Component: of.Component, Direction: state.Upstream, Within: within, Step: step}.Of(seeds)[of.Slot]
}

func (x *explainer) addCauses(c *Cause, d *graph.Dataset, one partition.Set) {
	if c.State == Blocked || c.State == Waiting {
		for _, hold := range x.Steps[d.Index].Holds {
			if (hold.Kind == Waits) == (c.State == Waiting) && !hold.Outputs.Intersect(one).Empty() {
				c.Hold, c.Reason = hold.Kind, x.sayHold(hold, one)
				x.follow(c, hold.Edge, one, hold.Inputs)
			}
		}
		if c.Reason == "" && d.Siblings != nil {
			c.Reason = groundWords[HeldWithSibling]
		}
		return
	}
	if c.State == Stale || c.State == Kept {
		x.addStaleCauses(c, d, one)
	} else if d.HasJob && c.State == Missing || d.Composite() {
		for _, e := range d.Edges {
			reads := x.World.Needs(e, one)
			if d.HasJob {
				reads = reads.Intersect(x.Steps[e.In.Index].Build)
			}
			served := x.World.Serves(e.In, reads).Subtract(x.Health[e.In.Index].Withheld())
			x.follow(c, e, one, reads.Subtract(served).Union(x.Steps[e.In.Index].Blocked))
		}
	}
}

func (x *explainer) addStaleCauses(c *Cause, d *graph.Dataset, one partition.Set) {
	reason := "an input is stale"
	for _, own := range x.World.Reasons(d, one) {
		c.Stale, reason = own.Cause, string(own.Cause)
	}
	if c.Reason != "" {
		reason += ", and " + c.Reason
	}
	c.Reason = reason
	if !x.World.Suspect(d, one).Empty() || !one.Intersect(x.World.Record(d).Disturbed).Empty() {
		tuple, ordinal := one.First()
		built, _ := x.history.Builds(d, tuple, ordinal)
		x.addChanges(c, d, one, built, 1<<62)
	}
	for _, e := range d.Edges {
		if !e.IgnoreChange && d.HasJob {
			x.addDrift(c, e, one)
		}
		if !e.IgnoreChange {
			x.follow(c, e, one, x.Health[e.In.Index].Stale)
		}
	}
	for _, sibling := range d.Siblings {
		reasons := x.World.Reasons(sibling, one.Intersect(x.Health[sibling.Index].Exists))
		if c.Stale == state.Together && len(reasons) > 0 && reasons[0].Cause != state.Together {
			cause := x.explain(sibling, one)
			cause.Rule = "the same job"
			c.Causes = append(c.Causes, cause)
		}
	}
}

// addDrift adds what one partition would read now and did not, and what it read and would not.
func (x *explainer) addDrift(c *Cause, e *graph.Edge, one partition.Set) {
	gained, dropped := x.World.Drift(e, one)
	withdrawn := dropped.Intersect(e.In.Expected).Subtract(x.World.Visible(e.In, dropped, true))
	tell := func(s partition.Set, fate State, reason string, kinds ...state.Kind) {
		if s.Empty() {
			return
		}
		cause, first, _ := x.newCause(e.In, s)
		isSame := func(told *Cause) bool { return told.Dataset == cause.Dataset && told.Partition == cause.Partition }
		if slices.ContainsFunc(c.Causes, isSame) {
			return
		}
		cause.State, cause.Reason = fate, reason
		for _, change := range slices.Backward(x.history.Changes(e.In)) {
			if slices.Contains(kinds, change.Kind) && !change.Set.Intersect(first).Empty() {
				cause.State, cause.Reason, cause.At = State(change.Kind), "", e.In.Frame.Zone.Format(change.At)
				break
			}
		}
		c.add(e, cause)
	}
	tell(gained, "new", "it was not read then", state.Appeared, state.FirstSeen, state.Returned, state.Rebuilt, state.WasMarked)
	tell(withdrawn, "gone", "it was read then", state.Removed)
	tell(dropped.Subtract(withdrawn), "no longer read", "it was read then")
}

// addChanges adds the newest change between two sequence numbers to each input that one partition reads.
func (x *explainer) addChanges(c *Cause, d *graph.Dataset, one partition.Set, after, until int64) {
	for _, e := range d.Edges {
		reads := x.World.Needs(e, one)
		if e.IgnoreChange || reads.Empty() {
			continue
		}
		if e.In.Composite() {
			inner, _, _ := x.newCause(e.In, reads)
			inner.State = State(state.Modified)
			x.addChanges(inner, e.In, reads, after, until)
			if inner.Causes != nil {
				c.add(e, inner)
			}
		}
		for _, change := range slices.Backward(x.history.Changes(e.In)) {
			hit := change.Set.Intersect(reads)
			if change.Seq <= after || change.Seq > until || hit.Empty() || !change.Kind.GivesOtherContent() {
				continue
			}
			cause, first, repeated := x.newCause(e.In, hit)
			cause.State, cause.At = State(change.Kind), e.In.Frame.Zone.Format(change.At)
			if tuple, ordinal := first.First(); change.Kind == state.Rebuilt && !repeated {
				if last, previous := x.history.Builds(e.In, tuple, ordinal); previous > 0 {
					x.addChanges(cause, e.In, first, previous, last)
				}
			}
			c.add(e, cause)
			break
		}
	}
}
