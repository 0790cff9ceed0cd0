package job

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
)

// fitResult returns a query whose rows a file of some format holds without loss. It warns of a column that
// disagrees with the file's path.
func (a *attempt) fitResult(ctx context.Context, s *duck.Session, to store.Stager, format, query string) (string, error) {
	columns, err := duck.Describe(ctx, s.Conn, "FROM ("+query+")")
	if err != nil {
		return "", err
	}
	shared := slices.DeleteFunc(slices.Clone(columns), func(c duck.Column) bool { return !to.HasFolderColumn(c.Name) })
	if len(shared) > 0 {
		rows := s.TemporaryTable()
		if err := s.Exec(ctx, "CREATE TABLE "+rows.String()+" AS "+query); err != nil {
			return "", err
		}
		for _, c := range shared {
			if err := to.CheckResult(ctx, s, a.target(), rows, c.Name); err != nil {
				return "", err
			}
		}
		query = "FROM " + rows.String()
	}
	var replaced []string
	for _, c := range columns {
		value := forParquet(c)
		if value != "" && format == reader.Parquet {
			replaced = append(replaced, value+" AS "+duck.Name(c.Name))
		}
	}
	if len(replaced) == 0 {
		return query, nil
	}
	return fmt.Sprintf("SELECT * REPLACE (%s) FROM (%s)", strings.Join(replaced, ", "), query), nil
}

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
	// A struct's field may have any name, so what is quoted is passed over.
	wide := regexp.MustCompile(`"[^"]*"|'[^']*'|\bU?HUGEINT\b`).ReplaceAllStringFunc(c.Type, func(word string) string {
		if strings.HasSuffix(word, "HUGEINT") {
			return "DECIMAL(38,0)"
		}
		return word
	})
	return fmt.Sprintf("CAST(%s AS %s)", name, wide)
}
