package store_test

import (
	"fmt"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// With no format, a manifest counts as data, as every stray file did in earlier releases.
func checkFormerSignature(f *storetest.Fixture, root string, write func(name, content string)) {
	write("raw/2024-03-01/a.csv", "n\n1\n")
	write("raw/2024-03-01/manifest.json", "{}")
	settings := fmt.Sprintf(`grain: day, path: "%sraw/{date}"`, root)
	signatures := func(more string) (now, former uint64) {
		f.Declare(settings+more, "")
		_, s := f.Open()
		found, err := f.Scan(s)
		f.Must(err)
		former, _ = s.(store.Rebaser).FormerSigns(nil, f.March(1, 1).Lo)
		return found["2024-03-01"], former
	}
	recorded, _ := signatures("")
	if now, former := signatures(", format: csv"); now == recorded || former != recorded {
		f.Errorf("recorded as %x, it is now %x, and was taken to have been %x", recorded, now, former)
	}
	write("raw/2024-03-01/a.csv", "n\n22\n")
	if _, former := signatures(", format: csv"); former == recorded {
		f.Error("a partition that has changed since would be rebased")
	}
}

func TestAPartitionThatWasRecordedWithItsStraysIsKnownAgain(t *testing.T) {
	t.Run("folder", func(t *testing.T) {
		f := storetest.New(t)
		checkFormerSignature(f, "", f.Write)
	})
	t.Run("s3", func(t *testing.T) {
		server := testserver.StartS3(t)
		testserver.UseS3(t, server.Endpoint)
		checkFormerSignature(storetest.New(t), "s3://lake/", server.Put)
	})
}
