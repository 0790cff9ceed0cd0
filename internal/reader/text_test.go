package reader

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/zstd"

	"github.com/partita-dev/partita/internal/tabular"
)

func utf16LE(s string) string {
	var out []byte
	for _, u := range utf16.Encode([]rune(s)) {
		out = append(out, byte(u), byte(u>>8))
	}
	return string(out)
}

func TestEveryWayOfSavingGivesOneTable(t *testing.T) {
	const clean = "day,shop,amount\n2024-03-13,café,1.5\n2024-03-14,b,1200\n"
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(clean))
	_ = w.Close()
	encoder, _ := zstd.NewWriter(nil)
	examples := map[string]example{}
	for name, text := range map[string]string{
		"plain":           clean,
		"gzip":            packed.String(),
		"zstd":            string(encoder.EncodeAll([]byte(clean), nil)),
		"no last break":   strings.TrimSuffix(clean, "\n"),
		"bom and crlf":    "\ufeffday,shop,amount\r\n2024-03-13,café,1.5\r\n2024-03-14,b,1200",
		"mixed line ends": "day,shop,amount\r2024-03-13,café,1.5\n2024-03-14,b,1200\r\n\x1a",
		"utf-16 tabs":     utf16LE("\ufeffday\tshop\tamount\r\n2024-03-13\tcafé\t1.5\r\n2024-03-14\tb\t1200\r\n"),
		"german":          "day ; shop ; amount\n13.03.2024;café;1,50\n\n14.03.2024;b;1.200,00\n",
		"title":           "Sales, March\n\nday,shop,amount\n3/13/2024,café,1.5\n,,\n3/14/2024,b,\"1,200\"\n",
		"wide title":      "Sales, March, by shop\n\nday,shop,amount\n2024-03-13,café,1.5\n2024-03-14,b,1200\n",
		"dated title":     "Made on:,2024-04-01\nBy:,Ann\nday,shop,amount\n2024-03-13,café,1.5\n2024-03-14,b,1200\n",
		"padded title":    "Sales,,,\nday,shop,amount,\n13 Mar 2024, \"café\" ,1.5,\n\"March 14, 2024\",b,1200,\n",
		"trailing commas": "day,shop,amount\n2024-03-13,café,1.5,\n2024-03-14,b,1200,\n",
		"spaces":          "day, shop, amount\n2024-03-13, café, 1.5\n2024-03-14, b, 1200\n",
		"double spaced":   strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"excel's hint":    "sep=|\nday|shop|amount\n2024/03/13|café|1.5\n2024/03/14|b|1200\n",
		"joined files":    "day,shop,amount\n2024-03-13,café,1.5\n\ufeffday,shop,amount\n2024-03-14,b,1200\n",
		"quoted fields":   `"day";"shop";"amount"` + "\n" + `"2024-03-13";"café";"1,5"` + "\n" + `"2024-03-14";"b";"1 200"`,
	} {
		want := "day DATE, shop VARCHAR, amount DOUBLE / 2024-03-13|café|1.5 / 2024-03-14|b|1200.0"
		examples[name] = example{files: one(text), want: want}
		examples[name+", with a time column"] = example{files: one(text), want: want, options: tabular.Options{TimeColumn: "day"}}
	}
	check(t, CSV, examples)
}

