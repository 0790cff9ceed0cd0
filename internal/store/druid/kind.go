// Package druid finds partitions among a Druid datasource's segments.
package druid

import (
	"github.com/partita-dev/partita/internal/store"
)

// Kind is `druid:`.
var Kind = &store.Kind{
	Key:             "druid",
	Remote:          true,
	Form:            store.Name,
	Options:         []string{"columns"},
	NeedsConnection: true,
	Check:           check,
	Identity:        store.ConnectionIdentity,
	Open:            func(b store.Base) (store.Store, error) { return &druidStore{b}, nil },

	Commands:   store.Direct,
	AbsenceFix: "the job must wait until Druid has published segments that cover all of it, and have `columns`",
}

func check(d *store.Dataset, _ func(string) bool) *store.Problem {
	if d.Calendar != nil {
		return nil
	}
	return &store.Problem{
		Message: "a Druid datasource is partitioned by time",
		Fix:     "give the dataset a grain",
	}
}
