package s3

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// StageCopy implements store.Copier. The objects pass through this machine, since other keys may be needed on each side.
func (s *bucketStore) StageCopy(ctx context.Context, t store.Target, from store.Store) error {
	return pathstore.StageCopy(ctx, s, t, from)
}

// Export implements pathstore.Exporter.
func (s *bucketStore) Export(ctx context.Context, keys []string, ordinal int64, to string) error {
	if _, err := s.findAll(ctx, store.Single(keys, ordinal)); err != nil { // which also learns its spelling
		return s.Failure("list "+s.Template.Root(), err)
	}
	place := s.prefix + s.Below(keys, ordinal)
	objects, err := s.under(ctx, place)
	if err == nil {
		err = inParallel(ctx, objects, func(ctx context.Context, o object) error {
			inside := strings.TrimPrefix(o.key, place)
			if !filepath.IsLocal("." + inside) {
				return fault.New(fault.Unmet, "%s cannot be the name of a file", s.url(o.key))
			}
			if inside == "" {
				if err := pathstore.MakeWayForFile(to); err != nil {
					return err
				}
			}
			if err := os.MkdirAll(filepath.Dir(to+inside), 0o777); err != nil {
				return err
			}
			return s.bucket.download(ctx, o, to+inside)
		})
	}
	return s.Failure("copy "+s.Locate(keys, ordinal), err)
}
