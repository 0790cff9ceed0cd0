package store

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
)

// bucketStore is a `path:` in S3.
type bucketStore struct {
	pathStore
	bucket bucket
	prefix string // the root's key with a slash, or "" for the whole bucket
	vetted atomic.Bool
}

func newBucketStore(b base) (Store, error) {
	s := &bucketStore{}
	if err := s.init(b); err != nil {
		return nil, err
	}
	s.bucket.client = b.set.s3
	s.bucket.name, s.prefix, _ = strings.Cut(strings.TrimPrefix(s.template.Root(), "s3://")+"/", "/")
	return s, nil
}

// Locate implements Store.
func (s *bucketStore) Locate(keys []string, ordinal int64) string {
	return s.template.Root() + "/" + s.below(keys, ordinal)
}

// Scan implements Store.
func (s *bucketStore) Scan(ctx context.Context, q Query) ([]Group, error) {
	partitions, err := s.find(ctx, q)
	if err != nil {
		return nil, s.failure("list "+s.template.Root(), err)
	}
	var found collector
	for _, p := range partitions {
		found.add(p.Keys, p.Ordinal, p.signature)
	}
	return found.sorted(), nil
}

// bucketPartition is the objects at one place that fits the template.
type bucketPartition struct {
	layout.Place
	below     string
	data      []object
	signature uint64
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
func (s *bucketStore) find(ctx context.Context, q Query) ([]*bucketPartition, error) {
	if len(q.Periods) == 0 {
		return nil, nil
	}
	if err := s.refuseTableFormats(ctx); err != nil {
		return nil, err
	}
	l := listing{s, s.matcher(q), map[string]*bucketPartition{}}
	for _, prefix := range s.template.Prefixes(q.Periods.Bounds(), q.Keys) {
		if err := s.bucket.list(ctx, s.prefix+prefix, l.add); err != nil {
			return nil, err
		}
	}
	partitions := slices.DeleteFunc(slices.Collect(maps.Values(l.places)), func(p *bucketPartition) bool {
		if s.marker == "" {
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
			s.warnOfTwoSpellings(distinct[n-1].below, p.below)
			continue
		}
		if distinct = append(distinct, p); p.Respelled {
			s.respelled.Store(keyOf(p.Keys, p.Ordinal), p.below)
		} else {
			s.respelled.Delete(keyOf(p.Keys, p.Ordinal)) // a worker outlives its inputs' spellings
		}
	}
	return distinct, nil
}

// refuseTableFormats looks for the logs of Delta and Iceberg, which lie outside any narrow listing.
func (s *bucketStore) refuseTableFormats(ctx context.Context) error {
	if _, fixed := s.template.Fixed(0); fixed || s.buildsAlone() || s.vetted.Load() {
		return nil
	}
	table := s.prefix
	if path.Base(table) == "data" {
		table = strings.TrimSuffix(table, "data/")
	}
	err := s.bucket.list(ctx, s.prefix+deltaLog+"/", func(object) error { return tableFormatError("it", "a Delta") })
	if err == nil {
		err = s.bucket.list(ctx, table+"metadata/", func(o object) error {
			if strings.HasSuffix(o.key, ".metadata.json") {
				return tableFormatError("it", "an Iceberg")
			}
			return nil
		})
	}
	s.vetted.Store(err == nil)
	return err
}

func isFolderMarker(o object) bool {
	return o.size == 0 && (strings.HasSuffix(o.key, "/") || strings.HasSuffix(o.key, "_$folder$"))
}

func (l listing) add(o object) error {
	names, depth := strings.Split(strings.TrimPrefix(o.key, l.prefix), "/"), l.template.Depth()
	if isFolderMarker(o) || len(names) < depth {
		return nil
	}
	p := l.partitionAt(names[:depth])
	if p == nil {
		return nil
	}
	inside := strings.Join(names[depth:], "/")
	switch {
	case inside != "" && inside == l.marker:
		p.marked = true
	case inside == successFile:
		p.success = true
	case slices.Contains(names[depth:], deltaLog):
		return tableFormatError(p.below, "a Delta")
	case !slices.ContainsFunc(names[depth:], layout.Hidden):
		p.data = append(p.data, o)
		p.signature += hashTexts(inside, o.etag, strconv.FormatInt(o.size, 10))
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
			l.warnOfNearMiss(l.template.Root() + "/" + strings.Join(names[:level+1], "/"))
		}
		if verdict != layout.Wanted {
			return nil
		}
	}
	l.places[below] = p
	return p
}

// findAll is find for partitions that a task is about to read, and so must be there.
func (s *bucketStore) findAll(ctx context.Context, slice Slice) ([]*bucketPartition, error) {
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

// Locations implements Lister.
func (s *bucketStore) Locations(ctx context.Context, sel Selection) ([]string, error) {
	var urls []string
	for _, slice := range sel.Slices {
		if !s.buildsAlone() { // only a listing shows how other writers spell the paths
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

// Rows implements Readable. It downloads the objects, since DuckDB cannot reach S3 without an extension.
func (s *bucketStore) Rows(ctx context.Context, session *duck.Session, sel Selection) (string, error) {
	type transfer struct {
		object
		path string
	}
	var origins []string // each local copy, then its URL
	query, err := s.selectFiles(ctx, s, sel, func(slice Slice) ([]partitionFile, error) {
		partitions, err := s.findAll(ctx, slice)
		if err != nil {
			return nil, err
		}
		var files []partitionFile
		var transfers []transfer
		for _, p := range partitions {
			for _, o := range p.data {
				name := path.Base(o.key)
				local, err := s.set.scratch.NewPath("-" + name[max(0, len(name)-100):])
				if err != nil {
					return nil, err
				}
				session.Defer(func() { _ = os.Remove(local) }) // Close removes what is left
				files = append(files, partitionFile{dataFile{local, name, o.size}, p.Keys, p.Ordinal})
				transfers = append(transfers, transfer{o, local})
				origins = append(origins, local, s.url(o.key))
			}
		}
		return files, inParallel(ctx, transfers, func(ctx context.Context, t transfer) error {
			err := s.bucket.download(ctx, t.object, t.path)
			if isAboutOneObject(err) {
				return fault.New(fault.Unmet, "%s: %w", s.url(t.key), err)
			}
			return err
		})
	})
	if fault.KindOf(err) == fault.Unmet {
		message, fix := fault.Split(err)
		err = fault.New(fault.Unmet, "%s", strings.NewReplacer(origins...).Replace(message)).WithFix("%s", fix)
	}
	return query, s.failure("read "+s.template.Root(), err)
}
