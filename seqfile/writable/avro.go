package writable

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/twmb/avro"

	"seqfs/seqfile/writable/value"
)

func isAvro(class string) bool {
	return class == "org.apache.avro.mapred.AvroKey" || class == "org.apache.avro.mapred.AvroValue"
}

// avroType returns the Type of the data in an AvroSequenceFile. The library reads and validates the schema. Its decoder
// is of no use here: it fills Go maps, which lose the order of fields and entries.
func avroType(class, schema string) (*Type, error) {
	parsed, err := avro.Parse(schema, avro.WithLaxNames(func(string) error { return nil }))
	if err != nil {
		return nil, fmt.Errorf("the Avro schema in the header: %w", err)
	}
	return &Type{class: class, form: formDecoded, plain: true, decode: avroNames{}.compile(parsed.Root(), "")}, nil
}

// avroNames holds the named types by their full names. A record is there before its fields, which may refer to it.
type avroNames map[string]*decoder

func avroFullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (names avroNames) compile(node *avro.SchemaNode, namespace string) decoder {
	switch node.Type {
	case "record", "error", "enum", "fixed":
		fullName, decode := avroFullName(node.Namespace, node.Name), new(decoder)
		names[fullName] = decode
		*decode = names.compileNamed(node, fullName[:max(0, strings.LastIndexByte(fullName, '.'))])
		return *decode
	case "array":
		return avroBlocks(value.List, names.compile(node.Items, namespace))
	case "map":
		return avroBlocks(value.Map, entryOf(avroString, names.compile(node.Values, namespace)))
	case "union":
		branches := make([]decoder, len(node.Branches))
		for i := range branches {
			branches[i] = names.compile(&node.Branches[i], namespace)
		}
		return avroChoice(len(branches), func(r *reader, i int64) { branches[i](r) })
	}
	if decode := avroPrimitive(node); decode != nil {
		return decode
	}
	return func(r *reader) {
		if decode := cmp.Or(names[avroFullName(namespace, node.Type)], names[node.Type]); decode != nil {
			(*decode)(r)
		} else {
			r.failf("the schema does not define %q", node.Type)
		}
	}
}

func (names avroNames) compileNamed(node *avro.SchemaNode, namespace string) decoder {
	switch node.Type {
	case "enum":
		return avroChoice(len(node.Symbols), func(r *reader, i int64) { r.word(node.Symbols[i]) })
	case "fixed":
		return avroBytes(node, func(*reader) int64 { return int64(node.Size) })
	}
	fields := make([]decoder, len(node.Fields))
	for i := range fields {
		fields[i] = names.compile(&node.Fields[i].Type, namespace)
	}
	return func(r *reader) {
		opened := r.open(value.Struct)
		for i, decode := range fields {
			r.field(node.Fields[i].Name, decode)
		}
		r.close(opened)
	}
}

// avroChoice decodes the index of a union's branch or an enum's symbol.
func avroChoice(choices int, chosen func(r *reader, i int64)) decoder {
	return func(r *reader) {
		i := r.zigzag()
		if i < 0 || i >= int64(choices) {
			r.failf("it picks number %d of %d choices", i, choices)
		}
		if r.err == nil {
			chosen(r, i)
		}
	}
}

// maxWeightless bounds the items of one value that take no bytes, as a null or an empty record does.
const maxWeightless = 1 << 16

// avroBlocks decodes runs of items up to an empty one. A negative count is followed by the run's size.
func avroBlocks(kind value.Kind, item decoder) decoder {
	return func(r *reader) {
		opened := r.open(kind)
		for count := r.zigzag(); count != 0; count = r.zigzag() {
			if count < 0 {
				count = -count
				r.zigzag()
			}
			if count < 0 || count > int64(len(r.in)+maxWeightless-r.weightless) {
				r.failf("it counts %d entries, and %d bytes are left", count, len(r.in))
			}
			for ; count > 0 && r.ok(); count-- {
				left := len(r.in)
				if item(r); len(r.in) == left {
					r.weightless++
				}
			}
		}
		r.close(opened)
	}
}

func avroPrimitive(node *avro.SchemaNode) decoder {
	switch node.Type {
	case "null":
		return formNull.decode
	case "boolean":
		return func(r *reader) { r.Bool(r.flag()) }
	case "int", "long":
		return avroNumber(node)
	case "float":
		return func(r *reader) { r.Float32(math.Float32frombits(bits.ReverseBytes32(uint32(r.integer(formInt))))) }
	case "double":
		return func(r *reader) { r.Float64(math.Float64frombits(bits.ReverseBytes64(uint64(r.integer(formLong))))) }
	case "string":
		return avroString
	case "bytes":
		return avroBytes(node, (*reader).zigzag)
	}
	return nil
}

func avroString(r *reader) { r.String(r.take(r.zigzag())) }

func avroNumber(node *avro.SchemaNode) decoder {
	if !node.OkLogicalType() {
		return zigzagNumber
	}
	var instant func(int64) time.Time
	switch strings.TrimPrefix(node.LogicalType, "local-") {
	case "date":
		return func(r *reader) { r.String(r.keep(appendDate(r.made, time.Unix(r.zigzag()*secondsPerDay, 0).UTC()))) }
	case "timestamp-millis":
		instant = time.UnixMilli
	case "timestamp-micros":
		instant = time.UnixMicro
	default:
		return zigzagNumber
	}
	return func(r *reader) {
		t := instant(r.zigzag()).UTC()
		r.String(r.keep(appendFraction(appendClock(append(appendDate(r.made, t), ' '), t), t.Nanosecond())))
	}
}

// avroBytes decodes bytes, or the two's complement of a decimal's unscaled value.
func avroBytes(node *avro.SchemaNode, size func(*reader) int64) decoder {
	if node.LogicalType != "decimal" || !node.OkLogicalType() {
		return func(r *reader) { r.Bytes(r.take(size(r))) }
	}
	const maxDecimalSize = 1 << 10 // the time to print one grows faster than its size
	return func(r *reader) {
		stored := r.take(size(r))
		if len(stored) > maxDecimalSize {
			r.failf("%w: a decimal may have %d bytes", errLimit, maxDecimalSize)
			return
		}
		unscaled := avro.RatFromBytes(stored, 0).Num().Append(nil, 10)
		r.String(r.keep(appendDecimal(r.made, unscaled, int64(node.Scale))))
	}
}
