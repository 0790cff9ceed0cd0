package druid

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// segmentRow is a row of sys.segments.
type segmentRow struct {
	Start        string    `json:"start"`
	End          string    `json:"end"`
	Version      string    `json:"version"`
	Number       int64     `json:"partition_num"`
	Published    druidBool `json:"is_published"`
	Available    druidBool `json:"is_available"`
	Realtime     druidBool `json:"is_realtime"`
	Overshadowed druidBool `json:"is_overshadowed"`
	// Replicas is nil on older servers, and -1 until the load rules have been applied.
	Replicas *int64 `json:"replication_factor"`

	// These are JSON in a string, or null.
	ShardSpec  string `json:"shard_spec"`
	Dimensions string `json:"dimensions"`
	Metrics    string `json:"metrics"`
}

type druidBool bool

func (b *druidBool) UnmarshalJSON(text []byte) error {
	*b = string(text) == "1" || string(text) == "true"
	return nil
}

// segment is a published segment, or one that a real-time task is filling.
type segment struct {
	span.Range
	version string
	// signature is in released ledgers, so its recipe never changes.
	signature uint64
	// columns is those that it has of the ones asked for.
	columns []string

	realtime  bool // it is not published yet
	tombstone bool // it says that its time has no rows
	unloaded  bool // the load rules want it served, and no server has it
}

// counts is false for a segment that has been replaced or dropped, although a server may still have it.
func (r segmentRow) counts() bool { return bool((r.Published || r.Realtime) && !r.Overshadowed) }

func (r segmentRow) segment(wanted []string) (segment, error) {
	start, errStart := parseTime(r.Start)
	end, errEnd := parseTime(r.End)
	tombstone := r.isTombstone()
	cold := r.Replicas != nil && *r.Replicas == 0
	return segment{
		Range:     span.Range{Lo: start, Hi: end},
		version:   r.Version,
		signature: store.HashTexts(r.Version, strconv.FormatInt(r.Number, 10)),
		columns:   r.columnsAmong(wanted),
		realtime:  !bool(r.Published),
		tombstone: tombstone,
		unloaded:  !bool(r.Available) && !tombstone && !cold,
	}, errors.Join(errStart, errEnd)
}

func (r segmentRow) isTombstone() bool {
	var shard struct{ Type string }
	return json.Unmarshal([]byte(r.ShardSpec), &shard) == nil && shard.Type == "tombstone"
}

func (r segmentRow) columnsAmong(wanted []string) []string {
	if len(wanted) == 0 {
		return nil
	}
	columns := []string{"__time"}
	for _, list := range []string{r.Dimensions, r.Metrics} {
		var names []string
		if json.Unmarshal([]byte(list), &names) == nil {
			columns = append(columns, names...)
		}
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return !slices.Contains(columns, name) })
}

// parseTime takes the years of a segment that covers all time as no bound.
func parseTime(text string) (int64, error) {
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
