package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

// extent describes a whole task, or one of its partitions.
type extent struct {
	Partition string `json:"partition"`
	Start     string `json:"start"`
	End       string `json:"end"`
	DStart    string `json:"dstart"`
	DEnd      string `json:"dend"`
	Out       string `json:"out,omitempty"`
	// Outs is Out for the datasets that are `made_by` this one.
	Outs map[string]string `json:"outs,omitempty"`
}

// taskContext is the file that PARTITA_CONTEXT names.
type taskContext struct {
	Dataset string `json:"dataset"`
	extent
	Keys       map[string]string   `json:"keys"`
	Vars       project.Vars        `json:"vars,omitempty"`
	Inputs     map[string][]string `json:"inputs"`
	Assets     string              `json:"assets,omitempty"`
	Partitions []batchMember       `json:"partitions"`
}

type batchMember struct {
	ID string `json:"id"`
	extent
}

func (a *attempt) runShell(ctx context.Context, log io.Writer) error {
	c, err := a.describe(ctx, a.outs)
	if err != nil {
		return err
	}
	if err := a.describeOthers(c); err != nil {
		return err
	}
	if a.dataset.Job.Exclusive {
		done, err := table.Reserve(ctx, a.stores, a.Dataset)
		if err != nil {
			return err
		}
		defer done()
	}
	command := a.dataset.Job.Run
	window := a.whole().Window
	if !a.dataset.Job.EachDay || window.Len() <= calendar.DaySeconds {
		return a.runCommand(ctx, command, *c, window, log)
	}
	// As in Optimus, each day has 24 hours, even the last.
	zone := a.project.ZoneOf(a.dataset)
	for start := window.Lo; start < window.Hi; start += calendar.DaySeconds {
		day := span.Range{Lo: start, Hi: start + calendar.DaySeconds}
		c.DStart, c.DEnd = zone.Format(day.Lo), zone.Format(day.Hi)
		_, _ = fmt.Fprintf(log, "partita: the day from %s\n", c.DStart) // a log that fails does not fail the task
		if err := a.runCommand(ctx, command, *c, day, log); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) runCommand(ctx context.Context, command string, c taskContext, window span.Range, log io.Writer) (err error) {
	job := a.dataset.Job // nil where a source is checked
	if job != nil && job.Assets != "" {
		if c.Assets, err = a.assets.NewPath(""); err != nil {
			return err
		}
		defer os.RemoveAll(c.Assets) //nolint:errcheck // Close removes what is left
		err := a.renderAssets(c.Assets, window)
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
			return fault.New(fault.Unmet, "cannot read the assets in %s: %w", job.Assets, err)
		}
		if err != nil {
			return err
		}
	}
	env := a.variables(&c)
	var files []string
	defer func() {
		for _, path := range files {
			_ = unix.Unlink(path) // Close removes what is left
		}
	}()
	provide := func(variable, suffix string, data []byte) error {
		path, err := a.contexts.NewPath(suffix)
		if err != nil {
			return err
		}
		files, env = append(files, path), append(env, variable+"="+path)
		return os.WriteFile(path, data, 0o600)
	}
	for alias, locations := range c.Inputs {
		var lines []byte
		for _, location := range locations {
			lines = append(append(lines, location...), '\n')
		}
		if err := provide("PARTITA_INPUT_"+project.EnvironmentName(alias), ".txt", lines); err != nil {
			return err
		}
	}
	data, err := json.Marshal(c)
	if err == nil {
		err = provide("PARTITA_CONTEXT", ".json", data)
	}
	if err != nil {
		return err
	}

	log, flush := a.project.MaskOfCommands(a.dataset).Writer(log)
	defer flush() //nolint:errcheck // a log that fails does not fail the task
	cmd := proc.Shell(ctx, a.project.Root, command)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	if job != nil && slices.ContainsFunc(a.outputs(), (*attempt).isDirect) { // what it wrote after its build had died would pass for the next build's work
		return commandError(proc.RunGuarded(cmd))
	}
	return commandError(proc.Run(cmd))
}

// exitStatus is that of a command which ran to its end.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("status ", int(s)) }

func commandError(err error) error {
	var exit *exec.ExitError
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &exit):
		return fault.New(fault.Unmet, "cannot run the job: %w", err)
	case !exit.Exited():
		return fault.New(fault.Unmet, "the job was ended by a %v", err)
	}
	failure := fault.New(fault.Unmet, "the job exited with %w", exitStatus(exit.ExitCode()))
	switch exit.ExitCode() {
	case 126:
		failure.Fix = "the shell gives 126 for a file that it may not run; try chmod +x"
	case 127:
		failure.Fix = "the shell gives 127 for a command that it cannot find; a script in the project's folder is written ./NAME"
	}
	return failure
}

