package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// Datasets may read each other as long as every way round leads back in time. This file proves that, or shows a way
// that does not. It goes by time alone, and ignores marks and keys.

// hop is one input or member within a component.
type hop struct {
	pairing
	input  *Input
	window *window
	path   []string // to its place in the project file
	// known remembers readsUntil by output, since each sample looks back on the same ones.
	known map[int64]int64
}

// Where an output reads nothing, one of this many before it stands in.
const lookBack = 64

// last returns the last partition that an output, or any before it, may read.
func (h hop) last(output int64) int64 {
	if output <= span.Min || output >= span.Max {
		return output
	}
	end := h.readsUntil(output)
	// Month arithmetic moves an end back as a day begins, so the last output of each day stands for that day.
	for y := output; y > output-h.window.backtrack; {
		midnight := calendar.WallOf(h.out.Calendar.Label(y).Time().Truncate(day))
		y = min(y-1, h.out.Calendar.AtWall(midnight-1))
		end = max(end, h.readsUntil(y))
	}
	for back := int64(1); end == span.Min && back < lookBack; back++ {
		end = h.readsUntil(output - back)
	}
	if end == span.Min || end >= span.Max {
		return end
	}
	return end - 1
}

func (h hop) readsUntil(output int64) int64 {
	end, known := h.known[output]
	if !known {
		end = h.window.readsUntil(output)
		h.known[output] = end
	}
	return end
}

// checkCycles reports each way round a component by which a partition could need itself. It leaves out faulty inputs.
func (m *Model) checkCycles(component []*node, faulty map[*Input]bool) (problems []Problem) {
	if len(component) > MaxComponent {
		r := report{dataset: component[0].Name}
		r.add(nil, "use fewer, with a key for what tells them apart",
			"%s is one of %d datasets that read each other or share a job, and the limit is %d", r.dataset, len(component), MaxComponent)
		return r.problems
	}
	hops := m.hopsOf(component, faulty)
	if hops == nil {
		return nil
	}
	problems = findCycles(component, hops)
	if problems == nil || !slices.ContainsFunc(hops, func(h hop) bool { return h.input.Python != "" }) {
		return problems
	}
	// The built-in rules do not go back in time by themselves, so the users' functions must.
	for _, n := range component {
		n.functionsLookBack = true
	}
	return findCycles(component, m.hopsOf(component, faulty))
}

func (m *Model) hopsOf(component []*node, faulty map[*Input]bool) (hops []hop) {
	for _, n := range component {
		add := func(input *Input, path []string) {
			in := m.byName[input.Dataset]
			if in == nil || in.component != n.component || faulty[input] || in.Timing == nil || n.Timing == nil {
				return
			}
			p := pairing{n, in}
			hops = append(hops, hop{p, input, p.reach(input), path, map[int64]int64{}})
		}
		for i := range n.Inputs {
			add(&n.Inputs[i], at("inputs", n.Inputs[i].Alias, "time"))
		}
		for _, member := range n.Members {
			add(member.input(), at("members", member.Dataset))
		}
	}
	return hops
}

// reach is the window of all that an input may read.
func (p pairing) reach(input *Input) *window {
	switch {
	case input.Python != "":
		return p.functionReach()
	case p.in.Calendar == nil:
		return p.window(input.Time, 0)
	}
	return p.window(input.Time, p.in.Calendar.Start(p.in.marks.Lo)) // any now would do
}

// functionReach is the window of what a user's function may return within a cycle.
func (p pairing) functionReach() *window {
	if p.out.Calendar == nil || p.in.Calendar == nil {
		return constantWindow(span.Range{}, false)
	}
	return &window{at: func(y int64) (span.Range, bool) {
		endedBy := p.out.Calendar.End(y)
		if p.out.functionsLookBack {
			endedBy = p.out.Calendar.Start(y)
		}
		return span.Range{Lo: span.Min, Hi: p.in.Calendar.At(endedBy)}, true
	}}
}

