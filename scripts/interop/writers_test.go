//go:build interop

package interop

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/scripts/internal/dataset"
)

// compressions returns the flags for every way of compressing an archive.
func compressions() map[string][]string {
	flags := map[string][]string{"none": {"--compression", "none"}}
	for _, unit := range []string{"record", "block"} {
		for _, codec := range []string{"default", "gzip", "bzip2", "snappy", "lz4", "zstd"} {
			flags[unit+"-"+codec] = []string{"--compression", unit, "--codec", codec}
		}
	}
	return flags
}

func TestHadoopReadsWhatPackWrites(t *testing.T) {
	// The large values overflow the buffers of Hadoop's codecs unless they are cut into chunks.
	logs, files := t.TempDir(), t.TempDir()
	require.NoError(t, dataset.Write(logs, dataset.Logs(1, 30)))
	require.NoError(t, dataset.Write(files, dataset.Sample(1, 100)))
	for name, noise := range dataset.Images(1, 1, 1_200_000) {
		writeInput(t, files, name, string(noise))
		writeInput(t, logs, "large.log", "1\t"+base64.StdEncoding.EncodeToString(noise)+"\n2\t\n")
	}
	writeInput(t, files, "zeros", string(make([]byte, 1_200_000)))
	writeInput(t, files, "empty", "")

	var want strings.Builder
	for name, content := range seqtest.ReadTree(t, logs) {
		for line := range strings.Lines(content) {
			fmt.Fprintf(&want, "%s\t%s", name, line)
		}
	}
	for name, content := range seqtest.ReadTree(t, files) {
		fmt.Fprintf(&want, "%s\t% x\n", name, content)
	}

	for name, flags := range compressions() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			asLines, asFiles := filepath.Join(t.TempDir(), "lines.seq"), filepath.Join(t.TempDir(), "files.seq")
			runSeqfs(t, append([]string{"pack", "--lines", logs, asLines}, flags...)...)
			runSeqfs(t, append([]string{"pack", files, asFiles}, flags...)...)

			requireSameLines(t, want.String(), runHadoop(t, "text", asLines, asFiles))
			requireSameLines(t, want.String(), runHadoop(t, "splits", "20000", asLines, asFiles))
		})
	}
}

func TestHadoopFindsKeysInImportedMapFile(t *testing.T) {
	// The table has the even keys from -2000 up, in no order; the odd ones must not be found.
	var keys []string
	var rows strings.Builder
	for _, n := range rand.New(rand.NewPCG(1, 0)).Perm(4000) {
		keys = append(keys, strconv.Itoa(n-2000))
		if n%2 == 0 {
			fmt.Fprintf(&rows, "%d\trow %d\n", n-2000, n)
		}
	}
	table := writeInput(t, t.TempDir(), "table.tsv", "id\tname\n"+rows.String())

	for _, keyType := range []string{"int", "long", "text"} {
		for _, compression := range []string{"none", "record", "block"} {
			t.Run(keyType+"-"+compression, func(t *testing.T) {
				t.Parallel()
				mapFile := filepath.Join(t.TempDir(), "table.map")
				args := []string{
					"import", table, mapFile, "--mapfile", "--compression", compression,
					"--key", "id:" + keyType, "--value", "name:text",
				}
				if compression == "block" {
					args = append(args, "--block-size", "4096")
				}
				runSeqfs(t, args...)
				requireSameLines(t, rows.String(), runHadoop(t, append([]string{"get", mapFile}, keys...)...))
			})
		}
	}
}

func TestJavaWritableReadsImportedColumns(t *testing.T) {
	table := writeInput(t, t.TempDir(), "table.csv", "id,a,b,c,d,e,f,x,y,z\n"+
		"first,plain,smile \U0001F600,nul \x00 inside,,\"a, comma\",中文,1.5,-0.25,100\n"+
		"second,,,,,,last,0,3.4028235e38,0.1\n")
	archive := filepath.Join(t.TempDir(), "table.seq")
	runSeqfs(t, "import", table, archive, "--key", "id:text", "--value-class", "seqfs.hadoop.Listing",
		"--value", "a:utf,b:utf,c:utf,d:utf,e:utf,f:utf,x:float,y:float,z:float")

	require.Equal(t,
		"first\tplain|smile \U0001F600|nul \x00 inside||a, comma|中文|1.5|-0.25|100.0\n"+
			"second\t|||||last|0.0|3.4028235E38|0.1\n",
		runHadoop(t, "text", archive))
}

func writeInput(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}
