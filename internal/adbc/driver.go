// Package adbc loads an ADBC driver at run time, and offers its connections to database/sql. Rows also pass
// between such a connection and the embedded DuckDB as Arrow.
//
// It calls the driver's C functions itself. Apache's manager for Go needs a C++ compiler, and cannot cancel a statement.
package adbc

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include "abi.h"
*/
import "C"

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unsafe"
)

// function is a place in the table that a driver fills.
type function int

const (
	databaseInit       function = 3
	databaseNew        function = 4
	databaseSetOption  function = 5
	databaseRelease    function = 6
	connectionInit     function = 12
	connectionNew      function = 13
	connectionRelease  function = 16
	statementBind      function = 19
	statementExecute   function = 20
	statementNew       function = 23
	statementRelease   function = 25
	statementSetOption function = 26
	statementSetQuery  function = 27
	explainStream      function = 31
	connectionCancel   function = 39
	statementCancel    function = 49
	statementSetNumber function = 57
	tableLength                 = 58

	version = 1_001_000
)

// library is a loaded driver. It is never unloaded, which a driver written in Go would not survive.
type library struct{ table *[tableLength]unsafe.Pointer }

var (
	librariesMu sync.Mutex
	libraries   = map[location]*library{}
)

func load(at location) (*library, error) {
	librariesMu.Lock()
	defer librariesMu.Unlock()
	if l := libraries[at]; l != nil {
		return l, nil
	}
	path, entry := C.CString(at.path), C.CString(cmp.Or(at.entry, "AdbcDriverInit"))
	defer C.free(unsafe.Pointer(path))
	defer C.free(unsafe.Pointer(entry))
	var why *C.char
	opened := C.open_library(path, &why)
	if opened == nil {
		defer C.free(unsafe.Pointer(why))
		return nil, fmt.Errorf("%s", C.GoString(why))
	}
	initialise := C.dlsym(opened, entry)
	if initialise == nil {
		return nil, fmt.Errorf("%s has no function %s", at.path, C.GoString(entry))
	}
	l := &library{allocate[[tableLength]unsafe.Pointer]()}
	err := attempt(func(f *C.failure) C.uint8_t { return C.call_init(initialise, version, unsafe.Pointer(l.table), f) })
	if err != nil {
		return nil, fmt.Errorf("%s is no driver for ADBC 1.1: %w", at.path, err)
	}
	libraries[at] = l
	return l, nil
}

// allocate returns zeroed memory that C may keep.
func allocate[T any]() *T {
	var value T
	return (*T)(C.calloc(1, C.size_t(unsafe.Sizeof(value))))
}

func free[T any](pointer *T) { C.free(unsafe.Pointer(pointer)) }

// call runs one of the driver's functions on a handle, with up to two more arguments.
func (l *library) call(name function, on *C.handle, arguments ...unsafe.Pointer) error {
	target := l.table[name]
	if target == nil {
		return &Error{Message: "the driver lacks a function that Partita needs"}
	}
	return attempt(func(f *C.failure) C.uint8_t {
		switch len(arguments) {
		case 0:
			return C.call1(target, unsafe.Pointer(on), f)
		case 1:
			return C.call2(target, unsafe.Pointer(on), arguments[0], f)
		}
		return C.call3(target, unsafe.Pointer(on), arguments[0], arguments[1], f)
	})
}

// callWithText is call for arguments that are text.
func (l *library) callWithText(name function, on *C.handle, texts ...string) error {
	var arguments []unsafe.Pointer
	for _, text := range texts {
		if strings.Contains(text, "\x00") { // C would take it for the end
			return &Error{Message: "the text holds a NUL character", SQLState: "22021"}
		}
		argument := unsafe.Pointer(C.CString(text))
		defer C.free(argument)
		arguments = append(arguments, argument)
	}
	return l.call(name, on, arguments...)
}

// hint sets an option of a statement, if the driver knows it. A driver may take a number only as one.
func (l *library) hint(statement *C.handle, name, value string) {
	if l.callWithText(statementSetOption, statement, name, value) == nil || l.table[statementSetNumber] == nil {
		return
	}
	number, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return
	}
	text := C.CString(name)
	defer free(text)
	_ = attempt(func(f *C.failure) C.uint8_t {
		return C.call_number(l.table[statementSetNumber], unsafe.Pointer(statement), text, C.int64_t(number), f)
	})
}

// Error is a driver's failure.
type Error struct {
	Message  string
	SQLState string // or ""
	// Outage is true when the database is out of reach, and not merely refusing a statement.
	Outage bool
}

func (e *Error) Error() string { return e.Message }

func attempt(call func(*C.failure) C.uint8_t) error {
	f := allocate[C.failure]()
	defer free(f)
	status := call(f)
	defer C.release_failure(f)
	if status == 0 {
		return nil
	}
	message := cmp.Or(strings.TrimSpace(C.GoString(f.message)), fmt.Sprint("the driver failed with status ", status))
	return &Error{Message: message, SQLState: stateOf(f)}
}

func stateOf(f *C.failure) string {
	return strings.Trim(C.GoStringN(&f.sqlstate[0], C.int(len(f.sqlstate))), "\x00")
}
