package duck

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// TemporaryFile returns the path of a file that Release removes.
func (s *Session) TemporaryFile(suffix string) (string, error) {
	path, err := s.engine.scratch.NewPath(suffix)
	s.Defer(func() { _ = os.Remove(path) }) // closing the scratch folder removes what is left
	return path, err
}

// IsPortable reports whether a query reads no Table, and so runs in any Engine.
func IsPortable(query string) bool { return !strings.Contains(query, Table("").String()) }

// Export copies a query's result to a file that lasts until the session is released.
// It returns a statement with which another Engine opens the file, and the table's name there.
func (s *Session) Export(ctx context.Context, query string) (attach, table string, err error) {
	path, err := s.TemporaryFile(".duckdb")
	if err != nil {
		return "", "", err
	}
	catalog := string(s.NewTable())
	attach = fmt.Sprintf("ATTACH %s AS %s", Text(path), catalog)
	table = catalog + ".main.exported"
	lasting := context.WithoutCancel(ctx) // an interrupted ATTACH might yet have worked
	if err := s.Exec(lasting, attach); err != nil {
		return "", "", err
	}
	err = s.Exec(ctx, "CREATE TABLE "+table+" AS "+query)
	return attach + " (READ_ONLY)", table, errors.Join(err, s.Exec(lasting, "DETACH "+catalog))
}
