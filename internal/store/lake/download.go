package lake

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/duck"
)

// DuckDB cannot reach S3 without an extension, so it reads local copies.

// inParallel calls f for each of n items, a few at a time.
func inParallel(ctx context.Context, n int, f func(ctx context.Context, i int) error) error {
	const atOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error { return f(ctx, i) })
	}
	return group.Wait()
}

// fetch gives each file a path, which is good until the session is released.
func (s *source) fetch(ctx context.Context, files []*parquetFile) error {
	storage := s.snapshot.Storage()
	copies := make([]*download, len(files))
	for i, p := range files {
		var err error
		if path, isLocal := localPath(p.location); isLocal {
			p.path = path
			_, err = os.Stat(path)
		} else if p.isPartial {
			p.path, err = s.session.TemporaryFile(".parquet")
		} else {
			copies[i] = s.downloads.use(s.session, p)
		}
		if err != nil {
			return storage.failed(p.location, err)
		}
	}
	return inParallel(ctx, len(files), func(ctx context.Context, i int) (err error) {
		if p := files[i]; p.isPartial {
			err = storage.copyFooter(ctx, p)
		} else if copies[i] != nil {
			p.path, err = copies[i].get(ctx, storage)
		}
		return err
	})
}

// downloads keeps the copies of a table's files, since one file may serve many tasks.
type downloads struct {
	mu         sync.Mutex
	byLocation map[string]*download
	// idle has those that no session uses, the longest unused first.
	idle      []*download
	idleBytes int64
}

// mostIdleBytes bounds the copies that are kept in case they are needed again.
const mostIdleBytes = 2 << 30

type download struct {
	location string
	size     int64
	users    int

	mu   sync.Mutex
	path string // once it is there
}

// use returns a file's download, which is kept at least until the session is released.
func (all *downloads) use(s *duck.Session, p *parquetFile) *download {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byLocation == nil {
		all.byLocation = map[string]*download{}
	}
	d := all.byLocation[p.location]
	if d == nil {
		d = &download{location: p.location, size: p.size}
		all.byLocation[p.location] = d
	} else if d.users == 0 {
		all.idle = slices.DeleteFunc(all.idle, func(other *download) bool { return other == d })
		all.idleBytes -= d.size
	}
	d.users++
	s.Defer(func() { all.release(d) })
	return d
}

func (all *downloads) release(d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	d.users--
	if d.users == 0 {
		all.idle = append(all.idle, d)
		all.idleBytes += d.size
	}
	for all.idleBytes > mostIdleBytes {
		oldest := all.idle[0]
		all.idle = all.idle[1:]
		all.idleBytes -= oldest.size
		delete(all.byLocation, oldest.location)
		_ = os.Remove(oldest.path) // closing the scratch folder removes what is left
	}
}

// get returns the copy's path, and makes it if no one has.
func (d *download) get(ctx context.Context, from *Storage) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.path != "" {
		return d.path, nil
	}
	path, err := from.base.Set.Scratch().NewPath(".parquet")
	if err == nil {
		err = from.copyInto(ctx, path, d.location, 0, -1)
	}
	if err == nil {
		d.path = path
	}
	return d.path, err
}

// Local returns a path at which DuckDB can read a file, until the session is released.
func (s *Storage) Local(ctx context.Context, session *duck.Session, location string) (string, error) {
	path, isLocal := localPath(location)
	if isLocal {
		_, err := os.Stat(path)
		return path, s.failed(location, err)
	}
	path, err := session.TemporaryFile("")
	if err != nil {
		return "", err
	}
	return path, s.copyInto(ctx, path, location, 0, -1)
}

// copyInto copies some bytes of a remote file to the same place in a local one: all of them if size is negative.
func (s *Storage) copyInto(ctx context.Context, path, location string, offset, size int64) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	err = s.fetch(ctx, io.NewOffsetWriter(file, offset), location, offset, size)
	return cmp.Or(err, file.Close())
}

// smallestSplit is the size from which a few requests for parts of a file cost less than one for all of it.
const smallestSplit = 8 << 20

// worthSplitting reports whether only a file's time and key columns should be downloaded, to place its rows.
func worthSplitting(f File) bool {
	_, isLocal := localPath(f.Location)
	needsMore := slices.ContainsFunc(f.Deletes, func(d *DeleteFile) bool { return len(d.Equal) > 0 })
	return !isLocal && !needsMore && f.Size >= smallestSplit
}

// copyFooter begins a partial copy, which has holes in place of the columns.
func (s *Storage) copyFooter(ctx context.Context, p *parquetFile) error {
	const trailer = 8 // the footer's length, and PAR1
	end, err := s.readPart(ctx, p.location, p.size-trailer, trailer)
	if err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(end)) + trailer
	if length > p.size {
		return s.failed(p.location, errors.New("it is not a whole Parquet file"))
	}
	return s.copyInto(ctx, p.path, p.location, p.size-length, length)
}

// fetchColumns fills in the layout's columns in each partial copy.
func (s *source) fetchColumns(ctx context.Context) error {
	type chunk struct {
		file         *parquetFile
		offset, size int64
	}
	var chunks []chunk
	for _, p := range s.opened {
		if !p.isPartial {
			continue
		}
		wanted, err := s.wantedLeaves(p)
		if err != nil {
			return s.snapshot.Storage().failed(p.location, err)
		}
		c, leaf := chunk{file: p}, 0
		query := fmt.Sprintf("SELECT column_id, least(data_page_offset, nullif(dictionary_page_offset, 0)), total_compressed_size "+
			"FROM parquet_metadata(%s) WHERE total_compressed_size > 0", duck.Files([]string{p.path}))
		err = duck.EachRow(ctx, s.session.Conn, query, []any{&leaf, &c.offset, &c.size}, func() error {
			if slices.Contains(wanted, leaf) {
				chunks = append(chunks, c)
			}
			return nil
		})
		if err != nil {
			return s.explain(err)
		}
	}
	return inParallel(ctx, len(chunks), func(ctx context.Context, i int) error {
		c := chunks[i]
		return s.snapshot.Storage().copyInto(ctx, c.file.path, c.file.location, c.offset, c.size)
	})
}

// wantedLeaves returns the numbers that a file gives the layout's columns, which are plain.
func (s *source) wantedLeaves(p *parquetFile) (leaves []int, err error) {
	m, err := s.matcherFor(p)
	for _, c := range s.columns {
		position := m.find(c, p.columns)
		if position < 0 {
			continue
		}
		leaf := 0
		for _, earlier := range p.columns[:position] {
			leaf += earlier.leaves
		}
		leaves = append(leaves, leaf)
	}
	return leaves, err
}
