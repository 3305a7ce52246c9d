package bunzip

const (
	maxCodeLength = 20
	maxSymbols    = 258 // two for runs, 255 places of move-to-front, and the end of the block
)

// A huffmanCode is canonical: the codes of one length are consecutive numbers, and follow those of shorter lengths.
type huffmanCode struct {
	shortest int
	limit    [maxCodeLength + 1]int // above every code of this length, when padded to maxCodeLength bits
	offset   [maxCodeLength + 1]int // from a code of this length to its place in symbols
	symbols  [maxSymbols]uint16
}

// read takes the code lengths of count symbols, each stored as steps up or down from the one before.
func (h *huffmanCode) read(in *bitReader, count int) error {
	var lengths [maxSymbols]uint8
	var perLength, place [maxCodeLength + 1]int
	length := int(in.read(5))
	for symbol := range count {
		for 1 <= length && length <= maxCodeLength && in.flag() {
			length += 1 - 2*int(in.read(1))
		}
		if length < 1 || length > maxCodeLength {
			return errCorrupt
		}
		lengths[symbol] = uint8(length)
		perLength[length]++
	}

	h.shortest = maxCodeLength
	code, placed := 0, 0
	for length := 1; length <= maxCodeLength; length++ {
		if perLength[length] > 0 {
			h.shortest = min(h.shortest, length)
		}
		place[length], h.offset[length] = placed, placed-code
		code, placed = code+perLength[length], placed+perLength[length]
		if code > 1<<length {
			return errCorrupt
		}
		h.limit[length] = code << (maxCodeLength - length)
		code <<= 1
	}
	for symbol, length := range lengths[:count] {
		h.symbols[place[length]] = uint16(symbol)
		place[length]++
	}
	return nil
}

// next decodes a symbol. It gives -1 if the bits are no code.
func (h *huffmanCode) next(in *bitReader) int {
	bits := int(in.peek(maxCodeLength))
	for length := h.shortest; length <= maxCodeLength; length++ {
		if bits < h.limit[length] {
			in.skip(length)
			return int(h.symbols[bits>>(maxCodeLength-length)+h.offset[length]])
		}
	}
	in.skip(maxCodeLength) // so that a cut shows as one
	return -1
}
