package store

import "golang.org/x/sys/unix"

// readFolder appends the entries of an open folder.
func readFolder(fd int, buffer []byte, entries []dirEntry) ([]dirEntry, error) {
	for {
		n, err := unix.ReadDirent(fd, buffer)
		if err != nil || n == 0 {
			return entries, err
		}
		_, _, names := unix.ParseDirent(buffer[:n], -1, nil)
		for _, name := range names {
			entries = append(entries, dirEntry{name: name})
		}
	}
}

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func syncFileSystem(fd int) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	return err
}
