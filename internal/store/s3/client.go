package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

const (
	// largestObject is the most that S3 takes in one upload or copy.
	largestObject = 5 << 30
	// transfersAtOnce bounds the requests of one upload, download or clean-up.
	transfersAtOnce = 8
)

// s3Client makes each request under a timeout. The SDK retries throttled and broken ones.
type s3Client struct{ api *s3.Client }

func newS3Client() (*s3Client, error) {
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings are unusable: %w", err)
	}
	return &s3Client{s3.NewFromConfig(settings, func(o *s3.Options) {
		if o.BaseEndpoint != nil {
			// Other servers seldom have a host name for each bucket, or AWS's newer checksums.
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	})}, nil
}

// bucket is one bucket, reached through a client that opens at first use.
type bucket struct {
	name   string
	client func() (*s3Client, error)
}

// object is one entry of a listing.
type object struct {
	key  string
	size int64
	etag string
}

func (b bucket) call(ctx context.Context, factor time.Duration, f func(context.Context, *s3.Client) error) error {
	client, err := b.client()
	if err != nil {
		return err
	}
	err = store.WithTimeout(ctx, factor, func(ctx context.Context) error { return f(ctx, client.api) })
	var refusal smithy.APIError
	if !errors.As(err, &refusal) {
		return err
	}
	failure := fault.Storagef("%w", refusal)
	switch refusal.ErrorCode() {
	case "AccessDenied", "Forbidden", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken":
		failure.Fix = "check the AWS keys, and that they may list and read the bucket, and write to it for an output"
	case "KeyTooLongError":
		failure.Kind, failure.Fix = fault.Unmet, "shorten the key's value, or the names of the job's files"
	case "NoSuchBucket", "PermanentRedirect":
		failure.Fix = "check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL"
	}
	return failure
}

// isAboutOneObject reports whether a server that has just listed an object refuses to give it.
func isAboutOneObject(err error) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains([]string{"NoSuchKey", "AccessDenied", "InvalidObjectState"}, refusal.ErrorCode())
}

// list visits the objects under a prefix in order, a thousand to a request.
func (b bucket) list(ctx context.Context, prefix string, visit func(object) error) error {
	input := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, MaxKeys: aws.Int32(1000)}
	for {
		var page *s3.ListObjectsV2Output
		err := b.call(ctx, 1, func(ctx context.Context, api *s3.Client) (err error) {
			page, err = api.ListObjectsV2(ctx, input)
			return err
		})
		if err != nil {
			return err
		}
		if page.IsTruncated == nil && page.Name == nil && len(page.Contents) == 0 {
			return errors.New("the server's answer is not a listing")
		}
		for _, o := range page.Contents {
			if err := visit(object{aws.ToString(o.Key), aws.ToInt64(o.Size), strings.Trim(aws.ToString(o.ETag), `"`)}); err != nil {
				return err
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(input.ContinuationToken) {
			return errors.New("the server cut a listing short")
		}
		input.ContinuationToken = page.NextContinuationToken
	}
}

func (b bucket) objects(ctx context.Context, prefix string) (all []object, err error) {
	err = b.list(ctx, prefix, func(o object) error {
		all = append(all, o)
		return nil
	})
	return all, err
}

func (b bucket) upload(ctx context.Context, key, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return localfs.Confine(err)
	}
	info, err := file.Stat()
	if err == nil && info.Size() > largestObject {
		err = fault.New(fault.Unmet, "the job wrote a file of more than 5 GiB").WithFix("split it into several files in a folder with a marker, or use writes: direct")
	}
	if err == nil {
		err = b.call(ctx, store.TransferFactor, func(ctx context.Context, api *s3.Client) error {
			_, err := api.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: file})
			return err
		})
	}
	return errors.Join(err, file.Close())
}

// download gives up when the server has sent nothing for one timeout, however large the object.
func (b bucket) download(ctx context.Context, o object, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	transfer, stop := context.WithCancel(ctx)
	defer stop()
	var body io.ReadCloser
	step := func(f func(*s3.Client) error) error {
		return b.call(ctx, 1, func(limited context.Context, api *s3.Client) error {
			defer context.AfterFunc(limited, stop)()
			return f(api)
		})
	}
	err = step(func(api *s3.Client) error {
		answer, err := api.GetObject(transfer, &s3.GetObjectInput{Bucket: &b.name, Key: &o.key})
		if err == nil {
			body = answer.Body
		}
		return err
	})
	for more := true; more && err == nil; {
		err = step(func(*s3.Client) error {
			n, err := io.Copy(file, io.LimitReader(body, 1<<20))
			more = n == 1<<20
			return err
		})
	}
	if body != nil {
		err = errors.Join(err, body.Close())
	}
	return errors.Join(err, file.Close())
}

func (b bucket) copy(ctx context.Context, from, to string) error {
	names := strings.Split(b.name+"/"+from, "/")
	for i, name := range names {
		names[i] = strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	}
	return b.call(ctx, store.TransferFactor, func(ctx context.Context, api *s3.Client) error {
		_, err := api.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &b.name, Key: &to, CopySource: aws.String(strings.Join(names, "/"))})
		return err
	})
}

func (b bucket) remove(ctx context.Context, key string) error {
	return b.call(ctx, 1, func(ctx context.Context, api *s3.Client) error {
		_, err := api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
		return err
	})
}

func (b bucket) removeAll(ctx context.Context, objects []object) error {
	return inParallel(ctx, objects, func(ctx context.Context, o object) error { return b.remove(ctx, o.key) })
}

func inParallel[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfersAtOnce)
	for _, item := range items {
		group.Go(func() error { return f(ctx, item) })
	}
	return group.Wait()
}
