package probe

import (
	"io"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/fault"
)

const (
	// A probe may print this much on each of stdout and stderr.
	maxBytes = 256 << 20
	// These bound stdout alone.
	maxLines      = 10_000_000
	maxLineLength = 1 << 20

	// grace is how long a probe that has been refused may go on. One that is failing anyway gets to say why.
	grace = time.Second
)

const printLess = "print each partition once, and only those from PARTITA_START to PARTITA_END; or give a narrower spec"

// stopper stops a probe whose output is refused, and keeps the first reason. It is safe for concurrent use.
type stopper struct {
	stop   func()
	once   sync.Once
	reason error
}

func (r *stopper) refuse(reason error) {
	r.once.Do(func() {
		r.reason = reason
		time.AfterFunc(grace, r.stop)
	})
}

// limited passes on a stream of the probe's up to maxBytes, and drops the rest.
type limited struct {
	name    string
	to      io.Writer
	stopper *stopper
	written int
}

func (l *limited) Write(data []byte) (int, error) {
	l.written += len(data)
	if l.written <= maxBytes {
		return l.to.Write(data)
	}
	l.stopper.refuse(fault.Storagef("it printed more than %d MiB on %s", maxBytes>>20, l.name).WithFix(printLess))
	return len(data), nil
}
