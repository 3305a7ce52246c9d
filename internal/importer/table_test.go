package importer_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"seqfs/internal/importer"
	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
)

// A pair is a key and its value.
type pair = seqtest.Pair

// importTable takes id:int and name:text unless options say otherwise.
func importTable(t *testing.T, table string, options importer.Options) ([]pair, error) {
	t.Helper()
	options.Key, options.Value = cmp.Or(options.Key, "id:int"), cmp.Or(options.Value, "name:text")
	var out bytes.Buffer
	if _, err := importer.Import(&out, strings.NewReader(table), options); err != nil {
		return nil, err
	}
	return seqtest.Records(t, out.Bytes()), nil
}

func TestImportReadsTablesAsTheyAreSaved(t *testing.T) {
	want := []pair{{"1", "Zoë; a, b"}, {"-2", "two\nlines"}, {"3", ""}}
	clean := "id,name\n1,\"Zoë; a, b\"\n-2,\"two\nlines\"\n3,\n"
	for name, table := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeffid,name\r\n1,\"Zoë; a, b\"\r\n-2,\"two\nlines\"\r\n3,\r\n",
		"CR":           "id,name\r1,\"Zoë; a, b\"\r-2,\"two\nlines\"\r3,\n",
		"title":        "The \"best\" name,\nid\n\n" + clean,
		"sep line":     "sep=,\n" + clean,
		"empty rows":   "\nid,name\n,\n1,\"Zoë; a, b\"\n  \n-2,\"two\nlines\"\n3,\n,\n\n",
		"semicolons":   "ID ;Name\n1;\"Zoë; a, b\"\n-2;\"two\nlines\"\n3;",
		"tabs":         "x\tname\tid\t\n\tZoë; a, b\t1\t\n\t\"two\nlines\"\t-2\t\n\t\t3\n",
		"padded":       "id, name\n1, \"Zoë; a, b\"\n-2, \"two\nlines\"\n3, \n",
	} {
		got, err := importTable(t, table, importer.Options{})
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestImportOptions(t *testing.T) {
	byPosition := importer.Options{NoHeader: true, Key: "2:long", Value: "1:bytes"}
	for _, test := range []struct {
		table   string
		options importer.Options
		want    []pair
	}{
		{"a;1\n\xff;2\n", byPosition, []pair{{"1", "a"}, {"2", "\xff"}}},
		{"a,b\t1\n", byPosition, []pair{{"1", "a,b"}}},
		{"id:name\n1: a \n", importer.Options{Delimiter: ':'}, []pair{{"1", " a "}}},
		{"id\tname\r\n1\t\"5\" disk\r\n2\t\"", importer.Options{NoQuotes: true}, []pair{{"1", `"5" disk`}, {"2", `"`}}},
		{"id;x\n1;2,5\n", importer.Options{Value: "x:float", DecimalComma: true}, []pair{{"1", "2.5"}}},
		{"id,Name,name\n1,a,b\n", importer.Options{}, []pair{{"1", "b"}}},
		{"id,name\n", importer.Options{}, nil},
	} {
		got, err := importTable(t, test.table, test.options)
		require.NoError(t, err, test.table)
		require.Equal(t, test.want, got)
	}
}

func TestImportFailures(t *testing.T) {
	type options = importer.Options
	for _, test := range []struct {
		table   string
		options options
		want    string
	}{
		{"", options{}, "is empty"},
		{"Title\nid;label\n", options{}, `no column is named "name": line 2 has ["id" "label"]`},
		{"id,name,name\n", options{}, "columns 2 and 3"},
		{"name,id\n\"a\nb\",1\nc,1.5\n", options{}, `line 4, column 2: "1.5" is not a whole number`},
		{"id,name\n1,Z\xfcrich\n", options{}, "not UTF-8"},
		{"id,name\n1,a,b\n", options{}, "line 2, column 3: the table has 2 columns, but this row has 3"},
		{"id,name\n1,\"open\n2,b\n", options{}, "line 2, column 2: in a row that runs to line 3"},
		{"id;x\n1;2,5\n", options{Value: "x:float"}, "--decimal-comma"},
		{"id;x\n1;1.234\n", options{Value: "x:float", DecimalComma: true}, "has a point"},
		{"1;2,5\n", options{NoHeader: true, Key: "1:text", Value: "2:text"}, "give --delimiter"},
		{"1,2\n", options{NoHeader: true, Key: "1:text", Value: "3:text"}, "no column 3"},
		{"1,2\n", options{NoHeader: true}, "give its number"},
		{"id,name\nx,a\n", options{SkipBadRow: func(*importer.RowError) {}}, "every row is bad"},
		{"id,n\n1,x\n", options{Value: "n:int", ValueClass: "a.B"}, `column 2: field "n" (int): "x" is not`},
		{"", options{Key: "id"}, "name:type"},
		{"", options{Key: "a:int,b:int"}, "one column"},
		{"", options{Value: "a:int,b:int"}, "--value-class"},
		{"", options{ValueClass: "a b"}, "not the name of a Java class"},
		{"", options{ValueClass: "org.apache.hadoop.io.Text"}, "built-in"},
	} {
		_, err := importTable(t, test.table, test.options)
		require.ErrorContains(t, err, test.want)
	}
}

func TestImportNamesTheRowsItSkips(t *testing.T) {
	var bad [][2]int
	got, err := importTable(t, "id,name\nx,a\n1,b\n2\n3,5\" disk\n4,c\n", importer.Options{
		SkipBadRow: func(e *importer.RowError) { bad = append(bad, [2]int{e.Line, e.Column}) },
	})
	require.NoError(t, err)
	require.Equal(t, []pair{{"1", "b"}, {"4", "c"}}, got)
	require.Equal(t, [][2]int{{2, 1}, {4, 2}, {5, 2}}, bad)
}

func TestImportSkipsOnlyTheLineOfAnOpenQuote(t *testing.T) {
	table, line := bytes.NewBufferString("\"Title\nid,name\n"), 3
	var want []pair
	var wantBad, bad []int
	for i := range 30_000 {
		text := fmt.Sprintf("%d,plain\n", i)
		switch {
		case i%7 == 0 && i < 20_000: // the last of these stays open to the end
			text, wantBad = fmt.Sprintf("\r\n%d,\"open\n", i), append(wantBad, line+1)
		case i%11 == 0 && i < 20_000:
			text, wantBad = fmt.Sprintf("\n%d,5\" disk,x\"y\n", i), append(wantBad, line+1)
		case i%5 == 0 && i < 10_000:
			text, want = fmt.Sprintf("%d,\"a\nb\"\n", i), append(want, pair{fmt.Sprint(i), "a\nb"})
		default:
			want = append(want, pair{fmt.Sprint(i), "plain"})
		}
		table.WriteString(text)
		line += strings.Count(text, "\n")
	}
	got, err := importTable(t, table.String(), importer.Options{
		SkipBadRow: func(e *importer.RowError) { bad = append(bad, e.Line) },
	})
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got), "got %d rows of %d", len(got), len(want))
	require.Equal(t, wantBad, bad)
}

