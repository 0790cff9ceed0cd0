package job

import (
	"fmt"
	"strings"
	"testing"
)

// onDuckDB makes a query run on the embedded DuckDB, whatever its connection.
const onDuckDB = `
	one: {path: one.csv}`

func readsOne() Input { return input("one", whole) }

func TestAColumnHoldsAValueOrFailsTheTask(t *testing.T) {
	cases := []struct {
		only, column, value string
		// held is what the table then shows. With lost, that takes on_schema_change, and an error names lost without it.
		held, lost string
	}{
		{"", "integer", "3.0::double", "3", ""},
		{"", "integer", "'12'", "12", ""},
		{"", "integer", "'007'", "007", "007"},
		{"", "text", "12345678901234567890123::hugeint", "12345678901234567890123", ""},
		{"sqlite", "integer", "3.49", "3.49", ""},
		{"sqlite", "real", "9007199254740993", "9007199254740993", "9007199254740993"},
		{"sqlite", "numeric", "1234567890123456.78", "1234567890123456.78", "1234567890123456.78"},
		{"duckdb postgres", "integer", "3.49", "3.49", "3.49"},
		{"duckdb postgres", "integer", "0.5::double", "0.5", "0.5"},
		{"duckdb postgres", "integer", "3000000000", "3000000000", "3000000000"},
		{"postgres", "double precision", "9007199254740993", "9007199254740993", "9007199254740993"},
		{"duckdb", "double", "9007199254740993", "9007199254740993.000000000000000000", "9007199254740993"},
		{"duckdb postgres", "real", "0.123456789012::double", "0.123456789012", "0.123456789012"},
		{"duckdb postgres", "decimal(5,2)", "1.239", "1.24", ""},
		{"duckdb postgres", "decimal(5,2)", "12345.678", "12345.68", "12345.678"},
		{"duckdb postgres", "date", "timestamp '2024-01-02 00:00'", "2024-01-02", ""},
		{"duckdb postgres", "date", "timestamp '2024-01-02 03:04'", "2024-01-02 03:04:00", "03:04"},
		{"duckdb postgres", "date", "'2024-01-02 03:04'", "2024-01-02 03:04", "03:04"},
		{"duckdb postgres", "boolean", "1", "true", ""},
		{"duckdb postgres", "uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", ""},
		{"duckdb postgres", "mood", "'calm'", "calm", ""},
		{"duckdb postgres", "mood", "'cross'", "cross", "cross"},
		{"duckdb", "struct(a int)", "{a: 1, b: 2}", "{'a': 1, 'b': 2}", "'b': 2"},
		{"duckdb", "integer[]", "[1.5]", "[1.5]", "1.5"},
		{"postgres", "varchar(3)", "'abcd'", "abcd", "abcd"},
		{"postgres", "bit(3)", "'101'", "101", ""},
		{"postgres", "bit(3)", "'10101'", "10101", "10101"},
		{"postgres", "bit(3)", "'1'", "1", `"1"`},
		{"postgres", "varbit(3)", "'10101'", "10101", "10101"},
		{"postgres", `"char"`, "'a'", "a", ""},
		{"postgres", `"char"`, "'abc'", "abc", "abc"},
		{"postgres", `"char"[]`, "['a', 'b']", "{a,b}", ""},
		{"postgres", `"char"[]`, "'{abc}'", "{abc}", "abc"},
		{"postgres", "name", "'abc'", "abc", ""},
		{"postgres", "name", "repeat('x', 64)", strings.Repeat("x", 64), "xxx"},
		{"postgres", "timestamp(0)", "timestamp '2024-01-02 03:04:05.2'", "2024-01-02 03:04:05", ""},
		{"postgres", "timestamp", "'2024-01-02 03:04:05.123456789'::timestamp_ns", "2024-01-02 03:04:05.123456789", "789"},
		{"postgres", "integer[]", "[1, 2]", "{1,2}", ""},
		{"postgres", "text[]", "'{a,b}'", "{a,b}", ""},
		{"postgres", "mood[]", "['calm']", "{calm}", ""},
		{"postgres", "numeric", "12345678901234567890.123456789", "12345678901234567890.123456789", ""},
	}
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		for _, c := range cases {
			if !db.isIn(c.only) {
				continue
			}
			t.Run(c.value+" into "+c.column, func(t *testing.T) {
				settings := fmt.Sprintf(`grain: day, connection: c, time_column: d, sql: "select %s as v from one"`, c.value)
				f := db.project(t, onDuckDB+`
	plain: {table: plain, `+settings+`}
	grows: {table: grows, on_schema_change: add, `+settings+`}`, "one.csv", "n\n1\n")
				if db.name != "sqlite" {
					f.exec("CREATE TYPE mood AS ENUM ('calm')")
				}
				for _, table := range []string{"plain", "grows"} {
					f.exec(fmt.Sprintf("CREATE TABLE %s (d date, v %s); INSERT INTO %[1]s (d) VALUES ('2024-03-01')", table, c.column))
				}
				day := f.march("plain", 1, 1)
				if c.lost == "" {
					f.build("plain", day, readsOne())
					f.answers("SELECT CAST(v AS TEXT) FROM plain", c.held)
				} else {
					f.fails(f.task("plain", day, readsOne()), "column v", c.lost, "on_schema_change", "unchanged")
					f.answers("SELECT count(*) - count(v) FROM plain", "1")
				}
				f.build("grows", day, readsOne())
				f.answers("SELECT CAST(v AS TEXT) FROM grows", c.held)
			})
		}
	})
}

