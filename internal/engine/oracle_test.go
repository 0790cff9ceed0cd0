package engine

import (
	"maps"
	"slices"
)

// The oracle is a naive twin of staleness and planning. It shares no code with them, visits one partition at a time,
// and compares contents themselves: it has no ranges, no layers and no log. It is noon on the day `today`.

// part is one partition.
type part struct {
	dataset int
	key     string
	day     int
}

// made is how a job's partition was last made.
type made struct {
	version int
	rules   string
	// reads has, for each input, the content of every stored partition that was read. through has the composite's.
	reads   []map[part]string
	through []map[part][]part
	wrote   string
	day     int

	early, restated, interrupted bool
	// bereft is set once something irreplaceable that it read is built again, and poorer if that came out otherwise.
	bereft, poorer bool
	// declared is the partitions that it read, and that have been restated and not written since.
	declared map[part]bool
	// stirred is set once something that it read has changed. If that is undone, the contract lets it be stale or fresh.
	stirred bool
}

// facts is all that the oracle knows.
type facts struct {
	today      int
	content    map[part]string
	made       map[part]*made
	incomplete map[part]bool
	corrected  map[part]bool
	// seen is the partitions of raw that any command has seen, where it discovers its keys.
	seen map[part]bool
}

// oracle answers about one version of a project, while no fact changes.
type oracle struct {
	*facts
	design design
	// tiebreak decides where the contract allows either answer. Without it, those are false.
	tiebreak func(question string, p part) bool
	memo     map[memoKey]bool
}

type memoKey struct {
	question string
	part     part
}

func (o *oracle) remember(question string, p part, answer func() bool) bool {
	known, found := o.memo[memoKey{question, p}]
	if !found {
		known = answer()
		o.memo[memoKey{question, p}] = known
	}
	return known
}

func (o *oracle) either(question string, p part) bool {
	return o.tiebreak != nil && o.tiebreak(question, p)
}

// partsOf returns all that a dataset could have, up to tomorrow.
func (o *oracle) partsOf(i int) (parts []part) {
	keys := []string{""}
	if o.design[i].keys != nil {
		keys = allKeys
	}
	for _, key := range keys {
		if o.design[i].timeless {
			parts = append(parts, part{i, key, noTime})
			continue
		}
		for day := range o.today + 2 {
			parts = append(parts, part{i, key, day})
		}
	}
	return parts
}

func where(parts []part, test func(part) bool) (passed []part) {
	for _, p := range parts {
		if test(p) {
			passed = append(passed, p)
		}
	}
	return passed
}

func not(test func(part) bool) func(part) bool { return func(p part) bool { return !test(p) } }

func (o *oracle) due(p part) bool   { return p.day < o.today }
func (o *oracle) begun(p part) bool { return p.day <= o.today }
func (o *oracle) early(p part) bool { return p.day == noTime || !o.due(p) }
func (o *oracle) isJob(p part) bool { return p.dataset >= firstJob }

func (o *oracle) stored(p part) bool {
	_, found := o.content[p]
	return found
}

func (o *oracle) pastRetention(p part) bool {
	d := o.design[p.dataset]
	return d.retention > 0 && !d.timeless && p.day < o.today-d.retention
}

func (o *oracle) expected(p part) bool {
	return o.remember("expected", p, func() bool {
		d := o.design[p.dataset]
		switch {
		case p.day != noTime && p.day < d.start, slices.Contains(d.skips, p.day):
			return false
		case d.discover:
			return o.discovered(p)
		case d.keys != nil && !slices.Contains(d.keys, p.key):
			return false
		}
		return p.dataset != both || len(where(o.members(p), o.expected)) > 0
	})
}

// discovered reports whether a value had begun by a partition's day, and is not forgotten.
func (o *oracle) discovered(p part) bool {
	own := where(o.partsOf(raw), func(q part) bool { return q.key == p.key && q.day >= o.design[raw].start && o.begun(q) })
	remembered := slices.ContainsFunc(own, o.stored)
	for _, m := range o.made {
		for _, reads := range m.reads {
			for q := range reads {
				remembered = remembered || q.dataset == raw && q.key == p.key
			}
		}
	}
	return remembered && slices.ContainsFunc(own, func(q part) bool { return q.day <= p.day && (o.stored(q) || o.seen[q]) })
}