func TestImportSortedIsStableAndNumeric(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	table := bytes.NewBufferString("id,row\n")
	rows := make([][2]int, 40_000) // more than the part that is searched for the header
	for i := range rows {
		rows[i] = [2]int{random.IntN(2000) - 1000, i}
		fmt.Fprintf(table, "%d,%d\n", rows[i][0], i)
	}
	slices.SortStableFunc(rows, func(a, b [2]int) int { return a[0] - b[0] })
	var want []pair
	for _, row := range rows {
		want = append(want, pair{fmt.Sprint(row[0]), fmt.Sprint(row[1])})
	}

	path := t.TempDir() + "/map"
	dir, err := storage.Local.CreateDir(path, storage.CreateOptions{})
	require.NoError(t, err)
	imported, err := importer.ImportSorted(dir, table, importer.Options{Key: "id:vint", Value: "row:int"})
	require.NoError(t, err)
	require.NoError(t, dir.Commit())
	require.EqualValues(t, len(rows), imported.Records)
	data, err := os.ReadFile(path + "/data")
	require.NoError(t, err)
	require.Equal(t, want, seqtest.Records(t, data))
}

// Archives that users already hold depend on these bytes.
func TestStoredConventions(t *testing.T) {
	var out bytes.Buffer
	_, err := importer.Import(&out, strings.NewReader("k,s,n\nx,\x00😀,-2\n"),
		importer.Options{Key: "k:text", Value: "s:utf,n:short", ValueClass: "a.B"})
	require.NoError(t, err)
	const header = "SEQ\x06\x19org.apache.hadoop.io.Text" + "\x03a.B" + "\x00\x00" + "\x00\x00\x00\x02" +
		"\x0cseqfs.layout\x07records" + "\x12seqfs.value.schema\x0ds:utf,n:short"
	require.Equal(t, header, out.String()[:len(header)])
	require.Equal(t, "\x00\x00\x00\x0e\x00\x00\x00\x02"+"\x01x"+"\x00\x08\xc0\x80\xed\xa0\xbd\xed\xb8\x80"+"\xff\xfe",
		out.String()[len(header)+16:])
}

