package writable_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
	"seqfs/seqfile/writable/value"
)

const (
	hbaseResult = "org.apache.hadoop.hbase.client.Result"
	typedBytes  = "org.apache.hadoop.typedbytes.TypedBytesWritable"
	vector      = "org.apache.mahout.math.VectorWritable"
	crawlDatum  = "org.apache.nutch.crawl.CrawlDatum"
	content     = "org.apache.nutch.protocol.Content"
	avroValue   = "org.apache.avro.mapred.AvroValue"

	hiveColumns = "id:int,name:string,tags:array<string>,attrs:map<string,int>," +
		"addr:struct<city:string,zips:array<int>>,blob:binary"
)

func typeOf(t testing.TB, spec writable.Spec) *writable.Type {
	t.Helper()
	typ, err := spec.Type()
	require.NoError(t, err)
	return typ
}

// eachSample passes on the values of one archive of each decoder.
func eachSample(t testing.TB, visit func(spec writable.Spec, serialized []byte)) {
	const mapFile = "/part-r-00000/data"
	for _, name := range []string{
		"avro/visits.seq", "avro/nodes.seq", "hbase/export.seq", "hbase/export-0.94.seq", "typedbytes/all.seq",
		"typedbytes/maps.seq", "mahout/vectors.seq", "mahout/clustered-points.seq", "mahout/tokenized.seq",
		"mahout/varint.seq", "nutch/linkdb" + mapFile, "nutch/segment/content" + mapFile,
		"nutch/segment/crawl_fetch" + mapFile, "nutch/segment/parse_data" + mapFile,
		"nutch/segment/parse_text" + mapFile,
	} {
		f, err := seqfile.Open(seqtest.Sample(t, "values/"+name))
		require.NoError(t, err)
		_, spec := writable.Options{}.Specs(f.Header.KeyClass, f.Header.ValueClass, f.Header.Metadata)
		for record, err := range f.Records() {
			require.NoError(t, err)
			visit(spec, bytes.Clone(record.Value))
		}
		require.NoError(t, f.Close())
	}
}

func TestEveryByteOfAKnownClassCounts(t *testing.T) {
	eachSample(t, func(spec writable.Spec, serialized []byte) {
		typ := typeOf(t, spec)
		require.NoError(t, typ.Check(serialized))
		assert.ErrorContains(t, typ.Check(append(serialized, 0)), "'rest' gives its bytes", spec.Class)
		for n := range serialized {
			isEmptyResult := spec.Class == hbaseResult && string(serialized[:n]) == "\x00"
			assert.Equal(t, isEmptyResult, typ.Check(serialized[:n]) == nil, "%s, cut to %d bytes", spec.Class, n)
		}
		assert.NoError(t, writable.ForClass(spec.Class).Check(nil), "a misfit is not damage")
	})
}

func TestAnyChangedByteGivesJSONOrAnError(t *testing.T) {
	var out []byte
	eachSample(t, func(spec writable.Spec, serialized []byte) {
		typ := typeOf(t, spec)
		for i, original := range serialized {
			for _, serialized[i] = range []byte{0, 1, 0x7f, 0x80, 0xff, original + 1, original - 1, original} {
				var err error
				out, err = typ.AppendJSON(out[:0], serialized)
				if err == nil && (!json.Valid(out) || !utf8.Valid(out)) {
					t.Fatalf("%s: % x gives %q", spec.Class, serialized, out)
				}
			}
		}
	})
}

func TestMisfitsNameTheField(t *testing.T) {
	for _, c := range []struct{ class, serialized, cause string }{
		{crawlDatum, "08 01", `field "version": 8 is not a version`},
		{crawlDatum, "07 01 0000", `field "fetchTime": it needs 8 bytes`},
		{content, "fffffffe", `field "version": -2 is not a version`},
		{content, "ffffffff 00 00 7fffff00", `field "content" (bytes): its length prefix says`},
		{content, "00000002 0000", `field "compressed content": zlib`},
		{vector, "10", `field "flags"`},
		{vector, "01 ffffffff07", `field "values": it counts 2147483647 entries, and 0 bytes are left`},
		{vector, "00 02 01 02 0000000000000000", "an index lies outside the size of 2"},
		{hbaseResult, "04 0a02 4200", `field "cells": a cell has the unknown field 8`},
		{hbaseResult, "02 0800", "a cell is a number"},
		{typedBytes, "00000005 08 7fffffff", "it counts 2147483647 entries"},
		{typedBytes, "00000001 0b", "no type has the code 11"},
		{typedBytes, "00001000" + strings.Repeat("09", 0x1000), "100 levels deep"},
		{typedBytes, "00000064" + strings.Repeat("0a00000001", 20), "map keys may be 3 levels deep"},
	} {
		assert.ErrorContains(t, typeOf(t, writable.Spec{Class: c.class}).Check(unhex(c.serialized)), c.cause)
	}
}

