package lake

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPlacementsAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var empty placements
		p, twin := empty.clone(0), map[uint64]*placed{}
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			id := rapid.Uint64Range(0, 12).Draw(t, "id") << 60
			switch {
			case rapid.IntRange(0, 4).Draw(t, "saves") == 0:
				var w writer
				p.encode(&w)
				saved := decodePlacements(reader(w))
				p = saved.clone(0)
			case twin[id] != nil:
				p.remove(id)
				delete(twin, id)
			default:
				twin[id] = &placed{stamp: rapid.Uint64().Draw(t, "stamp")}
				for i := range rapid.Int64Range(0, 2).Draw(t, "pieces") {
					twin[id].pieces = append(twin[id].pieces, piece{cell{-1, -i}, i + 1, rapid.Uint64().Draw(t, "signature")})
				}
				p.add(id, twin[id])
			}
			ids := p.all()
			if !slices.Equal(ids, slices.Sorted(maps.Keys(twin))) || p.count != len(twin) || !reflect.DeepEqual(p.get(id), twin[id]) {
				t.Fatalf("it has %v, and %v for %d; want %v", ids, p.get(id), id, twin)
			}
		}
	})
}
