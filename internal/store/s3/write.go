package s3

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// Stage implements store.Stager. The job writes locally, and Seal uploads.
func (s *bucketStore) Stage(t store.Target) ([]store.Output, error) {
	if err := s.checkKey(t.Keys, t.Periods.Lo); err != nil {
		return nil, err
	}
	dir, err := s.outbox()
	if err != nil {
		return nil, s.Failure("make a temporary folder", err)
	}
	outputs, err := s.StageIn(dir, t)
	return outputs, s.Failure("make a temporary folder", err)
}

// Direct implements store.Stager.
func (s *bucketStore) Direct(keys []string, ordinal int64) (string, error) {
	return s.Locate(keys, ordinal), s.checkKey(keys, ordinal)
}

// checkKey refuses key values that cannot be in an object's key.
func (s *bucketStore) checkKey(keys []string, ordinal int64) error {
	const longestKey = 1024
	key := s.prefix + s.Below(keys, ordinal)
	if len(key) > longestKey {
		return pathstore.TooLong(key, longestKey)
	}
	if !utf8.ValidString(key) {
		return fault.New(fault.Unmet, "%q is not UTF-8, as a path in S3 must be", key)
	}
	return s.CheckNotTable(keys, ordinal)
}

// LocateStaged implements store.Previewer.
func (s *bucketStore) LocateStaged(t store.Target, ordinal int64) (string, error) {
	dir, err := s.outbox()
	if err != nil {
		return "", err
	}
	return s.LocateStagedIn(dir, t, ordinal)
}

// StagedRows implements store.Previewer.
func (s *bucketStore) StagedRows(
	ctx context.Context, session *duck.Session, t store.Target, ordinal int64, sel store.Selection,
) (string, error) {
	dir, err := s.outbox()
	if err != nil {
		return "", err
	}
	return s.SelectStagedIn(ctx, session, dir, t, ordinal, sel)
}

// Seal implements store.Stager.
func (s *bucketStore) Seal(ctx context.Context, t store.Target) error {
	dir, err := s.outbox()
	if err == nil {
		err = s.SealIn(dir, t)
	}
	if err != nil {
		return err
	}
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		local := filepath.Join(dir, s.StagedName(t, ordinal))
		if err := errors.Join(s.uploadStaged(ctx, local), os.RemoveAll(local)); err != nil {
			return s.Failure("write to "+s.Template.Root(), err)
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
		if !utf8.ValidString(inside) {
			return fault.New(fault.Unmet, "%q is not UTF-8, as a name in S3 must be", "PARTITA_OUT"+inside)
		}
		files = append(files, file)
		if pathstore.IsData(inside) && !s.IsStray(file) {
			visible++
		}
		return nil
	})
	if err != nil {
		return localfs.Confine(err)
	}
	if visible > 1 && s.Marker == "" {
		return fault.New(fault.Unmet, "the job wrote %d files, and S3 cannot make them appear together", visible).WithFix("add marker: _SUCCESS to the dataset, with no / before it")
	}
	return inParallel(ctx, files, func(ctx context.Context, file string) error {
		return s.bucket.upload(ctx, s.prefix+filepath.Base(local)+strings.TrimPrefix(file, local), file)
	})
}

// under lists the object at a key, or those in the folder of that name.
func (s *bucketStore) under(ctx context.Context, key string) ([]object, error) {
	objects, err := s.bucket.objects(ctx, key)
	return slices.DeleteFunc(objects, func(o object) bool {
		return isFolderMarker(o) || (o.key != key && !strings.HasPrefix(o.key, key+"/"))
	}), err
}

// Publish implements store.Writer.
func (s *bucketStore) Publish(ctx context.Context, t store.Target, stillHeld func() error) ([]store.Written, error) {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		var lost error
		err := s.replace(ctx, s.prefix+s.StagedName(t, ordinal), s.prefix+s.Below(t.Keys, ordinal), func() error {
			lost = stillHeld()
			return lost
		})
		if lost != nil {
			return nil, lost
		}
		if err != nil {
			return nil, s.Failure("publish "+s.Locate(t.Keys, ordinal), err)
		}
	}
	if err := s.addRootMarker(ctx); err != nil {
		return nil, s.Failure("write the marker", err)
	}
	// Only the server knows the ETags of copies.
	partitions, err := s.findAll(ctx, t.Slice)
	if err != nil {
		return nil, s.Failure("list "+s.Template.Root(), err)
	}
	written := make([]store.Written, len(partitions))
	for i, p := range partitions {
		// Equal ETags mean equal bytes, though not the other way round.
		written[i] = store.Written{Signature: store.NonZero(p.signature), Content: store.NonZero(p.signature)}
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
	return s.swap(ctx, placed{staged, fresh}, placed{place, old})
}

