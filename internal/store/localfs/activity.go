package localfs

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/store"
)

// AddActivity takes in one file. The order of files does not matter.
func AddActivity(a *store.Activity, name string, stat *unix.Stat_t) {
	seed := xxh3.HashString(name)
	a.Times += hashNumbers(seed, stat.Ino, uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano()))
	a.Sizes += hashNumbers(seed, uint64(stat.Size), uint64(stat.Nlink)) //nolint:unconvert // narrower on macOS
}

func hashNumbers(seed uint64, numbers ...uint64) uint64 {
	data := make([]byte, 0, 32)
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	return xxh3.HashSeed(data, seed)
}
