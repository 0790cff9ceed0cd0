package job

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

const (
	// Of one task's findings, only the first few keep their rows and output.
	detailedFindings = 10
	// A batch's warnings beyond this many are dropped, so that a worker can send the rest.
	mostWarnings = 500
	// A finding keeps this much of the end of a command's output.
	checkOutputLimit = 2 << 10
)

// Check runs a dataset's checks on a task's partitions as its store holds them. A failure of a check is a finding;
// an error means that nothing is known.
func (r *Runner) Check(ctx context.Context, task Task) (check.Report, error) {
	a, err := r.about(task)
	if err != nil {
		return check.Report{}, err
	}
	c := &checking{attempt: a}
	if ChecksInBulk(a.dataset) {
		err = c.inBulk(ctx)
	} else {
		err = c.each(ctx)
	}
	return c.report, err
}

// checkOutput checks what the job has just written.
func (a *attempt) checkOutput(ctx context.Context) (check.Report, error) {
	if a.dataset.Checks.Empty() {
		return check.Report{}, nil
	}
	c := &checking{attempt: a, isOutput: true}
	c.staged, _ = a.writer().(store.Previewer)
	if c.staged == nil && a.output != nil {
		// A partition that is not there is the job's failure, and no check's.
		if _, err := a.confirm(ctx); err != nil {
			return c.report, err
		}
	}
	err := c.each(ctx)
	return c.report, err
}

// checking is the checking of one task's partitions.
type checking struct {
	*attempt
	// staged is nil where the partitions are in their store.
	staged store.Previewer
	// isOutput is set for a job's fresh output, where one failure fails the whole task.
	isOutput bool
	report   check.Report
}

func (c *checking) each(ctx context.Context) error {
	for ordinal := c.Periods.Lo; ordinal < c.Periods.Hi; ordinal++ {
		if err := c.one(ctx, ordinal); err != nil {
			return err
		}
		if c.isOutput && check.AnyStops(c.report.Findings) {
			break
		}
	}
	return nil
}

// one checks a partition.
func (c *checking) one(ctx context.Context, ordinal int64) error {
	suite := c.dataset.Checks
	limited, cancel := withTimeout(ctx, suite.Timeout)
	defer cancel()
	s, err := c.subject(ordinal)
	if err != nil {
		return err
	}
	defer s.close()
	findings, err := s.checkRows(limited)
	for _, command := range suite.Checks {
		if command.Kind == check.Command && err == nil {
			var found []check.Finding
			found, err = s.runCheck(limited, command)
			findings = append(findings, found...)
		}
	}
	if err != nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	if suite.Has(check.Rows) {
		c.report.Rows = append(c.report.Rows, s.count)
	}
	c.note(ordinal, findings)
	return nil
}

func (c *checking) note(ordinal int64, findings []check.Finding) {
	slices.SortStableFunc(findings, check.InOrder)
	for _, f := range findings {
		f.Dataset, f.Partition, f.Ordinal = c.Dataset, c.Partitions[ordinal-c.Periods.Lo].ID, ordinal
		f = c.maskedFinding(f)
		noted := len(c.report.Findings)
		if noted >= detailedFindings && (f.Warning || !c.isOutput) {
			f.Sample, f.Output = nil, ""
		}
		if noted < mostWarnings || f.Stops() || !c.isOutput {
			c.report.Findings = append(c.report.Findings, f)
		}
	}
}

// runCheck runs a check's command.
func (s *subject) runCheck(ctx context.Context, c check.Check) ([]check.Finding, error) {
	description, err := s.describe(ctx, func() ([]string, error) { return []string{s.location}, nil })
	log := Tail{Limit: checkOutputLimit}
	if err == nil {
		err = s.runCommand(ctx, c.Text, *description, s.whole().Window, &log)
	}
	if err == nil {
		return nil, nil
	}
	// The shell gives these for a command that it could not start, or that was killed.
	const firstOfShell = 126
	var finding check.Finding
	if status, exited := errors.AsType[exitStatus](err); exited && status < firstOfShell {
		finding = c.Failed("its command exited with %v", status)
	} else if finding, err = s.broken(ctx, c, err); err != nil {
		return nil, err
	}
	finding.Output = log.redactedEnd(s.stores.Redact)
	return []check.Finding{finding}, nil
}

// broken makes a finding of a check's own failure. A store's failure stays an error.
func (s *subject) broken(ctx context.Context, c check.Check, err error) (check.Finding, error) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return c.CouldNotRun("it timed out after "+s.dataset.Checks.Timeout.String(), "if it is only slow, raise the dataset's timeout"), nil
	}
	if fault.KindOf(err) != fault.Unmet {
		return check.Finding{}, err
	}
	message, fix := fault.Split(err)
	if c.Kind == check.Command {
		message = strings.Replace(message, "the job", "its command", 1)
	}
	return c.CouldNotRun(message, fix), nil
}

// part returns the same attempt for some of its partitions.
func (a *attempt) part(periods span.Range) *attempt {
	part := *a
	part.Periods = periods
	part.Partitions = a.Partitions[periods.Lo-a.Periods.Lo : periods.Hi-a.Periods.Lo]
	return &part
}
