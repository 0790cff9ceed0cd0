package scaffold

import (
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/partita-dev/partita/examples"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

const starter = `# Try: partita plan, partita build, partita status.
timezone: UTC
start: %s # the first day of every dataset

datasets:
  # A shell job. What it writes to $PARTITA_OUT becomes the partition.
  # For data that someone else delivers, leave out run and keep the path.
  visits:
    grain: day
    keys: {site: [blog, shop]}
    path: out/visits/site={site}/dt={date}/visits.csv
    run: printf 'page,views\nhome,3\nabout,1\n' > "$PARTITA_OUT"

  # A query. Each input is a view of just the partitions that it needs:
  # here, this day and the two before it, for every site.
  recent_views:
    grain: day
    inputs:
      visits: {time: {from: 2d}}
    path: out/recent_views/{date}.csv
    format: csv
    sql: select page, sum(views) as views from visits group by page order by page
`

// Starter writes a small project that has a week to build at once, and returns the files written.
func Starter(dir string, now time.Time) ([]string, error) {
	start := now.UTC().AddDate(0, 0, -7).Format(time.DateOnly)
	return Write(dir, map[string][]byte{project.FileName: fmt.Appendf(nil, starter, start)})
}

// Example unpacks one of examples.Names, and returns the files written.
func Example(dir, name string) ([]string, error) {
	if !slices.Contains(examples.Names, name) {
		return nil, fault.Usagef("there is no example named %q", name).WithFix("%s", fault.Suggest(name, examples.Names))
	}
	files := map[string][]byte{}
	err := fs.WalkDir(examples.Files, name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path[len(name)+1:]], err = examples.Files.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return Write(dir, files)
}
