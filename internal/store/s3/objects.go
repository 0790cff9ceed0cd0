package s3

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/partita-dev/partita/internal/store"
)

// Objects reads objects by their URLs, for stores whose own logs name their files.
type Objects struct{ clients *clients }

// Access is a way into S3 that a catalog hands out. What is empty comes from the environment.
type Access struct {
	Endpoint, Region string
	// Keys is asked before each request, unless it is nil.
	Keys aws.CredentialsProvider
}

// ObjectsOf reads with the keys in the environment.
func ObjectsOf(set *store.Set) Objects {
	return Objects{store.Shared(set, clientsKey{}, newClients)}
}

type accessKey struct{ dataset, endpoint, region string }

// ObjectsWith reads as a catalog says. A dataset keeps the Keys that it first gives.
func ObjectsWith(b store.Base, access Access) Objects {
	key := accessKey{b.Dataset.Name, access.Endpoint, access.Region}
	return Objects{store.Shared(b.Set, key, func() *clients { return newClientsWith(access) })}
}

// find takes s3://, and Hadoop's s3a:// and s3n://.
func (o Objects) find(url string) (b bucket, key string) {
	_, rest, _ := strings.Cut(url, "://")
	name, key, _ := strings.Cut(rest, "/")
	return bucket{name, o.clients}, key
}

// List visits the objects directly in a folder whose names sort after some text, in any order.
func (o Objects) List(ctx context.Context, folder, after string, visit func(name string, size int64, etag string)) error {
	b, prefix := o.find(strings.TrimSuffix(folder, "/") + "/")
	from := keyRange{prefix: prefix, subfolder: func(string) {}}
	if after != "" && !b.isDirectoryBucket() { // which has no order
		from.after = prefix + after
	}
	return b.listPages(ctx, from, func(found object) error {
		name := found.key[len(prefix):]
		if name > after {
			visit(name, found.size, found.etag)
		}
		return nil
	})
}

// Copy writes some bytes of an object to a writer: all of them if size is negative.
// The error is fs.ErrNotExist if there is no such object.
func (o Objects) Copy(ctx context.Context, to io.Writer, url string, offset, size int64) error {
	b, key := o.find(url)
	var part *string
	if size >= 0 {
		part = aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+size-1))
	}
	err := b.get(ctx, to, key, part)
	if isRefusal(err, "NoSuchKey") {
		return fs.ErrNotExist
	}
	return err
}

// Walk visits every object below a folder, by the rest of its URL.
func (o Objects) Walk(ctx context.Context, folder string, visit func(below string, size int64) error) error {
	b, prefix := o.find(strings.TrimSuffix(folder, "/") + "/")
	return b.list(ctx, prefix, func(found object) error { return visit(found.key[len(prefix):], found.size) })
}
