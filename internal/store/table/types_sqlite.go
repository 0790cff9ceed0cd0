package table

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
)

// columnTypes spells each type as its affinity, since SQLite heeds nothing else of it.
func (s *sqliteFile) columnTypes(ctx context.Context, conn *sql.Conn, table []string) (columns []typedColumn, err error) {
	query := fmt.Sprintf("SELECT c.name, c.type, t.strict FROM pragma_table_list(%s) t, pragma_table_xinfo(t.name) c "+
		"WHERE t.schema = 'main' ORDER BY c.cid", duck.Text(table[len(table)-1]))
	var name, declared string
	var strict bool
	err = duck.EachRow(ctx, conn, query, []any{&name, &declared, &strict}, func() error {
		t := typeNamed(affinity(declared))
		if strict && strings.EqualFold(declared, "ANY") {
			t = typeNamed("ANY")
		}
		t.strict = strict
		columns = append(columns, typedColumn{name: name, columnType: t})
		return nil
	})
	return columns, err
}

// affinity follows SQLite's rules for what a declared type means. BLOB holds anything as it is.
func affinity(declared string) string {
	has := func(word string) bool { return strings.Contains(strings.ToUpper(declared), word) }
	switch {
	case has("INT"):
		return "INTEGER"
	case has("CHAR") || has("CLOB") || has("TEXT"):
		return "TEXT"
	case has("BLOB") || declared == "":
		return "BLOB"
	case has("REAL") || has("FLOA") || has("DOUB"):
		return "REAL"
	}
	return "NUMERIC"
}

// anyValue is the type of a column that keeps whatever it is given.
func anyValue(strict bool) columnType {
	if strict {
		return typeNamed("ANY")
	}
	return typeNamed("BLOB")
}

// convert leaves it to the column. A cast would lose what that keeps, such as a fraction among integers.
func (s *sqliteFile) convert(value string, _, _ columnType) string { return value }

// misfit tries the values on a column of the same affinity.
func (s *sqliteFile) misfit(ctx context.Context, conn *sql.Conn, v values, to columnType) (*string, error) {
	return sqliteMisfit(ctx, conn, eachSelected, v, to)
}

func sqliteMisfit(ctx context.Context, conn *sql.Conn, each rowReader, v values, to columnType) (changed *string, err error) {
	if to.spelling == "ANY" {
		return nil, nil
	}
	err = execute(ctx, conn, fmt.Sprintf("CREATE TEMP TABLE partita_trial (given, held %s); "+
		"INSERT INTO partita_trial SELECT DISTINCT v, v FROM (%s)", to.spelling, v.present()))
	if err != nil {
		return nil, err
	}
	refused := fmt.Sprintf("%t AND typeof(held) <> lower(%s)", to.strict, duck.Text(to.spelling))
	from := "partita_trial WHERE typeof(given) <> typeof(held) OR " + refused
	err = each(ctx, conn, []string{"given", "held", refused}, from, func(row []any) error {
		if changed == nil && (row[2] != int64(0) || !keptBySQLite(row[0], row[1])) {
			changed = new(textOf(row[0]).(string))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return changed, execute(ctx, conn, "DROP TABLE temp.partita_trial")
}

func keptBySQLite(given, held any) bool {
	from := columnType{family: integers}
	switch given.(type) {
	case float64:
		from.family = floats
	case string:
		from.family = texts
	}
	return survives(fmt.Sprint(given), fmt.Sprint(held), from, columnType{family: decimals})
}

func (s *sqliteFile) wider(a, b columnType) []columnType {
	types := append(typesNamed("INTEGER", "REAL", "TEXT"), anyValue(b.strict))
	if a.family == texts || b.family == texts {
		types = types[2:]
	}
	for i := range types {
		types[i].strict = b.strict
	}
	return types
}

// retype replaces the column, since SQLite cannot alter one. It refuses if an index, a view or the like depends on it.
func (s *sqliteFile) retype(ctx context.Context, conn *sql.Conn, table, column string, to columnType, value string) error {
	return execute(ctx, conn, fmt.Sprintf("ALTER TABLE %s ADD COLUMN partita_wider %s; "+
		"UPDATE %[1]s SET partita_wider = %[3]s; ALTER TABLE %[1]s DROP COLUMN %[4]s; "+
		"ALTER TABLE %[1]s RENAME COLUMN partita_wider TO %[4]s", table, to.spelling, value, duck.Name(column)))
}

func (s *sqliteFile) comment(string, string, string) string { return "" }
