package writable_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/seqfile/writable"
)

func builtin(name string) *writable.Type { return writable.ForClass("org.apache.hadoop.io." + name) }

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

// show returns a value's raw, Java and JSON forms, checking that each is appended and overwrites nothing.
func show(t *testing.T, typ *writable.Type, serialized []byte) [3]string {
	t.Helper()
	require.NoError(t, typ.Check(serialized))
	var forms [3]string
	for i, appendForm := range []func(dst, b []byte) ([]byte, error){typ.AppendRaw, typ.AppendJava, typ.AppendJSON} {
		out, err := appendForm([]byte("\t>"), serialized)
		require.NoError(t, err)
		require.Equal(t, "\t>", string(out[:2]))
		forms[i] = string(out[2:])
	}
	require.True(t, json.Valid([]byte(forms[2])), forms[2])
	return forms
}

func TestVLong(t *testing.T) {
	for v, encoded := range map[int64]string{
		0: "00", 127: "7f", -112: "90", 128: "8f80", 256: "8e0100", -113: "8770", -257: "860100",
		math.MaxInt64: "887fffffffffffffff", math.MinInt64: "807fffffffffffffff",
	} {
		b := unhex(encoded)
		assert.Equal(t, b, writable.AppendVLong(nil, v))
		assert.Equal(t, len(b), writable.VLongSize(v))
		got, n := writable.ReadVLong(append(b, 0xff))
		assert.Equal(t, v, got)
		assert.Equal(t, len(b), n)
		_, n = writable.ReadVLong(b[:len(b)-1])
		assert.Zero(t, n)
	}
}

func TestClasses(t *testing.T) {
	type facts struct {
		class            string
		kind             writable.Kind
		binary, verbatim bool
	}
	const hbase = "org.apache.hadoop.hbase.io.ImmutableBytesWritable"
	for name, want := range map[string]facts{
		writable.TextClass: {writable.TextClass, writable.String, false, true},
		hbase:              {hbase, writable.String, true, true},
		"long":             {writable.LongClass, writable.Number, false, false},
		"null":             {writable.NullClass, writable.Null, false, true},
		"UTF8":             {"org.apache.hadoop.io.UTF8", writable.String, false, false},
		"MD5Hash":          {"org.apache.hadoop.io.MD5Hash", writable.Other, false, false},
		"com.example.Text": {"com.example.Text", writable.Opaque, false, true},
	} {
		typ := writable.ForClass(name)
		assert.Equal(t, want, facts{typ.Class(), typ.Kind(), typ.Binary(), typ.Verbatim()})
	}
	typ, err := writable.ForName("utf")
	require.NoError(t, err)
	assert.Equal(t, writable.TextClass, typ.Class())
	_, err = writable.ForName("string")
	assert.ErrorContains(t, err, "utf, text, bytes")
}

var shown = []struct {
	class, serialized string
	forms             [3]string
}{
	{"Text", "04 3c 09 22 0a", [3]string{"<\t\"\n", "<\t\"\n", `"<\t\"\n"`}},
	{"Text", "01 ff", [3]string{"\xff", "\xff", `{"base64":"/w=="}`}},
	{"BytesWritable", "00000002 68 00", [3]string{"h\x00", "68 00", `"h\u0000"`}},
	{"BytesWritable", "00000000", [3]string{"", "", `""`}},
	{"UTF8", "0008 eda0bdedb880 c080", [3]string{"😀\x00", "😀\x00", `"😀\u0000"`}},
	{"UTF8", "0003 eda0bd", [3]string{"\xed\xa0\xbd", "\xed\xa0\xbd", `{"base64":"7aC9"}`}},
	{"NullWritable", "", [3]string{"", "(null)", "null"}},
	{"BooleanWritable", "01", [3]string{"true", "true", "true"}},
	{"ShortWritable", "fffe", [3]string{"-2", "-2", "-2"}},
	{"VIntWritable", "8e0100", [3]string{"256", "256", "256"}},
	{"FloatWritable", "00000001", [3]string{"1.4E-45", "1.4E-45", "1.4E-45"}},
	{"FloatWritable", "51ba43b7", [3]string{"1.0E11", "1.0E11", "1.0E11"}},
	{"DoubleWritable", "fff0000000000000", [3]string{"-Infinity", "-Infinity", `"-Infinity"`}},
	{"Unknown", "00 ff", [3]string{"\x00\xff", "00 ff", `{"base64":"AP8="}`}},
	{"MapWritable", "00 00000001 8c 0161 89", [3]string{"{a=(null)}", "{a=(null)}", `{"a":null}`}},
	{"MapWritable", "00 00000001 8c 01ff 89", [3]string{"{\xff=(null)}", "{\xff=(null)}", `{"base64":{"/w==":null}}`}},
	{"ArrayPrimitiveWritable", "0003 696e74 00000001 00000007", [3]string{"int[7]", "int[7]", `[7]`}},
	{"ObjectWritable", "0003 696e74 00000007", [3]string{
		"OW[class=int,value=7]", "OW[class=int,value=7]", `{"class":"int","value":7}`}},
}

