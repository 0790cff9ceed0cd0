package s3

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
)

// requestsAtOnce bounds the requests of one upload, download or clean-up.
const requestsAtOnce = 8

// limits is how long a request may take, in the store's timeouts.
type limits struct {
	answer time.Duration // for each try
	busy   time.Duration // after which a busy server is not asked again
}

var (
	reading = limits{answer: 1, busy: 1}
	// A partition is missing while it is replaced, so that work is not given up lightly.
	removing = limits{answer: 1, busy: 4}
	writing  = limits{answer: store.TransferFactor, busy: 4}
)

// bucket is one bucket, in whichever region it is.
type bucket struct {
	name    string
	clients *clients
}

// request must be safe to repeat.
type request func(context.Context, *s3.Client) error

// call makes a request, and repeats it while the server says that it is busy.
func (b bucket) call(ctx context.Context, within limits, send request) error {
	outcome := b.try(ctx, within.answer, send)
	if !isBusy(outcome) {
		return explain(outcome)
	}
	err := store.WithTimeout(ctx, within.busy, func(patience context.Context) error {
		for pause := 100 * time.Millisecond; isBusy(outcome); pause = min(2*pause, 2*time.Second) {
			select {
			case <-time.After(pause + rand.N(pause)):
				outcome = b.try(ctx, within.answer, send)
			case <-patience.Done():
				return nil // the server's refusal says more than a timeout would
			}
		}
		return nil
	})
	return cmp.Or(err, explain(outcome))
}

// try makes a request, and makes it again if the server names another region.
func (b bucket) try(ctx context.Context, timeouts time.Duration, send request) error {
	return store.WithTimeout(ctx, timeouts, func(ctx context.Context) error {
		api, err := b.clients.of(b.name)
		if err != nil {
			return err
		}
		err = send(ctx, api)
		region := regionIn(err)
		if region == "" || region == api.Options().Region {
			return err
		}
		b.clients.regions.Store(b.name, region)
		if api, err = b.clients.of(b.name); err != nil {
			return err
		}
		return send(ctx, api)
	})
}

// responseIn returns the server's answer to a request that failed. It is empty if none came.
func responseIn(err error) *http.Response {
	failure, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || failure.Response == nil || failure.Response.Response == nil {
		return &http.Response{}
	}
	return failure.Response.Response
}

func regionIn(err error) string { return responseIn(err).Header.Get("X-Amz-Bucket-Region") }

func isBusy(err error) bool {
	busy := []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}
	// A copy fails under status 200, since its answer begins before it ends.
	return slices.Contains(busy, responseIn(err).StatusCode) || isRefusal(err, "SlowDown", "InternalError")
}

// isRefusal reports whether the server refused a request with one of some codes.
func isRefusal(err error, codes ...string) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode())
}

// explain cuts a refusal down to the server's own words, and adds the likely fix.
func explain(err error) error {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	failure := fault.Storagef("%w", refusal)
	switch {
	case isRefusal(err, "AccessDenied", "Forbidden", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken"):
		failure.Fix = "check the AWS keys, and that they may list and read the path, and write to it for an output"
	case isRefusal(err, "KeyTooLongError"):
		failure.Kind = fault.Unmet
		failure.Fix = "shorten the key's value, or the names of the job's files"
	case isRefusal(err, "NoSuchBucket", "PermanentRedirect", "AuthorizationHeaderMalformed"):
		failure.Fix = "check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL"
	case isBusy(err):
		failure.Fix = "the server stayed busy; try again with a lower -j, or raise PARTITA_STORE_TIMEOUT"
	}
	return failure
}

func (b bucket) remove(ctx context.Context, key string) error {
	return b.call(ctx, removing, func(ctx context.Context, api *s3.Client) error {
		_, err := api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
		if isRefusal(err, "NoSuchKey") { // Google Cloud Storage says so, where S3 succeeds
			return nil
		}
		return err
	})
}

func (b bucket) removeAll(ctx context.Context, objects []object) error {
	return inParallel(ctx, objects, func(ctx context.Context, o object) error { return b.remove(ctx, o.key) })
}

func inParallel[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, item := range items {
		group.Go(func() error { return f(ctx, item) })
	}
	return group.Wait()
}
