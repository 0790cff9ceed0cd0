package s3

import (
	"context"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// Leftovers implements store.Tidier.
func (s *bucketStore) Leftovers(ctx context.Context, earlier []string) ([]string, error) {
	patterns := s.EarlierPatterns(earlier)
	if len(patterns) == 0 {
		return nil, nil
	}
	inUse := s.Set.Project().InUse()
	var urls []string
	for _, pattern := range patterns {
		prefix := strings.TrimPrefix(pattern.Root+"/", s.url(""))
		err := s.bucket.list(ctx, prefix+pattern.Start(), func(o object) error {
			if !isFolderMarker(o) && pathstore.MayHaveWritten(pattern, o.key[len(prefix):]) && !inUse(s.url(o.key)) {
				urls = append(urls, s.url(o.key))
			}
			return nil
		})
		if err != nil {
			return nil, s.Failure("look for files of an earlier layout", err)
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls), nil
}

// RemoveLeftovers implements store.Tidier.
func (s *bucketStore) RemoveLeftovers(ctx context.Context, files []string) error {
	inUse := s.Set.Project().InUse()
	var objects []object
	for _, url := range files {
		key, inBucket := strings.CutPrefix(url, s.url(""))
		if !inBucket {
			return s.Failure("remove "+url, fault.New(fault.Unmet, "it is not in the dataset's bucket"))
		}
		if inUse(url) {
			return s.Failure("remove "+url, pathstore.ErrInUse)
		}
		objects = append(objects, object{key: key})
	}
	return s.Failure("remove files of an earlier layout", s.bucket.removeAll(ctx, objects))
}

// Remove implements store.Remover.
func (s *bucketStore) Remove(ctx context.Context, slice store.Slice) error {
	return s.RemoveEach(ctx, s, slice, func(below string) error { return s.removePlace(ctx, s.prefix+below) })
}

// removePlace first removes the objects that vouch for the others.
func (s *bucketStore) removePlace(ctx context.Context, place string) error {
	objects, err := s.under(ctx, place)
	if err != nil {
		return err
	}
	for _, seal := range s.seals() {
		i := slices.IndexFunc(objects, func(o object) bool { return o.key == place+seal })
		if i < 0 {
			continue
		}
		if err := s.bucket.remove(ctx, objects[i].key); err != nil {
			return err
		}
		objects = slices.Delete(objects, i, i+1)
	}
	return s.bucket.removeAll(ctx, objects)
}
