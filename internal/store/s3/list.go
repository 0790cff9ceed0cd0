package s3

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// object is one entry of a listing.
type object struct {
	key  string
	size int64
	etag string
}

// list visits the objects whose keys start with a prefix, in any order.
func (b bucket) list(ctx context.Context, prefix string, visit func(object) error) error {
	folder := prefix[:strings.LastIndexByte(prefix, '/')+1]
	if folder == prefix || !b.isDirectoryBucket() {
		return b.listPages(ctx, keyRange{prefix: prefix}, visit)
	}
	return b.listByFolder(ctx, folder, prefix, visit)
}

// isDirectoryBucket reports whether the bucket takes only prefixes that end in a slash. AWS reserves these endings.
func (b bucket) isDirectoryBucket() bool {
	return strings.HasSuffix(b.name, "--x-s3") || strings.HasSuffix(b.name, "--xa-s3")
}

// listByFolder finds what starts with a prefix by listing only the folder that it lies in, and those below that.
func (b bucket) listByFolder(ctx context.Context, folder, prefix string, visit func(object) error) error {
	// Past this many, one listing of the whole folder is likely to take fewer requests.
	const mostSubfolders = 40
	var subfolders []string
	noteSubfolder := func(name string) {
		if strings.HasPrefix(name, prefix) {
			subfolders = append(subfolders, name)
		}
	}
	visitWanted := func(o object) error {
		if !strings.HasPrefix(o.key, prefix) {
			return nil
		}
		return visit(o)
	}
	if err := b.listPages(ctx, keyRange{prefix: folder, subfolder: noteSubfolder}, visitWanted); err != nil {
		return err
	}
	if len(subfolders) > mostSubfolders {
		return b.listPages(ctx, keyRange{prefix: folder}, func(o object) error {
			if !strings.Contains(o.key[len(folder):], "/") { // it has been visited
				return nil
			}
			return visitWanted(o)
		})
	}
	for _, subfolder := range subfolders {
		if err := b.listPages(ctx, keyRange{prefix: subfolder}, visit); err != nil {
			return err
		}
	}
	return nil
}

// keyRange says which objects to list.
type keyRange struct {
	prefix string
	// after, if set, is a key up to which none is wanted.
	after string
	// subfolder, if set, is told of those in the prefix's folder, and the listing goes no deeper.
	subfolder func(string)
}

// listPages asks for a thousand objects at a time.
func (b bucket) listPages(ctx context.Context, from keyRange, visit func(object) error) error {
	// XML cannot hold control characters, so one key with any would spoil a page that is not encoded.
	input := &s3.ListObjectsV2Input{
		Bucket: &b.name, Prefix: &from.prefix, MaxKeys: aws.Int32(1000), EncodingType: types.EncodingTypeUrl,
	}
	if from.after != "" {
		input.StartAfter = &from.after
	}
	if from.subfolder != nil {
		input.Delimiter = aws.String("/")
	}
	for {
		page, err := b.page(ctx, input)
		if err != nil {
			return err
		}
		for _, o := range page.Contents {
			etag := strings.Trim(aws.ToString(o.ETag), `"`)
			if err := visit(object{keyIn(page, o.Key), aws.ToInt64(o.Size), etag}); err != nil {
				return err
			}
		}
		if from.subfolder != nil {
			for _, subfolder := range page.CommonPrefixes {
				from.subfolder(keyIn(page, subfolder.Prefix))
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		next := aws.ToString(page.NextContinuationToken)
		if next == "" || next == aws.ToString(input.ContinuationToken) {
			return errors.New("the server cut a listing short")
		}
		input.ContinuationToken = &next
	}
}

func (b bucket) page(ctx context.Context, input *s3.ListObjectsV2Input) (page *s3.ListObjectsV2Output, err error) {
	err = b.call(ctx, reading, func(ctx context.Context, api *s3.Client) (err error) {
		page, err = api.ListObjectsV2(ctx, input)
		return err
	})
	if err == nil && page.IsTruncated == nil && page.Name == nil && len(page.Contents) == 0 {
		err = errors.New("the server's answer is not a listing")
	}
	return page, err
}

// keyIn decodes a key of a page, if the server says that it has encoded them.
func keyIn(page *s3.ListObjectsV2Output, key *string) string {
	if page.EncodingType == types.EncodingTypeUrl {
		if decoded, err := url.QueryUnescape(aws.ToString(key)); err == nil {
			return decoded
		}
	}
	return aws.ToString(key)
}

func (b bucket) objects(ctx context.Context, prefix string) (all []object, err error) {
	err = b.list(ctx, prefix, func(o object) error {
		all = append(all, o)
		return nil
	})
	return all, err
}
