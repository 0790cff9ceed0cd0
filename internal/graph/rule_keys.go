package graph

import (
	"cmp"
	"slices"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// keyRule returns the rule for one of the input's keys, with its defaults filled in.
func (p pairing) keyRule(stated map[string]KeyRule, name string) KeyRule {
	rule, ok := stated[name]
	if !ok {
		rule.Kind = KeyEvery
		if p.out.keyIndex(name) >= 0 {
			rule.Kind = KeyEquals
		}
	}
	if rule.Kind == KeyEquals || rule.Kind == KeyMap {
		rule.Key = cmp.Or(rule.Key, name)
	}
	return rule
}

// keyMap relates the output's tuples to the input's. It leaves periods as they are.
type keyMap struct {
	out, in  *partition.Space
	rules    []digitRule // for each of the input's keys
	identity bool
	// block is how many consecutive output tuples read the same input tuples.
	block int64
}

// digitRule picks the digits of one input key: fixed ones, or by the value of an output key.
type digitRule struct {
	fixed   span.Set
	outKey  int
	byValue func(value string) span.Set
}

func newKeyMap(p pairing, out, in *partition.Space, stated map[string]KeyRule) *keyMap {
	m := &keyMap{out: out, in: in, identity: out == in, block: max(out.All().Hi, 1)}
	for key, name := range in.Names {
		rule := p.keyRule(stated, name)
		digits := digitRule{fixed: in.Every(key), outKey: slices.Index(out.Names, rule.Key)}
		switch rule.Kind {
		case KeyValues:
			digits.fixed = in.Digits(key, rule.Values)
		case KeyEquals:
			digits.byValue = func(value string) span.Set { return in.Digits(key, []string{value}) }
		case KeyMap:
			digits.byValue = func(value string) span.Set { return in.Digits(key, rule.Map[value]) }
		}
		if digits.byValue != nil {
			m.block = min(m.block, out.Stride(digits.outKey))
		}
		m.identity = m.identity && rule.Kind == KeyEquals && digits.outKey == key
		m.rules = append(m.rules, digits)
	}
	return m
}

// blocks visits the runs of some output tuples that read alike. class is equal for runs that read the same.
func (m *keyMap) blocks(outputs span.Range, visit func(run span.Range, class int64)) {
	for lo := outputs.Lo; lo < outputs.Hi; {
		run := span.Range{Lo: lo, Hi: min((lo/m.block+1)*m.block, outputs.Hi)}
		// A class is a tuple with 0 for each digit that no rule looks at.
		var class int64
		for key := range m.out.Names {
			if slices.ContainsFunc(m.rules, func(r digitRule) bool { return r.byValue != nil && r.outKey == key }) {
				class += m.out.Digit(lo, key) * m.out.Stride(key)
			}
		}
		visit(run, class)
		lo = run.Hi
	}
}

// reads returns the input tuples of one output tuple.
func (m *keyMap) reads(tuple int64) span.Set {
	digits := make([]span.Set, len(m.rules))
	for key, rule := range m.rules {
		digits[key] = rule.fixed
		if rule.byValue != nil {
			digits[key] = rule.byValue(m.out.Values[rule.outKey][m.out.Digit(tuple, rule.outKey)])
		}
	}
	return m.in.Product(digits)
}

// forward gives each input tuple the periods of the output tuples that read it.
func (m *keyMap) forward(outputs partition.Set) partition.Set {
	if m.identity {
		return outputs
	}
	type gathered struct {
		class int64
		last  span.Set
		time  span.Builder
	}
	var classes []*gathered
	byClass := map[int64]*gathered{}
	for _, band := range outputs {
		m.blocks(band.Keys, func(_ span.Range, class int64) {
			g := byClass[class]
			if g == nil {
				g = &gathered{class: class}
				byClass[class], classes = g, append(classes, g)
			}
			if !g.last.Equal(band.Time) {
				g.last = band.Time
				g.time.AddSet(band.Time)
			}
		})
	}
	var inputs partition.Pile
	for _, g := range classes {
		inputs.Add(partition.Of(m.reads(g.class), g.time.Set()))
	}
	return inputs.Set()
}

// back gives each output tuple of among the periods of the input tuples that it reads.
func (m *keyMap) back(inputs, among partition.Set) (outputs partition.Set) {
	if m.identity || inputs.Empty() {
		return inputs
	}
	times := map[int64]span.Set{}
	for _, keys := range among.Keys() {
		m.blocks(keys, func(run span.Range, class int64) {
			time, known := times[class]
			if !known {
				time = inputs.TimeOver(m.reads(class))
				times[class] = time
			}
			outputs = outputs.Append(run, time)
		})
	}
	return outputs
}

// alike visits the runs of outputs whose tuples all see the same of each of two input sets,
// with input tuples that stand for what each of them reads.
func (m *keyMap) alike(outputs, a, b partition.Set, visit func(band partition.Band, inputs span.Set)) {
	for _, band := range outputs {
		if !m.identity {
			m.blocks(band.Keys, func(run span.Range, class int64) { visit(partition.Band{Keys: run, Time: band.Time}, m.reads(class)) })
			continue
		}
		for inA := range a.Bands(band.Keys.Set()) {
			for inB := range b.Bands(inA.Keys.Set()) {
				visit(partition.Band{Keys: inB.Keys, Time: band.Time}, span.One(inB.Keys.Lo))
			}
		}
	}
}
