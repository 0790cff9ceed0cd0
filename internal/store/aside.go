package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/span"
)

// copyName tells one copy from all others, and sorts by time.
func copyName() string {
	return time.Now().UTC().Format("20060102T150405") + "_" + strings.ToLower(rand.Text()[:6])
}

func single(keys []string, ordinal int64) Slice {
	return Slice{keys, span.Range{Lo: ordinal, Hi: ordinal + 1}}
}

// eachPlace asks a question of each partition of a slice.
func eachPlace(s Slice, ask func(ordinal int64) (bool, error)) (answers []bool, err error) {
	answers = make([]bool, s.Periods.Len())
	for i := 0; i < len(answers) && err == nil; i++ {
		answers[i], err = ask(s.Periods.Lo + int64(i))
	}
	return answers, err
}

// Occupied implements Keeper.
func (f *folderStore) Occupied(_ context.Context, s Slice) ([]bool, error) {
	return eachPlace(s, func(ordinal int64) (bool, error) {
		found, err := inspect(f.Locate(s.Keys, ordinal), f.marker, nil)
		return found.files > 0, f.failure("read "+f.template.Root(), f.confine(err))
	})
}

// Occupied implements Keeper.
func (s *bucketStore) Occupied(ctx context.Context, slice Slice) ([]bool, error) {
	return eachPlace(slice, func(ordinal int64) (bool, error) {
		place := s.prefix + s.below(slice.Keys, ordinal)
		objects, err := s.under(ctx, place)
		holdsData := slices.ContainsFunc(objects, func(o object) bool { return isData(o.key[len(place):]) })
		return holdsData, s.failure("list "+s.template.Root(), err)
	})
}

// Occupied implements Keeper.
func (t *tableStore) Occupied(ctx context.Context, s Slice) ([]bool, error) {
	groups, err := t.Scan(ctx, s.Query())
	if err != nil {
		return nil, err
	}
	signatures := s.Signatures(groups)
	return eachPlace(s, func(ordinal int64) (bool, error) { return signatures[ordinal-s.Periods.Lo] != 0, nil })
}

// SetAside implements Keeper.
func (f *folderStore) SetAside(ctx context.Context, keys []string, ordinal int64) (string, error) {
	places, err := f.places(ctx, single(keys, ordinal))
	if err != nil {
		return "", f.confine(err)
	}
	if _, err := os.Lstat(places[0]); gone(err) {
		return "", nil
	}
	where, err := f.copyAside(ctx, places[0])
	if err != nil {
		return "", f.failure("set aside "+f.set.relative(places[0]), f.confine(err))
	}
	return f.set.relative(where), nil
}

func (f *folderStore) copyAside(ctx context.Context, place string) (string, error) {
	own := filepath.Join(f.root, layout.AlteredFolder, copyName())
	if err := os.MkdirAll(filepath.Dir(own), 0o777); err != nil {
		return "", err
	}
	if err := os.Mkdir(own, 0o777); err != nil {
		return "", err
	}
	below, _ := layout.Below(f.root, place)
	where := filepath.Join(own, below)
	err := os.MkdirAll(filepath.Dir(where), 0o777)
	if err == nil {
		err = copyTree(ctx, place, where)
	}
	for folder := where; err == nil && folder != f.root; {
		folder = filepath.Dir(folder)
		err = syncPath(folder)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(own)) // half a copy would pass for a whole one
	}
	return where, nil
}

// SetAside implements Keeper.
func (s *bucketStore) SetAside(ctx context.Context, keys []string, ordinal int64) (string, error) {
	if _, err := s.Scan(ctx, single(keys, ordinal).Query()); err != nil { // to learn its spelling
		return "", err
	}
	below := s.below(keys, ordinal)
	aside := layout.AlteredFolder + "/" + copyName() + "/"
	objects, err := s.under(ctx, s.prefix+below)
	if err == nil {
		err = inParallel(ctx, objects, func(ctx context.Context, o object) error {
			return s.bucket.copy(ctx, o.key, s.prefix+aside+strings.TrimPrefix(o.key, s.prefix))
		})
	}
	if err != nil || len(objects) == 0 {
		return "", s.failure("set aside "+s.Locate(keys, ordinal), err)
	}
	return s.template.Root() + "/" + aside + below, nil
}

// SetAside implements Keeper.
func (t *tableStore) SetAside(ctx context.Context, keys []string, ordinal int64) (string, error) {
	const longestName = 24 // PostgreSQL cuts the whole at 63 bytes
	own := t.name[len(t.name)-1]
	own = strings.ToValidUTF8(own[:min(len(own), longestName)], "")
	table := "partita_altered_" + own + "_" + strings.ToLower(copyName())
	found, err := t.change(ctx, "set aside rows of", single(keys, ordinal), func(rows string) string {
		return fmt.Sprintf("CREATE TABLE %s AS SELECT * FROM %s", t.beside(table), rows)
	})
	if err != nil || !found {
		return "", err
	}
	return strings.Join(append(slices.Clone(t.name[:len(t.name)-1]), table), "."), nil
}

// change runs one statement on the rows of a slice, if it has any. They are given as `TABLE WHERE …`.
func (t *tableStore) change(ctx context.Context, doing string, s Slice, write func(rows string) string) (bool, error) {
	// Looking first creates no database file.
	groups, err := t.Scan(ctx, s.Query())
	if err != nil || len(s.Entries(groups)) == 0 {
		return false, err
	}
	return true, t.write(ctx, doing, func(ctx context.Context, conn *sql.Conn) error {
		return transact(ctx, conn, t.db.begin(quoteName(t.name)), func() error {
			o, err := t.open(ctx, conn)
			if err != nil {
				return err
			}
			spellings, err := o.spellings(ctx)
			if err != nil {
				return err
			}
			return execute(ctx, conn, write(o.quoted+" WHERE "+o.condition([]Slice{s}, nil, spellings)))
		})
	})
}
