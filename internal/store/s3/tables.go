package s3

import (
	"context"
	"path"
	"strings"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// refuseTableFormats looks for the logs of versioned tables, which lie outside any narrow listing.
func (s *bucketStore) refuseTableFormats(ctx context.Context) error {
	if _, fixed := s.Template.Fixed(0); fixed || s.BuildsAlone() || s.vetted.Load() {
		return nil
	}
	for _, log := range logsAbove(s.prefix) {
		err := s.bucket.list(ctx, log, func(o object) error { return refuseTable(o.key) })
		// Rights often end at the dataset's own prefix.
		if err != nil && !isRefusal(err, "AccessDenied") {
			return err
		}
	}
	s.vetted.Store(true)
	return nil
}

// logsAbove returns where the log of a table would be, if a folder lay in one. It looks no higher than a hidden name.
func logsAbove(folder string) (logs []string) {
	for below := ""; ; {
		for _, log := range localfs.TableLogs {
			logs = append(logs, folder+log+"/")
		}
		if below == "" || below == "data" {
			logs = append(logs, folder+"metadata/")
		}
		if folder == "" {
			return logs
		}
		folder, below = path.Split(strings.TrimSuffix(folder, "/"))
		if layout.Hidden(below) {
			return logs
		}
	}
}

// refuseTable fails if an object, or any folder above it, is a sign of a versioned table.
func refuseTable(key string) error {
	if sign, format := localfs.TableSign(key); sign != "" {
		return localfs.TableError(sign, format)
	}
	return nil
}