// placed is the objects at a key, or in the folder of that name.
type placed struct {
	key     string
	objects []object
}

// byEnding returns the objects by what their keys add to the place's.
func (p placed) byEnding() map[string]object {
	objects := make(map[string]object, len(p.objects))
	for _, o := range p.objects {
		objects[o.key[len(p.key):]] = o
	}
	return objects
}

func (s *bucketStore) swap(ctx context.Context, staged, place placed) error {
	fresh, old := staged.byEnding(), place.byEnding()
	move := func(ctx context.Context, o object) error {
		return s.bucket.copy(ctx, o, place.key+o.key[len(staged.key):])
	}
	// The objects that vouch for the others go first and come back last.
	var closing []object
	for _, seal := range s.seals() {
		if o, found := fresh[seal]; found {
			closing = slices.Insert(closing, 0, o)
		}
		if o, found := old[seal]; found {
			if err := s.bucket.remove(ctx, o.key); err != nil {
				return err
			}
		}
		delete(fresh, seal)
		delete(old, seal)
	}
	for ending := range fresh {
		delete(old, ending) // it is overwritten
	}
	if err := s.bucket.removeAll(ctx, slices.Collect(maps.Values(old))); err != nil {
		return err
	}
	if err := inParallel(ctx, slices.Collect(maps.Values(fresh)), move); err != nil {
		return err
	}
	for _, seal := range closing {
		if err := move(ctx, seal); err != nil {
			return err
		}
	}
	return s.bucket.removeAll(ctx, staged.objects)
}

// seals returns the endings of the objects that vouch for a partition, the one that decides first.
func (s *bucketStore) seals() []string {
	if s.Marker == "" || s.Marker == localfs.SuccessFile {
		return []string{"/" + localfs.SuccessFile}
	}
	return []string{"/" + s.Marker, "/" + localfs.SuccessFile}
}

// Inspect implements store.Writer. Staged objects are only ever removed, so their names are enough.
func (s *bucketStore) Inspect(ctx context.Context, t store.Target) (uint64, error) {
	objects, err := s.bucket.objects(ctx, s.prefix+pathstore.AttemptPrefix(t.Attempt))
	var keys []string
	for _, o := range objects {
		if !isFolderMarker(o) {
			keys = append(keys, o.key)
		}
	}
	slices.Sort(keys)
	return store.StagedSignature(keys), s.Failure("list "+s.Template.Root(), err)
}

// Discard implements store.Writer.
func (s *bucketStore) Discard(ctx context.Context, t store.Target) error {
	dir, err := s.outbox()
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi && err == nil; ordinal++ {
		err = os.RemoveAll(filepath.Join(dir, s.StagedName(t, ordinal)))
	}
	return s.Failure("remove a job's unfinished output", errors.Join(err, s.removeStaged(ctx, pathstore.AttemptPrefix(t.Attempt))))
}

// Recover implements store.Writer. A partition that was half replaced has no marker, and so is simply missing.
func (s *bucketStore) Recover(ctx context.Context, owner string) error {
	return s.Failure("clear up after an interrupted build", s.removeStaged(ctx, pathstore.StagingPrefix(owner)))
}

func (s *bucketStore) removeStaged(ctx context.Context, prefix string) error {
	objects, err := s.bucket.objects(ctx, s.prefix+prefix)
	if err == nil {
		err = s.bucket.removeAll(ctx, objects)
	}
	// No reader sees them, so they must not stop someone who may only read.
	if isRefusal(err, "AccessDenied") {
		s.Warn("staged", "these keys may not remove what a build left under %s", s.url(s.prefix+prefix))
		return nil
	}
	return err
}

// Sync implements store.Writer. What S3 has accepted is durable.
func (s *bucketStore) Sync(context.Context) error { return nil }
