package engine

import (
	"maps"
	"slices"
)

// verdict is what a plan says of a partition that it takes.
type verdict string

const (
	toBuild verdict = "build"
	blocked verdict = "blocked"
	waiting verdict = "waiting"
	absent  verdict = "absent"
)

// wish is what a command asks for.
type wish struct {
	// target is a dataset, or -1 for all jobs. With days, it is named from the first to the last of them.
	target           int
	days             []int
	allowLoss, force bool
}

func (w wish) names(p part) bool {
	return p.dataset == w.target && w.days != nil && (p.day == noTime || w.days[0] <= p.day && p.day <= w.days[1])
}

// planner draws up one plan.
type planner struct {
	*oracle
	wish     wish
	wanted   map[part]bool
	verdicts map[part]verdict
	// foreseen is what the last draft builds, which latest, all and as_of will see.
	foreseen map[part]verdict
}

// plan returns the verdict on each partition that a build would take.
func (o *oracle) plan(w wish) map[part]verdict {
	pl := &planner{oracle: o, wish: w}
	for pl.verdicts == nil || !maps.Equal(pl.foreseen, pl.verdicts) { // each draft may let the next job see more
		pl.foreseen, pl.verdicts, pl.wanted = pl.verdicts, map[part]verdict{}, map[part]bool{}
		for i := firstJob; i < len(o.design); i++ {
			for _, p := range where(o.partsOf(i), pl.asked) {
				pl.want(p)
			}
		}
		for p := range maps.Clone(pl.wanted) {
			pl.verdictOn(p)
		}
		for p, v := range maps.Clone(pl.verdicts) {
			for _, sibling := range pl.siblings(p) {
				if v == toBuild {
					pl.verdicts[sibling] = toBuild
				}
			}
		}
	}
	return pl.verdicts
}

func (pl *planner) asked(p part) bool {
	if !pl.expected(p) || !pl.begun(p) || pl.wish.target >= 0 && p.dataset != pl.wish.target {
		return false
	}
	if pl.wish.days != nil {
		return pl.wish.names(p)
	}
	return (pl.due(p) || pl.design[p.dataset].open) && !pl.pastRetention(p)
}

// guarded reports whether an existing partition may not be overwritten.
func (o *oracle) guarded(p part, w wish) bool {
	if o.lossy(p) {
		return !o.unlocked(p, w) || !w.allowLoss
	}
	return o.protected(p) && !o.unlocked(p, w)
}

func (o *oracle) unlocked(p part, w wish) bool {
	return w.names(p) || slices.ContainsFunc(where(o.siblings(p), o.exists), w.names)
}

func (pl *planner) sees(q, reader part) bool {
	return pl.visible(q, reader) || pl.foreseen[q] == toBuild && (pl.early(reader) || pl.due(q))
}

// want takes a job's partition if it is missing or stale, and then its inputs in the same way.
func (pl *planner) want(p part) {
	needsWork := !pl.exists(p) || (pl.outdated(p) || pl.wish.force) && !pl.guarded(p, pl.wish)
	if pl.wanted[p] || !needsWork {
		return
	}
	pl.wanted[p] = true
	for _, sibling := range pl.siblings(p) {
		pl.want(sibling)
	}
	for _, in := range pl.design[p.dataset].inputs {
		for _, q := range pl.needs(p, in, pl.sees) {
			for _, leaf := range pl.leaves(q) {
				switch {
				case in.selective() && !pl.exists(q):
				case pl.isJob(leaf) && (pl.due(leaf) || pl.early(p)):
					pl.want(leaf)
				case pl.due(leaf) && !pl.exists(leaf):
					pl.verdicts[leaf] = absent
				}
			}
		}
	}
}

// verdictOn returns "" for a partition that the plan does not take.
func (pl *planner) verdictOn(p part) verdict {
	if pl.wanted[p] && pl.verdicts[p] == "" {
		pl.verdicts[p] = pl.verdictAlone(p)
		for _, sibling := range pl.siblings(p) {
			if pl.exists(sibling) && pl.guarded(sibling, pl.wish) || pl.wanted[sibling] && pl.verdictAlone(sibling) == blocked {
				pl.verdicts[p] = blocked
			}
		}
	}
	return pl.verdicts[p]
}

func (pl *planner) verdictAlone(p part) verdict {
	v := toBuild
	for i, in := range pl.design[p.dataset].inputs {
		if own := pl.holds(p, i, in); own == blocked || v == toBuild {
			v = own
		}
	}
	return v
}

// holds says what one input makes of a partition.
func (pl *planner) holds(p part, i int, in input) verdict {
	needs := pl.needs(p, in, pl.sees)
	anyLeaf := func(test func(part) bool) func(part) bool {
		return func(q part) bool { return slices.ContainsFunc(pl.leaves(q), test) }
	}
	lacks := func(q part) bool {
		return pl.due(q) && !pl.stale(q) && (pl.verdictOn(q) == blocked || pl.verdictOn(q) == absent)
	}
	lacking := where(needs, anyLeaf(lacks))
	excused := pl.wish.allowLoss && pl.unlocked(p, pl.wish) && (pl.exists(p) && pl.lossy(p) || pl.irreplaceable(p))
	if excused {
		lacking = where(lacking, not(pl.lost))
	}
	staleAndBlocked := func(q part) bool { return pl.stale(q) && pl.verdictOn(q) == blocked && (pl.due(q) || pl.early(p)) }
	wouldLose := func(q part) bool {
		if !pl.stored(p) || pl.made[p] == nil || excused {
			return false
		}
		if pl.made[p].rules != pl.design[p.dataset].rules() && pl.either("would lose", p) {
			return true
		}
		read := pl.made[p].through[i][q] != nil
		return read && !slices.ContainsFunc(pl.made[p].through[i][q], pl.correction)
	}
	waits := func(q part) bool {
		if !pl.early(p) {
			return !pl.due(q) || pl.verdictOn(q) == waiting
		}
		return pl.verdictOn(q) == waiting && (pl.due(q) || pl.exists(q))
	}
	had := func(q part) bool { return pl.exists(q) || pl.verdictOn(q) == toBuild || waits(q) }
	hasNone := pl.early(p) && !in.selective() && !excused && len(needs) > in.allow && !slices.ContainsFunc(needs, had)
	nothingDue := pl.early(p) && pl.goesAhead(p, in) && !in.selective() && needs == nil && len(pl.choose(p, in, pl.expected)) > in.allow
	// When a source is checked depends on the commands that have run, so the model checks that apart.
	rejected := func(q part) bool { return pl.either("rejected", q) && pl.begun(q) && (pl.due(q) || pl.early(p)) }
	switch {
	case slices.ContainsFunc(needs, anyLeaf(rejected)):
		return blocked
	case len(lacking) > in.allow, hasNone, in.mustFind() && needs == nil:
		return blocked
	case slices.ContainsFunc(needs, staleAndBlocked), slices.ContainsFunc(lacking, wouldLose):
		return blocked
	case slices.ContainsFunc(needs, waits), nothingDue:
		return waiting
	}
	return toBuild
}

// lost reports whether --allow-loss does without a partition.
func (pl *planner) lost(p part) bool {
	leaves := []part{p}
	if p.dataset == both {
		leaves = pl.members(p)
	}
	return slices.ContainsFunc(leaves, func(q part) bool { return !pl.stored(q) && (pl.either("gone", q) || pl.expected(q) && pl.expired(q)) })
}
