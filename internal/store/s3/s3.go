package s3

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// bucketStore is a `path:` in S3.
type bucketStore struct {
	pathstore.Base
	bucket bucket
	outbox func() (string, error) // the local folder in which jobs write
	prefix string                 // the root's key with a slash, or "" for the whole bucket
	vetted atomic.Bool
	// former maps a store.PartitionKey to a signature that covers stray objects too.
	former sync.Map
}

// These are keys of what all of a Set's stores in S3 share.
type (
	clientsKey struct{}
	outboxKey  struct{}
)

func newBucketStore(b store.Base) (store.Store, error) {
	s := &bucketStore{}
	if err := s.Init(b); err != nil {
		return nil, err
	}
	s.outbox = store.Shared(b.Set, outboxKey{}, func() func() (string, error) {
		return sync.OnceValues(func() (string, error) { return b.Set.Scratch().NewPath(".out") })
	})
	s.bucket.clients = store.Shared(b.Set, clientsKey{}, newClients)
	s.bucket.name, s.prefix, _ = strings.Cut(strings.TrimPrefix(s.Template.Root(), "s3://")+"/", "/")
	return s, nil
}

// Locate implements store.Store.
func (s *bucketStore) Locate(keys []string, ordinal int64) string {
	return s.Template.Root() + "/" + s.Below(keys, ordinal)
}

// Scan implements store.Store.
func (s *bucketStore) Scan(ctx context.Context, q store.Query) ([]store.Group, error) {
	partitions, err := s.find(ctx, q)
	if err != nil {
		return nil, s.Failure("list "+s.Template.Root(), err)
	}
	var found store.Collector
	for _, p := range partitions {
		found.Add(p.Keys, p.Ordinal, p.signature)
		if p.strays != 0 {
			s.former.Store(store.KeyOf(p.Keys, p.Ordinal), p.signature+p.strays)
		} else {
			s.former.Delete(store.KeyOf(p.Keys, p.Ordinal))
		}
	}
	return found.Sorted(), nil
}

// FormerSigns implements store.Rebaser.
func (s *bucketStore) FormerSigns(keys []string, ordinal int64) (signature, digest uint64) {
	former, _ := s.former.Load(store.KeyOf(keys, ordinal))
	signature, _ = former.(uint64)
	return signature, 0
}

// findAll is find for partitions that a task is about to read, and so must be there.
func (s *bucketStore) findAll(ctx context.Context, slice store.Slice) ([]*bucketPartition, error) {
	partitions, err := s.find(ctx, slice.Query())
	if err == nil && int64(len(partitions)) < slice.Periods.Len() {
		ordinal := slice.Periods.Lo
		for i := 0; i < len(partitions) && partitions[i].Ordinal == ordinal; i++ {
			ordinal++
		}
		err = fault.New(fault.Unmet, "%s is no longer there", s.Locate(slice.Keys, ordinal))
	}
	return partitions, err
}

// Locations implements store.Lister.
func (s *bucketStore) Locations(ctx context.Context, sel store.Selection) ([]string, error) {
	var urls []string
	for _, slice := range sel.Slices {
		if s.Template.HasStar() {
			pieces, err := s.locatePieces(ctx, slice)
			if err != nil {
				return nil, s.Failure("list "+s.Template.Root(), err)
			}
			urls = append(urls, pieces...)
			continue
		}
		if !s.BuildsAlone() { // only a listing shows how other writers spell the paths
			if _, err := s.Scan(ctx, slice.Query()); err != nil {
				return nil, err
			}
		}
		for ordinal := slice.Periods.Lo; ordinal < slice.Periods.Hi; ordinal++ {
			urls = append(urls, s.Locate(slice.Keys, ordinal))
		}
	}
	return urls, nil
}

// locatePieces returns the URLs of all that matches a path with *.
func (s *bucketStore) locatePieces(ctx context.Context, slice store.Slice) (urls []string, err error) {
	partitions, err := s.findAll(ctx, slice)
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		for _, piece := range p.pieces {
			if err := pathstore.CheckListable(piece.below); err != nil {
				return nil, err
			}
			urls = append(urls, s.url(s.prefix+piece.below))
		}
	}
	return urls, nil
}

// Rows implements store.Readable. It downloads the objects, since DuckDB cannot reach S3 without an extension.
func (s *bucketStore) Rows(ctx context.Context, session *duck.Session, sel store.Selection) (string, error) {
	type transfer struct {
		object
		path string
	}
	query, err := s.SelectFiles(ctx, session, s, sel, func(slice store.Slice) ([]pathstore.PartitionFile, error) {
		partitions, err := s.findAll(ctx, slice)
		if err != nil {
			return nil, err
		}
		var files []pathstore.PartitionFile
		var transfers []transfer
		var places []*bucketPartition
		for _, p := range partitions {
			places = append(places, p.places()...)
		}
		for _, p := range places {
			slices.SortFunc(p.data, func(a, b object) int { return cmp.Compare(a.key, b.key) })
			for _, o := range p.data {
				local, err := session.TemporaryFile("")
				if err != nil {
					return nil, err
				}
				file := localfs.DataFile{Path: local, Name: path.Base(o.key), Size: o.size}
				files = append(files, pathstore.PartitionFile{DataFile: file, Origin: s.url(o.key), Piece: p.below, Keys: p.Keys, Ordinal: p.Ordinal})
				transfers = append(transfers, transfer{o, local})
			}
		}
		return files, inParallel(ctx, transfers, func(ctx context.Context, t transfer) error {
			err := s.bucket.download(ctx, t.object, t.path)
			if isRefusal(err, "NoSuchKey", "AccessDenied", "InvalidObjectState") { // it has just listed the object
				return fault.New(fault.Unmet, "%s: %w", s.url(t.key), err)
			}
			return err
		})
	})
	return query, s.Failure("read "+s.Template.Root(), err)
}

func (s *bucketStore) url(key string) string { return "s3://" + s.bucket.name + "/" + key }

// Traits implements store.Store. Only a partition that is one object is replaced in one step.
func (s *bucketStore) Traits() store.Traits {
	return store.Traits{ExactSignatures: true, AtomicReplace: s.Extension != ""}
}
