package index

import (
	"bufio"
	"encoding/gob"
	"hash/crc32"
	"io"
)

// An output frames sections as an index. The first failure to write sticks, and seal returns it.
type output struct {
	dst  *bufio.Writer
	size int

	sum, chunkSum uint32 // as checksum takes them
}

func newOutput(dst io.Writer) *output {
	o := &output{dst: bufio.NewWriterSize(dst, 64<<10)}
	o.add([]byte(magic))
	return o
}

// Write adds p to the current section.
func (o *output) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if o.size > 0 && o.size%checksumChunk == 0 {
			o.sum, o.chunkSum = addChunkSum(o.sum, o.chunkSum), 0
		}
		n := min(len(rest), checksumChunk-o.size%checksumChunk)
		o.chunkSum = crc32.Update(o.chunkSum, castagnoli, rest[:n])
		o.size, rest = o.size+n, rest[n:]
	}
	return o.dst.Write(p)
}

func (o *output) add(p []byte) { _, _ = o.Write(p) }

// seal ends the index after its last section.
func (o *output) seal(m *manifest) error {
	offset := o.size
	if err := gob.NewEncoder(o).Encode(m); err != nil {
		return err
	}
	o.add(le.AppendUint64(nil, uint64(offset)))
	o.add(append(le.AppendUint32(nil, addChunkSum(o.sum, o.chunkSum)), magic...))
	return o.dst.Flush()
}
