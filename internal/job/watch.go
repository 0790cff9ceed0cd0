package job

import (
	"fmt"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/project"
)

// Watch notices edits of the files that are part of a job. It is safe for concurrent use.
type Watch struct {
	files []project.JobFile
	// setsModes is true for a command such as `chmod +x a.sh && ./a.sh`, which moves a ctime on every run.
	setsModes bool

	mu   sync.Mutex
	seen []watchedFile
}

// watchedFile is a file as it was when last hashed.
type watchedFile struct {
	stat   fileStat
	edited bool
}

type fileStat struct {
	inode              uint64
	mtime, ctime, size int64
}

// NewWatch returns a watch on a job's Files.
func NewWatch(j *project.Job) *Watch {
	return &Watch{files: j.Files, setsModes: strings.Contains(j.Run, "chmod"), seen: make([]watchedFile, len(j.Files))}
}

// Look returns a number that moves whenever one of the files is written or replaced, even
// with the same content. edited is a file that is gone or no longer as it was loaded, or "".
func (w *Watch) Look() (activity uint64, edited string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, file := range w.files {
		stat := statFile(file.Path)
		if stat != w.seen[i].stat || stat == (fileStat{}) {
			digest, err := project.HashFile(file.Path)
			w.seen[i] = watchedFile{stat, err != nil || digest != file.Digest}
			if err != nil {
				w.seen[i].stat = fileStat{} // so that the next look tries again
			}
		}
		if w.seen[i].edited && edited == "" {
			edited = file.Path
		}
		if w.setsModes {
			stat.ctime = 0
		}
		activity = xxh3.HashStringSeed(fmt.Sprint(stat), activity)
	}
	return activity, edited
}

// statFile returns zero for a file that is not there.
func statFile(path string) fileStat {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return fileStat{}
	}
	return fileStat{stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Size}
}
