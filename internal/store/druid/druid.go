package druid

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// druidStore is a `druid:`: a datasource, judged by its segments.
type druidStore struct{ store.Base }

const segmentsQuery = `SELECT "start", "end", "version", "partition_num", "is_published", "is_available", "is_overshadowed", "shard_spec", "dimensions", "metrics" ` +
	`FROM sys.segments WHERE "datasource" = ?`

// segmentRow is a row of sys.segments. The last three fields are JSON in a string.
type segmentRow struct {
	Start        string    `json:"start"`
	End          string    `json:"end"`
	Version      string    `json:"version"`
	Number       int64     `json:"partition_num"`
	Published    druidBool `json:"is_published"`
	Available    druidBool `json:"is_available"`
	Overshadowed druidBool `json:"is_overshadowed"`
	ShardSpec    string    `json:"shard_spec"`
	Dimensions   string    `json:"dimensions"`
	Metrics      string    `json:"metrics"`
}

type druidBool bool

func (b *druidBool) UnmarshalJSON(text []byte) error {
	*b = string(text) == "1" || string(text) == "true"
	return nil
}

// Locate implements store.Store.
func (d *druidStore) Locate([]string, int64) string { return d.Dataset.Store.Location }

// Scan implements store.Store.
func (d *druidStore) Scan(ctx context.Context, q store.Query) (groups []store.Group, err error) {
	err = store.WithTimeout(ctx, 1, func(ctx context.Context) error {
		rows, err := d.segments(ctx)
		if err == nil {
			groups, err = d.partitions(rows, q)
		}
		return err
	})
	return groups, d.Failure("read Druid's datasource "+d.Dataset.Store.Location, err)
}

func (d *druidStore) request(ctx context.Context) (*http.Request, error) {
	address, err := url.Parse(d.Dataset.Store.Connection)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, fault.Usagef("its connection is not an HTTP address").WithFix("write the router's, as http://USER:PASSWORD@HOST:8888")
	}
	const endpoint = "/druid/v2/sql"
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), endpoint) + endpoint
	user := address.User
	address.User = nil
	body, err := json.Marshal(map[string]any{
		"query":        segmentsQuery,
		"resultFormat": "object",
		"parameters":   []map[string]string{{"type": "VARCHAR", "value": d.Dataset.Store.Location}},
	})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if user != nil { // as a header, it follows a router's redirect within the host
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, nil
}

func (d *druidStore) segments(ctx context.Context) (rows []segmentRow, err error) {
	request, err := d.request(ctx)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // the status is the main thing
		return nil, fmt.Errorf("it answered %s %s", response.Status, bytes.TrimSpace(said))
	}
	// A query that fails midway still has status 200, but its array never closes.
	if err := json.NewDecoder(response.Body).Decode(&rows); err != nil {
		return nil, fmt.Errorf("its answer is cut off, or is not a list of segments: %w", err)
	}
	if len(rows) == 0 {
		const doubt = "no segments are shown: either the datasource is unknown, or this user has no permission to read it"
		if !d.Dataset.HasJob {
			return nil, errors.New(doubt)
		}
		d.Warn("no segments", doubt)
	}
	return rows, nil
}

// segment is a published segment that is not wholly overshadowed.
type segment struct {
	span.Range
	version   string
	serves    bool // it is loaded, holds data, and has every column asked for
	signature uint64
}

func (d *druidStore) partitions(rows []segmentRow, q store.Query) ([]store.Group, error) {
	var segments []segment
	for _, row := range rows {
		if !row.Published || row.Overshadowed {
			continue
		}
		start, errStart := parseDruidTime(row.Start)
		end, errEnd := parseDruidTime(row.End)
		if err := errors.Join(errStart, errEnd); err != nil {
			return nil, err
		}
		segments = append(segments, segment{span.Range{Lo: start, Hi: end}, row.Version, d.serves(row), store.HashTexts(row.Version, fmt.Sprint(row.Number))})
	}
	served, visible := timeline(segments)

	var found store.Collector
	for _, keys := range d.tuples(q) {
		for _, s := range visible {
			for ordinal := range d.wholly(served, s.Range, q.Periods).Values() {
				found.Add(keys, ordinal, s.signature)
			}
		}
	}
	return found.Sorted(), nil
}

// timeline returns the time that is served, and the pieces of segments that serve
// it. At each instant the latest version hides the rest, and all its shards must serve.
func timeline(segments []segment) (served span.Set, visible []segment) {
	slices.SortFunc(segments, func(a, b segment) int { return strings.Compare(b.version, a.version) })
	var hidden span.Set
	var good, bad span.Builder
	for len(segments) > 0 {
		var version span.Builder
		for name := segments[0].version; len(segments) > 0 && segments[0].version == name; segments = segments[1:] {
			s := segments[0]
			version.Add(s.Lo, s.Hi)
			shown := s.Set().Subtract(hidden)
			if !s.serves {
				bad.AddSet(shown)
				continue
			}
			good.AddSet(shown)
			for _, s.Range = range shown {
				visible = append(visible, s)
			}
		}
		hidden = hidden.Union(version.Set())
	}
	return good.Set().Subtract(bad.Set()), visible
}

// wholly returns the wanted periods that touch a piece of time, and are served from start to end.
func (d *druidStore) wholly(served span.Set, piece span.Range, wanted span.Set) span.Set {
	cal := d.Dataset.Calendar
	if cal == nil {
		if len(piece.Set().Subtract(served)) == 0 {
			return wanted
		}
		return nil
	}
	var whole span.Builder
	for ordinal := range cal.Overlapping(piece).Set().Intersect(wanted).Values() {
		if len(span.Between(cal.Start(ordinal), cal.End(ordinal)).Subtract(served)) == 0 {
			whole.Add(ordinal, ordinal+1)
		}
	}
	return whole.Set()
}

func (d *druidStore) serves(row segmentRow) bool {
	var shard struct{ Type string }
	if !bool(row.Available) || (json.Unmarshal([]byte(row.ShardSpec), &shard) == nil && shard.Type == "tombstone") {
		return false
	}
	columns := []string{"__time"}
	for _, list := range []string{row.Dimensions, row.Metrics} {
		var names []string
		if json.Unmarshal([]byte(list), &names) == nil { // it may be null
			columns = append(columns, names...)
		}
	}
	return !slices.ContainsFunc(d.Dataset.Store.Columns, func(name string) bool { return !slices.Contains(columns, name) })
}

// tuples lists the declared key values that are wanted. Segments know nothing of keys, so all share one answer.
func (d *druidStore) tuples(q store.Query) [][]string {
	tuples := [][]string{nil}
	for i, k := range d.Dataset.Keys {
		var longer [][]string
		for _, tuple := range tuples {
			for _, value := range k.Values {
				if q.Admits(i, value) {
					longer = append(longer, append(slices.Clone(tuple), value))
				}
			}
		}
		tuples = longer
	}
	return tuples
}

// parseDruidTime takes the years of a segment that covers all time as no bound.
func parseDruidTime(text string) (int64, error) {
	if strings.HasPrefix(text, "-") {
		return span.Min, nil
	}
	if strings.IndexByte(text, '-') > len("2006") {
		return span.Max, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0, fmt.Errorf("a segment has the time %q", text)
	}
	return at.Unix(), nil
}

// Traits implements store.Store.
func (d *druidStore) Traits() store.Traits { return store.Traits{ExactSignatures: true} }
