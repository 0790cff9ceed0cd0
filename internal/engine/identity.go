package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
)

// The ledger holds these hashes, so what goes into them must not change.

// identityOf says which record is a dataset's. Records belong to a name, a place and a shape, so
// trying out another loses nothing. A job's stored output is the exception: the old shape's
// files stay in the same place, and its one record must know not to trust them.
func identityOf(d *project.Dataset) ledger.Identity {
	shape := d.Shape(d.Calendar)
	key := d.Name + "\x00" + d.Store.Identity
	if d.Job == nil || !d.Stored {
		key += "\x00" + shape
	}
	return ledger.Identity{ID: int64(xxh3.HashString(key)), Shape: shape}
}

func stampOf(p *project.Project, d *graph.Dataset) state.Stamp {
	job := p.Datasets[d.Name].Job
	if job == nil {
		return state.Stamp{}
	}
	places := make([]string, len(d.Edges))
	for i, e := range d.Edges {
		in := p.Datasets[e.Dataset]
		places[i] = e.Alias + " " + in.Store.Identity + " " + in.Shape(in.Calendar)
	}
	slices.Sort(places)
	rules := xxh3.HashString(d.Rules() + "\x00" + strings.Join(places, "\x00"))
	return state.Stamp{Job: xxh3.HashStringSeed(fmt.Sprint(job.Hash), rules), Rules: rules}
}

// memberStamps tells a composite's members apart.
func memberStamps(p *project.Project, d *graph.Dataset) []state.Stamp {
	stamps := make([]state.Stamp, len(d.Edges))
	for i, e := range d.Edges {
		stamps[i].Job = uint64(identityOf(p.Datasets[e.Dataset]).ID)
	}
	return stamps
}
