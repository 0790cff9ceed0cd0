package job

import (
	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
)

// A command's output is masked as it is written. This file is for messages, which may quote data that holds a secret.

// masked returns an error itself, unless it has a secret in it.
func (r *Runner) masked(err error) error {
	mask := r.project.Mask()
	if mask.Hide(err.Error()) == err.Error() {
		return err
	}
	message, fix := fault.Split(err)
	return fault.New(fault.KindOf(err), "%s", mask.Hide(message)).WithFix("%s", mask.Hide(fix))
}

func (r *Runner) maskedFinding(f check.Finding) check.Finding {
	mask := r.project.Mask()
	f.Message, f.Fix = mask.Hide(f.Message), mask.Hide(f.Fix)
	return f
}
