package iceberg

var LargestMetadata, LargestBlock = &largestMetadata, &largestBlock
