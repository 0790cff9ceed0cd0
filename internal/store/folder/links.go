package folder

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// checkLinks refuses a staged output that would vanish or change on being moved to its place.
func (f *folderStore) checkLinks(staged, place string) error {
	return filepath.WalkDir(staged, func(link string, e fs.DirEntry, err error) error {
		if err != nil || e.Type()&fs.ModeSymlink == 0 {
			return localfs.UnlessGone(err)
		}
		target, err := os.Readlink(link)
		if err != nil {
			return err
		}
		inside := link[len(staged):]
		if f.linkSurvives(staged, place, inside, target) {
			return nil
		}
		// No reader misses a hidden link that already leads nowhere, such as a lock.
		if !pathstore.IsData(inside) && !localfs.Exists(link) {
			return nil
		}
		return fault.New(fault.Unmet, "the job made PARTITA_OUT%s a link to %s, which publishing would break",
			inside, target).WithFix("copy the file, or link by an absolute path to one outside the partition")
	})
}

// linkSurvives reports whether a link will lead to the same content from its place as it does now.
func (f *folderStore) linkSurvives(staged, place, inside, target string) bool {
	if !localfs.Exists(staged + inside) {
		return false
	}
	if staysInside(inside, target) {
		return true
	}
	resolve := f.Set.Project().Resolve
	// unfollowed resolves all of a path but its last name, which may be a link itself.
	unfollowed := func(path string) string { return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path)) }
	staged, place = unfollowed(staged), unfollowed(place)
	later := filepath.Clean(target)
	if !filepath.IsAbs(target) {
		later = filepath.Join(filepath.Dir(place+inside), target)
	}
	now := resolve(staged + inside)
	for _, path := range []string{now, later, unfollowed(later)} {
		if layout.Within(staged, path) || layout.Within(place, path) {
			return false
		}
	}
	return resolve(later) == now
}
