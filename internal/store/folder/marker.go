package folder

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/store/localfs"
)

// lacksRootMarker reports whether the root should hold a marker and does not, so that no partition exists.
func (f *folderStore) lacksRootMarker() (bool, error) {
	if f.RootMarker == "" {
		return false, nil
	}
	var stat unix.Stat_t
	err := localfs.StatAt(unix.AT_FDCWD, filepath.Join(f.root, f.RootMarker), &stat)
	return err != nil, localfs.UnlessGone(err)
}

// addRootMarker writes the root's marker, if that is lacking.
func (f *folderStore) addRootMarker() error {
	lacking, err := f.lacksRootMarker()
	if err != nil || !lacking {
		return err
	}
	return os.WriteFile(filepath.Join(f.root, f.RootMarker), nil, 0o666)
}
