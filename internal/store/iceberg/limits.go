package iceberg

// Tests lower these.
var (
	// largestMetadata bounds a table's metadata once it is unpacked, and any answer of a catalog's.
	largestMetadata int64 = 1 << 30
	// largestBlock bounds one block of a manifest's records, packed and unpacked.
	largestBlock int64 = 64 << 20
)
