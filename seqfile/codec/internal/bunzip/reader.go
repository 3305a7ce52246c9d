// Package bunzip decodes bzip2 as Hadoop writes it. Hadoop's encoder still "randomizes" very repetitive blocks, a
// feature that bzip2 itself stopped using long ago and that the standard library and dsnet/compress both refuse.
//
// Fields are packed from the most significant bit down:
//
//	stream  "BZ" (which Hadoop may leave out), 'h', block size '1' to '9', blocks, endMagic, CRC of the blocks' CRCs
//	block   blockMagic, CRC, randomized (1 bit), origin (24 bits), bytes in use, selectors, Huffman codes, symbols
//
// A block is decoded in five steps: Huffman codes, move-to-front, the Burrows-Wheeler transform, randomization, and
// runs, in which four equal bytes are followed by a count of further ones.
package bunzip

import (
	"errors"
	"io"
	"math/bits"
)

const (
	blockMagic = 0x314159265359
	endMagic   = 0x177245385090

	blockSizeUnit = 100_000
	runStart      = 4
)

var (
	errHeader   = errors.New("invalid header")
	errCorrupt  = errors.New("corrupt block")
	errChecksum = errors.New("invalid checksum")
)

// A Reader decodes streams that follow one another. Reset makes the zero value ready.
type Reader struct {
	in      bitReader
	decoder blockDecoder
	state
}

// state is what Reset forgets.
type state struct {
	err          error
	maxBlockSize int // 0 between streams
	streamCRC    uint32

	inBlock      bool
	crc, wantCRC uint32
	unread       []byte // of the block, with its runs still folded
	last         byte
	equal        int // how many times in a row last has come
	owed         int // copies of last that are still to be delivered
}

// Reset starts on a new source, which may be empty. The Reader reads ahead in it.
func (r *Reader) Reset(src io.Reader) {
	r.in.reset(src)
	r.state = state{}
}

// Read checks each block's CRC once the block has been delivered.
func (r *Reader) Read(p []byte) (int, error) {
	for r.err == nil && len(r.unread) == 0 && r.owed == 0 {
		// Past its end the source reads as zeros, which would be blamed for something else.
		if r.err = r.advance(); r.in.overrun() != nil {
			r.err = r.in.overrun()
		}
	}
	if r.err != nil {
		return 0, r.err
	}
	n := r.unfoldRuns(p)
	r.crc = updateCRC(r.crc, p[:n])
	return n, nil
}

// advance ends the current block and reads what comes next: a block, or the start or end of a stream.
func (r *Reader) advance() (err error) {
	if r.inBlock {
		if ^r.crc != r.wantCRC {
			return errChecksum
		}
		r.inBlock, r.streamCRC = false, bits.RotateLeft32(r.streamCRC, 1)^r.wantCRC
	}
	if r.maxBlockSize == 0 {
		return r.startStream()
	}
	magic, crc := r.in.read(48), uint32(r.in.read(32))
	switch {
	case magic == blockMagic:
		r.inBlock, r.crc, r.wantCRC, r.equal = true, ^uint32(0), crc, 0
		r.unread, err = r.decoder.decode(&r.in, r.maxBlockSize)
		return err
	case magic != endMagic:
		return errCorrupt
	case crc != r.streamCRC:
		return errChecksum
	}
	r.maxBlockSize, r.streamCRC = 0, 0
	return nil
}

func (r *Reader) startStream() error {
	if err := r.in.alignOrEnd(); err != nil {
		return err
	}
	if r.in.peek(16) == 'B'<<8|'Z' {
		r.in.skip(16)
	}
	version, size := r.in.read(8), r.in.read(8)
	if version != 'h' || size < '1' || size > '9' {
		return errHeader
	}
	r.maxBlockSize = int(size-'0') * blockSizeUnit
	return nil
}

func (r *Reader) unfoldRuns(p []byte) (n int) {
	unread, last, equal, owed := r.unread, r.last, r.equal, r.owed
	for n < len(p) && (owed > 0 || len(unread) > 0) {
		switch {
		case owed > 0:
			owed--
		case equal == runStart:
			owed, equal, unread = int(unread[0]), 0, unread[1:]
			continue
		case unread[0] == last:
			equal, unread = equal+1, unread[1:]
		default:
			last, equal, unread = unread[0], 1, unread[1:]
		}
		p[n] = last
		n++
	}
	r.unread, r.last, r.equal, r.owed = unread, last, equal, owed
	return n
}

// crcTable is for the usual CRC-32 polynomial, but from the most significant bit down, which hash/crc32 does not offer.
var crcTable = func() (table [256]uint32) {
	for i := range table {
		crc := uint32(i) << 24
		for range 8 {
			crc = crc<<1 ^ (crc>>31)*0x04c11db7
		}
		table[i] = crc
	}
	return table
}()

func updateCRC(crc uint32, p []byte) uint32 {
	for _, c := range p {
		crc = crc<<8 ^ crcTable[byte(crc>>24)^c]
	}
	return crc
}
