package table

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// This file keeps the columns of an environment's table to what a build of production would make of its results.

// model is production's table, as an environment's needs to know it.
type model struct {
	columns []typedColumn
	habits
}

// productionModel returns an empty one but for an environment's table. It takes a turn at production's file.
func (t *tableStore) productionModel(ctx context.Context) (model, error) {
	if !t.isMoved() {
		return model{}, nil
	}
	from := t.Dataset.Store.Moved.From
	return t.inProduction.Get(struct{}{}, func() (m model, err error) {
		err = t.home.use(ctx, t.Dataset.Zone, false, func(conn *sql.Conn) error {
			return store.WithTimeout(ctx, 1, func(ctx context.Context) (err error) {
				m, err = readModel(ctx, conn, t.home, t.splitName(from))
				return err
			})
		})
		if isNoTable(err) || isNoSchema(err) {
			return model{}, nil
		}
		return m, t.Failure("read the table "+from, err)
	})
}

func readModel(ctx context.Context, conn *sql.Conn, db database, name []string) (m model, err error) {
	exists, err := db.exists(ctx, conn, name)
	if !exists {
		return m, err
	}
	columns, err := db.columnTypes(ctx, conn, name)
	if err != nil {
		return m, err
	}
	for _, c := range columns {
		c.strict = false // an environment's table is never STRICT
		if c.spelling == anyValue(true).spelling {
			c.columnType = anyValue(false)
		}
		// A type that was only guessed, for want of a value, gives way to a result's.
		if !c.isChosen() || c.family == decimals {
			m.columns = append(m.columns, c)
		}
	}
	m.habits, err = habitsOf(ctx, conn, db, name)
	return m, err
}

// conform gives an environment's staged columns production's types, where their values fit those.
func (t *tableStore) conform(ctx context.Context, target store.Target) error {
	production, err := t.productionModel(ctx)
	if len(production.columns) == 0 || err != nil {
		return err
	}
	staged := t.staging(target.Attempt)
	return t.write(ctx, "stage rows for", func(ctx context.Context, conn *sql.Conn) error {
		return transact(ctx, conn, t.db.begin(staged), func() error {
			result, err := t.db.columnTypes(ctx, conn, t.stagingName(target.Attempt))
			if err != nil {
				return err
			}
			definitions, selected := make([]string, len(result)), make([]string, len(result))
			differs := false
			for i, c := range result {
				v := values{t.quote(c.name), staged, c.columnType}
				if to, found := findColumn(production.columns, c.name); found && to.spelling != c.spelling {
					if v, err = t.converted(ctx, conn, v, to.columnType); err != nil {
						return t.refusal("the result's column "+c.name, err)
					}
				}
				definitions[i], selected[i] = t.quote(c.name)+" "+v.spelling, v.expression
				differs = differs || v.spelling != c.spelling
			}
			if !differs {
				return nil
			}
			return t.restage(ctx, conn, target, definitions, selected)
		})
	})
}

// converted returns some values as another type, or as they are if it cannot hold them.
func (t *tableStore) converted(ctx context.Context, conn *sql.Conn, v values, to columnType) (values, error) {
	some, err := v.first(ctx, conn, t.dialect)
	if some == nil || err != nil {
		return values{"NULL", v.from, to}, err
	}
	lost, err := t.db.misfit(ctx, conn, v, to)
	if t.isWarehouse() && err != nil && !isOutage(err) { // it has no cast between the two
		return v, ctx.Err()
	}
	if lost != nil || err != nil {
		return v, err
	}
	return values{t.db.convert(v.expression, v.columnType, to), v.from, to}, nil
}

// restage makes a staging table anew, with other columns. Not every database can alter one's type.
func (t *tableStore) restage(ctx context.Context, conn *sql.Conn, target store.Target, definitions, selected []string) error {
	create, err := t.db.createStaging(ctx, conn)
	if err != nil {
		return err
	}
	name := t.stagingName(target.Attempt)
	staged, former := t.quoteName(name), t.beside(name[len(name)-1]+t.fold(arrivingSuffix))
	for _, statement := range []string{
		fmt.Sprintf("%s %s AS SELECT * FROM %s", create, former, staged),
		"DROP TABLE " + staged,
		fmt.Sprintf("%s %s (%s)", create, staged, strings.Join(definitions, ", ")),
		fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s", staged, strings.Join(selected, ", "), former),
		"DROP TABLE " + former,
	} {
		if err := execute(ctx, conn, statement); err != nil {
			return t.refusal("the result", err)
		}
	}
	return t.db.sealStaged(ctx, conn, staged)
}

// followResult rids an environment's table of what earlier versions of its job have left, as far as no value is lost.
func (p *publishing) followResult(ctx context.Context, conn *sql.Conn) error {
	return transact(ctx, conn, p.db.begin(p.quoteName(p.name)), func() error {
		o, err := p.open(ctx, conn)
		if err != nil {
			return err
		}
		if err := o.dropUnused(ctx, p.filled); err != nil || p.isWarehouse() {
			return err
		}
		return o.narrow(ctx, p.converted)
	})
}

// dropUnused drops the columns that have no value, but for some.
func (o *openTable) dropUnused(ctx context.Context, kept []string) error {
	for _, c := range o.columns {
		if _, isKept := tabular.Find(kept, c.name); isKept {
			continue
		}
		isUsed, err := o.hasValues(ctx, c.name)
		if err == nil && !isUsed {
			err = execute(ctx, o.conn, "ALTER TABLE "+o.quoted+" DROP COLUMN "+o.quote(c.name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// narrow gives some columns other types, where those hold all their values.
func (o *openTable) narrow(ctx context.Context, wanted []typedColumn) error {
	if len(wanted) == 0 {
		return nil
	}
	f := &fitting{openTable: o, result: wanted}
	if err := f.readTypes(ctx); err != nil {
		return err
	}
	for _, to := range wanted {
		c := f.column(to.name)
		held := values{o.quote(c.name), o.quoted, c.columnType}
		to.rounds = false
		lost, err := o.db.misfit(ctx, o.conn, held, to.columnType)
		if err == nil && lost == nil {
			value := o.db.convert(held.expression, c.columnType, to.columnType)
			if _, isDuck := o.db.(*duckFile); isDuck { // which converts deleted rows too
				value = "TRY(" + value + ")"
			}
			err = f.retype(ctx, c, to.columnType, value)
		}
		if err != nil {
			return err
		}
		if lost != nil && c.family == texts && to.isOrdered() {
			o.Warn("kept as text "+c.name, "the column %s stays text in the environment, where 9 sorts after 10, while it has the value %s",
				c.name, describeValue(*lost))
		}
	}
	return nil
}
