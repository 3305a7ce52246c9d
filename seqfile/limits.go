package seqfile

import "math"

// A file that exceeds one of these limits is refused as damaged, before the memory is claimed.
const (
	// MaxHeaderSize bounds the header, metadata included.
	MaxHeaderSize = 16 << 20
	// MaxKeySize bounds one serialized key.
	MaxKeySize = 16 << 20
	// MaxValueSize bounds one serialized value. It is the format's own limit.
	MaxValueSize = math.MaxInt32
	// MaxBlockRecords bounds the records in one block.
	MaxBlockRecords = 1 << 26
	// MaxBlockKeysSize bounds the stored size of a block's keys and size lists.
	MaxBlockKeysSize = 256 << 20
	// MaxBlockSize bounds what one section of a block expands to.
	MaxBlockSize = math.MaxUint32
)
