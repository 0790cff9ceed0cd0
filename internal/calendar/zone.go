package calendar

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
)

// The IANA time zone database (public domain), as Go's distribution packs it in
// lib/time. It is embedded so that the host's own copy never changes an answer.
//
//go:embed zoneinfo.zip
var zoneArchive string

var zoneFiles = sync.OnceValues(func() (*zip.Reader, error) {
	return zip.NewReader(strings.NewReader(zoneArchive), int64(len(zoneArchive)))
})

var zones sync.Map

// Zone is a time zone, with a table of its transitions.
type Zone struct {
	location *time.Location
	eras     []era
}

// era is a stretch of time with one offset.
type era struct {
	start  int64
	offset int64
	high   Wall // the highest reading of any earlier era
}

// UTC is the default zone.
var UTC = &Zone{location: time.UTC, eras: []era{{start: -1 << 60, high: -1 << 60}}}

// LoadZone finds a zone by its IANA name.
func LoadZone(name string) (*Zone, error) {
	if strings.EqualFold(name, "UTC") {
		return UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*Zone), nil
	}
	files, err := zoneFiles()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files.File {
		names = append(names, file.Name)
		if file.Name != name {
			continue
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		location, err := time.LoadLocationFromTZData(name, data)
		if err != nil {
			return nil, err
		}
		zone, _ := zones.LoadOrStore(name, &Zone{location: location, eras: erasOf(location)})
		return zone.(*Zone), nil
	}
	fix := "use an IANA name, such as Europe/Paris or UTC"
	if closest := fault.Closest(name, names); closest != "" {
		fix = "did you mean " + closest + "?"
	}
	return nil, fault.Usagef("unknown time zone %q", name).WithFix("%s", fix)
}

func erasOf(location *time.Location) []era {
	t := time.Date(FirstYear-10, 1, 1, 0, 0, 0, 0, location)
	_, first := t.Zone()
	eras := []era{{start: -1 << 60, offset: int64(first), high: -1 << 60}}
	for t.Year() <= LastYear+10 {
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) { // ZoneBounds ends a leap year one day early
			end = t.Add(24 * time.Hour)
		}
		t = end
		last := eras[len(eras)-1]
		if _, offset := t.Zone(); int64(offset) != last.offset {
			eras = append(eras, era{t.Unix(), int64(offset), max(last.high, Wall(t.Unix()-1+last.offset))})
		}
	}
	return eras
}

// Name is the zone's IANA name.
func (z *Zone) Name() string { return z.location.String() }

// Location is the zone as the time package knows it.
func (z *Zone) Location() *time.Location { return z.location }

// Time returns an instant as a time in this zone.
func (z *Zone) Time(instant int64) time.Time { return time.Unix(instant, 0).In(z.location) }

// Format returns an instant as RFC 3339 in this zone.
func (z *Zone) Format(instant int64) string {
	t := z.Time(instant)
	if _, offset := t.Zone(); offset%60 != 0 { // RFC 3339 has no seconds in an offset
		t = t.UTC()
	}
	return t.Format(time.RFC3339)
}

// Fixed reports whether the zone's clock never changes.
func (z *Zone) Fixed() bool { return len(z.eras) == 1 }

func (z *Zone) eraAt(instant int64) era {
	return z.eras[sort.Search(len(z.eras)-1, func(i int) bool { return z.eras[i+1].start > instant })]
}

// Wall returns what the clock reads at an instant.
func (z *Zone) Wall(instant int64) Wall { return Wall(instant + z.eraAt(instant).offset) }

// Reached returns the highest reading that the clock has shown by an instant.
// It differs from Wall only while the clock repeats itself.
func (z *Zone) Reached(instant int64) Wall {
	e := z.eraAt(instant)
	return max(Wall(instant+e.offset), e.high)
}

// Instant returns the first instant at which the clock reads w or later.
func (z *Zone) Instant(w Wall) int64 {
	e := z.eras[sort.Search(len(z.eras)-1, func(i int) bool { return z.eras[i+1].high >= w })]
	return max(int64(w)-e.offset, e.start)
}

// Transitions returns the instants within a range at which the clock changes.
func (z *Zone) Transitions(within span.Range) (instants []int64) {
	eras := z.eras[1:]
	for _, e := range eras[sort.Search(len(eras), func(i int) bool { return eras[i].start >= within.Lo }):] {
		if e.start >= within.Hi {
			break
		}
		instants = append(instants, e.start)
	}
	return instants
}

// Swing is the distance between the zone's least and greatest offsets, in seconds.
func (z *Zone) Swing() int64 {
	least, greatest := z.eras[0].offset, z.eras[0].offset
	for _, e := range z.eras {
		least, greatest = min(least, e.offset), max(greatest, e.offset)
	}
	return greatest - least
}
