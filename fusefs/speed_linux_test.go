package fusefs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/index"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

const (
	smallFiles = 2000
	smallSize  = 100

	// A large file is too large to be pushed, and fills a block.
	largeFiles = 40
	largeSize  = 200_000

	readAll = `find "$1" -type f -exec cat {} +`
)

func mountFiles(t *testing.T, count, size int) (m *countedMount, content string) {
	path, content := writeFiles(t, count, size)
	return mountCounted(t, path, index.Options{}), content
}

// writeFiles packs files named d0/0000.txt and up, 500 to a directory, and returns their content in order.
func writeFiles(t *testing.T, count, size int) (path, content string) {
	var pairs []archive.Pair
	var all strings.Builder
	for i := range count {
		value := strings.Repeat(fmt.Sprintf("%04d\n", i), size/5)
		pairs = append(pairs, archive.Pair{Key: fmt.Sprintf("d%d/%04d.txt", i/500, i), Value: value})
		all.WriteString(value)
	}
	format := archive.Format{Compression: seqfile.PerBlock, Binary: true, BlockSize: largeSize / 2}
	return format.Temp(t, pairs), all.String()
}

func TestAReaderInOrderCostsFewMessagesPerFile(t *testing.T) {
	if !canPush() {
		t.Skip("nothing is pushed to this kernel")
	}
	m, want := mountFiles(t, smallFiles, smallSize)
	got, messages := m.run(t, readAll)
	require.True(t, got == want)
	assert.Less(t, messages["READ"], smallFiles/10, "most files are pushed")
	assert.Less(t, messages["READDIR"], smallFiles/10)
}

func TestOpeningAndListingAskNothingPerFile(t *testing.T) {
	m, _ := mountFiles(t, smallFiles, smallSize)
	_, messages := m.run(t, readAll)
	for _, kind := range []string{"OPEN", "OPENDIR", "FLUSH"} {
		assert.LessOrEqual(t, messages[kind], 1, "%s is declined once", kind)
	}
	assert.Less(t, messages["LOOKUP"]+messages["GETATTR"]+messages["GETXATTR"], 10, "a listing brings the attributes")
}

func TestASecondPassStaysInTheKernel(t *testing.T) {
	m, _ := mountFiles(t, smallFiles, smallSize)
	const script = `stat -c %s "$1"/d1/0777.txt; test ! -e "$1"/absent; find "$1" -size +0 | wc -l; grep -r 0777 "$1"`
	want, _ := m.run(t, script)
	decoded := m.decoded()
	got, messages := m.run(t, script)
	require.Equal(t, want, got)
	assert.Empty(t, messages)
	assert.Equal(t, decoded, m.decoded())
}

func TestBlocksAreDecodedAheadOfAReaderInOrderAndOnlyOnce(t *testing.T) {
	m, want := mountFiles(t, largeFiles, largeSize)
	m.run(t, `find "$1" -name '000[0-5].txt' -exec cat {} +`)
	require.Eventually(t, func() bool { return m.decoded() >= 6+4 }, time.Minute/4, time.Millisecond)

	got, _ := m.run(t, readAll)
	require.True(t, got == want)
	assert.Equal(t, largeFiles, m.decoded())
}

func TestScatteredReadsDecodeOnlyTheirBlocks(t *testing.T) {
	m, _ := mountFiles(t, largeFiles, largeSize)
	m.run(t, `find "$1" -size +0`)
	assert.Zero(t, m.decoded(), "sizes come from the index")
	m.run(t, `for n in 30 10 20; do find "$1" -name "00$n.txt" -exec cat {} +; done`)
	assert.Equal(t, 3, m.decoded())
}
