package survey

import (
	"cmp"
	"slices"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
)

// Kind is what sort of thing is wrong.
type Kind string

// The kinds of root cause.
const (
	KindUnreadable  Kind = "unreadable"
	KindResting     Kind = "resting"
	KindFailed      Kind = "failed"
	KindRejected    Kind = "rejected"
	KindAbsent      Kind = "absent"
	KindUnavailable Kind = "unavailable"
	KindCancelled   Kind = "cancelled"
	KindPaused      Kind = "paused"
	KindSlow        Kind = "slow"      // late, although nothing stands in its way
	KindHeld        Kind = "held"      // by auto_rebuild
	KindBlocked     Kind = "blocked"   // by nothing that is listed
	KindUnbuilt     Kind = "unbuilt"   // on a server that builds only when asked
	KindUnchecked   Kind = "unchecked" // likewise
	KindReading     Kind = "reading"
)

// kindOrder has the most pressing first.
var kindOrder = []Kind{
	KindUnreadable, KindResting, KindFailed, KindRejected, KindAbsent, KindUnavailable, KindCancelled, KindPaused,
	KindSlow, KindHeld, KindBlocked, KindUnbuilt, KindUnchecked, KindReading,
}

// RootCause is something wrong with one dataset that nothing upstream of it accounts for.
type RootCause struct {
	Kind      Kind     `json:"kind" enum:"unreadable,resting,failed,rejected,absent,unavailable,cancelled,paused,slow,held,blocked,unbuilt,unchecked,reading"`
	Dataset   string   `json:"dataset"`
	Owner     string   `json:"owner,omitempty"`
	Pressing  bool     `json:"pressing" doc:"Whether it needs someone now."`
	Late      bool     `json:"late" doc:"Whether it, or anything that it holds up, is past its deadline."`
	Count     int64    `json:"count" doc:"Its partitions."`
	Spec      string   `json:"spec" doc:"The newest stretch of them; if any is late, the newest that has a late one."`
	Elsewhere int64    `json:"elsewhere" doc:"How many of them lie outside spec."`
	Since     int64    `json:"since,omitempty" doc:"In Unix seconds."`
	Event     string   `json:"event,omitempty" enum:"task,read,stale,due" doc:"What happened then: the newest failed task began, by the real clock; the store stopped answering; they went stale; or spec fell due."`
	Detail    string   `json:"detail,omitempty" doc:"The store's or the job's error."`
	Until     int64    `json:"until,omitempty" doc:"When a resting dataset is next tried."`
	Tasks     int64    `json:"tasks,omitempty" doc:"With seconds, the cost of rebuilding what is held back."`
	Seconds   float64  `json:"seconds,omitempty"`
	HoldsUp   []HeldUp `json:"holds_up"`

	// past is set for a gap in a source after which data has come again.
	past bool
}

// Causes lists the root causes, the most pressing first. unasked says whether a scheduler builds what can be built.
// It uses the graph's edges, so only one goroutine at a time may call it.
func (s *Survey) Causes(unasked bool) []RootCause {
	f := &finder{Survey: s, causes: []RootCause{}, explained: map[string]partition.Set{}}
	for _, d := range s.Datasets {
		switch {
		case d.Unreadable != "" || d.Reading:
			f.addUnreadable(d)
		case d.Unknown() || d.Composite():
		case d.HasJob:
			f.addOfJob(d)
		default:
			f.addOfSource(d)
		}
	}
	// Only now is it known what those leave unexplained: in a cycle, a dataset may be held up by a later one.
	for _, d := range s.Datasets {
		f.addUnexplained(d, unasked)
	}
	slices.SortStableFunc(f.causes, func(a, b RootCause) int {
		return cmp.Or(a.rank()-b.rank(), cmp.Compare(b.Since, a.Since))
	})
	return f.causes
}

// rank is lower for what is more pressing.
func (c RootCause) rank() int {
	rank := slices.Index(kindOrder, c.Kind)
	if c.past {
		rank = len(kindOrder)
	}
	if !c.Pressing {
		rank += len(kindOrder) + 1
	}
	return rank
}

type finder struct {
	*Survey
	causes []RootCause
	// explained has, by dataset, the partitions that the causes so far account for.
	explained map[string]partition.Set
}

// add lists a cause in some partitions, which leaves its readers in some states. The result is good until the next call.
func (f *finder) add(kind Kind, d *Dataset, own partition.Set, readers ...plan.State) *RootCause {
	c := RootCause{Kind: kind, Dataset: d.Name, Owner: d.Declared.Owner, Count: own.Count(), HoldsUp: []HeldUp{}}
	f.explained[d.Name] = f.explained[d.Name].Union(own)
	if !own.Empty() {
		c.locate(d, own)
		c.HoldsUp = f.holdUp(d, own, readers)
	}
	c.Late = c.Late || slices.ContainsFunc(c.HoldsUp, func(h HeldUp) bool { return h.Late })
	c.Pressing = c.Late
	f.causes = append(f.causes, c)
	return &f.causes[len(f.causes)-1]
}

