package graph

import (
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// A user's function answers one partition at a time, so the questions are bounded.
const (
	maxCustomCalls = 2_000_000
	customBatch    = 2_000
)

// CustomFunc calls the dependency function in a file for each of some ids. An edge calls it
// on the goroutine that asked, at most once for each output. A failure is kept for Graph.Err.
type CustomFunc func(file string, ids []string) ([][]string, error)

// customRule is a user's function. Its first failure is kept in the graph.
type customRule struct {
	edge    *Edge
	graph   *Graph
	asked   partition.Set
	answers map[[2]int64]partition.Set
}

func (c *customRule) needs(outputs partition.Set) partition.Set {
	c.ask(outputs)
	var inputs partition.Pile
	for tuple, y := range outputs.Each() {
		if c.graph.err != nil {
			return nil
		}
		inputs.Add(c.answers[[2]int64{tuple, y}])
	}
	return inputs.Set()
}

// where returns those of some outputs whose reads pass a test.
func (c *customRule) where(outputs partition.Set, test func(reads partition.Set) bool) (passed partition.Set) {
	c.ask(outputs)
	if c.graph.err != nil {
		return nil
	}
	for _, band := range outputs {
		for tuple := range band.Keys.Set().Values() {
			var periods span.Builder
			for y := range band.Time.Values() {
				if test(c.answers[[2]int64{tuple, y}]) {
					periods.Add(y, y+1)
				}
			}
			passed = passed.Append(span.Range{Lo: tuple, Hi: tuple + 1}, periods.Set())
		}
	}
	return passed
}

func (c *customRule) ask(outputs partition.Set) {
	outputs = outputs.Subtract(c.asked)
	if outputs.Empty() || c.graph.err != nil {
		return
	}
	if count := outputs.Count(); count > maxCustomCalls {
		c.fail("", fault.Usagef("it would be called for %d partitions, and the limit is %d", count, maxCustomCalls).
			WithFix("ask about fewer partitions, or use a built-in rule"))
		return
	}
	c.asked = c.asked.Union(outputs)
	if c.answers == nil {
		c.answers = map[[2]int64]partition.Set{}
	}
	var batch [][2]int64
	for tuple, y := range outputs.Each() {
		batch = append(batch, [2]int64{tuple, y})
		if len(batch) == customBatch {
			c.call(batch)
			batch = batch[:0]
		}
	}
	c.call(batch)
}

func (c *customRule) call(batch [][2]int64) {
	if len(batch) == 0 || c.graph.err != nil {
		return
	}
	ids := make([]string, len(batch))
	for i, output := range batch {
		ids[i] = c.edge.Out.Grid.ID(output[0], output[1])
	}
	answers, err := c.graph.custom(c.edge.Python, ids)
	if err != nil {
		c.fail("", err)
		return
	}
	for i, output := range batch {
		if c.answers[output], err = c.read(answers[i], output[1]); err != nil {
			c.fail(" for "+ids[i], err)
			return
		}
	}
}

func (c *customRule) read(specs []string, output int64) (partition.Set, error) {
	in := c.edge.In
	var reads partition.Pile
	for _, spec := range specs {
		if spec == "" {
			return nil, fault.Usagef("it returned an empty id").WithFix("return [] to read nothing")
		}
		selection, err := in.Grid.Select(spec, in.Frame, c.graph.Now)
		if err != nil {
			return nil, c.withoutSecrets(spec, err)
		}
		reads.Add(selection.Named.Union(in.Due().WithKeys(selection.AnyTime)))
	}
	return reads.Set(), c.checkEarlier(reads.Set(), output)
}

// withoutSecrets replaces the error of a spec that holds a secret, of which it may quote any part.
func (c *customRule) withoutSecrets(spec string, err error) error {
	if hide := c.graph.hide; hide != nil && hide(spec) != spec {
		return fault.Usagef("it returned %q, which names no partition", hide(spec))
	}
	return err
}

// checkEarlier holds a function within a cycle to what Compile took it to read.
func (c *customRule) checkEarlier(reads partition.Set, output int64) error {
	e := c.edge
	if !e.Inner() {
		return nil
	}
	late := reads.From(pairing{e.Out.node, e.In.node}.functionReach().ends(output).Hi)
	if late.Empty() {
		return nil
	}
	limit := "ends"
	if e.Out.functionsLookBack {
		limit = "begins"
	}
	return fault.Usagef("it returned %s %s, which is not earlier, and may close a cycle", e.In.Name, e.In.Grid.ID(late.First())).
		WithFix("in this cycle, it may return only partitions that have ended when the target %s", limit)
}

func (c *customRule) fail(target string, err error) {
	message, fix := fault.Split(err)
	c.graph.err = fault.Usagef("%s reads %s through %s, which failed%s: %s",
		c.edge.Out.Name, c.edge.Alias, c.edge.Python, target, message).WithFix("%s", fix)
}
