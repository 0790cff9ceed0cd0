package s3

import "testing"

// LimitRequests makes objects over a size go in parts of that size.
func LimitRequests(t *testing.T, size int64) {
	largest, part := largestRequest, partSize
	t.Cleanup(func() { largestRequest, partSize = largest, part })
	largestRequest, partSize = size, size
}
