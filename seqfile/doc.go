// Package seqfile reads and writes Hadoop SequenceFiles.
//
// [Open] a file and range over [File.Records]; package writable decodes the keys and values. [Scan] runs work on the
// blocks of many files on all cores. A File is safe for concurrent use. Bytes that break the format give an error that
// matches [ErrDamaged], as do bytes that fail the checksums of a .crc sidecar; a failure of the storage never does.
//
// # Format
//
// Fixed-width integers are big-endian, and vint is Hadoop's variable-width integer. A string is a vint size and
// bytes; before version 4 the size is a uint16. Each header field is marked with the version that brought it.
//
//	header   "SEQ" | version | key class | value class | 3: compressed? | 4: in blocks? | 5: codec class, if compressed
//	         | 6: int32 count of (name, value) strings | 2: 16-byte marker
//	sync     int32 -1 | marker
//
// The body, which runs to the end of the file, has one of two shapes:
//
//	records  { sync... | int32 key size + value size | int32 key size | key | value }
//	blocks   { sync... | vint count | key sizes | keys | value sizes | values }
//
// Under [PerRecord] each value is a codec stream. Under [PerBlock] each of a block's four sections is a vint size and
// a codec stream, the sizes in them are vints, and every block has a sync. Nothing marks the end of a file, so a cut
// that falls between two records or blocks cannot be noticed.
//
// This package treats both shapes as a series of [Block]s: it gathers neighbouring records into one.
package seqfile
