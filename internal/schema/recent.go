package schema

import (
	"hash/crc32"
	"sync/atomic"
)

const maxRecent = 2048 // bytes of a document

// recent remembers a few short documents. A call's arguments are checked by each layer that they
// pass, and a file's rows get the same answers again and again.
type recent [64]atomic.Pointer[string]

func (r *recent) slot(doc []byte) *atomic.Pointer[string] {
	return &r[crc32.ChecksumIEEE(doc)%uint32(len(r))]
}

func (r *recent) has(doc []byte) bool {
	kept := r.slot(doc).Load()
	return kept != nil && *kept == string(doc)
}

func (r *recent) add(doc []byte) {
	if len(doc) <= maxRecent {
		r.slot(doc).Store(new(string(doc)))
	}
}
