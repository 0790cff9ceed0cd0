package table

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/tabular"
)

// rowsOn returns the RowsFunc of a connection that useBoth has lent.
func (c *Connection) rowsOn(ctx context.Context, conn *sql.Conn) store.RowsFunc {
	return func(parts ...store.Part) (string, error) {
		var arms []arm
		for _, part := range parts {
			t := part.Store.(*tableStore).seenFrom(c.home)
			a, err := t.armOn(ctx, conn, part.Selection, len(parts) > 1)
			switch {
			case t.isMissing(err) && t.Dataset.HasJob:
			case err != nil:
				return "", t.readFailure(err)
			case t.isMoved():
				arms = append(arms, a)
			default: // production's columns come first, as they will once the others are added
				arms = slices.Insert(arms, 0, a)
			}
		}
		if len(arms) == 0 {
			return "", ErrNoColumns
		}
		return unite(arms), nil
	}
}

// arm is the rows that a view has of one table.
type arm struct {
	*openTable
	rows  string
	types []typedColumn // only where they are needed to unite it with another
}

func (t *tableStore) armOn(ctx context.Context, conn *sql.Conn, sel store.Selection, isOneOfSeveral bool) (a arm, err error) {
	if t.isAttached && !localfs.Exists(t.db.(fileDatabase).file()) {
		return a, noTableError{ErrNoColumns}
	}
	if isOneOfSeveral { // whose transaction must outlast a table that is not there
		if err := t.requireTable(ctx, conn); err != nil {
			return a, err
		}
	}
	if a.openTable, err = t.open(ctx, conn); err != nil {
		return a, err
	}
	if isOneOfSeveral && !t.isSQLite() { // where a column holds any value
		if a.types, err = t.db.columnTypes(ctx, conn, t.name); err != nil {
			return a, err
		}
	}
	a.rows, err = a.view(ctx, sel)
	return a, err
}

// requireTable returns a noTableError that ends no transaction.
func (t *tableStore) requireTable(ctx context.Context, conn *sql.Conn) error {
	exists, err := t.db.exists(ctx, conn, t.name)
	if err == nil && !exists {
		return noTableError{fmt.Errorf("there is no table %s", t.quoteName(t.name))}
	}
	return err
}

// unite matches the columns of tables by name. One that a table lacks is null in its rows.
func unite(arms []arm) string {
	if len(arms) == 1 {
		return arms[0].rows
	}
	var names []string
	for _, a := range arms {
		for _, c := range a.columns {
			if _, found := tabular.Find(names, c.name); !found {
				names = append(names, c.name)
			}
		}
	}
	selects := make([]string, len(arms))
	for i, a := range arms {
		selected := make([]string, len(names))
		for j, name := range names {
			selected[j] = a.valueAmong(arms, name) + " AS " + a.quote(name)
		}
		selects[i] = fmt.Sprintf("SELECT %s FROM (%s) AS partita_part", strings.Join(selected, ", "), a.rows)
	}
	return strings.Join(selects, " UNION ALL ")
}

// valueAmong spells a column, as text if its type and another table's have no wider one in common.
func (a arm) valueAmong(arms []arm, name string) string {
	at, found := tabular.Find(columnNames(a.columns), name)
	if !found {
		return "NULL"
	}
	value := a.quote(a.columns[at].name)
	own, _ := findColumn(a.types, name)
	clashes := slices.ContainsFunc(arms, func(other arm) bool {
		c, has := findColumn(other.types, name)
		isAlike := c.isNumber() && own.isNumber() || c.family == own.family && (c.family == times || c.family == texts)
		return has && c.spelling != own.spelling && !isAlike
	})
	if clashes && at != a.Time { // which view has made comparable
		return a.shown(value, own.columnType)
	}
	return value
}
