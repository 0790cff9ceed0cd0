package store

import (
	"context"
	"os"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
)

const (
	// defaultTimeout bounds one question to a server or a probe.
	defaultTimeout  = 30 * time.Second
	timeoutVariable = "PARTITA_STORE_TIMEOUT"
	// TransferFactor stretches the timeout for requests that move data.
	TransferFactor = 60
)

// WithTimeout gives f a number of timeouts in which to finish.
func WithTimeout(ctx context.Context, factor time.Duration, f func(context.Context) error) error {
	limit := defaultTimeout
	if text := os.Getenv(timeoutVariable); text != "" {
		var err error
		if limit, err = calendar.ParseElapsed(text); err != nil || limit <= 0 {
			return fault.Usagef("%s is %q, which is not a length of time", timeoutVariable, text).WithFix("write it as 30s or 5min")
		}
	}
	bounded, cancel := context.WithTimeout(ctx, limit*factor)
	defer cancel()
	err := f(bounded)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return fault.Storagef("timed out: no answer within %s", limit*factor).WithFix("if the store is only slow, raise %s", timeoutVariable)
	}
	return err
}
