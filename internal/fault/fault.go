// Package fault holds the errors that users see: where, what, the likely fix,
// and the kind that decides the exit code.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Kind is a class of failure. Its value is the command's exit code.
type Kind int

const (
	// Unmet means that a job failed, or that something asked for is blocked or not there.
	Unmet Kind = 1
	// Usage means a bad command line or project.
	Usage Kind = 2
	// Storage means that a store or the ledger failed.
	Storage Kind = 3
)

// Error is a failure that reads like a compiler's.
type Error struct {
	Kind    Kind
	Where   string // such as "partita.yaml:14:22"; may be empty
	Message string
	Fix     string // may be empty
	cause   error
}

// New formats an error of the given kind. Like fmt.Errorf, it understands %w.
func New(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Usagef reports a bad command line or project.
func Usagef(format string, args ...any) *Error { return New(Usage, format, args...) }

// Storagef reports a failure of a store or the ledger.
func Storagef(format string, args ...any) *Error { return New(Storage, format, args...) }

// WithFix names the likely fix.
func (e *Error) WithFix(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

// At names the place of the fault.
func (e *Error) At(where string) *Error {
	e.Where = where
	return e
}

func (e *Error) Error() string {
	text := e.Message
	if e.Where != "" {
		text = e.Where + ": " + text
	}
	if e.Fix != "" {
		text += "\n    " + strings.ReplaceAll(e.Fix, "\n", "\n    ")
	}
	return text
}

func (e *Error) Unwrap() error { return e.cause }

// KindOf returns the kind of the first Error in err's tree. Any other error
// came from the system, and counts as a storage failure.
func KindOf(err error) Kind {
	var known *Error
	if errors.As(err, &known) {
		return known.Kind
	}
	return Storage
}

// Split returns err's message and its fix apart, so that a caller can add its own context.
func Split(err error) (message, fix string) {
	if known, ok := err.(*Error); ok { //nolint:errorlint // a wrapper's words must not be dropped
		return known.Message, known.Fix
	}
	return err.Error(), ""
}
