package partition

import (
	"slices"

	"github.com/partita-dev/partita/internal/span"
)

// draft builds a set that often comes out the same as another. It copies nothing until they differ.
type draft struct {
	like Set
	// shared counts the bands that were added, for as long as they are the first ones of like.
	shared int
	own    Set
}

// add is Set.Append.
func (d *draft) add(keys span.Range, time span.Set) {
	if len(time) == 0 || keys.Empty() {
		return
	}
	if d.own == nil {
		if d.shared < len(d.like) && d.like[d.shared].Keys == keys && d.like[d.shared].Time.Equal(time) {
			d.shared++
			return
		}
		d.own = slices.Clone(d.like[:d.shared])
	}
	d.own = d.own.Append(keys, time)
}

func (d *draft) set() Set {
	if d.own == nil && d.shared > 0 {
		return slices.Clip(d.like[:d.shared])
	}
	return d.own
}
