package job

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
)

// A query's result must be fitted to its file, which takes its columns' types. To ask for those costs a small task as
// much as its query does. So a task that follows a quick one assumes its types, in a statement that fails if they are wrong.

// quick is how long a query may take, and still be cheap to run again.
const quick = time.Second

// These start the errors of a statement whose assumptions do not hold.
const (
	otherTypes    = "partita: other types"
	suspectResult = "partita: a row may fail a check"
	disagreement  = "partita: disagrees "
)

// fit is what a dataset's last result was like.
type fit struct {
	// rowType is the type of a whole row, which spells all its columns.
	rowType string
	columns []duck.Column
	// isAssumed is set while the types are those of another task's result.
	isAssumed bool
	// disagrees is set once a column has been found to differ from the path, which is told only once.
	disagrees bool
	// needsReading is set once a result has had several rows, or one that may fail a check.
	needsReading bool
}

// writeResult runs a query into a file without loss, and returns a digest of its rows.
// It warns of a column that disagrees with the file's path.
func (a *attempt) writeResult(ctx context.Context, s *duck.Session, file resultFile, query string) (uint64, error) {
	began := time.Now()
	last, _ := a.fits.Load(a.Dataset)
	f, _ := last.(fit)
	for {
		if !f.isAssumed {
			if err := f.learn(ctx, s, query); err != nil {
				return 0, err
			}
		}
		suspect := a.suspectRow(f, file.format)
		rows, err := file.write(ctx, s, a.fitted(f, file.format, query, suspect))
		message, _, _ := strings.Cut(fmt.Sprint(err), "\n")
		_, warning, disagrees := strings.Cut(message, disagreement)
		// With no row, nothing has tested the assumption.
		isDoubtful := err == nil && rows == 0 || strings.Contains(message, otherTypes) || strings.HasPrefix(message, "Binder Error")
		switch {
		case f.isAssumed && isDoubtful:
			f.isAssumed = false
		case !f.disagrees && disagrees:
			a.warnOfDisagreement(warning)
			f.disagrees = true
		case suspect != "" && strings.Contains(message, suspectResult):
			f.needsReading = true
		default:
			a.passedAsWritten = suspect != "" && rows == 1
			f.needsReading = f.needsReading || rows > 1
			f.isAssumed = rows > 0 && time.Since(began) < quick
			a.fits.Store(a.Dataset, f)
			if err != nil {
				return 0, err
			}
			return file.digest(ctx, s, rows)
		}
	}
}

// disagreementIn returns the condition of a row whose value in a column is not that of its partition's path, and an
// expression that says so. Both are "" if the path does not hold the column. position counts the task's partitions from 0.
func (a *attempt) disagreementIn(column, position string) (condition, words string) {
	condition, value := a.output.(store.Stager).Disagreement(a.target(), column, position)
	if condition == "" {
		return "", ""
	}
	between := duck.Text(`" in its column ` + column + `, but its path says "`)
	return condition, fmt.Sprintf(`'the result has "' || CAST(%s AS VARCHAR) || %s || %s || '"'`, duck.Name(column), between, value)
}

func (a *attempt) warnOfDisagreement(words string) {
	a.warn("disagrees", "%s, and readers may see either; filter the query, or rename the column", words)
}

func (f *fit) learn(ctx context.Context, s *duck.Session, query string) error {
	columns, err := duck.Describe(ctx, s.Conn, "SELECT partita_row, * FROM ("+query+") AS partita_row")
	if err == nil {
		f.rowType, f.columns = columns[0].Type, columns[1:]
	}
	return err
}

// fitted returns a query whose rows a file of some format holds without loss. suspect is from suspectRow.
func (a *attempt) fitted(f fit, format, query, suspect string) string {
	var guards string
	if f.isAssumed {
		guards = fmt.Sprintf("WHEN typeof(partita_row) <> %s THEN error(%s)", duck.Text(f.rowType), duck.Text(otherTypes))
	}
	for _, c := range f.columns {
		differs, words := a.disagreementIn(c.Name, "0")
		if differs != "" && !f.disagrees {
			guards += fmt.Sprintf(" WHEN %s THEN error(%s || %s)", differs, duck.Text(disagreement), words)
		}
	}
	if suspect != "" {
		guards += fmt.Sprintf(" WHEN %s THEN error(%s)", suspect, duck.Text(suspectResult))
	}
	if guards != "" {
		guards = " WHERE CASE " + guards + " ELSE true END"
	}
	return fmt.Sprintf("SELECT %s FROM (%s) AS partita_row%s", lossless(f.columns, format), query, guards)
}

// lossless selects all of some columns, as a file of some format holds them without loss.
func lossless(columns []duck.Column, format string) string {
	var replaced []string
	for _, c := range columns {
		if value := forParquet(c); value != "" && format == reader.Parquet {
			replaced = append(replaced, value+" AS "+duck.Name(c.Name))
		}
	}
	if replaced == nil {
		return "*"
	}
	return "* REPLACE (" + strings.Join(replaced, ", ") + ")"
}

// hugeTypes also matches what is quoted, to pass over it, since a struct's field may have any name.
var hugeTypes = lazy.Regexp(`"[^"]*"|'[^']*'|\bU?HUGEINT\b`)

// forParquet returns an expression for a column that DuckDB would write to Parquet with loss, and otherwise "".
func forParquet(c duck.Column) string {
	name := duck.Name(c.Name)
	refuse := func(why string) string {
		return fmt.Sprintf("error(%s || CAST(%s AS VARCHAR) || %s)", duck.Text("the column "+c.Name+" has the value "), name, duck.Text(why))
	}
	if c.Type == "INTERVAL" {
		return fmt.Sprintf("CASE WHEN microsecond(%s) %% 1000 != 0 THEN %s ELSE %[1]s END", name,
			refuse(", and Parquet keeps an interval only to the millisecond; write it as a number, with epoch()"))
	}
	if !strings.Contains(c.Type, "HUGEINT") {
		return ""
	}
	wide := hugeTypes().ReplaceAllStringFunc(c.Type, func(word string) string {
		if strings.HasSuffix(word, "HUGEINT") {
			return "DECIMAL(38,0)"
		}
		return word
	})
	return fmt.Sprintf("CAST(%s AS %s)", name, wide)
}
