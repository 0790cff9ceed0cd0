package table

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/tabular"
)

// snowflake is the vendor of that name. Its url is USER:PASSWORD@ACCOUNT/DATABASE/SCHEMA?NAME=VALUE.
type snowflake struct {
	url     string
	options map[string]string
}

var snowflakeSQL = &dialect{
	tokens:   sqlscan.Snowflake,
	quote:    duck.Name,
	text:     snowflakeText,
	fold:     upperIfPlain,
	textType: "VARCHAR",
	exact:    func(value string) string { return "HASH(" + value + ")" },
	unhex:    func(text string) string { return "TO_BINARY(" + text + ", 'HEX')" },
	epoch: func(value string, kind tabular.Kind) string {
		if kind == tabular.Date {
			value = "CAST(" + value + " AS TIMESTAMP_NTZ)"
		}
		return "DATE_PART(epoch_second, DATE_TRUNC('second', " + value + "))"
	},
	timeLiteral: func(kind tabular.Kind, at time.Time) string {
		return fmt.Sprintf("CAST('%s' AS %s)", spellTime(kind, at), snowflake{}.timeType(kind))
	},
	clock: snowflake{},
}

func snowflakeText(value string) string {
	return duck.Text(strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(value))
}

// upperIfPlain leaves alone a name that could only ever be written in quotes.
func upperIfPlain(name string) string {
	for i, c := range lowerASCII(name) {
		isLetter := 'a' <= c && c <= 'z' || c == '_'
		if !isLetter && (i == 0 || c != '$' && (c < '0' || c > '9')) {
			return name
		}
	}
	return strings.ToUpper(name)
}

func (snowflake) dialect() *dialect { return snowflakeSQL }

func (snowflake) Shifted(date string, seconds int64) string {
	return fmt.Sprintf("DATEADD(second, %d, CAST(%s AS TIMESTAMP_NTZ))", seconds, date)
}

func (snowflake) InZone(reading, own, other string) string {
	return fmt.Sprintf("CONVERT_TIMEZONE(%s, %s, %s)", snowflakeText(own), snowflakeText(other), reading)
}

func (s snowflake) home() (string, []string) {
	_, place, parameters := SplitURL(s.url)
	path := append(strings.Split(place, "/"), "", "")
	option := func(name string) string { return s.options["adbc.snowflake.sql."+name] }
	account := cmp.Or(option("account"), parameters.Get("account"), option("uri.host"), path[0])
	named := func(names ...string) string { return snowflakeSQL.splitName(cmp.Or(names...))[0] }
	return strings.ToLower(account), []string{
		named(option("db"), parameters.Get("database"), path[1]),
		named(option("schema"), parameters.Get("schema"), path[2]),
	}
}

func (s snowflake) configure(c *adbc.Connector, _ *sql.DB, zone *calendar.Zone) {
	if s.url != "" {
		c.Options["uri"] = strings.TrimPrefix(s.url, "snowflake://")
	}
	c.Options["timezone"] = zone.Name()
	// By default, a time beyond the year 2262 would arrive as another.
	c.Options["adbc.snowflake.sql.client_option.max_timestamp_precision"] = "nanoseconds_error_on_overflow"
	c.Prepare = func(ctx context.Context, text string, _ bool) adbc.Request {
		tag, _ := json.Marshal(labelOf(ctx)) // it holds only text
		return adbc.Request{Text: text, Hints: map[string]string{"adbc.snowflake.statement.query_tag": string(tag)}}
	}
	c.Split = sqlscan.Snowflake.Split
	c.IsOutage = func(e *adbc.Error) bool { return e.SQLState == "" || isOutageState(e.SQLState) }
}

