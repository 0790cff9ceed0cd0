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
	defaultTimeout = 30 * time.Second
	// TimeoutVariable overrides it, for the ledger's server too.
	TimeoutVariable = "PARTITA_STORE_TIMEOUT"
	// TransferFactor stretches the timeout for requests that move data.
	TransferFactor = 60
)

// Timeout returns how long a server or a probe may take over one question.
func Timeout() (time.Duration, error) {
	text := os.Getenv(TimeoutVariable)
	if text == "" {
		return defaultTimeout, nil
	}
	limit, err := calendar.ParseElapsed(text)
	if err != nil || limit <= 0 {
		return 0, fault.Usagef("%s is %q, which is not a length of time", TimeoutVariable, text).
			WithFix("write it as 30s or 5min")
	}
	return limit, nil
}

// WithTimeout gives f a number of timeouts in which to finish.
func WithTimeout(ctx context.Context, factor time.Duration, f func(context.Context) error) error {
	limit, err := Timeout()
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, limit*factor)
	defer cancel()
	err = f(bounded)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return fault.Storagef("timed out: no answer within %s", limit*factor).WithFix("if the store is only slow, raise %s", TimeoutVariable)
	}
	return err
}