func TestForms(t *testing.T) {
	for _, c := range shown {
		assert.Equal(t, c.forms, show(t, builtin(c.class), unhex(c.serialized)), "%s %s", c.class, c.serialized)
	}
}

func TestMalformedValues(t *testing.T) {
	for _, c := range []struct{ class, serialized, cause string }{
		{"Text", "", "not a valid Text: the bytes end too soon"},
		{"Text", "05 6162", "its length prefix says 5 bytes, but 2 follow"},
		{"Text", "01 6162", "it takes 2 of the record's 3 bytes"},
		{"Text", "ff", "says -1 bytes"},
		{"Text", "8f01 61", "malformed"},
		{"Text", "887fffffffffffffff", "says 9223372036854775807 bytes"},
		{"BytesWritable", "ffffffff", "says -1 bytes"},
		{"NullWritable", "00", "takes 0 of"},
		{"LongWritable", "00000001", "it needs 8 bytes, but has 4"},
		{"VIntWritable", "8b0100000000", "too large for a vint"},
		{"MapWritable", "00 7fffffff 89 89", "counts 2147483647 entries, and 2 bytes are left"},
		{"MapWritable", "00 ffffffff", "counts -1 entries"},
		{"MapWritable", "00 00000001 05", "no class has the id 5"},
		{"MapWritable", "00 00000000 00", "left over"},
	} {
		typ, serialized := builtin(c.class), unhex(c.serialized)
		assert.ErrorContains(t, typ.Check(serialized), c.cause)
		for _, appendForm := range []func(dst, b []byte) ([]byte, error){typ.AppendRaw, typ.AppendJava, typ.AppendJSON} {
			out, err := appendForm([]byte("kept"), serialized)
			assert.ErrorContains(t, err, c.cause)
			assert.Equal(t, "kept", string(out))
		}
	}
}

func TestUndecodableMapIsOpaque(t *testing.T) {
	unknownClass := unhex("01 01 0003 612e42 00000001 89 01 abcd")
	forms := show(t, builtin("MapWritable"), unknownClass)
	assert.Equal(t, string(unknownClass), forms[0])
	assert.Equal(t, "01 01 00 03 61 2e 42 00 00 00 01 89 01 ab cd", forms[1])

	// An object of the class P, which has no package, looks like an enum's constant until its own bytes follow.
	object := unhex("00 00000001 89 8a 0001 50 0001 50 abcd")
	assert.Equal(t, string(object), show(t, builtin("MapWritable"), object)[0])

	nest := func(depth int) []byte {
		return append(bytes.Repeat(unhex("00 00000001 89 87"), depth-1), 0, 0, 0, 0, 0)
	}
	assert.Equal(t, strings.Repeat("{(null)=", 99)+"{"+strings.Repeat("}", 100),
		show(t, builtin("MapWritable"), nest(100))[0])
	assert.Equal(t, string(nest(101)), show(t, builtin("MapWritable"), nest(101))[0])
}