// eachNamed visits the rows of a command, whose columns can be neither chosen nor counted on to keep their places.
func eachNamed(ctx context.Context, conn *sql.Conn, command string, visit func(text map[string]string)) error {
	rows, err := conn.QueryContext(ctx, command)
	if err != nil {
		return err
	}
	names, err := rows.Columns()
	targets := make([]any, len(names))
	for i := range targets {
		targets[i] = new(any)
	}
	for err == nil && rows.Next() {
		err = rows.Scan(targets...)
		row := map[string]string{}
		for i, name := range names {
			row[strings.ToLower(name)], _ = (*targets[i].(*any)).(string)
		}
		visit(row)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

func (snowflake) listColumns(ctx context.Context, conn *sql.Conn, name []string) (columns []warehouseColumn, err error) {
	err = eachNamed(ctx, conn, "DESCRIBE TABLE "+quoteName(name), func(row map[string]string) {
		c := warehouseColumn{name: row["name"], spelling: row["type"], comment: row["comment"]}
		c.hasDefault = row["default"] != "" || row["expression"] != ""
		columns = append(columns, c)
	})
	// Of a schema that is not there, or not granted, it says Schema.
	if err != nil && regexp.MustCompile(`(Table|Object) .* does not exist`).MatchString(err.Error()) {
		return nil, noTableError{err}
	}
	return columns, err
}

func (snowflake) tablesQuery(schema []string) string {
	catalog, name := "", "CURRENT_SCHEMA()"
	if len(schema) > 0 {
		name = snowflakeText(schema[len(schema)-1])
	}
	if len(schema) > 1 {
		catalog = duck.Name(schema[0]) + "."
	}
	return fmt.Sprintf("SELECT table_name FROM %sINFORMATION_SCHEMA.TABLES WHERE table_schema = %s AND table_name LIKE 'PARTITA%%'",
		catalog, name)
}

// changes trusts the token only of an ordinary table. A view may read the clock, and the others are written from outside.
func (snowflake) changes(ctx context.Context, o *openTable) ([]part, error) {
	last, isOrdinary := len(o.name)-1, false
	show := "SHOW TABLES LIKE " + snowflakeText(o.name[last]) + " IN SCHEMA " + quoteName(o.name[:last])
	err := eachNamed(ctx, o.conn, strings.TrimSpace(show), func(row map[string]string) {
		if row["name"] == o.name[last] {
			isOrdinary = !slices.Contains([]string{row["is_external"], row["is_hybrid"], row["is_iceberg"], row["is_dynamic"], row["is_event"]}, "Y")
		}
	})
	var token sql.NullString
	if err == nil && isOrdinary {
		query := "SELECT CAST(SYSTEM$LAST_CHANGE_COMMIT_TIME(" + snowflakeText(o.quoted) + ") AS VARCHAR)"
		err = o.conn.QueryRowContext(ctx, query).Scan(&token)
	}
	if err != nil || token.String == "" {
		return nil, o.tolerateMetadata(ctx, err)
	}
	return []part{{Stamp: token.String}}, nil
}

func (snowflake) timeType(kind tabular.Kind) string {
	return timeTypeAmong(kind, "DATE", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ")
}

func (snowflake) typeOf(duckType string) string {
	t := typeNamed(duckType)
	scale, _ := t.scale()
	switch t.family {
	case integers, decimals:
		return fmt.Sprintf("NUMBER(38,%d)", scale)
	case floats:
		return "FLOAT"
	}
	return cmp.Or(map[string]string{"BOOLEAN": "BOOLEAN", "TIME": "TIME", "BLOB": "BINARY", "JSON": "VARIANT"}[duckType], "VARCHAR")
}

var snowflakeTypes = vendorTypes{
	"NUMBER":        {decimals, unscaled},
	"FLOAT":         {floats, "DOUBLE"},
	"VARCHAR":       {texts, "VARCHAR"},
	"DATE":          {times, "DATE"},
	"TIMESTAMP_NTZ": {times, "TIMESTAMP"},
	"TIMESTAMP_LTZ": {times, "TIMESTAMPTZ"},
	"TIMESTAMP_TZ":  {times, "TIMESTAMPTZ"},
	"TIME":          {clocks, "TIME"},
	"VARIANT":       {documents, "JSON"},
	"OBJECT":        {documents, "JSON"},
	"ARRAY":         {documents, "JSON"},
	"BINARY":        {others, "BLOB"},
	"BOOLEAN":       {others, "BOOLEAN"},
}

func (snowflake) classify(spelling string) (columnType, string) {
	spelling, _, _ = strings.Cut(spelling, " COLLATE")
	name, limit, _ := strings.Cut(strings.TrimSuffix(spelling, ")"), "(")
	if slices.Contains([]string{"9", "8388608", "16777216", "134217728"}, limit) && (limit == "9") == strings.HasPrefix(name, "TIME") {
		spelling = name // that is all that the type can hold
	}
	t, duckType := snowflakeTypes.find(name, spelling)
	if name == "NUMBER" && strings.HasSuffix(limit, ",0") {
		t.family, duckType = integers, "BIGINT"
	}
	return t, duckType
}

func (snowflake) roomy(t columnType) columnType {
	name, _, _ := strings.Cut(t.spelling, "(")
	scale, _ := t.scale()
	switch {
	case name == "NUMBER":
		t.spelling = fmt.Sprintf("NUMBER(38,%d)", scale)
	case t.family == texts || t.family == times || t.family == clocks || name == "BINARY":
		t.spelling = name
	}
	return t
}

func (s snowflake) definition(t columnType) string {
	spelling := s.roomy(t).spelling
	if t.family != decimals {
		return spelling
	}
	return spelling + " COMMENT " + snowflakeText(fmt.Sprintf(chosenNote, spelling))
}

func (s snowflake) cast(value string, from, to columnType, try bool) string {
	isExact := from.family == integers || from.family == decimals
	switch {
	case from.family == texts && to.family == documents:
		value = "PARSE_JSON(" + value + ")"
	case to.family == texts:
		to = s.roomy(to)
	case try && (from.family == texts || isExact && to.isNumber()): // TRY_CAST takes only text
		return fmt.Sprintf("TRY_CAST(CAST(%s AS VARCHAR) AS %s)", value, to.spelling)
	}
	return fmt.Sprintf("CAST(%s AS %s)", value, to.spelling)
}

// wider can only make room for more digits before the point, or for more characters.
func (s snowflake) wider(_, b columnType) []columnType {
	if roomy := s.roomy(b); roomy.spelling != b.spelling && (b.isNumber() || b.family == texts) {
		return []columnType{roomy}
	}
	return nil
}

func (snowflake) scratchTable() string { return "CREATE TRANSIENT TABLE" }

// layout has nothing to say. Rows that are inserted together are stored together, and a clustering key is billed for.
func (snowflake) layout(*warehouseColumn, []string) string { return "" }

func (snowflake) loads() bool { return true }

func (snowflake) digest(columns string) string { return "SUM(HASH(" + columns + "))" }

func (snowflake) swap(ctx context.Context, r replacement, condition string, checkClaim func() error) error {
	return transact(ctx, r.conn, "BEGIN TRANSACTION", func() error {
		if err := execute(ctx, r.conn, "DELETE FROM "+r.quoted+" WHERE "+condition); err != nil {
			return err
		}
		if err := execute(ctx, r.conn, r.insert()); err != nil {
			return err
		}
		return checkClaim()
	})
}
