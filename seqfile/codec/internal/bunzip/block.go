package bunzip

import "slices"

const (
	minCodes, maxCodes = 2, 6
	symbolsPerSelector = 50
	lastRunSymbol      = 1 // symbols 0 and 1 are the digits 1 and 2 of a run's length, in base two, lowest first
)

// A blockDecoder keeps its buffers from block to block. They grow with the data, not with the size that a stream
// claims.
type blockDecoder struct {
	alphabet  []byte // the bytes in use, latest first
	selectors []byte // which code each group of symbols uses
	codes     [maxCodes]huffmanCode

	cells  []uint32 // a byte of the transformed block, and above it a link to the next cell
	counts [256]int // of each byte in cells
	block  []byte
}

// decode reads a block from after its CRC, and returns it with its runs still folded.
func (d *blockDecoder) decode(in *bitReader, maxSize int) ([]byte, error) {
	randomized, origin := in.flag(), int(in.read(24))
	d.readAlphabet(in)
	if err := d.readCodes(in); err != nil {
		return nil, err
	}
	if err := d.readSymbols(in, maxSize); err != nil {
		return nil, err
	}
	if origin >= len(d.cells) {
		return nil, errCorrupt
	}
	d.untransform(origin)
	if randomized {
		derandomize(d.block)
	}
	return d.block, nil
}

// readAlphabet reads a bitmap of 16 rows, and then a bitmap of 16 bytes for each row that is set.
func (d *blockDecoder) readAlphabet(in *bitReader) {
	d.alphabet = d.alphabet[:0]
	rows := in.read(16)
	for c := range 256 {
		if rows&(0x8000>>(c/16)) != 0 && in.flag() {
			d.alphabet = append(d.alphabet, byte(c))
		}
	}
}

func (d *blockDecoder) readCodes(in *bitReader) error {
	codes, selectors := int(in.read(3)), int(in.read(15))
	if codes < minCodes || codes > maxCodes || len(d.alphabet) == 0 {
		return errCorrupt
	}
	recent := [maxCodes]byte{0, 1, 2, 3, 4, 5}
	d.selectors = d.selectors[:0]
	for range selectors {
		place := 0
		for in.flag() {
			if place++; place == codes {
				return errCorrupt
			}
		}
		d.selectors = append(d.selectors, moveToFront(recent[:], place))
	}
	for i := range codes {
		if err := d.codes[i].read(in, len(d.alphabet)+2); err != nil {
			return err
		}
	}
	return nil
}

// readSymbols fills cells and counts.
func (d *blockDecoder) readSymbols(in *bitReader, maxSize int) error {
	d.counts = [256]int{}
	cells, end := d.cells[:0], len(d.alphabet)+1
	run, digit := 0, 1
	for _, selector := range d.selectors {
		for range symbolsPerSelector {
			symbol := d.codes[selector].next(in)
			if symbol < 0 || len(cells)+run > maxSize {
				return errCorrupt
			}
			if symbol <= lastRunSymbol {
				run, digit = run+digit<<symbol, 2*digit
				continue
			}
			d.counts[d.alphabet[0]] += run
			for digit = 1; run > 0; run-- {
				cells = append(cells, uint32(d.alphabet[0]))
			}
			if symbol == end {
				d.cells = cells
				return nil
			}
			c := moveToFront(d.alphabet, symbol-1)
			d.counts[c]++
			cells = append(cells, uint32(c))
		}
	}
	return errCorrupt
}

func moveToFront(list []byte, place int) byte {
	c := list[place]
	copy(list[1:], list[:place])
	list[0] = c
	return c
}

// untransform inverts the Burrows-Wheeler transform, from cells into block.
func (d *blockDecoder) untransform(origin int) {
	var sortedPlace [256]int
	for c := range 255 {
		sortedPlace[c+1] = sortedPlace[c] + d.counts[c]
	}
	cells := d.cells
	for i := range cells {
		c := byte(cells[i])
		cells[sortedPlace[c]] |= uint32(i) << 8
		sortedPlace[c]++
	}
	block := slices.Grow(d.block[:0], len(cells))[:len(cells)]
	cell := cells[origin]
	for i := range block {
		cell = cells[cell>>8]
		block[i] = byte(cell)
	}
	d.block = block
}