func TestSizesAgreeWithContent(t *testing.T) {
	text, binary := builtin("Text"), builtin("BytesWritable")
	for _, size := range []int{0, 1, 127, 128, 255, 256, 65535, 65536, 1<<24 - 1, 1 << 24} {
		content := make([]byte, size)
		for typ, serialized := range map[*writable.Type][]byte{
			text: writable.AppendText(nil, content), binary: writable.AppendBytes(nil, content),
		} {
			got, err := typ.Content(serialized)
			require.NoError(t, err)
			assert.Equal(t, size, len(got))
			n, ok := typ.ContentSize(len(serialized))
			assert.True(t, ok)
			assert.Equal(t, size, n)
			n, ok = typ.SerializedSize(serialized[:min(9, len(serialized))])
			assert.True(t, ok)
			assert.Equal(t, len(serialized), n)
		}
	}
	for _, impossible := range []int{-1, 0, 129, 258} {
		_, ok := text.ContentSize(impossible)
		assert.False(t, ok, impossible)
	}
	_, ok := binary.ContentSize(3)
	assert.False(t, ok)
	_, ok = builtin("UTF8").SerializedSize(unhex("0001 61"))
	assert.False(t, ok)
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ class, text, serialized string }{
		{"IntWritable", " -2 ", "fffffffe"},
		{"IntWritable", "010", "0000000a"},
		{"BooleanWritable", "TRUE", "01"},
		{"FloatWritable", "NaN", "7fc00000"},
		{"DoubleWritable", "NaN", "7ff8000000000000"},
		{"Text", " a ", "03 206120"},
	} {
		got, err := builtin(c.class).Parse(nil, c.text)
		require.NoError(t, err)
		assert.Equal(t, unhex(c.serialized), got, c.text)
	}
	for _, c := range []struct{ class, text, cause string }{
		{"ByteWritable", "128", `"128" is outside the range -128 to 127`},
		{"VIntWritable", "2147483648", "outside the range"},
		{"LongWritable", "1.0", "not a whole number"},
		{"LongWritable", "", "not a whole number"},
		{"FloatWritable", "1e39", "too large for a 32-bit float"},
		{"DoubleWritable", "1,5", "not a number"},
		{"DoubleWritable", "1_5", "not a number"},
		{"BooleanWritable", "maybe", "not true or false"},
		{"MD5Hash", "abcd", "not 32 hex digits"},
		{"UTF8", "\xff", "not valid UTF-8"},
		{"MapWritable", "{}", "cannot be read"},
	} {
		out, err := builtin(c.class).Parse([]byte("kept"), c.text)
		assert.ErrorContains(t, err, c.cause)
		assert.Equal(t, "kept", string(out))
	}
}

func FuzzWritable(f *testing.F) {
	for _, c := range shown {
		f.Add(c.class, unhex(c.serialized))
	}
	f.Add("MapWritable", unhex("01 01 0003 612e42 00000001 89 87 00 00000000"))
	f.Add("ObjectWritable", unhex("0002 5b49 00000001 0003 696e74 00000007"))
	f.Fuzz(func(t *testing.T, class string, serialized []byte) {
		typ := builtin(class)
		typ.AppendSortKey(nil, serialized)
		typ.SerializedSize(serialized)
		if typ.Check(serialized) != nil {
			_, err := typ.AppendRaw(nil, serialized)
			require.Error(t, err)
			return
		}
		raw := show(t, typ, serialized)[0]
		if typ.Verbatim() {
			size, ok := typ.ContentSize(len(serialized))
			require.True(t, ok)
			require.Equal(t, string(serialized[len(serialized)-size:]), raw)
		}
		if typ.Kind() == writable.Number {
			again, err := typ.Parse(nil, raw)
			require.NoError(t, err)
			require.Equal(t, raw, show(t, typ, again)[0])
		}
	})
}

func TestJSONStringsReadBackAndAllocateNothing(t *testing.T) {
	var text []byte
	for r := range rune(0x3000) {
		text = append(text, string(r)...)
	}
	out := writable.AppendJSONString(nil, text)
	var got string
	require.NoError(t, json.Unmarshal(out, &got))
	assert.Equal(t, string(text), got)
	assert.Zero(t, testing.AllocsPerRun(10, func() { writable.AppendJSONString(out[:0], text) }))
}
