package s3

import (
	"context"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// Occupied implements store.Keeper.
func (s *bucketStore) Occupied(ctx context.Context, slice store.Slice) ([]bool, error) {
	return store.EachPlace(slice, func(ordinal int64) (bool, error) {
		place := s.prefix + s.Below(slice.Keys, ordinal)
		objects, err := s.under(ctx, place)
		holdsData := slices.ContainsFunc(objects, func(o object) bool { return pathstore.IsData(o.key[len(place):]) })
		return holdsData, s.Failure("list "+s.Template.Root(), err)
	})
}

// SetAside implements store.Keeper.
func (s *bucketStore) SetAside(ctx context.Context, keys []string, ordinal int64) (string, error) {
	if _, err := s.Scan(ctx, store.Single(keys, ordinal).Query()); err != nil { // to learn its spelling
		return "", err
	}
	below := s.Below(keys, ordinal)
	aside := layout.AlteredFolder + "/" + store.CopyName() + "/"
	objects, err := s.under(ctx, s.prefix+below)
	if err == nil {
		err = inParallel(ctx, objects, func(ctx context.Context, o object) error {
			return s.bucket.copy(ctx, o, s.prefix+aside+strings.TrimPrefix(o.key, s.prefix))
		})
	}
	if err != nil || len(objects) == 0 {
		return "", s.Failure("set aside "+s.Locate(keys, ordinal), err)
	}
	return s.Template.Root() + "/" + aside + below, nil
}