func TestNoRowIsLost(t *testing.T) {
	headless := tabular.Options{Header: tabular.NoHeader, Schema: schema("id integer", "name text")}
	check(t, CSV, map[string]example{
		"a ragged line":       {files: one("a,b\n\"1\n1\",2\n3,4\n5,6,7\n"), want: "error: a.csv:5: the row has 3 fields"},
		"mostly ragged":       {files: one("a,b\n1,2,3\n4,5,6\n"), want: "error: a.csv:2: the row has 3 fields"},
		"an open quote":       {files: one("a,b\n1,2\n3,\"x\n4,5\n"), want: "error: a.csv:3: a quote opens"},
		"one closed by luck":  {files: one("a,b\n1,\"x\n2,y\n3,\"z\"\n"), want: "error: a.csv:2: a quote opens"},
		"a workbook":          {files: one("PK\x03\x04...."), want: "error: save it as CSV"},
		"a short row":         {files: one("a,b\n1,2\n3\n"), want: "a BIGINT, b BIGINT / 1|2 / 3|∅", says: "a.csv:3: this row has fewer"},
		"an unnamed index":    {files: one(",name\nx,y\n"), want: "column0 VARCHAR, name VARCHAR / x|y"},
		"a lone column":       {files: one("name\nname\n\nx\n"), want: "name VARCHAR / name / x"},
		"a lone comma":        {files: one("amount\n1,5\n2,25\n"), want: "amount DOUBLE / 1.5 / 2.25"},
		"a comma in a list":   {files: one("name\nAnn\nBob\n\nSmith, John\nEve\n"), want: "name VARCHAR / Ann / Bob / Smith, John / Eve"},
		"a semicolon in one":  {files: one("to\na\nb;c\nd\ne\n"), want: "to VARCHAR / a / b;c / d / e"},
		"one in the last row": {files: one("name\nAnn\nBob\n\nA;B\n"), want: `A "NULL", B "NULL"`, says: "a.csv:5: this line is taken"},
		"a doubtful title":    {files: one("Staff\nname,city\nAl,Rome\n"), want: "name VARCHAR, city VARCHAR / Al|Rome", says: "a.csv:2: this line is taken"},
		"years for names":     {files: one("shop,2023\na,1\n"), want: "shop VARCHAR, 2023 BIGINT / a|1"},
		"numbers for names":   {files: one("7,a\n8,b\n"), want: "7 BIGINT, a VARCHAR / 8|b", says: "header: false"},
		"no header":           {files: []string{"1,a\n2,b\n", "3\x01c\n"}, options: headless, want: "id BIGINT, name VARCHAR / 1|a / 2|b / 3|c"},
		"too few names":       {files: one("1,a\n2,b,c\n"), options: headless, want: "error: a.csv:2: the row has 3 fields, but the schema has 2"},
		"inches":              {files: one("a,b\n5\" nail,1\n"), want: "a VARCHAR, b BIGINT / 5\" nail|1"},
		"spark's quotes":      {files: one(`a,b` + "\n" + `"say \"hi\", ok",1` + "\n"), want: `a VARCHAR, b BIGINT / say "hi", ok|1`},
		"a windows folder":    {files: one(`a,b` + "\n" + `"c:\",1` + "\n"), want: `a VARCHAR, b BIGINT / c:\|1`},
		"line breaks":         {files: one("a,b\r\n\"x\r\ny\n\",1\r\n"), want: "a VARCHAR, b BIGINT / x\r\ny\n|1"},
		"only a header":       {files: []string{"a,b\n", "a\n1\n"}, want: `a BIGINT, b "NULL" / 1|∅`, says: "b.csv has no column b"},
		"other spellings":     {files: []string{"Unit Price\n1\n", "unit_price\n2.5\n"}, want: "Unit Price DOUBLE / 1.0 / 2.5"},
	})
}

