// Package pathstore is what the stores share whose partitions are files at the places of a path template.
package pathstore

import (
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// Base is what local folders and S3 have in common.
type Base struct {
	store.Base
	Template  *layout.Template
	Extension string
	localfs.Rules
	// RootMarker, if set, is the name in the root without which no partition exists. Marker is then "".
	RootMarker string
	declared   func() [][]string // each key's values, sorted
	// Respelled maps a store.PartitionKey to the path below the root at which a scan
	// found it, where that is not the template's own spelling.
	Respelled sync.Map
	// hasTwoSpellings is set once a scan has found a partition in two places.
	hasTwoSpellings atomic.Bool
	// sample is the last partition from which a view of no partitions took its columns.
	sample    atomic.Pointer[store.Slice]
	reader    *reader.Reader
	inspected inspections
}

// Init parses the dataset's template.
func (p *Base) Init(b store.Base) (err error) {
	if p.Template, err = layout.Parse(b.Dataset.Store.Location, b.Dataset.Calendar, b.KeyNames()); err != nil {
		return err
	}
	p.Base, p.Extension = b, p.Template.Extension()
	p.Rules = localfs.Rules{IsStray: b.Dataset.Store.IsStray}
	p.placeMarker()
	for _, key := range b.Dataset.Keys {
		if !key.Discover && p.Template.HasStar() {
			p.Template.Declare(key.Name, key.Values)
		}
	}
	p.declared = sync.OnceValue(b.DeclaredValues)
	p.reader = b.NewReader(nil)
	return nil
}

// Matcher picks out the places that a query wants.
func (p *Base) Matcher(q store.Query) *layout.Matcher {
	return p.Template.Matcher(q.Periods, func(key int, value string, hidden bool) (string, bool) {
		named := func(value string) bool {
			return store.Contains(p.declared()[key], value) || (key < len(q.Keys) && store.Contains(q.Keys[key], value))
		}
		// A ledger that knows the empty value by Hive's name goes on doing so, or all that read it would be stale.
		isRecorded := key < len(q.Recorded) && slices.Contains(q.Recorded[key], layout.NullValue)
		if value == layout.NullValue && !named(value) && !isRecorded {
			value = ""
		}
		if k := p.Dataset.Keys[key]; value == "" && !k.Discover && !named("") {
			p.Warn("no "+k.Name, "the files with no value for %s are left out; to read them, add \"\" to its values", k.Name)
		}
		// Someone else's work in progress is no key value, unless the project says so.
		return value, q.Admits(key, value) && (!hidden || named(value) || p.BuildsAlone())
	})
}

// BuildsAlone reports whether everything under the root was published by Partita.
func (p *Base) BuildsAlone() bool { return p.Dataset.HasJob && !p.Dataset.Direct }

// Below returns a partition's path below the root.
func (p *Base) Below(keys []string, ordinal int64) string {
	if path, ok := p.Respelled.Load(store.KeyOf(keys, ordinal)); ok {
		return path.(string)
	}
	return p.Template.Render(keys, ordinal)
}

// WarnOfNearMiss tells of a path that was probably meant to be a partition's.
func (p *Base) WarnOfNearMiss(path string) {
	p.Warn("near miss", "%s nearly fits %s, and is ignored", path, p.Dataset.Store.Location)
}

// WarnOfTwoSpellings tells of a partition that is in two places.
func (p *Base) WarnOfTwoSpellings(used, ignored string) {
	p.hasTwoSpellings.Store(true)
	p.Warn("two spellings", "%s and %s are one partition; only the first is read", used, ignored)
}

// TooLong refuses a name that a key's value has made too long.
func TooLong(name string, limit int) error {
	return fault.New(fault.Unmet, "%q is too long for a path, where the limit is %d bytes", secret.Excerpt(name, 60), limit).
		WithFix("shorten the key's value where it comes from")
}

// CheckNotTable refuses a place that a key's value has made look like part of a versioned table, which no scan would accept.
func (p *Base) CheckNotTable(keys []string, ordinal int64) error {
	// Of the root, only its last name can make a sign together with a key's value.
	folder := path.Base(p.Template.Root())
	sign, format := localfs.TableSign(path.Join(folder, p.Below(keys, ordinal)))
	if sign == "" || sign == folder {
		return nil
	}
	return fault.New(fault.Unmet, "%s would be taken for part of %s table", sign, format).
		WithFix("change the key's value where it comes from, or write its folder as NAME={NAME} in the path")
}

// IsData reports whether readers see the object whose key ends so, after its partition's.
func IsData(suffix string) bool {
	return !slices.ContainsFunc(strings.Split(suffix, "/"), layout.Hidden)
}
