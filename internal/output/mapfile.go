package output

import (
	"encoding/binary"

	"seqfs/internal/sorter"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/mapfile"
	"seqfs/seqfile/writable"
)

// Records calls emit with each serialized key and value, and stops at its first error.
type Records func(emit func(key, value []byte) error) error

// WriteMapFile sorts records into a MapFile in dir, and returns its size. Equal keys keep their order.
// The caller commits dir.
func WriteMapFile(
	dir storage.OutputDir, header seqfile.Header, records Records, options ...seqfile.WriterOption,
) (size int64, err error) {
	data, err := dir.Create("data")
	if err != nil {
		return 0, err
	}
	defer data.Discard()
	index, err := dir.Create("index")
	if err != nil {
		return 0, err
	}
	defer index.Discard()
	archive, err := mapfile.NewWriter(data, index, header, options...)
	if err != nil {
		return 0, err
	}
	defer archive.Close()
	if err := SortRecords(writable.ForClass(header.KeyClass), records, archive.Append); err != nil {
		return 0, err
	}
	if err := archive.Close(); err != nil {
		return 0, err
	}
	return archive.Size(), storage.CommitAll(data, index)
}

// SortRecords passes records on in the order of their keys. Equal keys keep their order.
//
// It orders by a key of its own, and carries each record as: uvarint key size | key | value.
func SortRecords(keyType *writable.Type, records Records, emit func(key, value []byte) error) error {
	sorted := sorter.New()
	defer sorted.Close()
	var order, record []byte
	err := records(func(key, value []byte) error {
		order, _ = keyType.AppendSortKey(order[:0], key) // the MapFile's writer refuses a key that has no order
		record = append(append(binary.AppendUvarint(record[:0], uint64(len(key))), key...), value...)
		return sorted.Add(order, record)
	})
	if err != nil {
		return err
	}
	return sorted.Each(func(_, record []byte) error {
		keySize, n := binary.Uvarint(record)
		return emit(record[n:][:keySize], record[n:][keySize:])
	})
}