func TestCrawlDatumKeepsItsFieldsBesideAnUnknownClass(t *testing.T) {
	serialized := unhex("07 01 0000000000000002 03 00000004 3f800000 0000000000000000 00 01" +
		"01 01 0003 612e42 00000001 89 01 ab")
	assert.Equal(t, `{"status":1,"statusName":"db_unfetched","fetchTime":2,"retries":3,"fetchInterval":4,"score":1.0,`+
		`"modifiedTime":0,"signature":null,"metadata_base64":"AQEAA2EuQgAAAAGJAas="}`,
		show(t, typeOf(t, writable.Spec{Class: crawlDatum}), serialized)[2])
}

func TestAvroThatNeverEnds(t *testing.T) {
	loop := `{"type":"record","name":"A","fields":[{"name":"a","type":{"type":"array","items":"A"}}]}`
	typ := typeOf(t, writable.Spec{Class: avroValue, AvroSchema: loop})
	assert.ErrorContains(t, typ.Check(bytes.Repeat([]byte{2}, 1000)), "100 levels deep")
	assert.ErrorContains(t, typ.Check(unhex("feffffffffffffff7f")), "it counts")

	nulls := typeOf(t, writable.Spec{Class: avroValue, AvroSchema: `{"type":"array","items":"null"}`})
	const run = "808008" // of 65,536 items
	assert.ErrorContains(t, nulls.Check(unhex(run+run+"00")), "it counts")
	assert.NoError(t, nulls.Check(unhex(run+"00")))

	_, err := writable.Spec{Class: avroValue, AvroSchema: `{"type":"nothing"}`}.Type()
	assert.ErrorContains(t, err, "the Avro schema in the header")
	assert.True(t, typeOf(t, writable.Spec{Class: avroValue}).Unknown())
}

// TestSQLTypes reads lines of a type, the bytes that Sqoop's classes wrote, and what Java prints for the value.
func TestSQLTypes(t *testing.T) {
	edges, err := os.ReadFile(seqtest.Sample(t, "values/sqoop/edges.tsv"))
	require.NoError(t, err)
	require.NotEmpty(t, edges)
	for line := range strings.Lines(string(edges)) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		assert.Equal(t, cells[2], show(t, schema(t, cells[0]), unhex(cells[1]))[0], line)
	}
}

func hiveRow(t testing.TB, columns, row string) (string, error) {
	typ := typeOf(t, writable.Spec{Class: writable.TextClass, HiveColumns: columns})
	out, err := typ.AppendJSON(nil, writable.AppendText(nil, []byte(row)))
	return string(out), err
}

