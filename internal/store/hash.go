package store

import "github.com/zeebo/xxh3"

// NonZero keeps 0 free to mean "none".
func NonZero(hash uint64) uint64 { return max(hash, 1) }

// HashTexts goes into stored signatures, so its recipe never changes.
func HashTexts(texts ...string) uint64 {
	var hash uint64
	for _, text := range texts {
		hash = xxh3.HashStringSeed(text, hash+1)
	}
	return hash
}

// StagedSignature hashes the descriptions of what an attempt staged. It is 0 if there are none.
func StagedSignature(parts []string) uint64 {
	if len(parts) == 0 {
		return 0
	}
	return NonZero(HashTexts(parts...))
}
