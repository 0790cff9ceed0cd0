// Package project reads partita.yaml and the files that it names.
package project

import (
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
)

// FileName is the project file's name.
const FileName = "partita.yaml"

// Project is a loaded and checked project.
type Project struct {
	Root     string // absolute
	Model    *graph.Model
	Datasets map[string]*Dataset
	// Zone is the project's own time zone, in which --now is read.
	Zone *calendar.Zone
	// Files are all the files that loading read, absolute, so that a server can notice edits.
	Files []string
	// Warnings are what `check` shows without failing, each with its place and fix.
	// It is a function because finding them costs time that other commands need not spend.
	Warnings func() []*fault.Error

	Ledger   string // a PostgreSQL URL, the absolute path of an SQLite file, or "" for one under .partita
	Executor *Executor
	Notify   []Webhook
	History  History
	// Vars are those at the top of the project file.
	Vars Vars

	Environments Environments
	// Environment is nil for production.
	Environment *Environment

	secrets []string
	mask    *secret.Mask
}

// Executor sends tasks to Temporal.
type Executor struct {
	Temporal  string // HOST:PORT
	Namespace string // "default" unless set
	Queue     string // "partita" unless set
	TLS       bool
	APIKey    string
}

// History is `history: {builds: 200, days: 30}`: a build's record and logs go
// once it is both beyond the newest Builds and older than Days.
type History struct {
	Builds int
	Days   int
}

// Dataset is one entry of `datasets`.
type Dataset struct {
	*graph.Definition
	// File is the file that declares it, relative to the root.
	File string
	// Calendar is nil for a dataset that is not partitioned by time.
	Calendar    *calendar.Calendar
	Description string
	Owner       string
	Labels      map[string]string
	Store       store.Settings
	Job         *Job // nil for a source or a composite
	Checks      check.Suite
	// Vars are its own, over its file's and the project's, and its value of for_each as "each".
	Vars Vars

	env          []string // NAME=VALUE; no hash, ledger or message may hold the values
	shortSecrets []string
	origins      map[string]origin // of its queries, by their text
}

// Job is how a dataset is built. Exactly one of Run and SQL is set.
type Job struct {
	Run    string
	SQL    string // the text of sql or sql_file
	Assets string // a folder, relative to the root
	// EachDay is `each_day`: the command runs once for each day of its window.
	EachDay bool
	// Exclusive is `exclusive`: the command has the DuckDB file of its connection to itself.
	Exclusive bool
	// ExecutesOnSchedule is `execution_time: scheduled`: that macro is the run's time, and not the clock's.
	ExecutesOnSchedule bool
	// Direct is `writes: direct`, stated or implied by a shell job's store.
	Direct bool
	// InEnvironments is `in_environments`: it may run in one although it could touch production.
	InEnvironments bool
	Batch          int // at least 1
	Retries        int
	RetryDelay     time.Duration // `retry_delay`: the first pause, 1s unless set
	FlatRetries    bool          // `retry_backoff: false`: the pause does not double
	Timeout        time.Duration // 0 for none
	Concurrency    int           // 0 for no limit
	Queue          string
	// Hash covers what decides the job's result, apart from its rules, which
	// graph hashes: the command or the query (less comments and layout), the
	// output's format, each_day, execution_time, its vars, clip, and the files under sql_file,
	// assets, watch and python.
	Hash uint64
	// Files are those under watch and assets.
	Files []JobFile
	// Tables has the aliases of the inputs that the query names only by their table, under that name as it is written.
	// With several, the name is ambiguous.
	Tables map[string][]string
	// Dialect is how its query is read: as its warehouse does, if that is where it runs.
	Dialect sqlscan.Dialect

	ingredients ingredients
}

// JobFile is a file that is part of a job, as it was when the project was loaded.
type JobFile struct {
	Path   string // absolute
	Digest uint64 // what HashFile gave
}
