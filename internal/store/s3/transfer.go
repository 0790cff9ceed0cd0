package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store/localfs"
)

const mostParts = 10_000

// Tests lower these.
var (
	// largestRequest is the most that S3 takes in one upload or copy. Up to it, an ETag is a hash of the bytes alone.
	largestRequest int64 = 5 << 30
	partSize       int64 = 512 << 20
)

func (b bucket) upload(ctx context.Context, key, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return localfs.Confine(err)
	}
	defer file.Close() //nolint:errcheck // it is only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() <= largestRequest {
		return b.call(ctx, writing, func(ctx context.Context, api *s3.Client) error {
			body := io.NewSectionReader(file, 0, info.Size())
			_, err := api.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: body})
			return err
		})
	}
	return b.writeInParts(ctx, key, info.Size(), func(ctx context.Context, api *s3.Client, p part) (*string, error) {
		body := io.NewSectionReader(file, p.offset, p.size)
		input := &s3.UploadPartInput{Bucket: &b.name, Key: &key, UploadId: p.upload, PartNumber: &p.number, Body: body}
		answer, err := api.UploadPart(ctx, input, withoutChecksum)
		if err != nil {
			return nil, err
		}
		return answer.ETag, nil
	})
}

// withoutChecksum is for parts, whose checksums S3 refuses unless their upload began by naming one.
func withoutChecksum(o *s3.Options) {
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
}

func (b bucket) copy(ctx context.Context, from object, to string) error {
	source := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(b.name + "/" + from.key))
	if from.size <= largestRequest {
		return b.call(ctx, writing, func(ctx context.Context, api *s3.Client) error {
			_, err := api.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &b.name, Key: &to, CopySource: &source})
			return err
		})
	}
	return b.writeInParts(ctx, to, from.size, func(ctx context.Context, api *s3.Client, p part) (*string, error) {
		answer, err := api.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &b.name, Key: &to, UploadId: p.upload, PartNumber: &p.number,
			CopySource: &source, CopySourceRange: aws.String(fmt.Sprintf("bytes=%d-%d", p.offset, p.offset+p.size-1)),
		})
		if err != nil {
			return nil, err
		}
		if answer.CopyPartResult == nil {
			return nil, errors.New("the server cannot copy an object in parts")
		}
		return answer.CopyPartResult.ETag, nil
	})
}

// part is a range of an object that is written in several requests.
type part struct {
	upload       *string
	number       int32
	offset, size int64
}

// partWriter returns the part's ETag.
type partWriter func(context.Context, *s3.Client, part) (*string, error)

// writeInParts makes an object, which appears only once it is whole. The SDK's transfer manager cannot copy.
func (b bucket) writeInParts(ctx context.Context, key string, size int64, write partWriter) error {
	if size > mostParts*partSize {
		return fault.New(fault.Unmet, "a file has more than %d GiB", mostParts*partSize>>30).
			WithFix("split it into several files, in a folder with a marker")
	}
	var upload *string
	err := b.call(ctx, writing, func(ctx context.Context, api *s3.Client) error {
		answer, err := api.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key})
		if err == nil {
			upload = answer.UploadId
		}
		return err
	})
	if err != nil {
		return err
	}
	var parts []part
	for offset := int64(0); offset < size; offset += partSize {
		parts = append(parts, part{upload, int32(len(parts) + 1), offset, min(partSize, size-offset)})
	}
	if err = b.completeUpload(ctx, key, parts, write); err != nil {
		// The first error is the one to tell, and no listing shows parts that are left.
		_ = b.call(context.WithoutCancel(ctx), reading, func(ctx context.Context, api *s3.Client) error {
			input := &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: upload}
			_, err := api.AbortMultipartUpload(ctx, input)
			return err
		})
	}
	return err
}

func (b bucket) completeUpload(ctx context.Context, key string, parts []part, write partWriter) error {
	written := make([]types.CompletedPart, len(parts))
	err := inParallel(ctx, parts, func(ctx context.Context, p part) error {
		return b.call(ctx, writing, func(ctx context.Context, api *s3.Client) error {
			etag, err := write(ctx, api, p)
			written[p.number-1] = types.CompletedPart{PartNumber: &p.number, ETag: etag}
			return err
		})
	})
	if err != nil {
		return err
	}
	return b.call(ctx, writing, func(ctx context.Context, api *s3.Client) error {
		_, err := api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &b.name, Key: &key, UploadId: parts[0].upload,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: written},
		})
		return err
	})
}

func (b bucket) download(ctx context.Context, o object, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(b.get(ctx, file, o.key, nil), file.Close())
}

// get copies an object, or a range of its bytes. It gives up when the server has sent nothing for one timeout,
// however large the object.
func (b bucket) get(ctx context.Context, to io.Writer, key string, byteRange *string) error {
	const chunk = 1 << 20
	transfer, stop := context.WithCancel(ctx)
	defer stop()
	var body io.ReadCloser
	step := func(f func(*s3.Client) error) error {
		return b.call(ctx, reading, func(limited context.Context, api *s3.Client) error {
			defer context.AfterFunc(limited, stop)()
			return f(api)
		})
	}
	err := step(func(api *s3.Client) error {
		answer, err := api.GetObject(transfer, &s3.GetObjectInput{Bucket: &b.name, Key: &key, Range: byteRange})
		if err == nil {
			body = answer.Body
		}
		return err
	})
	for more := true; more && err == nil; {
		err = step(func(*s3.Client) error {
			n, err := io.Copy(to, io.LimitReader(body, chunk))
			more = n == chunk
			return err
		})
	}
	if body != nil {
		err = errors.Join(err, body.Close())
	}
	return err
}
