package table

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// vet checks that each staged row is in one of the target's partitions, and digests each partition's rows.
func (t *tableStore) vet(ctx context.Context, conn *sql.Conn, target store.Target) ([]uint64, error) {
	columns, err := t.db.describe(ctx, conn, t.stagingName(target.Attempt))
	if err != nil {
		return nil, err
	}
	names := columnNames(columns)
	timeAt, hasTime := tabular.Find(names, t.Dataset.Store.TimeColumn)
	hasTime = hasTime && t.Dataset.Calendar != nil
	if !hasTime && target.Periods.Len() > 1 {
		return nil, rowstore.CannotSplit(t.Dataset.Store.TimeColumn)
	}
	keysAt := make([]int, len(target.Keys))
	for i, name := range t.KeyNames() {
		keysAt[i], _ = tabular.Find(names, name)
	}
	outside := func(column, value string) error {
		return fault.New(fault.Unmet, "the result has a row whose %s is %s, which is outside the task's partitions", column, value).
			WithFix("filter the query, or leave that column out to have it filled in; the table is unchanged")
	}

	byTime := map[string]uint64{}
	var spellings []tabular.Row
	staged := &openTable{tableStore: t, conn: conn, quoted: t.staging(target.Attempt), columns: columns}
	staged.PartitionColumns = rowstore.PartitionColumns{Time: -1, Keys: keysAt}
	if hasTime {
		staged.Time = timeAt
	}
	err = staged.eachDigest(ctx, target.Periods, func(row []any, digest uint64) error {
		for i, at := range keysAt {
			if at < 0 {
				continue
			}
			if value, _ := row[at].(string); value != target.Keys[i] { // null is the empty value
				return outside(names[at], describeValue(row[at]))
			}
		}
		when := ""
		if hasTime {
			when, _ = row[timeAt].(string)
		}
		if _, seen := byTime[when]; !seen {
			spellings = append(spellings, tabular.Row{Fields: []string{when}})
		}
		byTime[when] += digest
		return nil
	})
	if err != nil {
		return nil, err
	}

	content := slices.Repeat([]uint64{store.HashTexts(names...)}, int(target.Periods.Len()))
	if !hasTime {
		return []uint64{store.NonZero(content[0] + byTime[""])}, nil
	}
	reader := tabular.Table{Name: "the result", Header: []string{names[timeAt]}, Rows: spellings}
	format := t.Dataset.Store.TimeFormat
	if columns[timeAt].kind != tabular.Text {
		format = ""
	}
	times, err := reader.Times(0, format)
	if err != nil {
		return nil, fault.New(fault.Unmet, "%w", err)
	}
	for i, at := range times.Values {
		when := spellings[i].Fields[0]
		ordinal, _ := t.Place(at)
		if !at.Valid || ordinal < target.Periods.Lo || ordinal >= target.Periods.Hi {
			return nil, outside(names[timeAt], describeValue(when))
		}
		content[ordinal-target.Periods.Lo] += byTime[when]
	}
	return content, nil
}

// eachDigest visits rows as text, each with its digest. A warehouse keeps its rows, and adds up the digests of
// those that agree in time and keys, which are then all that a row has. A key at -1 is not among the columns.
func (o *openTable) eachDigest(ctx context.Context, periods span.Range, visit func(row []any, digest uint64) error) error {
	if w, isWarehouse := o.db.(*warehouse); isWarehouse {
		return o.eachSum(ctx, w, periods, visit)
	}
	each := eachSelected
	if o.lacksCollation() {
		each = eachTagged
	}
	selected := make([]string, len(o.columns))
	for i := range selected {
		selected[i] = o.columnText(i)
	}
	var text []byte
	return each(ctx, o.conn, selected, o.quoted, func(row []any) error {
		text = text[:0]
		for _, value := range row {
			text = appendQuoted(text, value)
		}
		return visit(row, xxh3.Hash(text))
	})
}

// appendQuoted is fmt's %q, on which stored digests rest, but quicker for plain text.
func appendQuoted(text []byte, value any) []byte {
	s, isString := value.(string)
	if !isString || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return fmt.Appendf(text, "%q", value)
	}
	text = append(text, '"')
	text = append(text, s...)
	return append(text, '"')
}

func (o *openTable) eachSum(ctx context.Context, w *warehouse, periods span.Range, visit func([]any, uint64) error) error {
	selected := []string{o.asText(w.digest(duck.List(columnNames(o.columns), o.quote))), o.timeGroup(periods)}
	keys := slices.DeleteFunc(slices.Clone(o.Keys), func(at int) bool { return at < 0 })
	from := o.quoted + " GROUP BY 2"
	for _, at := range keys {
		selected = append(selected, o.columnText(at))
		from += fmt.Sprint(", ", len(selected))
	}
	row := make([]any, len(o.columns))
	return eachSelected(ctx, o.conn, selected, from, func(group []any) error {
		sum, isNumber := new(big.Rat).SetString(fmt.Sprint(group[0]))
		if !isNumber || !sum.IsInt() {
			return fmt.Errorf("the warehouse gave %v for a digest of rows", group[0])
		}
		if o.Time >= 0 {
			row[o.Time] = o.spellGroup(group[1])
		}
		for i, at := range keys {
			row[at] = group[2+i]
		}
		return visit(row, new(big.Int).And(sum.Num(), new(big.Int).SetUint64(math.MaxUint64)).Uint64())
	})
}

// spellGroup turns a value of timeGroup into a time as text, or nil.
func (o *openTable) spellGroup(value any) any {
	seconds, err := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	if !o.typedTime() || err != nil {
		return value
	}
	return spellTime(o.columns[o.Time].kind, time.Unix(seconds, 0).UTC())
}