// members returns what a partition of the composite stands for, expected or not.
func (o *oracle) members(p part) []part {
	members, d := []part{{raw, p.key, p.day}}, o.design[both]
	if slices.Contains(d.extraKeys, p.key) && p.day >= d.extraStart {
		members = append(members, part{extra, "", p.day})
	}
	return members
}

// leaves returns the stored partitions that one stands for.
func (o *oracle) leaves(p part) []part {
	if p.dataset == both {
		return where(o.members(p), o.expected)
	}
	return []part{p}
}

func (o *oracle) exists(p part) bool {
	there := func(q part) bool { return o.stored(q) && !o.incomplete[q] }
	return o.expected(p) && o.begun(p) && !slices.ContainsFunc(o.leaves(p), not(there))
}

// visible reports whether a reader can read a partition. Nothing here that is not due serves a due reader.
func (o *oracle) visible(p, reader part) bool { return o.exists(p) && (o.early(reader) || o.due(p)) }

// window returns the partitions of an input that a rule looks at, expected or not.
func (o *oracle) window(p part, in input) []part {
	return where(o.partsOf(in.from), func(q part) bool {
		first, last := o.days(p, in, q.key)
		sameKey := q.key == p.key || q.key == "" || p.key == ""
		return sameKey && (q.day == noTime || first <= q.day && q.day <= last)
	})
}

// days returns the first and the last day that a rule looks at, for one of its input's keys.
func (o *oracle) days(p part, in input, key string) (first, last int) {
	day := p.day
	if day == noTime {
		day = o.today
	}
	first, last = 0, day
	switch in.rule {
	case "overlap":
		first = day
	case "{from: 2d}":
		first = day - 2
	case "{from: 1d, to: 1d}":
		first, last = day-1, day-1
	case "{from: 2d, to: 1d}":
		first, last = day-2, day-1
	case "previous":
		first, last = day-1, day-1
		for first > 0 && o.passesOver(in.from) && !o.expected(part{in.from, key, first}) {
			first--
		}
	case "{last: 2}":
		first = day + 1
		for counted := 0; counted < 2 && first > 0; {
			first--
			if o.expected(part{in.from, key, first}) {
				counted++
			}
		}
	case "{to: 1d after}":
		first, last = day, day+1
	case "latest", "all":
		last = o.today
	}
	return first, last
}

func (o *oracle) passesOver(dataset int) bool {
	return o.design[dataset].skips != nil || dataset == both && o.passesOver(raw)
}

// goesAhead reports whether a partition does without what is not yet due of an input.
func (o *oracle) goesAhead(p part, in input) bool {
	return p.day != noTime && (o.due(p) && in.noWait || !o.due(p) && o.design[p.dataset].open)
}

// siblings returns the same partition of the other outputs of its job.
func (o *oracle) siblings(p part) (others []part) {
	for i, d := range o.design {
		if o.isJob(p) && (d.madeBy == p.dataset || o.design[p.dataset].madeBy == i && i > 0) {
			others = append(others, part{i, p.key, p.day})
		}
	}
	return others
}

// together reports whether a test holds of a partition, or of one that exists and is written with it.
func (o *oracle) together(p part, test func(part) bool) bool {
	return test(p) || o.exists(p) && slices.ContainsFunc(where(o.siblings(p), o.exists), test)
}

func (in input) selective() bool {
	return in.rule == "latest" || in.rule == "as_of" || in.rule == "all"
}

// choose returns what a rule picks of the partitions in its window that pass a test.
func (o *oracle) choose(p part, in input, test func(part) bool) []part {
	found := where(o.window(p, in), test)
	if in.rule != "latest" && in.rule != "as_of" {
		return found
	}
	return where(found, func(q part) bool {
		return !slices.ContainsFunc(found, func(later part) bool { return later.key == q.key && later.day > q.day })
	})
}

// needs returns what a partition needs of an input. sees says what latest, all and as_of can pick.
func (o *oracle) needs(p part, in input, sees func(q, reader part) bool) []part {
	counts := func(q part) bool { return o.due(q) || !o.goesAhead(p, in) }
	if in.selective() {
		return o.choose(p, in, func(q part) bool { return counts(q) && sees(q, p) })
	}
	return o.choose(p, in, func(q part) bool { return counts(q) && o.expected(q) && (!o.early(p) || o.begun(q)) })
}

