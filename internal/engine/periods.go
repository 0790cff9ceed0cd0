package engine

import (
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
)

// mostPeriods is how many periods one answer lists.
const mostPeriods = 20_000

// Periods is the answer to `periods`.
type Periods struct {
	Periods []Period `json:"periods"`
	// More is set if the list is cut short. The rest begins at the last one's end.
	More bool `json:"more"`
}

// Period is one step of a dataset's calendar.
type Period struct {
	ID    string `json:"id"`
	Start string `json:"start"`
	End   string `json:"end"`
}

// Periods lists the periods of a dataset's calendar that overlap a time, whether or not they are expected or due.
// With it a client can spell out a set's slices, and need not know the calendar. It reads no store and no record.
func (e *Engine) Periods(req Request) (*Periods, error) {
	if err := e.one(req.Target); err != nil {
		return nil, err
	}
	d := e.Project.Datasets[req.Target]
	if d.Calendar == nil {
		return nil, fault.Usagef("%s is not partitioned by time", req.Target).WithFix("name its partitions by their key values, or as NP")
	}
	instants, err := partition.ReadTimeIn(d.Calendar, req.Spec, d.Frame, req.Now)
	if err != nil {
		return nil, err
	}
	ordinals := d.Calendar.Overlapping(instants)
	answer := &Periods{Periods: []Period{}, More: ordinals.Len() > mostPeriods}
	zone := d.Calendar.Zone()
	for ordinal := ordinals.Lo; ordinal < min(ordinals.Hi, ordinals.Lo+mostPeriods); ordinal++ {
		answer.Periods = append(answer.Periods, Period{
			ID: d.Calendar.ID(ordinal), Start: zone.Format(d.Calendar.Start(ordinal)), End: zone.Format(d.Calendar.End(ordinal)),
		})
	}
	return answer, nil
}
