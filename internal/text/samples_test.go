package text_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/text"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

type object = map[string]any

func printAll(p *text.Printer, f *seqfile.File, options seqfile.ScanOptions) error {
	return p.Print(seqfile.Scan([]*seqfile.File{f}, options, p.Render, (*text.Printout).Release))
}

func printFile(t *testing.T, path string, format text.Format, options writable.Options) (string, error) {
	t.Helper()
	f, err := seqfile.Open(path)
	require.NoError(t, err)
	defer f.Close()
	var out bytes.Buffer
	p := text.Printer{Out: &out, Format: format, Values: options}
	err = printAll(&p, f, seqfile.ScanOptions{})
	return out.String(), err
}

// parseLines reads JSON Lines. Numbers keep their digits, and base64 is decoded wherever a name says that it is there.
func parseLines(t *testing.T, lines string) (records []object) {
	t.Helper()
	for d := json.NewDecoder(strings.NewReader(lines)); d.More(); {
		d.UseNumber()
		var record any
		require.NoError(t, d.Decode(&record))
		records = append(records, withoutBase64(t, record, false).(object))
	}
	return records
}

func withoutBase64(t *testing.T, v any, encoded bool) any {
	switch v := v.(type) {
	case string:
		if encoded {
			plain, err := base64.StdEncoding.DecodeString(v)
			require.NoError(t, err)
			return string(plain)
		}
	case []any:
		for i := range v {
			v[i] = withoutBase64(t, v[i], encoded)
		}
	case object:
		plain := object{}
		for name, member := range v {
			if name == "base64" || name == "bytes_b64" {
				return withoutBase64(t, member, true)
			}
			stem := strings.TrimSuffix(strings.TrimSuffix(name, "_b64"), "_base64")
			plain[stem] = withoutBase64(t, member, stem != name)
		}
		return plain
	}
	return v
}

func valueSchema(schema string) writable.Options {
	return writable.Options{ValueSchemas: []string{schema}}
}

// TestSamples compares with what the producers' own classes read. Where those were printed in another shape, reshape
// gives our value that shape.
func TestSamples(t *testing.T) {
	const mapFile = "/part-r-00000/data"
	for _, c := range []struct {
		archive, expected string
		options           writable.Options
		reshape           func(any) any
	}{
		{archive: "arrays/int.seq", options: valueSchema("list<int>")},
		{archive: "arrays/text.seq", options: valueSchema("Types$TextArrayWritable=list<text>")},
		{archive: "avro/visits.seq"},
		{archive: "custom/orders.seq",
			options: valueSchema("id:long,coupon:opt<utf>,tags:list<utf>,ship:{city:text,zip:int},note:bytes")},
		{archive: "hbase/export.seq"},
		{archive: "hbase/export-0.94.seq"},
		{archive: "hive/people/dt=2016-01-01/000000_0", expected: "hive/people", reshape: addressAsList,
			options: writable.Options{HiveColumns: "id:int,name:string,tags:array<string>,attrs:map<string,int>," +
				"addr:struct<city:string,zips:array<int>>,blob:binary"}},
		{archive: "mahout/clustered-points.seq", reshape: flatPoint},
		{archive: "mahout/tokenized.seq"},
		{archive: "mahout/varint.seq"},
		{archive: "mahout/vectors.seq"},
		{archive: "mapwritable/dicts/part-00000", expected: "mapwritable/dicts"},
		{archive: "nutch/linkdb" + mapFile, expected: "nutch/linkdb", reshape: linksAsMap},
		{archive: "nutch/segment/content" + mapFile, expected: "nutch/content"},
		{archive: "nutch/segment/crawl_fetch" + mapFile, expected: "nutch/crawl_fetch", reshape: metadataAsStrings},
		{archive: "nutch/segment/parse_data" + mapFile, expected: "nutch/parse_data", reshape: bareOutlinks},
		{archive: "nutch/segment/parse_text" + mapFile, expected: "nutch/parse_text"},
		{archive: "sqoop/orders/part-m-00000", expected: "sqoop/orders", options: valueSchema(
			"ID:nullable<int>,NAME:nullable<text>,QTY:nullable<long>,PRICE:nullable<decimal>,RATE:nullable<double>," +
				"PAID:nullable<boolean>,BORN:nullable<date>,CLOCK:nullable<time>,SEEN:nullable<timestamp>," +
				"RAW:nullable<bytes>")},
		{archive: "typedbytes/all.seq"},
	} {
		t.Run(c.archive, func(t *testing.T) {
			if c.expected == "" {
				c.expected = strings.TrimSuffix(c.archive, ".seq")
			}
			expected, err := os.ReadFile(seqtest.Sample(t, "values/"+c.expected+".expected.jsonl"))
			require.NoError(t, err)
			printed, err := printFile(t, seqtest.Sample(t, "values/"+c.archive), text.JSON, c.options)
			require.NoError(t, err)
			want, got := parseLines(t, string(expected)), parseLines(t, printed)
			require.NotEmpty(t, want)
			require.Len(t, got, len(want))
			for i := range want {
				if strings.HasPrefix(c.archive, "hbase") {
					want[i]["key"] = withoutBase64(t, want[i]["key"], true)
				}
				if c.reshape != nil {
					got[i]["value"] = c.reshape(got[i]["value"])
				}
				assert.Equal(t, want[i], object{"key": got[i]["key"], "value": got[i]["value"]})
			}
		})
	}
}

