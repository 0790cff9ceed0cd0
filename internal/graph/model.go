package graph

// Model is a checked set of definitions.
//
// Coming in this package:
//
//	func Compile(defs []*Definition) (*Model, []Problem)  // checks everything below; the Model is nil if there is any problem
//	func (m *Model) Doubts() []Problem                    // the warnings of `check`
//	func NewTiming(name string, spec TimeSpec) (*Timing, []Problem)
//	  Timing.Calendar *calendar.Calendar  // nil without time
//	  Timing.Ticks    *calendar.Calendar  // nil without a schedule
//	  func (t *Timing) Writes(tick int64) span.Range     // the ordinals that a run writes
//	  func (t *Timing) Window(ordinal int64) span.Range  // dstart and dend, as instants
//
// Compile checks: unknown inputs, members, keys and values in rules; cycles; impossible rules; ambiguous m;
// marks (a missing start, an end before it); schedules that never fire; legacy windows; the limits above.
type Model struct{}