func TestOddRowsAreNotPassedInSilence(t *testing.T) {
	const table = "id,v\n1,9\n"
	check(t, CSV, map[string]example{
		"a web page":       {files: one("<!DOCTYPE html>\n<html>\n502\n</html>\n"), want: "error: a.csv:1: this is HTML"},
		"an error in JSON": {files: one(`{"error":"rate limited"}`), want: "error: a.csv:1: this is JSON"},
		"names in angles":  {files: one("<TICKER>,<HEAD>\na,1\n"), want: "<TICKER> VARCHAR, <HEAD> BIGINT / a|1"},

		"a value cut in two": {files: one("id,qty,price\n1,5,2\n2,1,234,\n"), want: "error: a.csv:3: the row has more fields"},
		"among last commas":  {files: one("id,qty,price\n1,5,2,\n2,1,234,,\n3,1,1,\n"), want: "error: a.csv:3: the row has more fields"},
		"most last commas":   {files: one("id,v\n1,5,\n2,6,\n3,7"), want: "id BIGINT, v BIGINT / 1|5 / 2|6 / 3|7"},

		"a total":      {files: one("k,v\na,1\nb,2\nGrand Total:,3\n\n"), want: "k VARCHAR, v BIGINT / a|1 / b|2 / Grand Total:|3", says: `a.csv:4: this last row says "Grand Total:"`},
		"not the last": {files: one("k,v\ntotal,1\nTotal Recall,2\n"), want: "k VARCHAR, v BIGINT / total|1 / Total Recall|2"},

		"bare quotes":   {files: one("v,n\n\"he said \"hi\" ok\",1\n\"Big\" Bob,2\n"), want: `v VARCHAR, n BIGINT / "he said "hi" ok"|1 / "Big" Bob|2`},
		"paired quotes": {files: one("a\tb\nx\t\"Al\ny\t12\"\n"), want: "a VARCHAR, b VARCHAR / x|Al\ny\t12", says: "a.csv:2: a quote opens here and closes on a later line"},
		"an address":    {files: one("a,b\nx,\"1 Main St\nRome, GA\"\n"), want: "a VARCHAR, b VARCHAR / x|1 Main St\nRome, GA"},

		"a title of two cells": {files: one("Sales,March 2024\nid,v\n1,9\n"), want: "Sales VARCHAR, March 2024 VARCHAR / id|v / 1|9", says: "a.csv:1: this line is taken for the header, yet may be a title; if line 2"},
		"a padded title":       {files: one("Report:;Sales;\nid;k;v\n1;a;9\n"), want: "Report: VARCHAR, Sales VARCHAR, column2 VARCHAR / id|k|v / 1|a|9", says: "if line 2 is the header"},
		"a title, settled":     {files: one("Sales,March 2024\n" + table), options: tabular.Options{Schema: schema("v integer")}, want: "id BIGINT, v BIGINT / 1|9"},
	})
}

func TestEncodings(t *testing.T) {
	check(t, CSV, map[string]example{
		"unnamed":    {files: one("a\nx\ncaf\xe9\n"), want: "a VARCHAR / x / café", says: "a.csv:3: this is not UTF-8"},
		"named":      {files: one("a\n\xe4\xe0\n"), options: tabular.Options{Encoding: "windows-1251"}, want: "a VARCHAR / да"},
		"misnamed":   {files: one("a\ncaf\xe9\n"), options: tabular.Options{Encoding: "utf-8"}, want: "error: a.csv:2: this is not UTF-8"},
		"overridden": {files: one("\ufeffa\nда\n"), options: tabular.Options{Encoding: "windows-1251"}, want: "a VARCHAR / да"},
		"no mark":    {files: one(utf16LE("a\nx\n")), want: "error: encoding: utf-16le"},
	})
}

// column makes examples of files with one column, c, beside another that tells nothing.
func column(values ...string) []string {
	return one("c\tx\n" + strings.Join(values, "\tx\n") + "\tx\n")
}

func typed(name string, values ...string) string {
	return "c " + name + ", x VARCHAR / " + strings.Join(values, "|x / ") + "|x"
}