func addressAsList(v any) any {
	if address, ok := v.(object)["addr"].(object); ok {
		v.(object)["addr"] = []any{address["city"], address["zips"]}
	}
	return v
}

func flatPoint(v any) any {
	point := v.(object)
	point["values"] = point["vector"].(object)["values"]
	delete(point, "vector")
	return point
}

func linksAsMap(v any) any {
	links := object{}
	for _, link := range v.([]any) {
		links[link.(object)["url"].(string)] = link.(object)["anchor"]
	}
	return links
}

func metadataAsStrings(v any) any {
	metadata := v.(object)["metadata"].(object)
	for name, entry := range metadata {
		if status, ok := entry.(object); ok {
			metadata[name] = fmt.Sprintf("moved(%s), lastModified=%s: %s",
				status["code"], status["lastModified"], status["args"].([]any)[0])
		} else {
			metadata[name] = fmt.Sprint(entry)
		}
	}
	return v
}

func bareOutlinks(v any) any {
	for _, link := range v.(object)["outlinks"].([]any) {
		maps.DeleteFunc(link.(object), func(name string, v any) bool { return name == "metadata" && v == nil })
	}
	return v
}

func TestAvrosNamedAndLogicalTypes(t *testing.T) {
	printed, err := printFile(t, seqtest.Sample(t, "values/avro/nodes.seq"), text.Raw, writable.Options{})
	require.NoError(t, err)
	assert.Equal(t, "7\tn1\t\xff\x00\t0.1\t-19.90\t1969-07-20\t2016-03-01 10:20:30.000123\t[null,null,null,null,null]\t"+
		`{"id":"n0","other_base64":"/wA=","f":0.1,"price":"-19.90","day":"1969-07-20",`+
		`"at":"2016-03-01 10:20:30.000123","nulls":[null,null,null,null,null],"next":null}`+"\n", printed)
}

// TestPublicValuesFit decodes every archive in SEQFS_PUBLIC_CORPUS whose values are of Nutch or Mahout.
func TestPublicValuesFit(t *testing.T) {
	dir := os.Getenv("SEQFS_PUBLIC_CORPUS")
	if dir == "" {
		t.Skip("SEQFS_PUBLIC_CORPUS is not set")
	}
	index, err := os.ReadFile(filepath.Join(dir, "INDEX.tsv"))
	require.NoError(t, err)
	records := 0
	for line := range strings.Lines(string(index)) {
		if !strings.Contains(line, "\torg.apache.nutch.") && !strings.Contains(line, "\torg.apache.mahout.") {
			continue
		}
		name, _, _ := strings.Cut(line, "\t")
		printed, err := printFile(t, filepath.Join(dir, name), text.JSON, writable.Options{})
		require.NoError(t, err)
		assert.NotContains(t, printed, `"value_base64"`, name)
		assert.NotContains(t, printed, `"metadata_base64"`, name)
		records += len(parseLines(t, printed))
	}
	assert.Greater(t, records, 1000)
}