func TestHiveRows(t *testing.T) {
	for _, c := range []struct{ columns, row, want string }{
		{"a:int,b:string", "", `{"a":null,"b":null}`},
		{"a:string", `\N`, `{"a":null}`},
		{"_:int,d:DECIMAL(10, 2),v:varchar(5),t:timestamp,ok:boolean,f:float",
			"x\x011.50\x01\x012016-01-01 00:00:00\x01TRUE\x01NaN",
			`{"d":"1.50","v":"","t":"2016-01-01 00:00:00","ok":true,"f":"NaN"}`},
		{"m:map<int,array<bigint>>", "1\x032\x043\x024", `{"m":{"1":[2,3],"4":null}}`},
		{"u:uniontype<int,string>", "1\x02x", `{"u":"x"}`},
	} {
		got, err := hiveRow(t, c.columns, c.row)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
	_, err := hiveRow(t, "a:tinyint", "128")
	assert.EqualError(t, err, `field "a": "128" is not of the type tinyint`)
	_, err = hiveRow(t, "a:int", "1\x012\x013")
	assert.EqualError(t, err, `field "a": it is the last, but 2 more follow it`)
}

func TestOptions(t *testing.T) {
	options := writable.Options{ValueSchemas: []string{"a:int", "B=b:int", "x.B=c:int", "C = rest"}}
	require.NoError(t, options.Check())
	for class, want := range map[string]string{"A": "a:int", "y.B": "b:int", "x.B": "c:int", "C": " rest"} {
		key, value := options.Specs("long", class, map[string]string{writable.MetaValueSchema: "z:int"})
		assert.Equal(t, writable.Spec{Class: writable.LongClass}, key)
		assert.Equal(t, writable.Spec{Class: class, Schema: want}, writable.SpecOf(value.Strings()))
	}
	for cause, options := range map[string]writable.Options{
		"key schema: ":        {KeySchemas: []string{"A=a:list"}},
		"two are given for A": {ValueSchemas: []string{"A=int", "A=long"}},
		"not both":            {ValueSchemas: []string{"int"}, HiveColumns: "a:int"},
		"Hive's types are":    {HiveColumns: "a:long"},
		"map<K,V>":            {HiveColumns: "a:map<int>"},
	} {
		assert.ErrorContains(t, options.Check(), cause)
	}
	_, err := writable.Spec{Class: writable.LongClass, HiveColumns: "a:int"}.Type()
	assert.ErrorContains(t, err, "a Hive row is a Text")
	_, err = writable.Spec{Class: writable.TextClass, Field: "a"}.Type()
	assert.ErrorContains(t, err, `no field "a"`)
}

func TestValueField(t *testing.T) {
	serialized := unhex("00000003 890a5c  00  00000001 016b 00000007")
	for field, want := range map[string][3]string{
		"": {"\x89\\n\\\\\t\\N\t" + `{"k":7}`, "\x89\n\\\t\\N\t" + `{"k":7}`,
			`"v":{"img_base64":"iQpc","o":null,"m":{"k":7}}`},
		"img":   {"\x89\\n\\\\", "\x89\n\\", `"v_base64":"iQpc"`},
		"o.x":   {`\N`, "", `"v":null`},
		"m.k":   {"7", "7", `"v":7`},
		"m.not": {`\N`, "", `"v":null`},
	} {
		typ := typeOf(t, writable.Spec{Schema: "img:bytes,o:opt<{x:int}>,m:map<text,int>", Field: field})
		line, lineErr := typ.AppendRaw(nil, serialized)
		file, fileErr := typ.AppendFile(nil, serialized)
		member, memberErr := typ.AppendMember(nil, "v", serialized)
		require.NoError(t, errors.Join(lineErr, fileErr, memberErr))
		assert.Equal(t, want, [3]string{string(line), string(file), string(member)}, field)
	}
	_, err := typeOf(t, writable.Spec{Schema: "a:byte,b:byte", Field: "c"}).AppendRaw(nil, []byte{1, 2})
	assert.EqualError(t, err, `it has no field "c", only a, b`)
}

func TestMembersKeepTheirType(t *testing.T) {
	for _, c := range []struct{ schema, serialized, want string }{
		{"a:text,b:text", "01ff 0161", `"v":{"a_base64":"/w==","b":"a"}`},
		{"list<text>", "00000002 0161 01ff", `"v_base64":["YQ==","/w=="]`},
		{"list<{a:text}>", "00000002 0161 01ff", `"v":[{"a":"a"},{"a_base64":"/w=="}]`},
		{"m:map<text,int>", "00000001 01ff 00000001", `"v":{"m_base64":{"/w==":1}}`},
		{"map<text,text>", "00000001 0161 01ff", `"v":{"a_base64":"/w=="}`},
		{"a:text,a_base64:text", "01ff 0161", `"v_base64":{"a":"/w==","a_base64":"YQ=="}`},
		{"map<{a:text},boolean>", "00000001 0122 01", `"v":{"{\"a\":\"\\\"\"}":true}`},
		{"rest", "6869", `"v":"hi"`},
	} {
		got, err := schema(t, c.schema).AppendMember(nil, "v", unhex(c.serialized))
		require.NoError(t, err)
		assert.Equal(t, c.want, string(got))
	}
}

func TestRowsPrintWithoutAllocating(t *testing.T) {
	rows := map[*writable.Type][]byte{
		schema(t, "a:nullable<decimal>,b:timestamp,c:list<utf>"): unhex("00 00000002 01 0000000000000005" +
			"0000000000000000 00000000 00000001 0001 61"),
	}
	eachSample(t, func(spec writable.Spec, serialized []byte) {
		if spec.Class == hbaseResult {
			rows[typeOf(t, spec)] = serialized
		}
	})
	out := make([]byte, 0, 1<<12)
	for typ, serialized := range rows {
		fewest := math.Inf(1)
		for range 20 { // a pool may drop what it is given
			fewest = min(fewest, testing.AllocsPerRun(1, func() { _, _ = typ.AppendMember(out, "value", serialized) }))
		}
		assert.Zero(t, fewest)
	}
}

func ExampleType_Decode() {
	order, _ := writable.ParseSchema("id:int,tags:list<text>")
	v, _ := order.Decode([]byte{0, 0, 0, 7, 0, 0, 0, 1, 3, 'n', 'e', 'w'})
	id, _ := v.Field("id")
	tags, _ := v.Field("tags")
	for tag := range tags.Items() {
		fmt.Println(id.Int(), tag.Kind() == value.String, string(tag.Bytes()))
	}
	// Output: 7 true new
}

// FuzzDecoders covers every known class, and the parsers of Avro's and Hive's schemas.
func FuzzDecoders(f *testing.F) {
	eachSample(f, func(spec writable.Spec, serialized []byte) { f.Add(spec.Class, spec.AvroSchema, "", serialized) })
	const row = "1\x01a\x01b\x02c\x01k\x031\x01t\x021\x01AA=="
	f.Add(writable.TextClass, "", hiveColumns, writable.AppendText(nil, []byte(row)))
	f.Fuzz(func(t *testing.T, class, avroSchema, columns string, serialized []byte) {
		typ, err := writable.Spec{Class: class, AvroSchema: avroSchema, HiveColumns: columns}.Type()
		if err != nil || typ.Check(serialized) != nil {
			return
		}
		show(t, typ, serialized)
		member, err := typ.AppendMember([]byte("{"), "v", serialized)
		require.NoError(t, err)
		require.True(t, json.Valid(append(member, '}')) && utf8.Valid(member), "%q", member)
	})
}
