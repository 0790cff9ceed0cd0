package tabular

// The limits of a file, which docs/files.md states.
const (
	// sniffSize is how much of a delimited file its dialect and header are sought in.
	sniffSize = 256 << 10
	// longestRow bounds a delimited row, so that a quote left open fails soon.
	longestRow = 64 << 20
	// mostColumns bounds the fields of a delimited row.
	mostColumns = 100_000
	// mostNames bounds the names that a JSON file's records have between them.
	mostNames = 10_000
	// mostTwins bounds the names that a record has in two letter cases, since each costs a pass.
	mostTwins = 100
	// deepestNesting bounds a JSON value whose type is to be found. DuckDB takes seconds over deeper ones.
	deepestNesting = 200
)

// Tests lower these.
var (
	// blockSize is about how much of a delimited file one goroutine takes at a time.
	blockSize = 1 << 20
	// longestRecord bounds a JSON record, which is held whole.
	longestRecord = 256 << 20
	// mostNested bounds the distinct paths into a JSON file's objects and lists, each of which has its evidence.
	mostNested = 500_000
)