func TestAQuotedCellKeepsItsLineEnds(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		got, err := importTable(t, strings.ReplaceAll("id,name|1,\"a|b|\"|2,c|", "|", end), importer.Options{})
		require.NoError(t, err)
		require.Equal(t, []pair{{"1", "a" + end + "b" + end}, {"2", "c"}}, got)
	}
}

func TestImportReadsWhatACSVWriterWrote(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "é", " ", "§", `"`, `""`, "\r", "\n", "\r\n", strings.Repeat("long", 500)}
	var table bytes.Buffer
	w := csv.NewWriter(&table)
	w.Comma = '§'
	require.NoError(t, w.Write([]string{"id", "name"}))
	want := make([]pair, 2000)
	for i := range want {
		for range 1 + random.IntN(6) {
			want[i][random.IntN(2)] += pieces[random.IntN(len(pieces))]
		}
		want[i][0] += "k"
		require.NoError(t, w.Write(want[i][:]))
	}
	w.Flush()

	var out bytes.Buffer
	_, err := importer.Import(&out, iotest.OneByteReader(&table),
		importer.Options{Key: "id:text", Value: "name:text", Delimiter: '§'})
	require.NoError(t, err)
	require.True(t, slices.Equal(want, seqtest.Records(t, out.Bytes())))
}

// An endless reader repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), max(len(p)/len(e), 1))), nil
}

func TestARowPastTheLimitIsRefusedAtOnce(t *testing.T) {
	for rest, want := range map[[2]string]string{
		{`2,"open`, "\n3,more"}: `a " is still open after 16 MiB`,
		{"2", ","}:              "over the limit of 65536 cells",
		{"2,", "x"}:             "over the limit of 16 MiB",
	} {
		var read int64
		options := importer.Options{Key: "id:int", Value: "name:text", Progress: func(n int64) { read += n }}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		table := io.MultiReader(strings.NewReader("id,name\n1,a\n"+rest[0]), endless(rest[1]))
		_, err := importer.Import(io.Discard, table, options)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, "line 3, ")
		require.ErrorContains(t, err, want)
		require.Less(t, read, int64(importer.MaxRowSize+1<<20))
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(150<<20))
	}
}

func TestTheLimitOnARowIsExact(t *testing.T) {
	longest := strings.Repeat("x", importer.MaxRowSize-len("1,\n"))
	var bad []int
	got, err := importTable(t, "id,name\n1,"+longest+"\n2,x"+longest+"\n3,\"\n4,"+longest+"\n5,y\n",
		importer.Options{SkipBadRow: func(e *importer.RowError) { bad = append(bad, e.Line) }})
	require.NoError(t, err)
	require.True(t, slices.Equal([]pair{{"1", longest}, {"4", longest}, {"5", "y"}}, got))
	require.Equal(t, []int{3, 4}, bad)
}
