package seqfile

import (
	"encoding/binary"

	"seqfs/internal/scratch"
)

const (
	recordPrefixSize = 8

	// largeValueSize is the stored size above which values stay in the file until someone wants them.
	largeValueSize = scratch.HeapLimit / 2
)

// A frame is a block as it is stored: found, but not decoded.
type frame struct {
	file   *File
	offset int64
	data   []byte          // all of it, apart from large values
	buffer *scratch.Shared // holds data, until the frame is decoded
	large  int             // the size of the values that follow data in the file
	count  int

	sections [4][]byte // under PerBlock
}

// runSize is how many stored bytes of records make a block. A record of this size is a block by itself.
func (c Compression) runSize() int {
	if c == PerRecord {
		return 16 << 10 // every value in a run is decoded to read one
	}
	return 64 << 10
}

// nextFrame returns the next frame, or nil at the end of the window or at an error. The same bytes always give the same
// frame, so a window over exactly one frame gives that frame again.
func (w *window) nextFrame() *frame {
	if w.file.Header.Compression == PerBlock {
		return w.nextBlock()
	}
	return w.nextRun()
}

// skipSyncs takes any syncs, and reports whether there was one.
func (w *window) skipSyncs() (found bool) {
	for w.err == nil {
		w.item = w.position()
		if w.remaining() == 0 || w.file.Header.Version < 2 {
			break
		}
		if escape := w.peek(4); escape == nil || int32(binary.BigEndian.Uint32(escape)) != syncEscape {
			break
		}
		if sync := w.take(syncSize); sync != nil && w.marker != nil && [16]byte(sync[4:]) != *w.marker {
			w.fail(WrongMarker, "it differs from the header's")
		}
		found = true
	}
	return found
}

func (w *window) nextBlock() *frame {
	synced := w.skipSyncs()
	if w.err != nil || w.remaining() == 0 {
		return nil
	}
	if !synced {
		w.fail(WrongMarker, "a block does not start with a sync")
		return nil
	}
	w.taken -= syncSize
	w.cut(0)
	w.item, w.taken = w.start, syncSize

	f := &frame{file: w.file, offset: w.start}
	f.count = w.checkSize("a block's record count", w.vint(), MaxBlockRecords)
	var sizes, ends [4]int // a later read moves the sections
	for i := range 3 {
		sizes[i] = len(w.take(w.checkSize("a block's keys", w.vint(), MaxBlockKeysSize-int64(w.taken))))
		ends[i] = w.taken
	}
	if size := w.checkSize("a block's values", w.vint(), MaxValueSize); size <= largeValueSize {
		sizes[3] = len(w.take(size))
		ends[3] = w.taken
	} else if w.has(size) {
		f.large = size
	}
	if w.err != nil {
		return nil
	}
	f.data, f.buffer = w.cut(f.large), w.buffer.Hold()
	for i, end := range ends {
		f.sections[i] = f.data[end-sizes[i] : end]
	}
	return f
}

// nextRun gathers records. If it meets damage, it first returns the records before that.
func (w *window) nextRun() *frame {
	w.skipSyncs()
	if w.err != nil {
		return nil
	}
	w.cut(0)
	f := &frame{file: w.file, offset: w.start}
	runSize := w.file.Header.Compression.runSize()
	whole := 0 // bytes up to the end of the last whole record
	for whole < runSize {
		if count := w.takeSmallRecords(runSize); count > 0 {
			whole, f.count = w.taken, f.count+count
			continue
		}
		if w.skipSyncs(); w.err != nil || w.remaining() == 0 {
			break
		}
		size := w.checkSize("a record", int64(w.int32()), MaxValueSize)
		keySize := w.checkSize("a key", int64(w.int32()), int64(min(size, MaxKeySize)))
		if size >= runSize && f.count > 0 {
			break
		}
		if size-keySize > largeValueSize && w.has(size) {
			f.large = size - keySize
		}
		if w.take(size - f.large); w.err != nil {
			break
		}
		whole, f.count = w.taken, f.count+1
		if f.large > 0 {
			break
		}
	}
	if f.count == 0 {
		return nil
	}
	w.taken = whole
	f.data, f.buffer = w.cut(f.large), w.buffer.Hold()
	return f
}

// takeSmallRecords is nextRun's fast path. It takes records up to runSize, for as long as they have been read already
// and have nothing special about them.
func (w *window) takeSmallRecords(runSize int) (count int) {
	data, at := w.data, w.taken
	for at < runSize && at+recordPrefixSize <= len(data) {
		size, keySize := binary.BigEndian.Uint32(data[at:]), binary.BigEndian.Uint32(data[at+4:])
		end := at + recordPrefixSize + int(size)
		if size >= uint32(runSize) || keySize > size || end > len(data) {
			break
		}
		at, count = end, count+1
	}
	w.taken = at
	return count
}
