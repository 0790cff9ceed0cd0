package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/tabular"
)

// bigQuery is the vendor of that name. Its url is bigquery://PROJECT/DATASET?location=REGION.
type bigQuery struct {
	url     string
	options map[string]string
}

var bigQuerySQL = &dialect{
	tokens:   sqlscan.BigQuery,
	quote:    func(name string) string { return bigQueryQuoted("`", name) },
	text:     bigQueryText,
	fold:     asWritten,
	textType: "STRING",
	asJSON:   func(value string) string { return "TO_JSON_STRING(" + value + ")" },
	unhex:    func(text string) string { return "FROM_HEX(" + text + ")" },
	epoch: func(value string, kind tabular.Kind) string {
		if kind != tabular.Instant {
			value = "TIMESTAMP(" + value + ", 'UTC')"
		}
		return "UNIX_SECONDS(" + value + ")"
	},
	timeLiteral: func(kind tabular.Kind, at time.Time) string {
		return fmt.Sprintf("%s '%s'", bigQuery{}.timeType(kind), spellTime(kind, at))
	},
	clock: bigQuery{},
}

func bigQueryText(value string) string { return bigQueryQuoted("'", value) }

func bigQueryQuoted(quote, text string) string {
	return quote + strings.NewReplacer(`\`, `\\`, quote, `\`+quote, "\n", `\n`, "\r", `\r`, "\x00", `\x00`).Replace(text) + quote
}

func (bigQuery) dialect() *dialect { return bigQuerySQL }

func (bigQuery) Shifted(date string, seconds int64) string {
	return fmt.Sprintf("DATETIME_ADD(CAST(%s AS DATETIME), INTERVAL %d SECOND)", date, seconds)
}

func (bigQuery) InZone(reading, own, _ string) string {
	return fmt.Sprintf("TIMESTAMP(%s, %s)", reading, bigQueryText(own))
}

// catalog names one of the views that describe a dataset's tables.
func (b bigQuery) catalog(table []string, view string) string {
	name := fullName(b, table)
	return bigQuerySQL.quoteName(name[:len(name)-1]) + ".INFORMATION_SCHEMA." + view
}

func (b bigQuery) listColumns(ctx context.Context, conn *sql.Conn, name []string) (columns []warehouseColumn, err error) {
	if len(fullName(b, name)) == 1 {
		return nil, fault.Usagef("it is in no dataset").WithFix("write table: DATASET.TABLE, or end the connection's url with /DATASET")
	}
	query := fmt.Sprintf("SELECT column_name, data_type, is_partitioning_column = 'YES', COALESCE(column_default, 'NULL') <> 'NULL' "+
		"FROM %s WHERE table_name = %s AND is_hidden = 'NO' ORDER BY ordinal_position",
		b.catalog(name, "COLUMNS"), bigQueryText(name[len(name)-1]))
	var c warehouseColumn
	err = duck.EachRow(ctx, conn, query, []any{&c.name, &c.spelling, &c.partitions, &c.hasDefault}, func() error {
		columns = append(columns, c)
		return nil
	})
	if err == nil && len(columns) == 0 {
		return nil, noTableError{errors.New("there is no such table; letter case counts")}
	}
	return columns, err
}

func (b bigQuery) tablesQuery(schema []string) string {
	return "SELECT table_name FROM " + b.catalog(append(slices.Clone(schema), ""), "TABLES") + " WHERE table_name LIKE 'partita%'"
}

// changes knows nothing of a view or an external table, nor of a table whose streamed rows are yet to be counted.
func (b bigQuery) changes(ctx context.Context, o *openTable) (parts []part, err error) {
	query := fmt.Sprintf("SELECT p.partition_id, "+
		"CONCAT(CAST(UNIX_MICROS(p.last_modified_time) AS STRING), ' ', CAST(p.total_rows AS STRING)) "+
		"FROM %s AS p JOIN %s AS t ON p.table_name = t.table_name WHERE p.table_name = %s AND t.table_type = 'BASE TABLE'",
		b.catalog(o.name, "PARTITIONS"), b.catalog(o.name, "TABLES"), bigQueryText(o.name[len(o.name)-1]))
	var id, stamp sql.NullString
	isUnsettled := false
	err = duck.EachRow(ctx, o.conn, query, []any{&id, &stamp}, func() error {
		isUnsettled = isUnsettled || !stamp.Valid || strings.HasSuffix(id.String, "UNPARTITIONED__")
		p := part{Stamp: id.String + " " + stamp.String}
		if o.typedTime() && o.columns[o.Time].partitions {
			p.From, p.To = partitionBounds(id.String)
		}
		parts = append(parts, p)
		return nil
	})
	if err != nil || isUnsettled {
		return nil, o.tolerateMetadata(ctx, err)
	}
	return parts, nil
}

// partitionBounds reads the id of a year, a month, a day or an hour. Any other has no bounds.
func partitionBounds(id string) (from, to int64) {
	const layout = "2006010215"
	start, err := time.Parse(layout[:min(len(id), len(layout))], id)
	ends := map[int]time.Time{4: start.AddDate(1, 0, 0), 6: start.AddDate(0, 1, 0), 8: start.AddDate(0, 0, 1), 10: start.Add(time.Hour)}
	end, isTime := ends[len(id)]
	if err != nil || !isTime {
		return 0, 0
	}
	return start.Unix(), end.Unix()
}

func (bigQuery) timeType(kind tabular.Kind) string {
	return timeTypeAmong(kind, "DATE", "DATETIME", "TIMESTAMP")
}

func (bigQuery) typeOf(duckType string) string {
	const numericScale = 9
	t := typeNamed(duckType)
	switch scale, _ := t.scale(); {
	case t.family == integers:
		return "INT64"
	case t.family == decimals && scale <= numericScale:
		return "NUMERIC"
	case t.family == decimals:
		return "BIGNUMERIC"
	case t.family == floats:
		return "FLOAT64"
	}
	return cmp.Or(map[string]string{"BOOLEAN": "BOOL", "TIME": "TIME", "BLOB": "BYTES", "JSON": "JSON"}[duckType], "STRING")
}

var bigQueryTypes = vendorTypes{
	"INT64":      {integers, "BIGINT"},
	"NUMERIC":    {decimals, unscaled},
	"BIGNUMERIC": {decimals, tooWide},
	"FLOAT64":    {floats, "DOUBLE"},
	"STRING":     {texts, "VARCHAR"},
	"DATE":       {times, "DATE"},
	"DATETIME":   {times, "TIMESTAMP"},
	"TIMESTAMP":  {times, "TIMESTAMPTZ"},
	"TIME":       {clocks, "TIME"},
	"JSON":       {documents, "JSON"},
	"BYTES":      {others, "BLOB"},
	"BOOL":       {others, "BOOLEAN"},
}

func (bigQuery) classify(spelling string) (columnType, string) {
	spelling, _, _ = strings.Cut(spelling, " COLLATE")
	name, limit, _ := strings.Cut(spelling, "(")
	t, duckType := bigQueryTypes.find(name, spelling)
	if t.family == decimals && limit != "" && !strings.Contains(limit, ",") {
		t.spelling = strings.TrimSuffix(spelling, ")") + ", 0)"
	}
	return t, duckType
}

func (bigQuery) roomy(t columnType) columnType {
	if !strings.Contains(t.spelling, "<") {
		t.spelling, _, _ = strings.Cut(t.spelling, "(")
		t.rounds = false
	}
	return t
}

func (b bigQuery) definition(t columnType) string { return b.roomy(t).spelling }

// cast leaves out a type's limits, which only a column can have. The column then rounds, or refuses.
func (b bigQuery) cast(value string, from, to columnType, try bool) string {
	var precision, scale int
	_, limits, _ := strings.Cut(to.spelling, "(")
	stated, _ := fmt.Sscanf(limits, "%d, %d", &precision, &scale)
	switch {
	case try && to.family == decimals && stated == 2:
		return fmt.Sprintf("IF(ABS(ROUND(%s, %d)) < 1e%d, %[1]s, NULL)", b.cast(value, from, b.roomy(to), true), scale, precision-scale)
	case from.family == texts && to.family == documents:
		return "PARSE_JSON(" + value + ")"
	case try:
		return fmt.Sprintf("SAFE_CAST(%s AS %s)", value, b.roomy(to).spelling)
	}
	return fmt.Sprintf("CAST(%s AS %s)", value, b.roomy(to).spelling)
}

func (b bigQuery) wider(a, own columnType) (types []columnType) {
	if own.family == texts {
		return []columnType{b.roomy(own)}
	}
	numbers := []string{"INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64"}
	if at := slices.Index(numbers, b.roomy(own).spelling); at >= 0 && a.isNumber() {
		for _, spelling := range numbers[at+1:] {
			t, _ := b.classify(spelling)
			types = append(types, t)
		}
	}
	if a.family == floats {
		slices.Reverse(types)
	}
	if scale, isScaled := own.scale(); isScaled && strings.HasPrefix(own.spelling, "NUMERIC") {
		const mostWhole = 29
		own.spelling = fmt.Sprintf("NUMERIC(%d, %d)", mostWhole+scale, scale)
		types = slices.Insert(types, 0, own)
	}
	return types
}

func (bigQuery) scratchTable() string { return "CREATE TABLE" }

// layout takes days even for hours, since a table may have only 10,000 partitions.
func (bigQuery) layout(time *warehouseColumn, keys []string) (clauses string) {
	const mostClustered = 4
	switch {
	case time == nil:
	case time.spelling == "DATE":
		clauses = " PARTITION BY " + bigQuerySQL.quote(time.name)
	case time.spelling == "DATETIME" || time.spelling == "TIMESTAMP":
		clauses = " PARTITION BY DATE(" + bigQuerySQL.quote(time.name) + ")"
	case time.spelling == "STRING" || time.spelling == "INT64":
		keys = slices.Insert(keys, 0, bigQuerySQL.quote(time.name))
	}
	if len(keys) > 0 {
		clauses += " CLUSTER BY " + strings.Join(keys[:min(len(keys), mostClustered)], ", ")
	}
	return clauses
}

// loads is false, since Apache's driver has no way to.
func (bigQuery) loads() bool { return false }

func (bigQuery) digest(columns string) string {
	return "SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(" + columns + "))) AS NUMERIC))"
}

// swap is one statement. BigQuery has those wait their turn, where it would abort a transaction.
func (bigQuery) swap(ctx context.Context, r replacement, condition string, checkClaim func() error) error {
	alias := func(i int) string { return fmt.Sprint("partita_", i) }
	aliases := make([]string, len(r.names))
	for i := range aliases {
		aliases[i] = alias(i)
	}
	if err := checkClaim(); err != nil {
		return err
	}
	return execute(ctx, r.conn, fmt.Sprintf("MERGE INTO %s USING (%s) AS partita_row ON FALSE "+
		"WHEN NOT MATCHED BY SOURCE AND %s THEN DELETE WHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
		r.quoted, r.selectAs(alias), condition, duck.List(r.names, r.quote), strings.Join(aliases, ", ")))
}
