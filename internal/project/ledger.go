package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/secret"
)

var (
	urlScheme = lazy.Regexp(`^[A-Za-z][A-Za-z0-9+.-]+:`)
	// keywordAddress is PostgreSQL's other way to spell an address.
	keywordAddress = lazy.Regexp(`(^|\s)(host|hostaddr|port|dbname|user|password|service)\s*=`)
)

// readLedger repeats no value in its messages, since one may hold a secret.
func (r reader) readLedger(f field) {
	const fix = "write postgres://USER@HOST/DATABASE, or an SQLite file's path, such as ../state/ledger.db"
	address, ok := r.readURL(f, urlKeys)
	switch {
	case !ok || address == "":
	case secret.BreaksURL(address):
		r.fail(f.node, "the ledger's URL has a character that must be encoded", encodingFix)
	case strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://"):
		r.project.Ledger = address
	case urlScheme().MatchString(address) || strings.Contains(address, "://") || keywordAddress().MatchString(address):
		r.fail(f.node, "ledger is not a PostgreSQL URL, nor a file's path", fix)
	case strings.HasSuffix(address, "/") || r.isFolder(address):
		r.fail(f.node, "ledger names a folder", "name a file in it, such as ledger.db")
	default:
		r.project.Ledger = r.absolute(address)
	}
}

// LedgerFile returns the file that `ledger: PATH` names, or "".
func (p *Project) LedgerFile() string {
	if filepath.IsAbs(p.Ledger) {
		return p.Ledger
	}
	return ""
}

// IsLedgerFile reports whether a path is LedgerFile, or one that SQLite keeps beside it.
func (p *Project) IsLedgerFile(path string) bool {
	suffix, ok := strings.CutPrefix(path, p.LedgerFile())
	return ok && p.LedgerFile() != "" && slices.Contains([]string{"", "-wal", "-shm", "-journal"}, suffix)
}
