package engine

import (
	"slices"

	"github.com/partita-dev/partita/internal/plan"
)

// Reason is why some partitions have their verdict, which is one of plan.Verdicts.
type Reason struct {
	Verdict    plan.State `json:"verdict"`
	Dataset    string     `json:"dataset"`
	Reason     string     `json:"reason"`
	Partitions Set        `json:"partitions"`
}

func reasonsOf(p *plan.Plan) []Reason {
	reasons := []Reason{}
	for _, d := range p.World.Graph.Datasets {
		for _, r := range p.Reasons(d) {
			reasons = append(reasons, Reason{r.Verdict, d.Name, p.Say(r), Set{d, r.Set}})
		}
	}
	return reasons
}

// leftOver returns the reasons for what a build has not built.
func leftOver(reasons []Reason) []Reason {
	return slices.DeleteFunc(reasons, func(r Reason) bool { return r.Verdict == plan.ToBuild })
}