func TestNoDigitIsLost(t *testing.T) {
	tooLong := "1." + strings.Repeat("7", 40)
	check(t, CSV, map[string]example{
		"placeholders":      {files: column("1", "NA", "-20"), want: typed("BIGINT", "1", "∅", "-20")},
		"namibia":           {files: column("NA", ""), want: typed("VARCHAR", "NA", "∅")},
		"a day of NA":       {files: append(column("NA"), column("2")...), want: typed("BIGINT", "∅", "2")},
		"the last integer":  {files: column("9223372036854775807"), want: typed("BIGINT", "9223372036854775807")},
		"one more":          {files: column("9223372036854775808"), want: typed("VARCHAR", "9223372036854775808"), says: "too many digits"},
		"past a double":     {files: column("9007199254740993", "0.5"), want: typed("DECIMAL(38,1)", "9007199254740993.0", "0.5")},
		"in another file":   {files: append(column("9007199254740993"), column("0.5")...), want: typed("DECIMAL(38,1)", "9007199254740993.0", "0.5")},
		"a double's digits": {files: column("0.30000000000000004", "1e-300"), want: typed("DOUBLE", "0.30000000000000004", "1e-300")},
		"numpy's digits":    {files: column("1.000000000000000056e-01", "1.000000000000000000e+22"), want: typed("DOUBLE", "0.1", "1e+22")},
		"printf's digits":   {files: column("0.10000000000000001", "19.99"), want: typed("DOUBLE", "0.1", "19.99")},
		"and a true one":    {files: column("0.10000000000000001", "1.00000000000000001"), want: typed("DECIMAL(38,17)", "0.10000000000000001", "1.00000000000000001")},
		"the end of time":   {files: column("9999-12-31", "2024-03-05 10:00:00.123456789"), want: typed("VARCHAR", "9999-12-31", "2024-03-05 10:00:00.123456789"), says: "years 1678 to 2261"},
		"in a file apart":   {files: append(column("9999-12-31"), column("2024-03-05 10:00:00.123456789")...), want: typed("VARCHAR", "9999-12-31", "2024-03-05 10:00:00.123456789"), says: "DATE in a.csv and TIMESTAMP_NS in b.csv"},
		"past a decimal":    {files: column(tooLong), want: typed("VARCHAR", tooLong), says: "too many digits"},
		"infinity":          {files: column("1.5", "-inf"), want: typed("DOUBLE", "1.5", "-inf")},
		"codes":             {files: column("8", "007"), want: typed("VARCHAR", "8", "007"), says: `a.csv:3: "007" has a leading zero`},
		"phone numbers":     {files: column("+4915112345678", "+33 123 456 789"), want: typed("VARCHAR", "+4915112345678", "+33 123 456 789")},
		"short gains":       {files: column("+5", "+12,345,678"), want: typed("BIGINT", "5", "12345678")},
		"gains and losses":  {files: column("+123456789", "-5"), want: typed("BIGINT", "123456789", "-5")},
		"hexadecimal":       {files: column("1234", "12e3"), want: typed("VARCHAR", "1234", "12e3")},
		"an exponent":       {files: column("1.5", "12e3"), want: typed("DOUBLE", "1.5", "12000.0")},
		"addresses":         {files: column("192.168.100.200"), want: typed("VARCHAR", "192.168.100.200")},
		"settled below":     {files: column("1,234", "0,5"), want: typed("DOUBLE", "1.234", "0.5")},
		"unsettled":         {files: column("1,234"), want: typed("VARCHAR", "1,234"), says: "warning: a.csv:2"},
		"both separators":   {files: column("1.5", "2,5"), want: typed("VARCHAR", "1.5", "2,5"), says: "warning: a.csv:3"},
		"a doubtful point":  {files: one("c;x\n1.234;x\n"), want: typed("DOUBLE", "1.234"), says: "may group thousands"},
		"a dirty cell":      {files: column("12 EUR", "1", "2"), want: typed("VARCHAR", "12 EUR", "1", "2"), says: `warning: a.csv:2: "12 EUR" is not a number`},
		"a dirty file":      {files: append(column("1.50"), column("?")...), want: typed("VARCHAR", "1.50", "?"), says: `b.csv:2: "?"`},
		"booleans":          {files: column("TRUE", "false"), want: typed("BOOLEAN", "true", "false")},
		"times of day":      {files: column("21:05:07", "9:05 PM"), want: typed("TIME", "21:05:07", "21:05:00")},
		"durations":         {files: column("25:00:00"), want: typed("VARCHAR", "25:00:00")},
		"dates and times":   {files: column("2024-03-05", "2024-03-05T10:00:00"), want: typed("TIMESTAMP", "2024-03-05 00:00:00", "2024-03-05 10:00:00")},
		"nanoseconds":       {files: column("2024-03-05 10:00:00.123456789"), want: typed("TIMESTAMP_NS", "2024-03-05 10:00:00.123456789")},
		"zoned nanoseconds": {files: column("2024-03-05T10:00:00.123456789Z"), want: typed("VARCHAR", "2024-03-05T10:00:00.123456789Z")},
		"offsets":           {files: column("2024-03-05T10:00:00+02:00"), want: typed("TIMESTAMPTZ", "2024-03-05 08:00:00+00")},
		"months":            {files: column("March 2024", "2024-W11"), want: typed("VARCHAR", "March 2024", "2024-W11")},
		"short years":       {files: column("3/13/55", "12/25/69", "13 Mar 68"), want: typed("DATE", "2055-03-13", "1969-12-25", "2068-03-13")},
		"versions":          {files: column("1.13.10"), want: typed("VARCHAR", "1.13.10")},
		"day or month":      {files: column("03/04/2024"), want: typed("VARCHAR", "03/04/2024"), says: "time_format"},
		"as stated":         {files: column("03/04/2024"), options: tabular.Options{TimeFormat: "%m/%d/%Y"}, want: typed("DATE", "2024-03-04")},
	})
}

