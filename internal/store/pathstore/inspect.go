package pathstore

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/tabular"
)

// mostRemembered bounds the memory of a store that lives long.
const mostRemembered = 20_000

// inspections remembers text files, so that one which many tasks read is surveyed once.
type inspections struct {
	mu    sync.Mutex
	files map[uint64]*reader.File // by stamp
}

func (m *inspections) get(stamp uint64) *reader.File {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.files[stamp]
}

func (m *inspections) put(stamp uint64, f *reader.File) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files == nil || len(m.files) == mostRemembered {
		m.files = map[uint64]*reader.File{}
	}
	m.files[stamp] = f
}

func (p *Base) inspect(ctx context.Context, s *duck.Session, place PartitionFile) (*reader.File, error) {
	f, err := p.reader.Identify(place.Path, place.Origin)
	if err != nil {
		return nil, localfs.Confine(err)
	}
	if f.Format == reader.Parquet {
		return f, localfs.Confine(p.reader.Inspect(ctx, s, f, nil))
	}
	var stat unix.Stat_t
	if err := localfs.StatAt(unix.AT_FDCWD, f.Path, &stat); err != nil {
		return nil, localfs.PathError("open", f.Name, err)
	}
	stamp := localfs.Stamp(f.Path, &stat)
	if known := p.inspected.get(stamp); known != nil {
		return known, nil
	}
	if err := p.reader.Inspect(ctx, s, f, nil); err != nil {
		return nil, localfs.Confine(err)
	}
	p.inspected.put(stamp, f)
	return f, nil
}

// byPartition returns the files of each partition.
func (v *view) byPartition() (partitions [][]*reader.File) {
	start := 0
	for i, here := range v.places {
		isLast := i+1 == len(v.places)
		if isLast || here.Ordinal != v.places[i+1].Ordinal || !slices.Equal(here.Keys, v.places[i+1].Keys) {
			partitions = append(partitions, v.files[start:i+1])
			start = i + 1
		}
	}
	return partitions
}

// checkFiles refuses the files that a query would misread, and warns of those that it may.
func (v *view) checkFiles() error {
	partitions := v.byPartition()
	for _, files := range partitions {
		if err := v.checkHeaders(files); err != nil {
			return err
		}
	}
	if err := cmp.Or(reader.CheckKinship(v.files), v.reader.Vet(v.review, v.files, nil)); err != nil {
		return err
	}
	for _, files := range partitions {
		v.review.Together(files)
	}
	v.review.Files(v.files)
	return nil
}

// checkHeaders finds the parts that Spark and Hive write, which have no header.
func (v *view) checkHeaders(files []*reader.File) error {
	if v.reader.Header != tabular.HeaderUnstated {
		return nil
	}
	const headless = "set header: false, and name the columns under schema:"
	var first *reader.File
	for _, f := range files {
		switch {
		case f.Format != reader.CSV:
		case first == nil:
			first = f
		case slices.Equal(first.Text.Header, f.Text.Header):
		case first.Text.HeaderHoldsValues() || f.Text.HeaderHoldsValues():
			return fault.New(fault.Unmet, "the first lines of %s and %s differ and hold numbers, so they seem to be no header", first.Name, f.Name).
				WithFix("%s; or set header: true, if they are names after all", headless)
		case !f.SharesColumn(first):
			return fault.New(fault.Unmet, "the first lines of %s and %s share no name", first.Name, f.Name).
				WithFix("%s; if they have no header, %s; to read both as they are, set header: true", reader.LeaveOut, headless)
		}
	}
	return nil
}
