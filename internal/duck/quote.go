package duck

import (
	"strings"
	"unicode/utf8"
)

// Text quotes a value as standard SQL does.
func Text(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

// Literal is Text for any bytes, in DuckDB alone. What is not UTF-8 equals nothing there.
func Literal(value string) string {
	if !utf8.ValidString(value) {
		return "NULL"
	}
	return strings.ReplaceAll(Text(value), "\x00", "' || chr(0) || '")
}

// Name quotes an identifier as standard SQL does.
func Name(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// List spells each item, and joins them with commas.
func List[T any](items []T, spell func(T) string) string {
	var b strings.Builder
	for i, item := range items {
		if i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(spell(item))
	}
	return b.String()
}

// Definitions spells columns as CREATE TABLE takes them.
func Definitions(columns []Column) string {
	return List(columns, func(c Column) string { return Name(c.Name) + " " + c.Type })
}

// Files spells a list of paths for DuckDB's readers, which would take *, ? and [ as patterns.
func Files(paths []string) string {
	return "[" + List(paths, func(path string) string {
		if strings.ContainsAny(path, "*?[") {
			path = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(path)
		}
		return Text(path)
	}) + "]"
}

// RowsDigest is an aggregate that digests the rows of an alias, in any order.
// Unlike DuckDB's own hash, it is the same in every version.
func RowsDigest(alias string) string {
	return "coalesce(sum(md5_number_lower(" + alias + "::VARCHAR)) % 18446744073709551616, 0)::UBIGINT"
}