func TestWhatOtherColumnsSayOfANumber(t *testing.T) {
	whole := tabular.Options{Schema: schema("b integer")}
	check(t, CSV, map[string]example{
		"a list beside it":   {files: one("a,b\n\"38,40\",1.250\n"), want: "a DOUBLE, b DOUBLE / 38.4|1.25", says: `a.csv:2: "1.250" in the column b is read as 1.250`},
		"a code beside it":   {files: one("a,b\n10.100.200,1.250\n"), want: "a VARCHAR, b DOUBLE / 10.100.200|1.25"},
		"a code, with tabs":  {files: one("a\tb\n10.100.200\t1.250\n"), want: "a BIGINT, b DOUBLE / 10100200|1.25"},
		"a code below it":    {files: one("a,b\nx,1.250\ny,10.100.200\n"), want: "a VARCHAR, b VARCHAR / x|1.250 / y|10.100.200", says: "warning: a.csv:3"},
		"decimal commas":     {files: one("a;b\n1,5;52.520\n"), want: "a DOUBLE, b BIGINT / 1.5|52520", says: `"52.520" in the column b is read as 52520, going by the other columns; if that is wrong, declare the column as text under schema:`},
		"declared whole":     {files: one("a;b\n1,5;52.520\n"), options: whole, want: "a DOUBLE, b BIGINT / 1.5|52520"},
		"decimal points":     {files: one("a;b\n1.5;1,250\n"), want: "a DOUBLE, b BIGINT / 1.5|1250", says: "is read as 1250"},
		"as its delimiter's": {files: one("a,b\n1.5,\"1,250\"\n"), want: "a DOUBLE, b BIGINT / 1.5|1250"},
	})
}

func TestDeclaredTypes(t *testing.T) {
	as := func(name string) tabular.Options { return tabular.Options{Schema: schema("C " + name)} }
	isTime := tabular.Options{TimeColumn: "c"}
	check(t, CSV, map[string]example{
		"text":           {files: column("1.50", "NA", ""), options: as("text"), want: typed("VARCHAR", "1.50", "NA", "∅")},
		"integer":        {files: column("007", "2.0", "NA"), options: as("integer"), want: typed("BIGINT", "7", "2", "∅")},
		"a fraction":     {files: column("1", "2.5"), options: as("integer"), want: `error: a.csv:3: "2.5" in the column c does not fit`},
		"a word":         {files: column("1", "x"), options: as("double"), want: `error: a.csv:3: "x" in the column c is not a number`},
		"rounding":       {files: column("1.234,567"), options: as("decimal(9, 2)"), want: typed("DECIMAL(9,2)", "1234.57")},
		"overflow":       {files: column("1", "1000"), options: as("decimal(4,2)"), want: `error: a.csv:3: "1000"`},
		"doubt":          {files: column("1,234"), options: as("double"), want: "error: a.csv:2"},
		"yes and no":     {files: column("Yes", "0"), options: as("boolean"), want: typed("BOOLEAN", "true", "false")},
		"a compact date": {files: column("20240305"), options: as("date"), want: typed("DATE", "2024-03-05")},
		"with a time":    {files: column("2024-03-05 10:00:00"), options: as("date"), want: "error: has a time of day"},
		"a zone":         {files: column("2024-03-05 10:00:00"), options: as("timestamptz"), want: typed("TIMESTAMPTZ", "2024-03-05 15:00:00+00")},
		"misspelt":       {files: column("1"), options: tabular.Options{Schema: schema("d text")}, want: typed("BIGINT", "1"), says: "schema names the column d"},
		"a time column":  {files: column("1710363900", "2024-03-13 10:00"), options: isTime, want: typed("TIMESTAMPTZ", "2024-03-13 21:05:00+00", "2024-03-13 14:00:00+00")},
		"no time":        {files: column("2024-03-13", "soon"), options: isTime, want: `error: a.csv:3: "soon" in the column c is not a time`},
	})
}