// reading returns what a partition would read now.
func (o *oracle) reading(p part) *made {
	d := o.design[p.dataset]
	m := &made{version: d.version, rules: d.rules(), day: o.today, early: p.day == o.today, declared: map[part]bool{}}
	for _, in := range d.inputs {
		reads, through := map[part]string{}, map[part][]part{}
		for _, q := range o.needs(p, in, o.visible) {
			if !o.visible(q, p) {
				continue
			}
			through[q] = o.leaves(q)
			for _, leaf := range through[q] {
				reads[leaf] = o.content[leaf]
			}
		}
		m.reads, m.through = append(m.reads, reads), append(m.through, through)
	}
	return m
}

func (o *oracle) expired(p part) bool {
	if o.stored(p) || o.corrected[p] || o.incomplete[p] || o.made[p] != nil && o.made[p].interrupted {
		return false
	}
	holdsEarlier := slices.ContainsFunc(o.partsOf(p.dataset), func(q part) bool { return q.day <= p.day && o.stored(q) && o.expected(q) })
	return o.pastRetention(p) || !holdsEarlier
}

func (o *oracle) withdrawn(p part) bool { return o.incomplete[p] || !o.stored(p) && !o.expired(p) }

func (o *oracle) correction(p part) bool {
	return !o.stored(p) && (o.corrected[p] || o.design[p.dataset].inFile && o.withdrawn(p) && !o.either("seen expired", p))
}

// inputDiffers reports whether one input of a partition is not as it read it. What has expired does not count.
func (o *oracle) inputDiffers(p part, i int) bool {
	then, now := o.made[p], o.reading(p)
	for q, content := range then.reads[i] {
		if o.withdrawn(q) || o.stored(q) && (o.content[q] != content || then.declared[q]) {
			return true
		}
	}
	if then.rules != now.rules {
		return false
	}
	// An edit may have made it need what is not there. Where it may not do without, or it went ahead, that may be noticed at once.
	in := o.design[p.dataset].inputs[i]
	unread := func(q part) bool { return then.through[i][q] == nil }
	if (in.allow == 0 || in.counts() || o.goesAhead(p, in)) && slices.ContainsFunc(o.needs(p, in, o.visible), unread) && o.either("reads others", p) {
		return true
	}
	for q, leaves := range then.through[i] {
		leavesNow, stillRead := now.through[i][q]
		if !stillRead && !slices.ContainsFunc(leaves, o.expired) {
			return true
		}
		// A member may have joined or left.
		if stillRead && !slices.Equal(leaves, leavesNow) {
			return true
		}
	}
	// What has expired still stands in the way of older partitions.
	readOrReadable := func(q part) bool {
		return now.through[i][q] != nil || slices.ContainsFunc(then.through[i][q], o.expired)
	}
	return slices.ContainsFunc(o.choose(p, o.design[p.dataset].inputs[i], readOrReadable), func(q part) bool { return then.through[i][q] == nil })
}

func (in input) counts() bool { return in.rule == "previous" || in.rule == "{last: 2}" }

func (o *oracle) altered(p part) bool {
	return !o.design[p.dataset].direct && o.content[p] != o.made[p].wrote
}

// dirty reports whether an existing partition is stale on its own account.
func (o *oracle) dirty(p part) bool { return o.together(p, o.dirtyAlone) }

func (o *oracle) dirtyAlone(p part) bool {
	d, m := o.design[p.dataset], o.made[p]
	jobChanged := !d.forward && (m.version != d.version || m.rules != d.rules())
	if m.interrupted || m.restated || o.altered(p) || jobChanged || m.early && o.due(p) {
		return true
	}
	for i, in := range d.inputs {
		if !in.ignore && (o.inputDiffers(p, i) || o.overtaken(p, i)) {
			return true
		}
	}
	for _, days := range d.refresh {
		if again := p.day + 1 + days; m.day < again && again <= o.today {
			return true
		}
	}
	return m.stirred && o.either("dirty", p)
}

// overtaken reports whether something that a partition went ahead without has fallen due.
func (o *oracle) overtaken(p part, i int) bool {
	in, m := o.design[p.dataset].inputs[i], o.made[p]
	return o.goesAhead(p, in) && !in.selective() && slices.ContainsFunc(o.needs(p, in, o.visible), func(q part) bool {
		return q.day >= m.day && m.through[i][q] == nil
	})
}

