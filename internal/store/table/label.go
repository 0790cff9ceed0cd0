package table

import (
	"context"
	"strings"

	"github.com/partita-dev/partita/internal/store"
)

// label is what a warehouse's bill says that a statement was for.
type label struct {
	Dataset   string `json:"partita_dataset"`
	Partition string `json:"partita_partition,omitempty"`
}

type labelKey struct{}

// Labelled has the statements under a context carry a dataset's name, and some partitions unless the slice is empty.
// A label that is there already stays, so that reading a task's inputs is charged to the task.
func Labelled(ctx context.Context, d *store.Dataset, s store.Slice) context.Context {
	if d.Store.Driver == "" && s.Periods.Len() == 0 || labelOf(ctx).Dataset != "" {
		return ctx
	}
	var parts []string
	if d.Calendar != nil && s.Periods.Len() == 1 {
		parts = []string{d.Calendar.ID(s.Periods.Lo)}
	} else if d.Calendar != nil && s.Periods.Len() > 1 {
		parts = []string{d.Calendar.ID(s.Periods.Lo) + "/" + d.Calendar.ID(s.Periods.Hi-1)}
	}
	return context.WithValue(ctx, labelKey{}, label{d.Name, strings.Join(append(parts, s.Keys...), "|")})
}

func labelOf(ctx context.Context) label {
	l, _ := ctx.Value(labelKey{}).(label)
	return l
}