func TestWhatPartitaWroteIsReadAsWritten(t *testing.T) {
	examples := map[string]example{}
	for want, lines := range map[string][]string{
		"VARCHAR /  a  / NA /  / ∅ / c": {" a ", "NA", `""`, "", "c"},
		"VARCHAR / 1,234":               {`"1,234"`},
		"VARCHAR / 1e5 / +1":            {"1e5", "+1"},
		"VARCHAR / 1 / 2.5":             {"1", "2.5"},
		"VARCHAR / 1.10 / 1.2":          {"1.10", "1.2"},
		"VARCHAR / -0":                  {"-0"},
		"VARCHAR / 13.01.2024":          {"13.01.2024"},
		"VARCHAR / TRUE":                {"TRUE"},
		"VARCHAR / 10:30":               {"10:30"},
		"VARCHAR / 2024-01-01T10:00:00": {"2024-01-01T10:00:00"},
		"DECIMAL(38,2) / 1.50 / 2.25":   {"1.50", "2.25"},
		"DOUBLE / 3.0 / 1e-07 / nan":    {"3.0", "1e-07", "nan"},
		"BIGINT / -1 / ∅":               {"-1", ""},
		`"NULL" / ∅`:                    {""},

		"DECIMAL(38,0) / 89014103211118510720": {"89014103211118510720"},
		"TIMESTAMPTZ / 2024-01-01 09:00:00+00": {"2024-01-01 10:00:00+01"},
	} {
		examples[want] = example{files: one("c\n" + strings.Join(lines, "\n") + "\n"), options: tabular.Options{Exact: true}, want: "c " + want}
	}
	exact := tabular.Options{Exact: true}
	examples["a row of nulls"] = example{files: one("a,b\n,\n1,2\n"), options: exact, want: "a BIGINT, b BIGINT / ∅|∅ / 1|2"}
	legacy := tabular.Options{Exact: true, Encoding: "windows-1251"}
	examples["whatever the encoding"] = example{files: []string{"a\nда\n", "a\n\xe4\xe0\n"}, options: legacy, want: "a VARCHAR / да / да"}
	wide := tabular.Options{Exact: true, Encoding: "utf-16le"}
	examples["beside UTF-16"] = example{files: []string{"a\nx\n", utf16LE("a\nx\n")}, options: wide, want: "a VARCHAR / x / x"}
	headless := tabular.Options{Exact: true, Header: tabular.NoHeader, Schema: schema("a text")}
	examples["whatever the header"] = example{files: []string{"a\nx\n", "y\n"}, options: headless, want: "a VARCHAR / x / y", says: "b.csv:1: this line has none"}
	examples["saved since"] = example{files: one("a;b\r\n1,5;2\r\n"), options: exact, want: "a DOUBLE, b BIGINT / 1.5|2"}
	check(t, CSV, examples)
}

