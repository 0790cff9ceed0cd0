package store

import (
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/tabular"
)

// Kind is one kind of store: how a project names it, and what it can do. Each kind's package exports one,
// and store/kinds lists them. What needs an open store is asked of that, through its interfaces and Traits.
type Kind struct {
	// Key is the setting whose value is the location.
	Key string
	// Scheme, if set, starts the locations that this kind takes from another with the same Key.
	Scheme string
	// Form is what its locations are.
	Form Form
	// Expands is true when ${VAR} is replaced in the location. Kinds that share a Key agree on it.
	Expands bool
	// Options are the other settings that have a meaning for it.
	Options []string
	// NeedsConnection is true when `connection` must say where the location is.
	NeedsConnection bool
	// TakesConnection is true when it may.
	TakesConnection bool

	// Check, if set, returns what is wrong with a dataset's settings, or nil. It runs on each load, and does no I/O.
	// stated tells a setting that is left out from one that could not be read.
	Check func(d *Dataset, stated func(setting string) bool) *Problem
	// Identity tells one place from another, with no secret in it. Ledgers hold it, so its recipe never changes.
	Identity func(s Settings, getenv func(string) (string, bool)) string
	// Place, if set, gives the same text for two spellings of one place, where Identity does not. It asks no server.
	Place func(s Settings, root string) string
	// Open returns a dataset's store. It reaches no server yet.
	Open func(b Base) (Store, error)

	// Commands is how the output of a `run:` gets there.
	Commands Delivery
	// TakesQueries is true when a query's result can replace a partition.
	TakesQueries bool
	// Queryable is true when its stores are Readable.
	Queryable bool
	// SetsAside is true when its stores are Keepers.
	SetsAside bool
	// AbsenceFix is the advice for a direct job whose partition does not show. Without it, the job is told the place.
	AbsenceFix string

	// Remote is true when another process answers for it, and may keep a caller waiting.
	Remote bool
	// HoldsRows is true when partitions are groups of rows, told apart by their columns.
	HoldsRows bool
	// DigestsRows is true when a signature is a digest of the partition's rows, and so the same on any machine.
	DigestsRows bool
	// TextKeys is true when a key's value must be UTF-8 with no NUL.
	TextKeys bool
	// OmitsUndeclared is true when Scan leaves out the key values that the project does not declare.
	OmitsUndeclared bool
	// KeepsMemo is true when Scan uses Query.Known.
	KeepsMemo bool
	// ServesSnapshots is true when its stores are Snapshotters.
	ServesSnapshots bool
}

// None is the kind of a dataset that has no store, so that only the ledger says what exists. Its job may be any.
var None = &Kind{Commands: Staged, TakesQueries: true, SetsAside: true}

// Takes reports whether an option has a meaning for the kind.
func (k *Kind) Takes(option string) bool { return slices.Contains(k.Options, option) }

// IsTable reports whether queries know the location by its name, and replace groups of its rows.
func (k *Kind) IsTable() bool { return k.HoldsRows && k.TakesQueries }

// Form is what a location is.
type Form int8

// The forms of a location.
const (
	Name     Form = iota // of something that holds all the partitions, such as a table
	Template             // a path with placeholders, which gives each partition a place of its own
	Glob                 // a local file, or a pattern of them
	Command              // for the shell; it may hold a secret
)

// Delivery is how a command's output gets into a store.
type Delivery int8

// The ways of delivery.
const (
	Direct         Delivery = iota // the command writes to the store itself
	DirectIfStated                 // the same, and the project must say `writes: direct`
	Staged                         // Partita publishes it, unless the project says `writes: direct`
)

// Problem is a fault in a dataset's settings.
type Problem struct {
	Setting string // the key at which to point, if not the kind's own
	Message string
	Fix     string
}

// Settings say where a dataset's partitions live. ${VAR} is already replaced;
// relative paths are still relative to the project's root.
type Settings struct {
	// Kind is None for a dataset that has no store.
	Kind *Kind
	// Location is the value of the kind's Key.
	Location string
	// Written is Location as it was typed, before ${VAR} was replaced.
	Written string
	// Connection is the URL of the named connection. It may hold a password.
	Connection string
	// ConnectionOptions are the connection's `options`. Datasets share them, so they are never changed.
	// Project.Mask hides the values of those whose names speak of a password, secret, token, key or credential.
	ConnectionOptions map[string]string
	// Driver is the connection's `adbc`, and Dialect is the SQL that it speaks. Both are "" without one.
	Driver, Dialect string

	Marker     string
	Format     string // "csv", "parquet", "json", or "" for what the names suggest
	TimeColumn string
	TimeFormat string
	Schema     []tabular.Field
	Header     tabular.Header
	Encoding   string
	Columns    []string
	EmptyOK    bool
	// Own holds the text of each option that has no field here, since only its kind reads it.
	Own map[string]string
	// Identity is the kind's Key and Identity, and "" for None. The ledger's records belong to it.
	Identity string
	// Place is the same for datasets that are known to live in one place, however they spell it. No ledger holds it.
	Place string
	// Moved is nil but in an environment, for a table or a connection to a file.
	Moved *Moved
}

// Moved says how an environment's table stands to production's.
type Moved struct {
	// From is production's Location.
	From string
	// File, unless "", holds the environment's tables in place of the connection's file.
	File string
	// Owner tells the environment from others that have its schema.
	Owner string
}

// InFolder reports whether the location is a file, a pattern of files, or the folder of a table that needs no connection.
func (s Settings) InFolder() bool {
	return s.Kind.Form == Glob || s.Kind.Form == Name && s.Kind != None && s.Connection == ""
}

// Elsewhere is where an environment keeps what it builds.
type Elsewhere struct {
	// Folder is absolute, or in S3. Local is the same, or where what cannot lie in S3 does.
	Folder, Local string
	// Schema holds its tables on each server.
	Schema string
	// Root is the project's folder.
	Root string
}

// Reading spells the settings that decide what a file's bytes mean. Ledgers hold its hash, so its recipe never changes.
func (s Settings) Reading() string {
	var columns []string
	for _, f := range s.Schema {
		columns = append(columns, f.Name+" "+f.Type.Declared)
	}
	if s.Header != tabular.NoHeader { // only then does their order matter
		slices.Sort(columns)
	}
	return fmt.Sprintf("%q %q %q %t %q", s.Format, s.TimeFormat, s.Encoding, s.Header == tabular.NoHeader, columns)
}

// Dataset is what a store knows of its dataset.
type Dataset struct {
	*graph.Definition
	Store Settings
	// Calendar is nil for a dataset that is not partitioned by time.
	Calendar *calendar.Calendar
	// Zone is the time zone in which its columns are read.
	Zone *calendar.Zone
	// Variables are NAME=VALUE for a command that the store runs. They may hold secrets.
	Variables []string
	// Direct is true when its job writes to the store itself.
	Direct bool
	// HasQuery is true when its job is a query, whose result Partita writes.
	HasQuery bool
}
