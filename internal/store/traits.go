package store

// Traits says what a store can promise.
type Traits struct {
	// ExactSignatures is true when equal signatures mean equal content.
	ExactSignatures bool
	// AtomicReplace is true when no reader sees a partition that Publish has half replaced.
	AtomicReplace bool
}

// Traits implements Store. Sizes and times say little of content, but there is Digest.
func (f *folderStore) Traits() Traits { return Traits{AtomicReplace: true} }

// Traits implements Store. Only a partition that is one object is replaced in one step.
func (s *bucketStore) Traits() Traits {
	return Traits{ExactSignatures: true, AtomicReplace: s.extension != ""}
}

// Traits implements Store.
func (f *fileStore) Traits() Traits { return Traits{ExactSignatures: true} }

// Traits implements Store. A count of rows alone misses an update.
func (t *tableStore) Traits() Traits {
	return Traits{ExactSignatures: t.dataset.Store.UpdatedColumn != "", AtomicReplace: true}
}

// Traits implements Store.
func (d *druidStore) Traits() Traits { return Traits{ExactSignatures: true} }

// Traits implements Store.
func (p *probeStore) Traits() Traits { return Traits{ExactSignatures: true} }
