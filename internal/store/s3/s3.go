package s3

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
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

// bucketPartition is the objects at one place that fits the template.
type bucketPartition struct {
	layout.Place
	below     string
	data      []object
	signature uint64
	strays    uint64 // what those would add to it
	success   bool
	marked    bool
}

// listing sorts a flat listing into partitions.
type listing struct {
	*bucketStore
	matcher *layout.Matcher
	places  map[string]*bucketPartition // by path below the root
}

// find lists the partitions that exist, by key values and time.
func (s *bucketStore) find(ctx context.Context, q store.Query) ([]*bucketPartition, error) {
	if len(q.Periods) == 0 {
		return nil, nil
	}
	if err := s.refuseTableFormats(ctx); err != nil {
		return nil, err
	}
	l := listing{s, s.Matcher(q), map[string]*bucketPartition{}}
	for _, prefix := range s.Template.Prefixes(q.Periods.Bounds(), q.Keys) {
		err := s.bucket.list(ctx, s.prefix+prefix, l.add)
		if only, fixed := s.Template.Fixed(0); fixed && prefix == only && isRefusal(err, "AccessDenied") {
			// Rights to a folder's objects do not reach its bare name, which might have been a file's.
			err = s.bucket.list(ctx, s.prefix+prefix+"/", l.add)
		}
		if err != nil {
			return nil, err
		}
	}
	partitions := slices.DeleteFunc(slices.Collect(maps.Values(l.places)), func(p *bucketPartition) bool {
		if s.Marker == "" {
			return len(p.data) == 0 && !p.success
		}
		return !p.marked
	})
	rank := func(p *bucketPartition) string { // the template's own spelling comes first
		if p.Respelled {
			return p.below
		}
		return ""
	}
	slices.SortFunc(partitions, func(a, b *bucketPartition) int {
		return cmp.Or(slices.Compare(a.Keys, b.Keys), cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(rank(a), rank(b)))
	})
	var distinct []*bucketPartition
	for _, p := range partitions {
		if n := len(distinct); n > 0 && distinct[n-1].Ordinal == p.Ordinal && slices.Equal(distinct[n-1].Keys, p.Keys) {
			s.WarnOfTwoSpellings(distinct[n-1].below, p.below)
			continue
		}
		slices.SortFunc(p.data, func(a, b object) int { return cmp.Compare(a.key, b.key) })
		distinct = append(distinct, p)
		if p.Respelled {
			s.Respelled.Store(store.KeyOf(p.Keys, p.Ordinal), p.below)
		} else {
			s.Respelled.Delete(store.KeyOf(p.Keys, p.Ordinal)) // a worker outlives its inputs' spellings
		}
	}
	return distinct, nil
}

func isFolderMarker(o object) bool {
	return o.size == 0 && (strings.HasSuffix(o.key, "/") || strings.HasSuffix(o.key, "_$folder$"))
}

func (l listing) add(o object) error {
	names, depth := strings.Split(strings.TrimPrefix(o.key, l.prefix), "/"), l.Template.Depth()
	if isFolderMarker(o) || len(names) < depth {
		return nil
	}
	p := l.partitionAt(names[:depth])
	if p == nil {
		return nil
	}
	if err := refuseTable(o.key); err != nil {
		return err
	}
	inside := strings.Join(names[depth:], "/")
	signature := store.HashTexts(inside, o.etag, strconv.FormatInt(o.size, 10))
	switch {
	case inside != "" && inside == l.Marker:
		p.marked = true
	case inside == localfs.SuccessFile:
		p.success = true
	case slices.ContainsFunc(names[depth:], layout.Hidden):
	case l.IsStray(o.key):
		p.strays += signature
	default:
		p.data = append(p.data, o)
		p.signature += signature
	}
	return nil
}

// partitionAt returns nil for a place that is no wanted partition's.
func (l listing) partitionAt(names []string) *bucketPartition {
	below := strings.Join(names, "/")
	if p := l.places[below]; p != nil {
		return p
	}
	p := &bucketPartition{below: below}
	for level, name := range names {
		var verdict layout.Verdict
		if p.Place, verdict = l.matcher.Step(p.Place, level, name); verdict == layout.NearMiss {
			l.WarnOfNearMiss(l.Template.Root() + "/" + strings.Join(names[:level+1], "/"))
		}
		if verdict != layout.Wanted {
			return nil
		}
	}
	l.places[below] = p
	return p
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
		for _, p := range partitions {
			for _, o := range p.data {
				local, err := session.TemporaryFile("")
				if err != nil {
					return nil, err
				}
				file := localfs.DataFile{Path: local, Name: path.Base(o.key), Size: o.size}
				files = append(files, pathstore.PartitionFile{DataFile: file, Origin: s.url(o.key), Keys: p.Keys, Ordinal: p.Ordinal})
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