func TestJSON(t *testing.T) {
	var wide []string
	for i := range 300 {
		wide = append(wide, fmt.Sprintf(`{"m": {"k%d": 1}}`, i))
	}
	f := newFixture(t)
	if got := f.read(tabular.Options{}, JSON, strings.Join(wide, "\n")); !strings.HasPrefix(got, "m MAP(VARCHAR, BIGINT) / {k0=1} / ") {
		t.Errorf("an object of many names gives %.100s", got)
	}
	check(t, JSON, map[string]example{
		"an array":      {files: one("\ufeff[\n {\"a\": 1},\n null, {\"b\": \"x\",\n \"a\": 2.5}]"), want: "a DOUBLE, b VARCHAR / 1.0|∅ / 2.5|x"},
		"long numbers":  {files: one(`{"a": 89014103211118510721, "b": 1234567890123456.78}`), want: "a DECIMAL(38,0), b DECIMAL(38,2) / 89014103211118510721|1234567890123456.78"},
		"deep down":     {files: one(`{"s": {"n": [1234.1, 0.123456789012345678]}}`), want: `s STRUCT("n" DECIMAL(38,18)[]) / {'n': [1234.100000000000000000, 0.123456789012345678]}`},
		"more fields":   {files: []string{`{"s": {"a": 1}}`, `{"s": {"b": "2024-01-01"}}`}, want: `s STRUCT("a" BIGINT, "b" DATE) / {'a': 1, 'b': NULL} / {'a': NULL, 'b': 2024-01-01}`},
		"strings":       {files: one(`{"a": "12", "b": " x ", "c": "", "d": "13.01.2024", "e": "NaN I"}`), want: "a VARCHAR, b VARCHAR, c VARCHAR, d DATE, e VARCHAR / 12| x ||2024-01-13|NaN I"},
		"placeholders":  {files: one(`{"a": 1} {"a": "N/A"}`), want: "a BIGINT / 1 / ∅"},
		"python's nan":  {files: one(`{"a": NaN, "b": [-Infinity, 1.5]}`), want: "a DOUBLE, b DOUBLE[] / nan|[-inf, 1.5]"},
		"a dirty value": {files: one("{\"a\": 1}\n{\"a\": \"x\"}"), want: `a JSON / 1 / "x"`, says: `a.json:2: "x" is not a number`},
		"last commas":   {files: one("[{\"a\": [1,], \"b\": \",]\",\n},\n]"), want: "a BIGINT[], b VARCHAR / [1]|,]"},
		"a bad line":    {files: one("{\"a\": 1}\n{\"a\": 2 3}\n"), want: "error: a.json:2: this is not JSON"},
		"cut off":       {files: one("{\"a\": 1}\n{\"a\": "), want: "error: a.json:2: this is not JSON"},
		"an open array": {files: one("[{\"a\": 1}\n"), want: "error: this is not JSON"},
		"other cases":   {files: one(`{"userId": 1} {"userID": 2}`), want: "userId BIGINT / 1 / 2"},
		"both cases":    {files: one(`{"n": 1, "id": 5} {"N": 2, "n": null, "ID": 6}`), want: "n BIGINT, id BIGINT, N_1 BIGINT / 1|5|∅ / ∅|6|2"},
		"a name twice":  {files: one(`{"a": 1, "a": 2}`), want: `error: a.json:1: this record has "a" twice`},
		"declared":      {files: one(`{"a": 1.50, "b": "7"}`), options: tabular.Options{Schema: schema("a text", "b integer")}, want: "a VARCHAR, b BIGINT / 1.50|7"},
		"windows":       {files: one("{\"a\": \"caf\xe9\"}"), want: "a VARCHAR / café", says: "Windows-1252"},
	})
}

func TestALargeFileIsReadAsASmallOneIs(t *testing.T) {
	rows := "id,note\n" + strings.Repeat("1,\"two\r\nlines, \"\"quoted\"\"\"\r\n", 200_000)
	f := newFixture(t)
	got := f.read(tabular.Options{}, CSV, rows+"2.5,x\n")
	if !strings.HasPrefix(got, "id DOUBLE") || strings.Count(got, "1.0|two\r\nlines, \"quoted\"") != 200_000 || !strings.HasSuffix(got, " / 2.5|x") {
		t.Errorf("got %.80q … %q", got, got[max(0, len(got)-40):])
	}
	if got := f.read(tabular.Options{}, CSV, rows+"1,2,3\n"+rows+"1,2,3\n"); !strings.Contains(got, "a.csv:400002:") {
		t.Errorf("got %.200q", got)
	}
	long := strings.Repeat("x", 5<<20)
	if got := f.read(tabular.Options{}, CSV, "a\n"+long+"\n"); got != "a VARCHAR / "+long {
		t.Errorf("a long row gives %.200q", got)
	}
}
