package table

import (
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// dialect is how one database spells what all of them can say.
type dialect struct {
	tokens sqlscan.Dialect
	// quote spells a name, and text a value.
	quote, text func(string) string
	// fold returns what the database makes of a name that is written without quotes.
	fold     func(string) string
	textType string
	// exact, if set, spells a value so that its text changes whenever it does, whatever the session's formats.
	exact func(value string) string
	// asJSON, if set, spells as text a value that has no cast to it.
	asJSON func(value string) string
	// unhex, in a warehouse, reads bytes.
	unhex func(text string) string
	// epoch spells a time as seconds from the epoch, on the wall clock unless it is an Instant.
	epoch func(value string, kind tabular.Kind) string
	// timeLiteral spells a value for a column of some kind.
	timeLiteral func(kind tabular.Kind, at time.Time) string
	clock       rowstore.Clock
}

// DuckDB, PostgreSQL and SQLite spell all of it alike.
var standardSQL, postgresSQL, sqliteSQL = newStandardSQL(), newStandardSQL(), newStandardSQL()

func newStandardSQL() *dialect {
	return &dialect{
		quote:    duck.Name,
		text:     duck.Text,
		fold:     asWritten,
		textType: "TEXT",
		epoch:    func(value string, _ tabular.Kind) string { return "extract(epoch FROM " + value + ")" },
		// It has no type, so that each database reads it as the column's.
		timeLiteral: func(kind tabular.Kind, at time.Time) string { return duck.Text(spellTime(kind, at)) },
		clock:       rowstore.StandardClock{},
	}
}

func asWritten(name string) string { return name }

func (d *dialect) isSQLite() bool { return d == sqliteSQL }

func (d *dialect) isWarehouse() bool { return d.tokens != sqlscan.Standard }

func (d *dialect) asText(value string) string { return "CAST(" + value + " AS " + d.textType + ")" }

func (d *dialect) exactText(value string) string {
	if d.exact != nil {
		value = d.exact(value)
	}
	return d.asText(value)
}

// shown spells a value of any type for a message.
func (d *dialect) shown(value string, t columnType) string {
	if d.asJSON != nil && (t.family == others || t.family == nested || t.family == documents) {
		return d.asJSON(value)
	}
	return d.asText(value)
}

func spellTime(kind tabular.Kind, at time.Time) string {
	switch kind {
	case tabular.Date:
		return at.Format(time.DateOnly)
	case tabular.WallClock:
		return at.Format(time.DateTime)
	}
	return at.Format(time.DateTime + "-07:00")
}

// snowflakeSchema is the one that DATABASE..TABLE leaves out.
const snowflakeSchema = "PUBLIC"

// splitName cuts schema.table at the dots that are not in quotes.
func (d *dialect) splitName(name string) (parts []string) {
	if d.tokens == sqlscan.BigQuery { // whose backticks may hold several parts
		return strings.Split(strings.ReplaceAll(name, "`", ""), ".")
	}
	var part strings.Builder
	quoted, fold := false, d.fold
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quoted && strings.HasPrefix(name[i:], `""`):
			part.WriteByte('"')
			i++
		case c == '"' && (quoted || part.Len() == 0):
			quoted, fold = !quoted, asWritten
		case c == '.' && !quoted:
			parts = append(parts, fold(part.String()))
			part.Reset()
			fold = d.fold
		default:
			part.WriteByte(c)
		}
	}
	if d.tokens == sqlscan.Snowflake && len(parts) == 2 && parts[1] == "" {
		parts[1] = snowflakeSchema
	}
	return append(parts, fold(part.String()))
}

func (d *dialect) quoteName(parts []string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = d.quote(part)
	}
	return strings.Join(quoted, ".")
}

// quoteName is for the databases that quote as the standard does.
func quoteName(parts []string) string { return standardSQL.quoteName(parts) }
