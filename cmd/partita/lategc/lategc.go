// Package lategc lets a short command finish without collecting garbage at all. It is a package of its own so as to be
// initialised before the libraries, whose own initialisation would otherwise set off a collection.
package lategc

import (
	"runtime"
	"runtime/debug"
)

func init() {
	usual := debug.SetGCPercent(600)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
