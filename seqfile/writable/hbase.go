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
	for len(r.in) > 0 && r.ok() {
		if number, wire := r.protoTag(); number == 1 {
			r.within(r.protoBytes(wire), hbaseCellMessage)
		} else {
			r.protoTake(protowire.ConsumeFieldValue(number, wire, r.in)) // flags about the scan, not the row
		}
	}
}

func hbaseCellMessage(r *reader) {
	var c hbaseCell
	for len(r.in) > 0 && r.err == nil {
		switch number, wire := r.protoTag(); number {
		case 1:
			c.row = r.protoBytes(wire)
		case 2:
			c.family = r.protoBytes(wire)
		case 3:
			c.qualifier = r.protoBytes(wire)
		case 4:
			c.timestamp = r.protoNumber(wire)
		case 5:
			c.kind = r.protoNumber(wire)
		case 6:
			c.value = r.protoBytes(wire)
		case 7:
			c.tags = r.protoBytes(wire)
		default:
			r.failf("a cell has the unknown field %d", number)
		}
	}
	c.build(r)
}

// protoTake consumes the bytes that a function of protowire has parsed, or fails with its error.
func (r *reader) protoTake(n int) {
	if n < 0 {
		r.fail(protowire.ParseError(n))
	} else {
		r.in = r.in[n:]
	}
}

func (r *reader) protoTag() (protowire.Number, protowire.Type) {
	number, wire, n := protowire.ConsumeTag(r.in)
	r.protoTake(n)
	return number, wire
}

func (r *reader) protoBytes(wire protowire.Type) []byte {
	if wire != protowire.BytesType {
		r.failf("wire type %d stands where bytes belong", wire)
	}
	data, n := protowire.ConsumeBytes(r.in)
	r.protoTake(n)
	return data
}

func (r *reader) protoNumber(wire protowire.Type) int64 {
	if wire != protowire.VarintType {
		r.failf("wire type %d stands where a number belongs", wire)
	}
	number, n := protowire.ConsumeVarint(r.in)
	r.protoTake(n)
	return int64(number)
}
