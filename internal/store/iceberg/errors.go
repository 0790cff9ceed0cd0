package iceberg

import (
	"fmt"

	"github.com/partita-dev/partita/internal/fault"
)

// feature is something that a table may use, and that this package cannot read.
type feature string

func (f feature) Error() string { return string(f) }

func unsupported(format string, args ...any) *fault.Error {
	return fault.Storagef("it uses %w, which Partita cannot read", feature(fmt.Sprintf(format, args...))).
		WithFix("use probe: with a command that asks the table")
}

func damaged(err error) *fault.Error {
	return fault.Storagef("it is damaged: %w", err).WithFix("restore the file, or repair the table")
}

// inFile puts a file's name before an error that is about it.
func inFile(name string, err error) error {
	problem, isOurs := err.(*fault.Error)
	if !isOurs {
		problem = damaged(err)
	}
	named := *problem
	named.Message = name + ": " + named.Message
	return &named
}