// outdated reports whether an existing partition is stale or kept.
func (o *oracle) outdated(p part) bool {
	return o.remember("outdated", p, func() bool {
		if !o.isJob(p) || !o.exists(p) {
			return false
		}
		for _, in := range o.design[p.dataset].inputs {
			if !in.ignore && slices.ContainsFunc(o.needs(p, in, o.visible), o.stale) {
				return true
			}
		}
		return o.dirty(p)
	})
}

func (o *oracle) stale(p part) bool { return o.outdated(p) && !o.protected(p) && !o.lossy(p) }
func (o *oracle) kept(p part) bool  { return o.outdated(p) && !o.stale(p) }

func (o *oracle) protected(p part) bool {
	return o.design[p.dataset].protect || o.together(p, o.pastSnapshot)
}

func (o *oracle) pastSnapshot(p part) bool {
	d, m := o.design[p.dataset], o.made[p]
	if m == nil || m.early {
		return false
	}
	if slices.ContainsFunc(d.inputs, func(in input) bool { return !in.ignore }) {
		return m.rules != d.rules() && o.either("protected", p) // it may have had only the others
	}
	if m.rules != d.rules() {
		// Its old rules are not known, so only what today's would read too is sure to count.
		for i, in := range d.inputs {
			for _, q := range o.needs(p, in, o.visible) {
				if content, read := m.reads[i][q]; read && o.stored(q) && o.content[q] != content && o.expected(p) {
					return true
				}
			}
		}
		return o.either("protected", p)
	}
	for i := range d.inputs {
		if o.inputDiffers(p, i) {
			return true
		}
	}
	return m.stirred && o.either("protected", p)
}

// lossy reports whether a partition was made from something that it would still read, and that is gone for good.
func (o *oracle) lossy(p part) bool { return o.together(p, o.lossyAlone) }

func (o *oracle) lossyAlone(p part) bool {
	return o.remember("lossy", p, func() bool {
		d, m := o.design[p.dataset], o.made[p]
		if m == nil {
			return false
		}
		for i, in := range d.inputs {
			lost := func(q part) bool { return slices.ContainsFunc(m.through[i][q], o.goneForGood) }
			wouldRead := o.choose(p, in, func(q part) bool { return lost(q) || o.exists(q) })
			if m.rules == d.rules() && slices.ContainsFunc(wouldRead, lost) {
				return true
			}
			if m.rules != d.rules() && !in.selective() && in.from != both && slices.ContainsFunc(wouldRead, lost) {
				return true
			}
		}
		return m.poorer && !o.sameInputs(p) && m.rules == d.rules() || o.unsure(p) && o.either("lossy", p)
	})
}

// unsure reports whether a partition may count as lossy although the oracle cannot see it.
func (o *oracle) unsure(p part) bool {
	m := o.made[p]
	return m.bereft || m.rules != o.design[p.dataset].rules()
}

func (o *oracle) sameInputs(p part) bool {
	return slices.EqualFunc(o.made[p].reads, o.reading(p).reads, maps.Equal[map[part]string, map[part]string])
}

func (o *oracle) goneForGood(p part) bool {
	return !o.stored(p) && !o.correction(p) && (!o.isJob(p) || !o.expected(p) || o.unbuildable(p))
}

// irreplaceable reports whether a partition has gone, and would not come out as it was.
func (o *oracle) irreplaceable(p part) bool {
	return o.made[p] != nil && !o.exists(p) && !o.corrected[p] && (o.lossy(p) || o.pastSnapshot(p))
}

func (o *oracle) unbuildable(p part) bool {
	return o.remember("unbuildable", p, func() bool {
		if o.exists(p) || !o.begun(p) {
			return false
		}
		for _, in := range o.design[p.dataset].inputs {
			needs := o.needs(p, in, o.visible)
			lacking := where(needs, func(q part) bool { return o.due(q) && !o.exists(q) && (!o.isJob(q) || o.unbuildable(q)) })
			if in.mustFind() && needs == nil || len(lacking) > in.allow {
				return true
			}
		}
		return o.irreplaceable(p)
	})
}

func (in input) mustFind() bool { return in.rule == "latest" || in.rule == "as_of" }
