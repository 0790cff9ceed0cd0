package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
)

// Stage implements Stager. The job writes locally, and Seal uploads.
func (s *bucketStore) Stage(t Target) ([]Output, error) {
	if err := s.checkKey(t.Keys, t.Periods.Lo); err != nil {
		return nil, err
	}
	dir, err := s.set.outbox()
	if err != nil {
		return nil, s.failure("make a temporary folder", err)
	}
	outputs, err := s.stageIn(dir, t)
	return outputs, s.failure("make a temporary folder", err)
}

// Direct implements Stager.
func (s *bucketStore) Direct(keys []string, ordinal int64) (string, error) {
	return s.Locate(keys, ordinal), s.checkKey(keys, ordinal)
}

// checkKey refuses key values that S3 cannot have in an object's key.
func (s *bucketStore) checkKey(keys []string, ordinal int64) error {
	const longestKey = 1024
	key := s.prefix + s.below(keys, ordinal)
	if len(key) > longestKey {
		return tooLong(key, longestKey)
	}
	if !utf8.ValidString(key) {
		return fault.New(fault.Unmet, "%q is not UTF-8, as a path in S3 must be", key)
	}
	return nil
}

// Seal implements Stager.
func (s *bucketStore) Seal(ctx context.Context, t Target) error {
	dir, err := s.set.outbox()
	if err == nil {
		err = s.sealIn(dir, t)
	}
	if err != nil {
		return err
	}
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		local := filepath.Join(dir, s.stagedName(t, ordinal))
		if err := errors.Join(s.uploadStaged(ctx, local), os.RemoveAll(local)); err != nil {
			return s.failure("write to "+s.template.Root(), err)
		}
	}
	return nil
}

func (s *bucketStore) uploadStaged(ctx context.Context, local string) error {
	var files []string
	visible := 0
	err := filepath.WalkDir(local, func(file string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		inside := strings.TrimPrefix(file, local)
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() {
			return fault.New(fault.Unmet, "PARTITA_OUT%s is neither a file nor a link to one", inside)
		}
		files = append(files, file)
		if isData(inside) {
			visible++
		}
		return nil
	})
	if err != nil {
		return confine(err)
	}
	if visible > 1 && s.marker == "" {
		return fault.New(fault.Unmet, "the job wrote %d files, and S3 cannot make them appear together", visible).WithFix("add marker: _SUCCESS to the dataset")
	}
	return inParallel(ctx, files, func(ctx context.Context, file string) error {
		return s.bucket.upload(ctx, s.prefix+filepath.Base(local)+strings.TrimPrefix(file, local), file)
	})
}

// isData reports whether readers see the object whose key ends so, after its partition's.
func isData(suffix string) bool {
	return !slices.ContainsFunc(strings.Split(suffix, "/"), layout.Hidden)
}

// under lists the object at a key, or those in the folder of that name.
func (s *bucketStore) under(ctx context.Context, key string) ([]object, error) {
	objects, err := s.bucket.objects(ctx, key)
	return slices.DeleteFunc(objects, func(o object) bool {
		return isFolderMarker(o) || (o.key != key && !strings.HasPrefix(o.key, key+"/"))
	}), err
}

// Publish implements Writer.
func (s *bucketStore) Publish(ctx context.Context, t Target, stillHeld func() error) ([]Written, error) {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		var lost error
		err := s.replace(ctx, s.prefix+s.stagedName(t, ordinal), s.prefix+s.below(t.Keys, ordinal), func() error {
			lost = stillHeld()
			return lost
		})
		if lost != nil {
			return nil, lost
		}
		if err != nil {
			return nil, s.failure("publish "+s.Locate(t.Keys, ordinal), err)
		}
	}
	// Only the server knows the ETags of copies.
	partitions, err := s.findAll(ctx, t.Slice)
	if err != nil {
		return nil, s.failure("list "+s.template.Root(), err)
	}
	written := make([]Written, len(partitions))
	for i, p := range partitions {
		// Equal ETags mean equal bytes, though not the other way round.
		written[i] = Written{Signature: nonZero(p.signature), Content: nonZero(p.signature)}
	}
	return written, nil
}

