package s3

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// bucketPartition is the objects at one place that fits the template.
type bucketPartition struct {
	layout.Place
	below     string
	data      []object
	signature uint64
	strays    uint64 // what those would add to it
	success   bool
	marked    bool
	// pieces are the places that a partition is made of, where the path has a *.
	pieces []*bucketPartition
}

// listing sorts a flat listing into partitions.
type listing struct {
	*bucketStore
	matcher *layout.Matcher
	places  map[string]*bucketPartition // by path below the root
	markers map[string]bool             // those that lie beside places, likewise
}

// find lists the partitions that exist, by key values and time.
func (s *bucketStore) find(ctx context.Context, q store.Query) ([]*bucketPartition, error) {
	if len(q.Periods) == 0 {
		return nil, nil
	}
	if err := s.refuseTableFormats(ctx); err != nil {
		return nil, err
	}
	unmarked, err := s.lacksRootMarker(ctx)
	if err != nil {
		return nil, err
	}
	if unmarked {
		s.WarnOfNoRootMarker()
		return nil, nil
	}
	l := listing{s, s.Matcher(q), map[string]*bucketPartition{}, map[string]bool{}}
	for _, prefix := range s.Template.Prefixes(q.Periods.Bounds(), q.Keys) {
		if s.HasMarkerBeside() && strings.Count(prefix, "/") == s.Template.Depth()-1 {
			prefix, _ = path.Split(prefix) // the marker's name starts otherwise
		}
		err := s.bucket.list(ctx, s.prefix+prefix, l.add)
		if only, fixed := s.Template.Fixed(0); fixed && prefix == only && isRefusal(err, "AccessDenied") {
			// Rights to a folder's objects do not reach its bare name, which might have been a file's.
			err = s.bucket.list(ctx, s.prefix+prefix+"/", l.add)
		}
		if err != nil {
			return nil, err
		}
	}
	if s.Template.HasStar() {
		return l.assemble(), nil
	}
	return l.distinct(), nil
}

// assemble joins the places that match a path with * into partitions.
func (l listing) assemble() (partitions []*bucketPartition) {
	var pieces []pathstore.Piece
	for below, p := range l.places {
		if len(p.data) > 0 || p.success || p.marked {
			marked := p.marked || l.markers[l.MarkerBeside(below)]
			pieces = append(pieces, pathstore.Piece{Place: p.Place, Below: below, Signature: p.signature, Marked: marked})
		}
	}
	for _, whole := range l.Assemble(pieces) {
		p := &bucketPartition{Place: whole[0].Place, signature: l.SignatureOf(whole)}
		for _, piece := range whole {
			p.pieces = append(p.pieces, l.places[piece.Below])
		}
		partitions = append(partitions, p)
	}
	return partitions
}

// distinct returns the places that hold a partition. Of two spellings, it keeps one.
func (l listing) distinct() []*bucketPartition {
	s := l.bucketStore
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
		distinct = append(distinct, p)
		if p.Respelled {
			s.Respelled.Store(store.KeyOf(p.Keys, p.Ordinal), p.below)
		} else {
			s.Respelled.Delete(store.KeyOf(p.Keys, p.Ordinal)) // a worker outlives its inputs' spellings
		}
	}
	return distinct
}

// places returns those that hold a partition's objects.
func (p *bucketPartition) places() []*bucketPartition {
	if p.pieces != nil {
		return p.pieces
	}
	return []*bucketPartition{p}
}

func isFolderMarker(o object) bool {
	return o.size == 0 && (strings.HasSuffix(o.key, "/") || strings.HasSuffix(o.key, "_$folder$"))
}

func (l listing) add(o object) error {
	names, depth := strings.Split(strings.TrimPrefix(o.key, l.prefix), "/"), l.Template.Depth()
	if isFolderMarker(o) || len(names) < depth {
		return nil
	}
	if len(names) == depth && l.IsMarker(depth-1, names[depth-1]) {
		l.markers[strings.Join(names, "/")] = true
		return nil
	}
	p, levels := l.partitionAt(names[:depth])
	if p == nil && l.Template.HasStar() { // a * may lead into a table that the root is no part of
		return refuseTable(l.prefix + strings.Join(names[:levels+1], "/"))
	}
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

// partitionAt returns nil for a place that is no wanted partition's, with the number of its names that do fit.
func (l listing) partitionAt(names []string) (p *bucketPartition, levels int) {
	below := strings.Join(names, "/")
	if p := l.places[below]; p != nil {
		return p, len(names)
	}
	p = &bucketPartition{below: below}
	for level, name := range names {
		var verdict layout.Verdict
		p.Place, verdict = l.matcher.Step(p.Place, level, name)
		if verdict == layout.NearMiss {
			l.WarnOfNearMiss(l.Template.Root() + "/" + strings.Join(names[:level+1], "/"))
		}
		if verdict != layout.Wanted {
			return nil, level
		}
	}
	l.places[below] = p
	return p, len(names)
}
