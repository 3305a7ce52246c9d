package segment

import (
	"hash/crc32"

	"seqfs/internal/scratch"
)

// A filter is a split-block Bloom filter, so a probe reads one bucket. It errs for about one absent value in 200.
const (
	bucketSize   = 32
	bitsPerValue = 12
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// hashEntry must give the same on every host.
func hashEntry(entry []byte) uint32 { return crc32.Checksum(entry, castagnoli) }

// spread returns the bucket of a hash, and five bits for each of its words. A CRC is linear, so it needs mixing.
func spread(hash uint32, buckets int) (bucket int, bits uint64) {
	const odd = 0x9e3779b97f4a7c15
	bits = (uint64(hash) + 1) * odd
	bits = (bits ^ bits>>32) * odd
	bucket = int(bits >> 32 * uint64(buckets) >> 32)
	return bucket, (bits ^ bits>>29) * odd >> 24
}

func makeFilter(filter *scratch.Buffer, hashes []uint32) error {
	buckets := (len(hashes)*bitsPerValue/8 + bucketSize - 1) / bucketSize
	if err := filter.Reset(buckets * bucketSize); err != nil {
		return err
	}
	for _, hash := range hashes {
		number, bits := spread(hash, buckets)
		bucket := (*[bucketSize]byte)(filter.Items[number*bucketSize:])
		for word := 0; word < bucketSize; word, bits = word+4, bits>>5 {
			bucket[word+int(bits>>3&3)] |= 1 << (bits & 7)
		}
	}
	return nil
}

func (s *Segment) mayHave(term Term) bool {
	if s.Lookups[term.Lookup].Values == 0 {
		return false
	}
	filter := s.blob(1 + term.Lookup).Whole()
	number, bits := spread(hashEntry([]byte(term.Entry)), filter.Rows(bucketSize))
	bucket := filter.Row(number, bucketSize)
	for word := 0; word < bucketSize; word, bits = word+4, bits>>5 {
		if bucket[word+int(bits>>3&3)]&(1<<(bits&7)) == 0 {
			return false
		}
	}
	return true
}
