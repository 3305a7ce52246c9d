package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

func TestImportedMapFileNeedsNoFlagsToRead(t *testing.T) {
	dir := inputTree(t, map[string]string{"t.csv": "Gifts\r\nID;Donor;Total\r\n7;Zoë 😀;2,5\r\n-3;\"a;b\";1000\r\n"})
	for range 2 {
		messages := runWriter(t, "import", dir+"/t.csv", dir+"/gifts", "--mapfile", "--force", "--decimal-comma",
			"--key", "id:int", "--value", "donor:utf,total:float", "--value-class", "com.example.Gift")
		require.Contains(t, messages, "1 row above the header")
		require.Contains(t, messages, "imported 2 records")
	}
	require.Equal(t, map[string]string{"gifts": "-3\ta;b\t1000.0\n7\tZoë 😀\t2.5\n"}, extractedTree(t, dir+"/gifts"))
	require.Len(t, seqtest.ReadTree(t, dir), 3)
}

func TestImportStopsAtABadRowUnlessToldToSkip(t *testing.T) {
	table := map[string]string{"t.tsv": "k\tv\na\t1\nb\tn/a\n"}
	dir := inputTree(t, table)
	args := []string{"import", dir + "/t.tsv", dir + "/out", "--key", "k:text", "--value", "v:long"}
	for _, kind := range []string{"--mapfile=false", "--mapfile"} {
		result := seqtest.Run(t, append(args, kind)...)
		require.Equal(t, 2, result.Status)
		require.Regexp(t, "line 3, column 2.*n/a.*--skip-bad-rows", result.Stderr)
		require.Equal(t, table, seqtest.ReadTree(t, dir))
	}

	messages := runWriter(t, append(args, "--skip-bad-rows")...)
	require.Contains(t, messages, "line 3, column 2")
	require.Contains(t, messages, "1 record (1 bad row skipped)")
	require.Equal(t, map[string]string{"out": "a\t1\n"}, extractedTree(t, dir+"/out"))
}

func TestImportKeepsCRLFInAQuotedCell(t *testing.T) {
	dir := inputTree(t, map[string]string{"t.csv": "k,v\r\nf.txt,\"a\r\nb\"\r\n"})
	runWriter(t, "import", dir+"/t.csv", dir+"/out", "--key", "k:text", "--value", "v:text")
	require.Equal(t, "a\r\nb", seqtest.Run(t, "cat", dir+"/out", "f.txt", "--layout=files").Stdout)
}
