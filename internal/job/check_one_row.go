package job

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/reader"
)

// To read a small result back costs as much as its query did. So while a dataset's results are quick and one row each,
// as an aggregate's often are, the statement that writes one also screens it. It fails if the row may be wrong, and from
// then on the results are written plainly and checked like any others.

// suspectRow returns the condition of a result's row that may fail a check on columns. It is "" if that cannot be told
// before the row is written, because readers may see other columns than these.
func (a *attempt) suspectRow(f fit, format string) string {
	s, suite := a.dataset.Store, a.dataset.Checks
	isReadAsWritten := format == reader.Parquet && s.Schema == nil && s.TimeColumn == "" && !f.disagrees
	if !f.isAssumed || f.needsReading || !isReadAsWritten || suite.Empty() || suite.Has(check.Query) {
		return ""
	}
	conditions := []string{"false"}
	for _, c := range suite.Checks {
		for _, name := range c.Columns {
			if !slices.ContainsFunc(f.columns, func(column duck.Column) bool { return strings.EqualFold(column.Name, name) }) {
				return ""
			}
		}
		if c.Kind == check.NotNull || c.Kind == check.Values {
			conditions = append(conditions, c.Offends())
		}
		if c.Kind != check.Values {
			continue
		}
		// Where the row has none, readers see the path's value.
		if inPath, _ := a.disagreementIn(c.Columns[0], "0"); inPath != "" {
			conditions = append(conditions, duck.Name(c.Columns[0])+" IS NULL")
		}
	}
	return strings.Join(conditions, " OR ")
}
