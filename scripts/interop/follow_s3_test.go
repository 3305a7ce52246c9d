//go:build interop

package interop

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/scripts/internal/servers"
)

func TestTextFollowsS3(t *testing.T) {
	server, err := servers.StartS3()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	useSettings(t, server.Settings())
	put := func(key string, data []byte) { require.NoError(t, server.Put("logs/"+key, data)) }
	partOf := func(pairs ...archive.Pair) []byte { return archive.Format{}.Bytes(t, pairs) }

	first := partOf(archive.Pair{Key: "a", Value: "1"}, archive.Pair{Key: "b", Value: "2"})
	put("day1/x.tmp", first[:len(first)-1])
	text := startBackground(t, seqtest.Command(t, "text", followOften, "s3://"+servers.Bucket+"/logs"))
	expect := func(want string) {
		await(t, func(c *assert.CollectT) { assert.Equal(c, want, text.stdout.String()) })
	}
	expect("a\t1\n")
	put("day1/x.tmp", first) // each upload is a new version
	put("day1/x", first)
	put("day2/x", partOf(archive.Pair{Key: "c", Value: "3"}))
	expect("a\t1\nb\t2\nc\t3\n")
	put("day3/x", partOf(archive.Pair{Key: "d", Value: "4"}))
	expect("a\t1\nb\t2\nc\t3\nd\t4\n")
	assert.Empty(t, text.stderr.String())
}