// locate says where and since when a cause is.
func (c *RootCause) locate(d *Dataset, own partition.Set) {
	focus := own
	if late := own.Intersect(d.Late); !late.Empty() {
		c.Late, focus = true, late
	}
	spec, stretch := d.newestStretch(own, focus)
	c.Spec, c.Elsewhere = spec, c.Count-stretch.Count()
	switch {
	case !stretch.Intersect(d.In(plan.Stale)).Empty():
		c.Since, c.Event = d.StaleSince, "stale"
	case c.Kind == KindHeld:
		c.Since, c.Event = d.TooOldSince, "stale"
	case d.Calendar != nil:
		c.Since, c.Event = d.DueAt(stretch.Bounds().Lo), "due"
	}
	if c.Kind == KindAbsent && d.Calendar != nil {
		later := d.Expected.WithKeys(stretch.Keys()).From(stretch.Bounds().Hi)
		c.past = later.Empty() || !later.Before(d.DueBefore).Subtract(own).Empty()
	}
}

func (f *finder) addUnreadable(d *Dataset) {
	c := f.add(KindReading, d, nil)
	c.Since, c.Event = d.UnreadableSince, "read"
	if d.Unreadable != "" {
		c.Kind, c.Pressing, c.Detail = KindUnreadable, true, d.Unreadable
	}
	for _, reader := range f.Datasets {
		if slices.Contains(reader.HeldBy, d.Name) {
			c.HoldsUp = append(c.HoldsUp, HeldUp{Dataset: reader.Name})
		}
	}
}

func (f *finder) addOfSource(d *Dataset) {
	if rejected := d.In(plan.Rejected); !rejected.Empty() {
		f.add(KindRejected, d, rejected, plan.Blocked).Pressing = true
	}
	if absent := d.In(plan.Missing); !absent.Empty() {
		c := f.add(KindAbsent, d, absent, plan.Blocked)
		// Where there is a deadline, it says when to worry.
		c.Pressing = c.Late || d.Deadline == nil && (!c.past || len(c.HoldsUp) > 0)
	}
	f.addUnavailable(d)
}

func (f *finder) addUnavailable(d *Dataset) {
	if unavailable := d.In(plan.Unavailable); !unavailable.Empty() {
		f.add(KindUnavailable, d, unavailable, plan.Waiting)
	}
}

func (f *finder) addOfJob(d *Dataset) {
	failed, owed := d.In(plan.Failed), d.In(plan.Missing, plan.Stale)
	switch {
	case d.RestsUntil != 0:
		c := f.add(KindResting, d, failed.Union(owed), plan.Blocked, plan.Waiting)
		c.Until = d.RestsUntil
		c.tellFailure(d)
	case !failed.Empty():
		f.add(KindFailed, d, failed, plan.Blocked).tellFailure(d)
	}
	if d.Paused {
		f.add(KindPaused, d, owed, plan.Waiting)
	} else if cancelled := owed.Intersect(d.Cancelled); !cancelled.Empty() {
		f.add(KindCancelled, d, cancelled, plan.Waiting)
	}
	if !d.TooOld.Empty() {
		c := f.add(KindHeld, d, d.TooOld)
		c.Pressing, c.Tasks, c.Seconds = true, d.TooOldTasks, d.TooOldSeconds
	}
	f.addUnavailable(d)
}

func (c *RootCause) tellFailure(d *Dataset) {
	c.Pressing = true
	if d.Failure != nil {
		c.Since, c.Event, c.Detail = d.Failure.Started.Unix(), "task", d.Failure.Error
	}
}

// addUnexplained makes sure that nothing blocked or late goes unlisted, nor anything that waits to be asked for.
func (f *finder) addUnexplained(d *Dataset, unasked bool) {
	unexplained := func(s partition.Set) partition.Set { return s.Subtract(f.explained[d.Name]) }
	if blocked := unexplained(d.In(plan.Blocked)); !blocked.Empty() {
		f.add(KindBlocked, d, blocked, plan.Blocked).Pressing = true
	}
	if !d.Unchecked.Empty() && !d.Composite() && !unasked {
		f.add(KindUnchecked, d, d.Unchecked, plan.Waiting)
	}
	if owed := unexplained(d.In(plan.Missing, plan.Stale)); !owed.Empty() && d.HasJob && !unasked {
		f.add(KindUnbuilt, d, owed, plan.Missing, plan.Stale, plan.Waiting)
	}
	if late := unexplained(d.Late); !late.Empty() {
		f.add(KindSlow, d, late, plan.Running, plan.Missing, plan.Stale, plan.Waiting)
	}
}
