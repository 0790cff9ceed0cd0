package druid_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/druid"
	"github.com/partita-dev/partita/internal/store/storetest"
)

const sales = "grain: day, timezone: UTC, druid: sales, connection: c"

// picture has a sign for each of the first days of March: # if it is there, u if it is unavailable, and else a dot.
func picture(f *storetest.Fixture, days int) string {
	f.Helper()
	_, s := f.Open()
	march := store.Slice{Periods: f.March(1, days)}
	groups, err := s.Scan(f.Context(), march.Query())
	f.Must(err)
	var signs strings.Builder
	for _, written := range march.Written(groups) {
		switch {
		case written.Unavailable:
			signs.WriteByte('u')
		case written.Signature != 0:
			signs.WriteByte('#')
		default:
			signs.WriteByte('.')
		}
	}
	return signs.String()
}

func TestWhatARealDruidAnswered(t *testing.T) {
	f := storetest.New(t)
	d := storetest.StartDruid(f)
	before := map[string]uint64{}
	for _, step := range []struct{ recording, all, withCoupon, changed string }{
		{"ingested", "####..", "......", "01 02 03 04"},
		{"appended", "####..", ".#....", "02"},
		{"tombstone", "####..", ".##...", "03 04"},
		{"appended-to-tombstone", "####..", ".#....", "03"},
		{"compacted", "####..", ".#....", "02"},
		{"historical-stopped", "uuuu..", ".u....", ""},
		{"historical-back", "####..", ".#....", ""},
		{"streaming", "####..", ".#....", ""},
		{"half-handed-off", "####..", ".#....", ""},
		{"handed-off", "#####.", ".#....", "05"},
		{"cold", "#####.", ".#....", ""},
		{"all-time", "######", "......", ""},
	} {
		d.Replay(step.recording)
		f.Declare(sales+", columns: [amount, coupon]", d.URL)
		withCoupon := picture(f, 6)
		f.Declare(sales, d.URL)
		if all := picture(f, 6); all != step.all || withCoupon != step.withCoupon {
			t.Errorf("%s: got %s, and %s with coupon", step.recording, all, withCoupon)
		}
		if step.recording == "all-time" { // of another datasource
			continue
		}
		_, s := f.Open()
		now, err := f.Scan(s)
		f.Must(err)
		var changed []string
		for _, id := range slices.Sorted(maps.Keys(now)) {
			if now[id] != before[id] {
				changed = append(changed, strings.TrimPrefix(id, "2024-03-"))
			}
		}
		if strings.Join(changed, " ") != step.changed {
			t.Errorf("%s changed %v", step.recording, changed)
		}
		before = now
	}
}

