package ledger

import (
	"context"
	"errors"

	"github.com/partita-dev/partita/internal/fault"
)

var errOnlyRead = fault.Storagef("the ledger was opened only to be read")

// OpenToRead opens a ledger that is never written, nor created: one that does not exist is empty.
func OpenToRead(ctx context.Context, location string) (*Ledger, error) {
	if !IsShared(location) {
		return openSQLite(ctx, location, errOnlyRead)
	}
	l, p, err := connectPostgres(location)
	if err != nil {
		return nil, err
	}
	l.readOnly = errOnlyRead
	var exists bool
	err = p.alone(ctx, func(q querier) error { return q.QueryRowContext(ctx, metaExists).Scan(&exists) })
	if err == nil && !exists {
		_ = l.Close() // nothing was written
		return OpenEmpty(ctx)
	}
	if err = l.explain(err); err == nil {
		err = l.checkFormat(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// OpenEmpty returns a ledger that holds nothing, and cannot be written.
func OpenEmpty(ctx context.Context) (*Ledger, error) {
	return inMemory(ctx, &sqliteFile{}, errOnlyRead)
}