// replace copies what is staged to its place, in an order that leaves the
// partition, at every moment, its old whole, its new whole, or missing.
func (s *bucketStore) replace(ctx context.Context, staged, place string, stillHeld func() error) error {
	fresh, err := s.under(ctx, staged)
	if err != nil {
		return err
	}
	if len(fresh) == 0 {
		return errors.New("the job's output is no longer staged")
	}
	old, err := s.under(ctx, place)
	if err != nil {
		return err
	}
	if err := stillHeld(); err != nil {
		return err
	}
	// The objects that vouch for the others go first and come back last.
	var seals []string
	if s.marker != "" {
		seals = append(seals, "/"+s.marker)
	}
	if s.marker != successFile {
		seals = append(seals, "/"+successFile)
	}
	var content, closing []string // as the ends of keys
	for _, o := range fresh {
		if suffix := o.key[len(staged):]; !slices.Contains(seals, suffix) {
			content = append(content, suffix)
		}
	}
	for _, seal := range seals {
		if slices.ContainsFunc(fresh, func(o object) bool { return o.key == staged+seal }) {
			closing = slices.Insert(closing, 0, seal)
		}
		if slices.ContainsFunc(old, func(o object) bool { return o.key == place+seal }) {
			if err := s.bucket.remove(ctx, place+seal); err != nil {
				return err
			}
		}
	}
	slices.Sort(content)
	leftOver := slices.DeleteFunc(old, func(o object) bool {
		suffix := o.key[len(place):]
		return contains(content, suffix) || slices.Contains(seals, suffix)
	})
	if err := s.bucket.removeAll(ctx, leftOver); err != nil {
		return err
	}
	move := func(ctx context.Context, suffix string) error { return s.bucket.copy(ctx, staged+suffix, place+suffix) }
	if err := inParallel(ctx, content, move); err != nil {
		return err
	}
	for _, seal := range closing {
		if err := move(ctx, seal); err != nil {
			return err
		}
	}
	return s.bucket.removeAll(ctx, fresh)
}

// Inspect implements Writer. Staged objects are only ever removed, so their names are enough.
func (s *bucketStore) Inspect(ctx context.Context, t Target) (uint64, error) {
	objects, err := s.bucket.objects(ctx, s.prefix+attemptPrefix(t.Attempt))
	var keys []string
	for _, o := range objects {
		if !isFolderMarker(o) {
			keys = append(keys, o.key)
		}
	}
	slices.Sort(keys)
	return stagedSignature(keys), s.failure("list "+s.template.Root(), err)
}

// Discard implements Writer.
func (s *bucketStore) Discard(ctx context.Context, t Target) error {
	dir, err := s.set.outbox()
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi && err == nil; ordinal++ {
		err = os.RemoveAll(filepath.Join(dir, s.stagedName(t, ordinal)))
	}
	return s.failure("remove a job's unfinished output", errors.Join(err, s.removeStaged(ctx, attemptPrefix(t.Attempt))))
}

// Recover implements Writer. A partition that was half replaced has no marker, and so is simply missing.
func (s *bucketStore) Recover(ctx context.Context, owner string) error {
	return s.failure("clear up after an interrupted build", s.removeStaged(ctx, stagingPrefix(owner)))
}

func (s *bucketStore) removeStaged(ctx context.Context, prefix string) error {
	objects, err := s.bucket.objects(ctx, s.prefix+prefix)
	if err != nil {
		return err
	}
	return s.bucket.removeAll(ctx, objects)
}

// Sync implements Writer. What S3 has accepted is durable.
func (s *bucketStore) Sync(context.Context) error { return nil }
