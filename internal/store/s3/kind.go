// Package s3 keeps each partition in objects of a bucket.
package s3

import (
	"github.com/partita-dev/partita/internal/store"
)

// Kind is a `path:` in S3.
var Kind = &store.Kind{
	Key:      "path",
	Remote:   true,
	Scheme:   "s3://",
	Form:     store.Template,
	Expands:  true,
	Options:  append([]string{"marker"}, store.FileOptions...),
	Identity: store.PathIdentity,
	Open:     newBucketStore,

	Commands:     store.Staged,
	TakesQueries: true,
	Queryable:    true,
	SetsAside:    true,
}
