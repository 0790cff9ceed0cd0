package localfs

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"golang.org/x/sys/unix"
)

// The layout of a linux_dirent64.
const (
	direntOffset = 8
	direntLength = 16
	direntType   = 18
	direntName   = 19
)

// readFolder appends the entries of an open folder.
func readFolder(fd int, buffer []byte, entries []DirEntry) ([]DirEntry, error) {
	for {
		n, err := unix.Getdents(fd, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return entries, err
		}
		text, last := string(buffer[:n]), 0 // one allocation serves every name
		for at := 0; at < n; at += int(binary.NativeEndian.Uint16(buffer[at+direntLength:])) {
			name := text[at+direntName:]
			name = name[:strings.IndexByte(name, 0)]
			if name != "." && name != ".." {
				entries = append(entries, DirEntry{name, buffer[at+direntType] == unix.DT_DIR, buffer[at+direntType] == unix.DT_REG})
			}
			last = at
		}
		// No offset can follow the greatest, with which ext4 ends a folder. That saves a call for each.
		if binary.NativeEndian.Uint64(buffer[last+direntOffset:]) == math.MaxInt64 {
			return entries, nil
		}
	}
}