// findCycles tries the ways from each dataset back to itself. Once it has, no other way need pass through that one.
func findCycles(component []*node, hops []hop) (problems []Problem) {
	hops = slices.Clone(hops)
	// Coarse datasets have the fewest partitions to try.
	coarseness := func(n *node) int64 {
		if n.Timing == nil || n.Calendar == nil {
			return span.Max
		}
		return n.Calendar.Shortest()
	}
	coarsestFirst := func(a, b *node) int { return cmp.Compare(coarseness(b), coarseness(a)) }
	for _, n := range slices.SortedStableFunc(slices.Values(component), coarsestFirst) {
		if problem, found := findCycle(n, hops, len(component)); found {
			problems = append(problems, problem)
		}
		hops = slices.DeleteFunc(hops, func(h hop) bool { return h.in == n || h.out == n })
	}
	return problems
}

func findCycle(n *node, hops []hop, longest int) (Problem, bool) {
	if !slices.ContainsFunc(hops, func(h hop) bool { return h.out == n }) {
		return Problem{}, false
	}
	// Plain shifts treat all partitions alike.
	varies := slices.ContainsFunc(hops, func(h hop) bool { return h.window.shift == nil })
	outputs := slices.Values([]int64{n.marks.Lo})
	if n.Calendar != nil && varies {
		outputs = samples(n.Calendar, n.Calendar.Label(n.marks.Lo))
	}
	for y := range outputs {
		if way := wayBack(n, y, hops, longest); way != nil {
			return describeCycle(n, y, way), true
		}
	}
	return Problem{}, false
}

// trail is the way to the last partition of a dataset that has been reached.
type trail struct {
	hop    *hop
	before *trail
	last   int64
}

// wayBack returns some hops that lead from a partition to itself or a later one, if any do.
func wayBack(n *node, y int64, hops []hop, longest int) (way []hop) {
	reached := map[*node]*trail{n: {last: y}}
	for moved := true; moved && longest > 0; longest-- {
		moved = false
		for i, h := range hops {
			from := reached[h.out]
			if from == nil {
				continue
			}
			next := &trail{&hops[i], from, h.last(from.last)}
			if h.in == n && next.last >= y {
				for t := next; t.hop != nil; t = t.before {
					way = slices.Insert(way, 0, *t.hop)
				}
				return way
			}
			if known := reached[h.in]; known == nil || next.last > known.last {
				reached[h.in] = next
				moved = true
			}
		}
	}
	return nil
}

// describeCycle names, at each hop, the first partition from which the rest of the way still leads back.
func describeCycle(n *node, y int64, way []hop) Problem {
	leadsBack := func(x int64, rest []hop) bool {
		for _, h := range rest {
			x = h.last(x)
		}
		return x >= y
	}
	x, steps := y, make([]string, len(way))
	closing := way[len(way)-1]
	problem := Problem{Dataset: closing.out.Name, Path: closing.path}
	for i, h := range way {
		reads := span.Range{Lo: max(h.window.ends(x).Lo, h.in.marks.Lo), Hi: min(h.last(x), h.in.marks.Hi)}
		x = min(span.Search(reads, func(x int64) bool { return leadsBack(x, way[i+1:]) }), reads.Hi)
		steps[i] = h.in.partitionName(x)
		problem.Involves = append(problem.Involves, h.in.Name)
	}
	what := "a partition would need itself"
	if x > y {
		what = "a partition would need a later one of its own"
	}
	problem.Message = fmt.Sprintf("in this cycle %s: %s reads %s", what, n.partitionName(y), strings.Join(steps, ", which reads "))
	problem.Fix = "let one of these inputs look back, with `time: previous` or a range that ends earlier, such as {from: 7d, to: 1d}; or remove one"
	if !slices.ContainsFunc(way, func(h hop) bool { return !h.out.Composite() }) {
		problem.Fix = "a composite cannot hold itself: remove one of these members"
	} else if n.Calendar == nil {
		problem.Fix = fmt.Sprintf("%s has no earlier partitions to read: give it a grain, or remove one of these inputs", n.Name)
	}
	return problem
}

func (n *node) partitionName(ordinal int64) string {
	if n.Calendar == nil {
		return n.Name
	}
	return n.Name + " " + n.Calendar.ID(ordinal)
}
