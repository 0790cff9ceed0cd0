package dbt

import (
	"cmp"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/lazy"
)

const importAgain = "move partita.yaml away, and run `dbt parse` and `partita import dbt` again; what has not changed stays fresh"

// Job is one start of dbt, for one node.
type Job struct {
	// Dir is the dbt project's folder.
	Dir string
	// Node is dbt's unique id for it, and Shape is its shape when it was imported.
	Node, Shape string
	Command     []string
}

// otherRows matches the variables by which dbt would build other rows than the command asks for.
var otherRows = lazy.Regexp(`^DBT_(ENGINE_)?(FULL_REFRESH|EMPTY|SAMPLE|EVENT_TIME_START|EVENT_TIME_END|DEFER|FAVOR_STATE)=`)

// Run runs the command in a target folder of its own, so that several can run at once. It fails unless
// dbt has built the node, and the node is still as Partita's project describes it.
func (j Job) Run(log io.Writer) error {
	settings, err := readSettings(j.Dir)
	if err != nil {
		return err
	}
	target, err := os.MkdirTemp("", "partita-dbt-")
	if err != nil {
		return fault.Storagef("cannot make a folder for dbt: %w", err)
	}
	defer os.RemoveAll(target) //nolint:errcheck // it is only scratch
	// dbt checks an earlier parse against the files, and without one is only slower, so these may fail.
	parse, kept := filepath.Join(target, "partial_parse.msgpack"), filepath.Join(settings.targetFolder(), "partita_parse.msgpack")
	_ = copyWhole(kept, parse)
	failure := j.start(target, log)
	_ = copyWhole(parse, kept)

	m, err := readManifest(filepath.Join(target, manifestFile))
	if err != nil {
		return cmp.Or(failure, err)
	}
	// A change of shape is told first, since it may be why dbt failed.
	return cmp.Or(j.checkShape(m), failure, j.checkResult(target))
}

func (j Job) start(target string, log io.Writer) error {
	own := []string{"--project-dir", ".", "--target-path", target, "--log-path", target, "--write-json", "--no-use-colors"}
	cmd := exec.Command(j.Command[0], slices.Concat(j.Command[1:], own)...) // in the job's process group, which an interruption reaches
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.Dir, log, log
	cmd.Env = slices.DeleteFunc(cmd.Environ(), otherRows().MatchString)
	if err := cmd.Run(); err != nil {
		return fault.New(fault.Unmet, "dbt failed: %w", err)
	}
	return nil
}

// copyWhole lets no reader see half of the copy.
func copyWhole(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	hidden := to + "." + rand.Text()
	defer os.Remove(hidden) //nolint:errcheck // it is gone unless the copy failed
	if err := os.WriteFile(hidden, data, 0o600); err != nil {
		return err
	}
	return os.Rename(hidden, to)
}

func (j Job) checkShape(m *manifest) error {
	n := m.Nodes[j.Node]
	if n == nil {
		return fault.New(fault.Unmet, "dbt no longer has %s, or it is disabled", j.Node).WithFix(importAgain)
	}
	if m.shape(n) != j.Shape {
		return fault.New(fault.Unmet, "what %s reads, or how it is built, has changed since it was imported", j.Node).WithFix(importAgain)
	}
	return nil
}

// checkResult is needed because dbt exits 0 when it selects nothing.
func (j Job) checkResult(target string) error {
	var run struct {
		Results []struct {
			ID     string `json:"unique_id"`
			Status string
		}
	}
	if err := readJSON(filepath.Join(target, "run_results.json"), &run); err != nil {
		return fault.New(fault.Unmet, "cannot tell what dbt has built: %w", err)
	}
	for _, result := range run.Results {
		if result.ID == j.Node && result.Status == "success" {
			return nil
		}
	}
	return fault.New(fault.Unmet, "dbt did not build %s", j.Node).WithFix("check the job's --select")
}
