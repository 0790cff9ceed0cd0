// Package proc runs users' programs so that nothing they start outlives them.
package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// grace is how long a process group has to end, once asked to or once its leader has.
const grace = 2 * time.Second

// Command prepares a program to run in dir, in a process group of its own,
// which gets SIGTERM when ctx ends. End it with Wait.
func Command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = dir, groupAttributes(), grace
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// Shell is Command for a line of POSIX shell.
func Shell(ctx context.Context, dir, line string) *exec.Cmd {
	return Command(ctx, dir, "/bin/sh", "-c", line)
}

// Run starts a command and waits for it.
func Run(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	return Wait(cmd)
}

// RunGuarded is Run for a command whose children must not outlive this process even if it is killed, at the cost of
// a second process. That waits for a pipe from this one to close, and then kills the command's group.
func RunGuarded(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	guard := exec.Command("/bin/sh", "-c", `read -r line; kill -s KILL -- "-$1"`, "guard", strconv.Itoa(cmd.Process.Pid))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that Ctrl-C does not reach it
	lifeline, err := guard.StdinPipe()
	if err != nil || guard.Start() != nil {
		return Wait(cmd) // the job is running, and is worth more than its guard
	}
	err = Wait(cmd)
	_ = guard.Process.Kill()
	_ = guard.Wait() // it was killed
	runtime.KeepAlive(lifeline)
	return err
}

// Wait waits for a command, then kills whatever it left running in its group.
func Wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails when the group is already empty
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // it succeeded, and only a stray child kept its output open
	}
	return err
}

// Environ is this process's environment less the variables that describe a
// task, which a Partita run from inside a job would otherwise pass on.
func Environ() []string {
	return slices.Clip(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(name, "PARTITA_")
		return ours && (strings.HasPrefix(name, "KEY_") || strings.HasPrefix(name, "INPUT_") || strings.HasPrefix(name, "VAR_") ||
			slices.Contains([]string{"DATASET", "PARTITION", "START", "END", "DSTART", "DEND", "OUT", "CONTEXT", "ASSETS", "ENV"}, name))
	}))
}
