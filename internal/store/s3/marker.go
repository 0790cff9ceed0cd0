package s3

import (
	"context"
	"os"
	"slices"
)

// lacksRootMarker reports whether the root should hold a marker and does not, so that no partition exists.
func (s *bucketStore) lacksRootMarker(ctx context.Context) (bool, error) {
	if s.RootMarker == "" {
		return false, nil
	}
	key := s.prefix + s.RootMarker
	objects, err := s.bucket.objects(ctx, key)
	return !slices.ContainsFunc(objects, func(o object) bool { return o.key == key }), err
}

// addRootMarker writes the root's marker, if that is lacking.
func (s *bucketStore) addRootMarker(ctx context.Context) error {
	lacking, err := s.lacksRootMarker(ctx)
	if err != nil || !lacking {
		return err
	}
	return s.bucket.upload(ctx, s.prefix+s.RootMarker, os.DevNull)
}