func TestTimeline(t *testing.T) {
	type fields = map[string]any
	type segment struct {
		from, to int // hours into March
		version  string
		other    fields
	}
	const tombstone = `{"type":"tombstone"}`
	day := func(version string, other fields) segment { return segment{0, 24, version, other} }
	loaded := day("1", nil)
	for name, c := range map[string]struct {
		want     string
		segments []segment
	}{
		"an hour short":               {".", []segment{{0, 23, "1", nil}}},
		"a hole":                      {".", []segment{{0, 5, "1", nil}, {6, 24, "1", nil}}},
		"a hole, and not loaded":      {".", []segment{{0, 23, "1", fields{"is_available": 0}}}},
		"two versions between them":   {"#", []segment{{0, 12, "1", nil}, {12, 24, "2", nil}}},
		"one shard not loaded":        {"u", []segment{loaded, day("1", fields{"partition_num": 1, "is_available": 0})}},
		"a new version not loaded":    {"u", []segment{loaded, day("2", fields{"is_available": 0})}},
		"a hidden version not loaded": {"#", []segment{loaded, day("0", fields{"is_available": 0})}},
		"load rules not applied yet":  {"u", []segment{day("1", fields{"is_available": 0, "replication_factor": -1})}},
		"a tombstone not loaded":      {"#", []segment{day("1", fields{"is_available": 0, "shard_spec": tombstone, "metrics": nil})}},
		"dropped, and still served":   {".", []segment{day("1", fields{"is_published": 0})}},
		"late rows in one hour":       {".", []segment{loaded, {3, 4, "1", fields{"is_published": 0, "is_realtime": 1}}}},
		"a stream in the next day":    {"#", []segment{loaded, {24, 25, "1", fields{"is_published": 0, "is_realtime": 1}}}},
		"published, on its task":      {"#", []segment{day("1", fields{"is_realtime": 1})}},
		"no metrics":                  {".", []segment{day("1", fields{"metrics": nil})}},
		"a column in some hours":      {"#", []segment{{0, 12, "1", nil}, {12, 24, "1", fields{"metrics": "[]"}}}},
		"a column that is hidden":     {".", []segment{loaded, day("2", fields{"metrics": "[]"})}},
	} {
		t.Run(name, func(t *testing.T) {
			f := storetest.New(t)
			d := storetest.StartDruid(f)
			at := func(hour int) string { return fmt.Sprintf("2024-03-%02dT%02d:00:00.000Z", 1+hour/24, hour%24) }
			for _, s := range c.segments {
				d.Add(at(s.from), at(s.to), s.version, s.other)
			}
			f.Declare(sales+", columns: [shop, amount]", d.URL)
			if got := picture(f, 1); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

// Released ledgers hold these: they are what commit 2274c7b gives for the same segments.
func TestSignaturesStay(t *testing.T) {
	f := storetest.New(t)
	d := storetest.StartDruid(f)
	d.Add("2024-03-01T00:00:00.000Z", "2024-03-03T00:00:00.000Z", "1", nil)
	d.Add("2024-03-02T06:00:00.000Z", "2024-03-02T07:00:00.000Z", "2", nil)
	d.Add("2024-03-02T06:00:00.000Z", "2024-03-02T07:00:00.000Z", "2", map[string]any{"partition_num": 1})
	f.Declare(sales, d.URL)
	want := map[string]uint64{"2024-03-01": 0x367c532630812549, "2024-03-02": 0x15c804329521f078}
	if got := f.Expect("2024-03-01", "2024-03-02"); !maps.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestRefusals(t *testing.T) {
	f := storetest.New(t)
	d := storetest.StartDruid(f)
	f.Declare("grain: day, druid: other, connection: c", d.URL)
	f.Refusal("unknown", "permission")
	f.Declare(sales, strings.Replace(d.URL, storetest.DruidPassword, "wrong", 1))
	f.Refusal("401")
}

func TestAnswersThatAreNotWhole(t *testing.T) {
	const row = `{"start":"2024-03-01T00:00:00.000Z","end":"2024-03-02T00:00:00.000Z","is_published":1,"is_available":1}`
	for _, body := range []string{"", "[", "[" + row, "[" + row + ",", "[" + row[:30], "null", `{"error":"x"}`, "<html>"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, body)
		}))
		f := storetest.New(t)
		f.Declare(sales, server.URL)
		f.Refusal("cut off")
		server.Close()
		f.Refusal("connection refused")
	}
}

func TestAnswersWithoutEnd(t *testing.T) {
	defer func(was int) { *druid.MostSegments = was }(*druid.MostSegments)
	*druid.MostSegments = 1000
	const row = `{"start":"2024-03-01T00:00:00.000Z","end":"2024-03-02T00:00:00.000Z"},`
	for want, c := range map[string]struct{ start, repeated string }{
		"more than 1000 segments":          {"[", row},
		"more than 16 MiB for one segment": {`[{"start":"`, strings.Repeat("x", 1<<16)},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, err := fmt.Fprint(w, c.start)
			for err == nil {
				_, err = fmt.Fprint(w, c.repeated)
			}
		}))
		f := storetest.New(t)
		f.Declare(sales, server.URL)
		f.Refusal(want)
		server.Close()
	}
}

func TestAServerThatFallsSilent(t *testing.T) {
	t.Setenv("PARTITA_STORE_TIMEOUT", "1s")
	ended := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "[")
		w.(http.Flusher).Flush()
		<-ended
	}))
	defer server.Close()
	defer close(ended)
	f := storetest.New(t)
	f.Declare(sales, server.URL)
	f.Refusal("no answer within 1s")
}
