package build

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/ledger"
)

const gitTimeout = 2 * time.Second

// provenanceOf says who is building a project. What cannot be found out is left blank.
func provenanceOf(ctx context.Context, root string) (p ledger.Provenance) {
	if current, err := user.Current(); err == nil {
		p.User = current.Username
	}
	p.Host, _ = os.Hostname()
	if !inRepository(root) {
		return p
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	if commit, err := exec.CommandContext(ctx, "git", "-C", root, "rev-parse", "--verify", "-q", "HEAD").Output(); err == nil {
		p.Commit = strings.TrimSpace(string(commit))
	}
	return p
}

// inRepository spares a project outside git the start of a process.
func inRepository(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		return true
	}
	parent := filepath.Dir(dir)
	return parent != dir && inRepository(parent)
}
