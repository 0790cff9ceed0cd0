package localfs

import (
	"context"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/fault"
)

// Confine holds an error about local files against the task that met it, unless the
// machine or the disk is at fault. It passes nil through.
func Confine(err error) error {
	if err == nil || isBreakdown(err) {
		return err
	}
	return unmet(err)
}

// unmet gives an error the kind Unmet.
func unmet(err error) error {
	message, fix := fault.Split(err)
	return fault.New(fault.Unmet, "%s", message).WithFix("%s", fix)
}

// isBreakdown reports whether an error would meet any other file too.
func isBreakdown(err error) bool {
	breakdowns := []error{
		unix.ENOSPC, unix.EDQUOT, unix.EROFS, unix.EIO, unix.ESTALE, unix.ENOTCONN, unix.ETIMEDOUT, unix.EHOSTDOWN,
		unix.EMFILE, unix.ENFILE, unix.ENOMEM, context.Canceled, context.DeadlineExceeded,
	}
	if IsAny(err, breakdowns...) {
		return true
	}
	// DuckDB passes on only the words.
	message := err.Error()
	return strings.Contains(message, "No space left on device") || strings.Contains(message, "cannot start DuckDB")
}

// IsUnreadable reports whether an error is about one file or folder that is there.
func IsUnreadable(err error) bool { return IsAny(err, unix.EACCES, unix.EPERM, unix.ELOOP) }
