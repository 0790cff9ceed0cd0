package localfs

import "golang.org/x/sys/unix"

// readFolder appends the entries of an open folder.
func readFolder(fd int, buffer []byte, entries []DirEntry) ([]DirEntry, error) {
	for {
		n, err := unix.ReadDirent(fd, buffer)
		if err != nil || n == 0 {
			return entries, err
		}
		_, _, names := unix.ParseDirent(buffer[:n], -1, nil)
		for _, name := range names {
			entries = append(entries, DirEntry{Name: name})
		}
	}
}