func TestALargeResultMakesANewTable(t *testing.T) {
	const rows = "130000" // more than one of DuckDB's row groups
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		f := db.project(t, onDuckDB+`
	big: {connection: c, table: big, sql: "select i from range(`+rows+`) r(i), one"}`, "one.csv", "n\n1\n")
		f.build("big", whole, readsOne())
		f.answers("SELECT count(DISTINCT i) FROM big", rows)
	})
}

func TestATableFollowsItsResults(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		const table = "grain: day, connection: c, time_column: d"
		f := db.project(t, `
	raw: {grain: day, path: "raw/{date}.csv"}
	plain: {`+table+`, table: plain, sql: select * from raw}
	grows: {`+table+`, table: grows, sql: select * from raw, on_schema_change: add}
	near: {`+table+`, table: near, sql: "select null as late, max(late) / 2 as half from grows"}
	sums: {grain: day, path: "{date}.csv", sql: "select sum(late) from plain"}`,
			"raw/2024-03-01.csv", "n,late\n3,\n", "raw/2024-03-02.csv", "n,late\n4,2.5\n",
			"raw/2024-03-03.csv", "n,late\n5,\n", "raw/2024-03-04.csv", "n,late,extra\n3.49,1,x\n")
		for day := 1; day <= 4; day++ {
			slice := f.march("raw", day, day)
			f.build("grows", slice, input("raw", slice))
			f.build("near", slice, input("grows", slice))
			if day < 4 {
				f.build("plain", slice, input("raw", slice))
			}
		}
		f.answers("SELECT CAST(max(half) AS TEXT) FROM near", "1.25")
		f.answers("SELECT CAST(n AS TEXT) || extra FROM grows WHERE late = 1", "3.49x")
		f.answers("SELECT count(*) FROM grows WHERE n IN (3, 4, 5)", "3")
		f.build("sums", f.march("sums", 3, 3), input("plain", f.march("plain", 1, 3)))
		f.wrote("2024-03-03.csv", "2.5")
		last := f.march("raw", 4, 4)
		f.fails(f.task("plain", last, input("raw", last)), "on_schema_change")
	})
}

func TestAScaleThatPartitaChoseNeverRounds(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		if db.name == "sqlite" {
			return // it has no scales
		}
		f := db.project(t, `
	src: {grain: day, connection: c, time_column: d, table: src}
	out: {grain: day, connection: c, time_column: d, table: out, sql: select v from src}`)
		day := f.march("src", 1, 1)
		f.exec("CREATE TABLE src AS SELECT date '2024-03-01' AS d, 1.5::decimal(9,1) AS v")
		f.build("out", day, input("src", day))
		f.exec("ALTER TABLE src ALTER v TYPE decimal(9,3); UPDATE src SET v = 1.234")
		f.fails(f.task("out", day, input("src", day)), "column v", "1.234")
		f.exec("ALTER TABLE out ALTER v TYPE decimal(9,2)")
		f.build("out", day, input("src", day))
		f.answers("SELECT CAST(v AS TEXT) FROM out", "1.23")
	})
}

func TestReadsLoseNothing(t *testing.T) {
	cases := []struct{ only, column, rows, want, refusal string }{
		{"postgres", "numeric", "(1.5), (2.25)", "1.50\n2.25", ""},
		{"postgres", "numeric", "(1 / 3.0), (12345678901234567)",
			"0.33333333333333333333\n12345678901234567.00000000000000000000", ""},
		{"postgres", "numeric", "(1.5), ('NaN')", "1.5\nnan", ""},
		{"postgres", "numeric(9,2)", "(1.5), ('NaN')", "1.5\nnan", ""},
		{"postgres", "numeric", "(12345678901234567.891), ('NaN')", "", "12345678901234567.891"},
		{"postgres", "numeric", "(1e40 + 1)", "", "0001"},
		{"postgres", "interval", "('-1 day +2 hours'), ('1 mon -3 days -00:00:01.5')",
			"-1 day 02:00:00\n1 month -3 days -00:00:01.5", ""},
		{"postgres", "float8", "(0.1::float8 + 0.2)", "0.30000000000000004", ""},
		{"sqlite", "", "(1), (2.5)", "1.0\n2.5", ""},
		{"sqlite", "", "(0.5), (9007199254740993)", "0.5\n9007199254740993.0", ""},
		{"sqlite", "", "('007'), (0.1 + 0.2), (9007199254740993)", "0.30000000000000004\n007\n9007199254740993", ""},
		{"sqlite", "", "(CAST(x'ff' AS TEXT))", "", "UTF-8"},
	}
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		for _, c := range cases {
			if !db.isIn(c.only) {
				continue
			}
			f := db.project(t, `
	src: {connection: c, table: src}
	out: {path: out.csv, sql: select v from src order by v}
	other: {path: other.csv, sql: select max(n) from src}`)
			f.exec(fmt.Sprintf("CREATE TABLE src (n int DEFAULT 7, v %s); INSERT INTO src (v) VALUES %s", c.column, c.rows))
			f.build("other", whole, input("src", whole))
			f.wrote("other.csv", "7")
			if c.refusal != "" {
				f.fails(f.task("out", whole, input("src", whole)), "column v", c.refusal)
				continue
			}
			f.build("out", whole, input("src", whole))
			f.wrote("out.csv", c.want)
		}
	})
}
