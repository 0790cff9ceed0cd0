package pathstore

import (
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

// checkHeaders finds the parts that Spark and Hive write, which have no header.
func (v *view) checkHeaders() error {
	if v.reader.Header != tabular.HeaderUnstated {
		return nil
	}
	var first *tabular.File
	for i, f := range v.files {
		here, before := v.places[i], v.places[max(0, i-1)]
		if here.Ordinal != before.Ordinal || !slices.Equal(here.Keys, before.Keys) {
			first = nil
		}
		switch {
		case f.Format != reader.CSV:
		case first == nil:
			first = f.Text
		case !slices.Equal(first.Header, f.Text.Header) && (first.HeaderHoldsValues() || f.Text.HeaderHoldsValues()):
			return fault.New(fault.Unmet, "the first lines of %s and %s differ and hold numbers, so they seem to be no header", first.Name, f.Name).
				WithFix("set header: false, and name the columns under schema:; or set header: true, if they are names after all")
		}
	}
	return nil
}