func (a *attempt) variables(c *taskContext) []string {
	env := append(a.environ(), a.dataset.Variables()...)
	env = append(env, "PWD="+a.project.Root, "PARTITA_DATASET="+c.Dataset, "PARTITA_PARTITION="+c.Partition,
		"PARTITA_START="+c.Start, "PARTITA_END="+c.End, "PARTITA_DSTART="+c.DStart, "PARTITA_DEND="+c.DEnd)
	if c.Out != "" {
		env = append(env, "PARTITA_OUT="+c.Out)
	}
	for name, out := range c.Outs {
		env = append(env, project.OutVariable(name)+"="+out)
	}
	if c.Assets != "" {
		env = append(env, "PARTITA_ASSETS="+c.Assets)
	}
	for name, value := range c.Keys {
		env = append(env, "PARTITA_KEY_"+project.EnvironmentName(name)+"="+value)
	}
	return env
}

// whole is the task as if it were one partition. A batch's id is its spec, FIRST/LAST|KEY.
func (a *attempt) whole() Partition {
	whole := a.Partitions[0]
	if n := len(a.Partitions); n > 1 {
		last := a.Partitions[n-1]
		first, _, _ := strings.Cut(whole.ID, "|")
		whole.ID, whole.Span.Hi, whole.RunAt = first+"/"+last.ID, last.Span.Hi, last.RunAt
	}
	for _, p := range a.Partitions {
		whole.Window = span.Range{Lo: min(whole.Window.Lo, p.Window.Lo), Hi: max(whole.Window.Hi, p.Window.Hi)}
	}
	return whole
}

// describe asks locate for each partition's PARTITA_OUT.
func (a *attempt) describe(ctx context.Context, locate func() ([]string, error)) (*taskContext, error) {
	c := &taskContext{Dataset: a.Dataset, Keys: map[string]string{}, Vars: a.dataset.Vars, Inputs: map[string][]string{}}
	for i, k := range a.dataset.Keys {
		c.Keys[k.Name] = a.Keys[i]
	}
	for _, input := range a.Inputs {
		locations := []string{}
		for _, read := range input.inOrder() {
			more, err := a.locations(ctx, read)
			if err != nil {
				return nil, err
			}
			locations = append(locations, more...)
		}
		c.Inputs[input.Alias] = locations
	}
	outs, err := locate()
	if err != nil {
		return nil, err
	}
	zone := a.project.ZoneOf(a.dataset)
	extentOf := func(p Partition, out string) extent {
		return extent{p.ID, zone.Format(p.Span.Lo), zone.Format(p.Span.Hi), zone.Format(p.Window.Lo), zone.Format(p.Window.Hi), out, nil}
	}
	c.extent = extentOf(a.whole(), outs[0])
	for i, p := range a.Partitions {
		c.Partitions = append(c.Partitions, batchMember{p.ID, extentOf(p, outs[i])})
	}
	return c, nil
}

// describeOthers adds where the job is to write its further outputs.
func (a *attempt) describeOthers(c *taskContext) error {
	for _, other := range a.others {
		outs, err := other.outs()
		if err != nil {
			return other.blame(err)
		}
		for i, out := range outs {
			if c.Partitions[i].Outs == nil {
				c.Partitions[i].Outs = map[string]string{}
			}
			if out != "" {
				c.Partitions[i].Outs[other.Dataset] = out
			}
		}
	}
	c.Outs = c.Partitions[0].Outs
	return nil
}

func (a *attempt) isDirect() bool { return a.dataset.Job.Direct }

// locations gives ids for the partitions that have no path.
func (a *attempt) locations(ctx context.Context, read Read) ([]string, error) {
	s, err := a.source(read)
	if err != nil {
		return nil, err
	}
	if lister, ok := s.(store.Lister); ok {
		return lister.Locations(ctx, a.selection(read))
	}
	var ids []string
	cal := a.project.Datasets[read.Dataset].Calendar
	for _, slice := range read.Slices {
		for ordinal := slice.Periods.Lo; ordinal < slice.Periods.Hi; ordinal++ {
			var parts []string
			if cal != nil {
				parts = append(parts, cal.ID(ordinal))
			}
			for _, value := range slice.Keys {
				parts = append(parts, strings.ReplaceAll(partition.Escape(value), "\n", "%0A"))
			}
			if parts == nil {
				parts = []string{partition.NoPartition}
			}
			ids = append(ids, strings.Join(parts, "|"))
		}
	}
	return ids, nil
}

// outs returns where the job is to write each partition, or "" where it has no place.
func (a *attempt) outs() ([]string, error) {
	outs := make([]string, len(a.Partitions))
	stager, hasPaths := a.output.(store.Stager)
	if hasPaths && !a.dataset.Job.Direct {
		outputs, err := stager.Stage(a.target())
		for i, output := range outputs {
			outs[i] = output.Path
		}
		return outs, err
	}
	for i := range outs {
		ordinal := a.Periods.Lo + int64(i)
		if hasPaths {
			var err error
			if outs[i], err = stager.Direct(a.Keys, ordinal); err != nil {
				return nil, err
			}
		} else if a.output != nil {
			outs[i] = a.output.Locate(a.Keys, ordinal)
		}
	}
	return outs, nil
}
