package job

import (
	"context"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store/table"
)

// hasStatements reports whether the job's SQL may do more than read, and so must run where no other task does.
func (a *attempt) hasStatements() bool {
	return a.output == nil && !a.script.dialect.IsQuery(a.script.text)
}

// runStatements runs SQL on a DuckDB of its own. The inputs still come through the
// shared one, so that they are the rows that the build's other tasks see.
func (a *attempt) runStatements(ctx context.Context, shared *duck.Session) error {
	statements, err := a.duckText()
	if err != nil {
		return err
	}
	var setUp strings.Builder
	views, err := a.views(ctx, shared)
	if err != nil {
		return err
	}
	for i, v := range views {
		if duck.IsPortable(v.rows) {
			continue
		}
		attach, exported, err := shared.Export(ctx, v.rows)
		if err != nil {
			return table.QueryFailure(err)
		}
		setUp.WriteString(attach + "; ")
		views[i].rows = "SELECT * FROM " + exported
	}
	zone := a.project.ZoneOf(a.dataset)
	return table.Alone(ctx, a.stores, zone, sqlscan.Attached(statements), func(own *duck.Session) error {
		if err := own.Exec(ctx, setUp.String()+"SELECT 1"); err != nil {
			return err
		}
		for {
			err := own.Exec(ctx, createViews("CREATE OR REPLACE", views)+"SELECT 1")
			if err == nil {
				err = own.Exec(ctx, statements)
			}
			// A lone statement that names an unknown column has done nothing, so it can be tried again.
			if err == nil || !sqlscan.IsSingle(statements) || !guessColumns(views, statements, err) {
				return a.queryFailure(err)
			}
		}
	})
}

// mentions is a looser test than reads, which does not know every statement.
func (a *attempt) mentions(alias string) bool {
	return strings.Contains(strings.ToLower(a.script.text), strings.ToLower(alias)) || a.reads(alias)
}

// createViews spells views that last for a session, all on one line, so that the database's line numbers hold.
func createViews(create string, views []view) string {
	var b strings.Builder
	for _, v := range views {
		b.WriteString(create + " TEMP VIEW " + duck.Name(v.name) + " AS " + v.query() + "; ")
	}
	return b.String()
}
