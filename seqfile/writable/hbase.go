package writable

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"seqfs/seqfile/writable/value"
)

// An HBase Result decodes to a list of cells. It has two layouts under one class name, and no bytes fit both.
//
//	since 0.96  varint size | protobuf message, whose field 1 repeats with each cell
//	            cell: 1 row | 2 family | 3 qualifier | 4 timestamp | 5 type | 6 value | 7 tags
//	before      int32 size | { int32 size | cell }
//	            cell: int32 key size | int32 value size | key | value
//	            key:  int16 size, row | int8 size, family | qualifier | int64 timestamp | int8 type
func hbaseResult(r *reader) { r.field("cells", hbaseCells) }

func hbaseCells(r *reader) {
	opened := r.open(value.List)
	if len(r.in) >= 4 && int(binary.BigEndian.Uint32(r.in)) == len(r.in)-4 {
		r.take(4)
		for len(r.in) > 0 && r.ok() {
			r.within(r.body(formBytes), hbaseKeyValue)
		}
	} else {
		r.within(r.take(int64(r.varint())), hbaseMessage)
	}
	r.close(opened)
}

type hbaseCell struct {
	row, family, qualifier, value, tags []byte
	timestamp, kind                     int64
}

func (c *hbaseCell) build(r *reader) {
	opened := r.open(value.Struct)
	r.Name("row").Bytes(c.row)
	r.Name("family").Bytes(c.family)
	r.Name("qualifier").Bytes(c.qualifier)
	r.Name("timestamp").Int(c.timestamp)
	r.Name("type").Int(c.kind)
	r.Name("value").Bytes(c.value)
	if len(c.tags) > 0 {
		r.Name("tags").Bytes(c.tags)
	}
	r.close(opened)
}

func hbaseKeyValue(r *reader) {
	const timestampAndType = 9
	var c hbaseCell
	keySize, valueSize := r.integer(formInt), r.integer(formInt)
	r.within(r.take(keySize), func(r *reader) {
		c.row = r.take(r.integer(formShort))
		c.family = r.take(r.integer(formByte))
		c.qualifier = r.take(int64(len(r.in) - timestampAndType))
		c.timestamp, c.kind = r.integer(formLong), int64(uint8(r.integer(formByte)))
	})
	c.value = r.take(valueSize)
	c.build(r)
}

func hbaseMessage(r *reader) {
	for message := r.body(formRest); len(message) > 0 && r.ok(); {
		var f protoField
		switch message = f.cut(r, message); {
		case f.number == 1 && f.isBytes:
			hbaseCellMessage(r, f.bytes)
		case f.number == 1:
			r.failf("a cell is a number")
		} // the other fields are about the scan, not the row
	}
}

func hbaseCellMessage(r *reader, message []byte) {
	var c hbaseCell
	var f protoField
	for len(message) > 0 && r.err == nil {
		message = f.cut(r, message)
		if isNumber := f.number == 4 || f.number == 5; isNumber == f.isBytes {
			r.failf("field %d of a cell has the wrong wire type", f.number)
		}
		switch f.number {
		case 1:
			c.row = f.bytes
		case 2:
			c.family = f.bytes
		case 3:
			c.qualifier = f.bytes
		case 4:
			c.timestamp = int64(f.varint)
		case 5:
			c.kind = int64(f.varint)
		case 6:
			c.value = f.bytes
		case 7:
			c.tags = f.bytes
		default:
			r.failf("a cell has the unknown field %d", f.number)
		}
	}
	c.build(r)
}

// A protoField is a field of a protobuf message. HBase's hold bytes or a varint.
type protoField struct {
	number  protowire.Number
	isBytes bool
	bytes   []byte
	varint  uint64
}

// cut reads the first field of a message, and returns the rest.
func (f *protoField) cut(r *reader, message []byte) (rest []byte) {
	tag, n := protowire.ConsumeVarint(message)
	if n > 0 {
		var wire protowire.Type
		f.number, wire = protowire.DecodeTag(tag)
		message, f.isBytes = message[n:], wire == protowire.BytesType
		switch {
		case f.number < protowire.MinValidNumber || !f.isBytes && wire != protowire.VarintType:
			r.failf("%#x is not the tag of a field", tag)
		case f.isBytes:
			f.bytes, n = protowire.ConsumeBytes(message)
		default:
			f.varint, n = protowire.ConsumeVarint(message)
		}
	}
	if n < 0 {
		r.fail(protowire.ParseError(n))
	}
	if r.err != nil {
		return nil
	}
	return message[n:]
}
