package engine

import (
	"fmt"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
)

// warnOfFailedRuns tells where some outputs, by Dataset.Index, do without a run that failed and was then skipped.
func (s *session) warnOfFailedRuns(outputs func(index int) partition.Set) {
	for _, d := range s.graph.Datasets {
		for _, e := range d.Edges {
			if !e.Selective() {
				s.warnOfFailedInput(e, outputs(d.Index))
			}
		}
	}
}

func (s *session) warnOfFailedInput(e *graph.Edge, outputs partition.Set) {
	if outputs.Empty() || !e.In.SkipsMissedRuns {
		return
	}
	var failed partition.Set
	for _, layer := range s.world.Record(e.In).Failures {
		failed = failed.Union(layer.Set)
	}
	failed = failed.Intersect(s.world.Skipped(e.In))
	if failed.Empty() {
		return
	}
	without := e.Link().Affects(failed, outputs)
	if without.Empty() {
		return
	}
	s.warn(fmt.Sprintf("%s %s does without %s %s, which failed, and which catch_up: false does not try again\n"+
		"    build that by naming it, and then build again; or remove catch_up: false from %[3]s",
		e.Out.Name, Describe(e.Out, without), e.In.Name, Describe(e.In, e.Link().Needs(without).Intersect(failed))))
}

// warnOfClaims tells of partitions that a build took for fresh while another had claimed them.
// That one may have died, and its lease not yet run out.
func (s *session) warnOfClaims(p *plan.Plan) {
	for _, d := range s.graph.Datasets {
		claimed := s.world.Record(d).Claimed("").Intersect(s.reach[d.Index]).Intersect(p.Health[d.Index].Exists)
		claimed = claimed.Subtract(p.Health[d.Index].Stale)
		if !claimed.Empty() {
			s.warn(fmt.Sprintf("%s %s counts as fresh, but another build has set out to replace it\n"+
				"    if that build has died, it is stale within 15 seconds; build again then", d.Name, Describe(d, claimed)))
		}
	}
}
