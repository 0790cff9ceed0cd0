// Package graph turns dataset definitions into calendars and edges: which
// partitions are expected, when they are due, and which ones each of them reads.
package graph

import (
	"time"

	"github.com/partita-dev/partita/internal/calendar"
)

// Limits that keep every answer quick.
const (
	MaxKeyTuples = 10_000_000
	MaxDatasets  = 100_000
	// MaxComponent is the most datasets in one cycle, or outputs of one job.
	MaxComponent = 200
)

// Definition is what a project says about one dataset's partitions and rules.
type Definition struct {
	Name string
	TimeSpec
	Marks     Marks
	Expect    *Expect
	Retention *calendar.Duration
	Keys      []Key
	Inputs    []Input
	Members   []Member // a composite has these, and no job, store or inputs

	HasJob bool
	// TimeFilledIn is true when its query is known to give no time column, which then holds only each partition's start.
	TimeFilledIn bool
	// MadeBy names the dataset whose job writes this one too. It has that one's partitions, inputs and policies.
	MadeBy string
	// Outputs names all the datasets that its job writes, the job's own first. It is nil where that is just one.
	Outputs []string
	// Open is `open: true`: partitions in progress are built unasked, from what is due.
	Open bool
	// Refresh is how long after they fall due partitions go stale.
	Refresh []calendar.Duration
	// Stored is true when a store, not the ledger, says what exists.
	Stored bool
	// HasMarker is true when a stored partition is known to be whole as soon as it exists.
	HasMarker bool
	// HoldsRows is true when partitions are groups of rows, so that one that goes has been corrected away.
	HoldsRows bool
	// NeverExpires is `retention: forever`: even the oldest partition that goes has been withdrawn.
	NeverExpires bool
	// AcceptsAltered is `on_altered: accept`.
	AcceptsAltered bool
	// SkipsMissedRuns is `catch_up: false`.
	SkipsMissedRuns bool
	// JobChangesForward is `on_job_change: forward`.
	JobChangesForward bool
	// Protect keeps built partitions that ended longer ago than this. A zero duration keeps them all.
	Protect *calendar.Duration
	// AutoRebuild keeps a scheduler from rebuilding partitions that ended longer ago than this.
	AutoRebuild *calendar.Duration
	// Deadline is how long after it is due a partition that is not there becomes late.
	Deadline *calendar.Duration
}

// TimeSpec is what decides a dataset's calendar, runs and windows.
type TimeSpec struct {
	Frame    calendar.Frame
	Grain    calendar.Grain // zero when not stated
	NoGrain  bool           // `grain: none`
	Schedule *calendar.Cron
	Window   *DataWindow
	Legacy   *LegacyWindow
}

// DataWindow is `data_window`. At most one of MaxDelay and Ahead is set.
type DataWindow struct {
	MaxDelay calendar.Duration
	Ahead    calendar.Duration
	Amount   calendar.Duration // zero for the partition itself
}

// LegacyWindow is Optimus's `window`, as typed. NewTiming parses and checks it.
type LegacyWindow struct {
	Version    int // 1, 2 or 3
	Size       string
	Offset     string // `shift_by` in version 3
	TruncateTo string
	Location   string // version 3 only
}

// Marks bound a dataset, a key value or a member. Both are inclusive, and either may be zero.
type Marks struct{ Start, End calendar.Moment }

// Expect leaves days out. If it names no days, every day but Except is expected.
type Expect struct {
	Weekdays []time.Weekday
	Days     []int             // of the month
	LastDay  bool              // of the month
	Except   []calendar.Moment // days, or longer periods
}

// Key is a dimension other than time.
type Key struct {
	Name      string
	Values    []string         // distinct, in any order
	Marks     map[string]Marks // for those values that have their own
	Discover  bool
	IdleAfter *calendar.Duration
}

// Input is one entry of `inputs`.
type Input struct {
	Alias        string // the dataset's name, unless `dataset:` gives it another
	Dataset      string
	Time         TimeRule
	Keys         map[string]KeyRule // by the input's key
	Python       string             // the file of a custom function, which replaces Time and Keys
	Overhang     Overhang           // `clip`
	AllowMissing Allowance
	IgnoreChange bool // `on_change: ignore`
	NoWait       bool // `wait: false`
}

// TimeRuleKind names a time rule.
type TimeRuleKind int8

// The time rules. TimeDefault is for an input that states none.
const (
	TimeDefault TimeRuleKind = iota
	TimeOverlap
	TimeEquals
	TimeRange
	TimeSince
	TimeValues
	TimeLatest
	TimeAll
	TimeAsOf
	TimePrevious
	TimeLast
)

// TimeRule says which time of an input a partition reads.
type TimeRule struct {
	Kind      TimeRuleKind
	From, To  calendar.Step   // TimeRange; TimeAsOf has its optional step in From
	FromDate  calendar.Moment // TimeRange, in place of From
	FromStart bool            // TimeRange, in place of From
	Unaligned bool            // TimeRange: `align: false`
	Since     calendar.Unit   // TimeSince
	Count     int64           // TimeLast
	Values    string          // TimeValues: a spec; join a YAML list with commas
}

// KeyRuleKind names a key rule.
type KeyRuleKind int8

// The key rules.
const (
	KeyEquals KeyRuleKind = iota + 1
	KeyEvery
	KeyValues
	KeyMap
	KeyLatest
	KeyAll
)

// KeyRule says which values of one of an input's keys a partition reads.
type KeyRule struct {
	Kind   KeyRuleKind
	Key    string              // KeyEquals and KeyMap: the output's key; "" for the one of the same name
	Values []string            // KeyValues
	Map    map[string][]string // KeyMap
}

// Allowance is `allow_missing`. At most one field is set.
type Allowance struct {
	Any     bool
	Count   int64
	Percent float64
}

// Member is one entry of a composite's `members`.
type Member struct {
	Dataset string
	Where   map[string][]string // by the composite's key
	Marks   Marks
}

// input is the rule by which a composite reads the member.
func (m Member) input() *Input {
	return &Input{Alias: m.Dataset, Dataset: m.Dataset, Time: TimeRule{Kind: TimeOverlap}}
}

// Problem is an error or a warning in a definition.
type Problem struct {
	Dataset string
	// Path leads from the dataset's entry in the project file to the place of
	// the problem, such as inputs, weather, time, from. Steps that the file
	// lacks are to be ignored.
	Path    []string
	Message string // a whole sentence, which names the dataset
	Fix     string
	// Involves names the datasets of a cycle, a fault in any of which may have caused it.
	Involves []string
}
