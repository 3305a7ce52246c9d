package writable_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/seqfile/writable"
)

const (
	everyType = "u:utf,t:text,b:bytes,ok:boolean,i1:byte,i2:short,i4:int,i8:long,vi:vint,vl:vlong,f:float,d:double"
	// everyValue is spelled out from the documentation of java.io.DataOutput.
	everyValue = "0009 61c080eda0bdedb880  04 5c090a7a  00000002 0900  01  ff  0102  fffffffd  0000000000000004" +
		"8f80  860100  3fc00000  4202a05f20000000"
)

func schema(t testing.TB, spec string) *writable.Type {
	t.Helper()
	typ, err := writable.ParseSchema(spec)
	require.NoError(t, err)
	return typ
}

func TestSchemaOfEveryType(t *testing.T) {
	typ := schema(t, everyType)
	const numbers = "\ttrue\t-1\t258\t-3\t4\t128\t-257\t1.5\t1.0E10"
	assert.Equal(t, [3]string{
		"a\x00😀\t" + `\\\t\nz` + "\t" + `\t` + "\x00" + numbers,
		"a\x00😀\t" + `\\\t\nz` + "\t09 00" + numbers,
		`{"u":"a\u0000😀","t":"\\\t\nz","b":"\t\u0000","ok":true,` +
			`"i1":-1,"i2":258,"i4":-3,"i8":4,"vi":128,"vl":-257,"f":1.5,"d":1.0E10}`,
	}, show(t, typ, unhex(everyValue)))

	got, err := typ.Parse(nil, "a\x00😀", "\\\t\nz", "\t\x00", "true",
		"-1", "258", "-3", "4", "128", "-257", "1.5", "1e10")
	require.NoError(t, err)
	assert.Equal(t, unhex(everyValue), got)
}

func TestSchemaErrorsNameTheField(t *testing.T) {
	typ := schema(t, " city : UTF , total:float")
	assert.EqualError(t, typ.Check(unhex("0001 61 0000")), `field "total" (float): it needs 4 bytes, but has 2`)
	assert.EqualError(t, typ.Check(unhex("0000 00000000 ffff")),
		`field "total" (float): it is the last, but 2 bytes follow it`)

	_, err := typ.Parse(nil, "Oslo", "lots")
	assert.EqualError(t, err, `field "total" (float): "lots" is not a number`)
	_, err = typ.Parse(nil, strings.Repeat("\x00", 32768), "1")
	assert.ErrorContains(t, err, `field "city" (utf): 65536 bytes are too many`)
	_, err = typ.Parse(nil, "Oslo")
	assert.EqualError(t, err, "got 1 fields, want 2")
}

func TestBadSchemas(t *testing.T) {
	for spec, cause := range map[string]string{
		"":           "write it as name:type",
		"a:int,":     "schema field 2",
		"integer":    `unknown type "integer"`,
		"a:list":     "write it as list<T>",
		"a:map<int>": "write it as map<K,V>",
		"a:int<int>": "write it as int alone",
		"a:list<int": `a ">" is missing`,
		"{a:int":     `a "}" is missing`,
		"a:{b:int}}": `"}" follows the last type`,
		"a:{}":       "write it as name:type",
		"a:{b:nope}": `schema field "a": schema field "b": unknown type`,

		strings.Repeat("opt<", 1e5) + "int": "100 levels deep",
		":int":                              "write it as name:type",
		"a:int,a:long":                      `two fields named "a"`,
		"a:string":                          `schema field "a": unknown type "string"`,
	} {
		_, err := writable.ParseSchema(spec)
		assert.ErrorContains(t, err, cause, spec)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(everyType, unhex(everyValue))
	f.Add(`a"b:text,n:vint`, unhex("01 ff 00"))
	f.Add("a:opt<list<{b:vlist<utf>,_:byte}>>,m:map<text,nullable<decimal>>", unhex("00 00000001 0161 01"))
	f.Add("d:date,t:time,s:timestamp,r:rest", make([]byte, 30))
	f.Fuzz(func(t *testing.T, spec string, serialized []byte) {
		typ, err := writable.ParseSchema(spec)
		if err != nil || typ.Check(serialized) != nil {
			return
		}
		raw := show(t, typ, serialized)[0]
		if columns, err := writable.ParseColumns(spec); err == nil {
			require.Equal(t, len(columns)-1, strings.Count(raw, "\t"))
		}
		if strings.ContainsAny(spec, ":<") {
			require.NotContains(t, raw, "\n")
		}
	})
}
