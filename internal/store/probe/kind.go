// Package probe asks a command of the user's which partitions exist.
package probe

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/store"
)

// Kind is `probe:`.
var Kind = &store.Kind{
	Key:      "probe",
	Remote:   true,
	Form:     store.Command,
	Identity: identity,
	Open:     func(b store.Base) (store.Store, error) { return &probeStore{b}, nil },

	Commands:   store.Direct,
	AbsenceFix: "the probe must print the partition's id once the job has run",
}

// identity is a hash, since a command may hold a secret.
func identity(s store.Settings, _ func(string) (string, bool)) string {
	return fmt.Sprintf("%016x", xxh3.HashString(strings.TrimSpace(s.Location)))
}
