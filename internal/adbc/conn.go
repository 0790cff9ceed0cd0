package adbc

// #include "abi.h"
import "C"

import (
	"context"
	"database/sql/driver"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
	"unsafe"
)

// Request is a statement as it is to be sent.
type Request struct {
	Text string
	// Hints are options of the statement that a driver need not know.
	Hints map[string]string
	// Cancel, if set, ends the statement on a server that the driver only stops waiting for.
	Cancel func()
}

// Connector opens connections for database/sql. They take no arguments, and transactions are statements like any other.
type Connector struct {
	// Name is the driver's, or a path from Root.
	Name, Root string
	Options    map[string]string
	// Setup is run on each new connection.
	Setup []string
	// Prepare, if set, is given each statement before it is sent.
	Prepare func(ctx context.Context, text string, wantsRows bool) Request
	// Split, if set, cuts statements apart, for a driver that would run only the first.
	Split func(statements string) []string
	// IsOutage tells a database that is out of reach from one that refuses a statement.
	IsOutage func(*Error) bool
	// WaitsOnlyForRows is true of a driver that waits for a statement only if rows are asked for, and
	// may end those early without a word.
	WaitsOnlyForRows bool
}

// Driver implements driver.Connector.
func (k *Connector) Driver() driver.Driver { return nil }

// Connect implements driver.Connector.
func (k *Connector) Connect(ctx context.Context) (driver.Conn, error) {
	l, err := open(k.Name, k.Root)
	if err != nil {
		return nil, err
	}
	c := &conn{connector: k, library: l, database: allocate[C.handle](), connection: allocate[C.handle]()}
	err = c.await(ctx, nil, c.connect)
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Outage = true
	}
	for i := 0; i < len(k.Setup) && err == nil; i++ {
		_, err = c.ExecContext(ctx, k.Setup[i], nil)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// conn is a connection, with a database handle of its own. A call into a driver cannot be interrupted,
// so each runs apart, and one that outlasts its context is left behind.
type conn struct {
	connector            *Connector
	library              *library
	database, connection *C.handle

	calls sync.WaitGroup
	// isLost is set once it is not to be used again. Calls may then be running still, so what they use is put in held.
	isLost bool
	held   []func()
}

func (c *conn) connect() error {
	if err := c.library.call(databaseNew, c.database); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.connector.Options)) {
		if err := c.library.callWithText(databaseSetOption, c.database, name, c.connector.Options[name]); err != nil {
			return err
		}
	}
	if err := c.library.call(databaseInit, c.database); err != nil {
		return err
	}
	if err := c.library.call(connectionNew, c.connection); err != nil {
		return err
	}
	return c.library.call(connectionInit, c.connection, unsafe.Pointer(c.database))
}

// patience is how long a server is given to cancel a statement, or to close a connection.
const patience = 5 * time.Second

// await runs call until it returns or the context ends. It then runs cancel, unless that is nil, until call returns.
func (c *conn) await(ctx context.Context, cancel func(), call func() error) error {
	if c.isLost {
		return &Error{Message: "the connection was lost", Outage: true}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	var err error
	done := make(chan struct{})
	c.calls.Go(func() {
		defer close(done)
		err = call()
	})
	select {
	case <-done:
		if failure, ok := errors.AsType[*Error](err); ok && c.connector.IsOutage(failure) {
			failure.Outage, c.isLost = true, true
		}
		return err
	case <-ctx.Done():
	}
	c.isLost = true
	if cancel == nil {
		return ctx.Err()
	}
	c.calls.Go(func() {
		for { // the first may come before the statement has started
			cancel()
			if closesWithin(done, patience/10) {
				return
			}
		}
	})
	closesWithin(done, patience)
	return ctx.Err()
}

func closesWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// release frees something once no call can be using it.
func (c *conn) release(f func()) {
	if c.isLost {
		c.held = append(c.held, f)
	} else {
		f()
	}
}

// Close implements driver.Conn. Nothing can be done about a failure to close, and a server ends such a session by itself.
func (c *conn) Close() error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.calls.Wait()
		for _, f := range c.held {
			f()
		}
		if c.connection.owner != nil {
			_ = c.library.call(connectionRelease, c.connection)
		}
		if c.database.owner != nil {
			_ = c.library.call(databaseRelease, c.database)
		}
		free(c.connection)
		free(c.database)
	}()
	if c.isLost {
		closesWithin(done, patience/10)
	} else {
		closesWithin(done, patience)
	}
	return nil
}

// IsValid implements driver.Validator.
func (c *conn) IsValid() bool { return !c.isLost }

// Prepare implements driver.Conn.
func (c *conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

// Begin implements driver.Conn.
func (c *conn) Begin() (driver.Tx, error) { return nil, errors.ErrUnsupported }

// ExecContext implements driver.ExecerContext.
func (c *conn) ExecContext(ctx context.Context, text string, arguments []driver.NamedValue) (driver.Result, error) {
	if len(arguments) > 0 {
		return nil, errors.ErrUnsupported
	}
	statements := []string{text}
	if c.connector.Split != nil {
		statements = c.connector.Split(text)
	}
	for _, statement := range statements {
		s, err := c.execute(ctx, statement, false)
		if err != nil {
			return nil, err
		}
		s.close()
	}
	return driver.ResultNoRows, nil
}

// QueryContext implements driver.QueryerContext.
func (c *conn) QueryContext(ctx context.Context, text string, arguments []driver.NamedValue) (driver.Rows, error) {
	if len(arguments) > 0 {
		return nil, errors.ErrUnsupported
	}
	s, err := c.execute(ctx, text, true)
	if err != nil {
		return nil, err
	}
	return &rows{ctx: ctx, statement: s}, nil
}
