package view_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/index/layout"
)

// usage is what a view holds, and what the last few rolls have cost it.
type usage struct {
	Heap, Pages                      int64 // bytes: Pages of decoded blocks, and Heap of all else
	Descriptors, Mappings, IndexSize int64
	Requests, BytesRead, Allocations int64
}

func (f *followed) work() (u usage) {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	u.Requests, u.BytesRead, u.Allocations = f.store.requests.Load(), f.store.bytesRead.Load(), int64(memory.Mallocs)
	return u
}

func (f *followed) usage(since usage) usage {
	u, cache := f.work(), os.Getenv("XDG_CACHE_HOME")
	u.Requests, u.BytesRead = u.Requests-since.Requests, u.BytesRead-since.BytesRead
	u.Allocations -= since.Allocations
	u.Pages = int64(f.Stats().Memory)
	u.Heap = liveHeap() - u.Pages

	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(f.t, err)
	mappings, err := os.ReadFile("/proc/self/maps")
	require.NoError(f.t, err)
	u.Descriptors, u.Mappings = int64(len(descriptors)), int64(strings.Count(string(mappings), cache))
	require.NoError(f.t, filepath.Walk(cache, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			u.IndexSize += info.Size()
		}
		return err
	}))
	return u
}

// TestASoakWithRetentionStaysFlat rolls a log as often as SEQFS_SOAK says, such as 100000.
func TestASoakWithRetentionStaysFlat(t *testing.T) {
	const (
		perDir, kept = 4, 12
		window       = 48 // rolls whose work is summed
	)
	rolls := 400
	if setting := os.Getenv("SEQFS_SOAK"); setting != "" {
		var err error
		rolls, err = strconv.Atoi(setting)
		require.NoError(t, err, "SEQFS_SOAK")
	}
	options := timedValues
	options.Lookups = []layout.Lookup{{Name: "request", Selectors: []string{`regex:request (\d+)`}}}
	for shape, nameOf := range map[string]func(roll int) string{
		"flat":   func(roll int) string { return fmt.Sprintf("%08d", roll) },
		"nested": func(roll int) string { return fmt.Sprintf("logs/%08d/%08d", roll/perDir, roll) },
	} {
		t.Run(shape, func(t *testing.T) {
			follow(t, options, func(t *testing.T, f *followed) {
				var start usage
				var quarters []usage
				for roll := range rolls {
					if (roll+window)%(rolls/4) == 0 {
						start = f.work()
					}
					f.roll(nameOf(roll), roll)
					if old := nameOf(roll - kept); roll >= kept {
						f.remove(old)
						if path.Dir(old) != path.Dir(nameOf(roll-kept+1)) {
							f.remove(path.Dir(old))
						}
					}
					if (roll+1)%(rolls/4) == 0 {
						quarters = append(quarters, f.usage(start))
						t.Logf("after %d rolls: %+v", roll+1, quarters[len(quarters)-1])
					}
				}
				requireFlat(t, quarters[0], quarters[3])
			})
		})
	}
}

// roll writes a part as Flume would, and reads it in each way. Like a kernel with memory to spare, it never forgets
// some of its look-ups.
func (f *followed) roll(name string, roll int) {
	event := fmt.Sprintf("%d request %08d", 1_800_000_000+roll, roll)
	f.add(name+".tmp", "k="+event)
	require.Equal(f.t, event+"\n", f.read(name))
	f.add(name+".tmp", "k="+event)
	f.rename(name+".tmp", name)
	want, filter := event+"\n"+event+"\n", fmt.Sprintf("by-request/%08d/", roll)
	require.Equal(f.t, want, f.read(filter+name))
	require.Equal(f.t, want, f.read(filter+"timeline"))
	if roll%2 == 0 && roll < 1000 {
		f.id(filter + name)
		f.id(filter + "timeline")
	}
	f.store.takeListed()
}

func requireFlat(t *testing.T, early, late usage) {
	const headers = 5 << 20 // the cache of those, which a short soak does not fill
	assert.Less(t, late.Heap, early.Heap+headers)
	assert.LessOrEqual(t, late.Pages, int64(16<<20))
	assert.LessOrEqual(t, late.Descriptors, early.Descriptors+4)
	assert.LessOrEqual(t, late.Mappings, early.Mappings+60)
	assert.Less(t, late.IndexSize, 2*early.IndexSize)
	assert.Less(t, late.Requests, early.Requests*5/4)
	assert.Less(t, late.BytesRead, early.BytesRead*5/4)
	assert.Less(t, late.Allocations, early.Allocations*5/4)
}
