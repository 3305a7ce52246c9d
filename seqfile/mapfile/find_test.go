package mapfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/mapfile"
	"seqfs/seqfile/writable"
)

func textOf(s string) []byte { return writable.AppendText(nil, []byte(s)) }

func inMemory(t *testing.T, name string, stored []byte) *seqfile.File {
	t.Helper()
	f, err := seqfile.NewFile(name, bytes.NewReader(stored), int64(len(stored)))
	require.NoError(t, err)
	return f
}

func readSample(t *testing.T, name string) []byte {
	t.Helper()
	stored, err := os.ReadFile(seqtest.Sample(t, "mapfiles/"+name))
	require.NoError(t, err)
	return stored
}

// valuesOf returns what Find yields for a key, as Hadoop would print it.
func valuesOf(t *testing.T, data, index *seqfile.File, key []byte) []string {
	t.Helper()
	var values []string
	for record, err := range mapfile.Find(data, index, key) {
		require.NoError(t, err)
		text, err := writable.ForClass(data.Header.ValueClass).AppendJava(nil, record.Value)
		require.NoError(t, err)
		values = append(values, string(text))
	}
	return values
}

// A crafted MapFile is uncompressed, with Text keys in any order and each record's number as its value.
type crafted struct {
	class   string
	keys    []string
	data    []byte
	offsets []int64
}

func archiveOf(t *testing.T, keyClass string, keys []string, values []int64) []byte {
	t.Helper()
	var stored bytes.Buffer
	w, err := seqfile.NewWriter(&stored, seqfile.Header{KeyClass: keyClass, ValueClass: writable.LongClass},
		seqfile.WithBlockSize(16<<20)) // so that no sync disturbs the offsets
	require.NoError(t, err)
	for i, key := range keys {
		require.NoError(t, w.Append(textOf(key), binary.BigEndian.AppendUint64(nil, uint64(values[i]))))
	}
	require.NoError(t, w.Close())
	return stored.Bytes()
}

func craft(t *testing.T, class string, count int, key func(i int) string) crafted {
	c := crafted{class: class}
	var numbers []int64
	offset := int64(len(archiveOf(t, class, nil, nil)))
	for i := range count {
		c.keys, numbers, c.offsets = append(c.keys, key(i)), append(numbers, int64(i)), append(c.offsets, offset)
		offset += int64(8 + len(textOf(key(i))) + 8)
	}
	c.data = archiveOf(t, class, c.keys, numbers)
	require.Len(t, c.data, int(offset))
	return c
}

// index lists every 128th key, with the offset that offsetOf gives for that record.
func (c crafted) index(t *testing.T, offsetOf func(i int) int64) *seqfile.File {
	var keys []string
	var offsets []int64
	for i := 0; i < len(c.keys); i += 128 {
		keys, offsets = append(keys, c.keys[i]), append(offsets, offsetOf(i))
	}
	return inMemory(t, "index", archiveOf(t, c.class, keys, offsets))
}

func (c crafted) trueIndex(t *testing.T) *seqfile.File {
	return c.index(t, func(i int) int64 { return c.offsets[i] })
}

func (c crafted) requireFindsAll(t *testing.T, index *seqfile.File) {
	t.Helper()
	data := inMemory(t, "data", c.data)
	for i, key := range c.keys {
		require.Equal(t, []string{strconv.Itoa(i)}, valuesOf(t, data, index, textOf(key)), key)
	}
	require.Empty(t, valuesOf(t, data, index, textOf("absent")))
}

func ascending(i int) string { return fmt.Sprintf("key%07d", i) }

func TestFindsWhatHadoopWrote(t *testing.T) {
	for _, name := range []string{
		"arrayfile", "bloommapfile", "dups-block", "dups-none", "int-block", "int-none", "one-record", "setfile",
	} {
		t.Run(name, func(t *testing.T) {
			data, index := inMemory(t, "data", readSample(t, name+"/data")), inMemory(t, "index", readSample(t, name+"/index"))
			require.NoError(t, mapfile.Check(data, index))

			want := map[string][]string{"-99999": nil, "1001": nil, "99999": nil}
			for line := range strings.Lines(string(readSample(t, name+".text"))) {
				key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
				want[key] = append(want[key], value)
			}
			require.Greater(t, len(want), 3)
			for key, values := range want {
				serialized, err := writable.ForClass(data.Header.KeyClass).Parse(nil, key)
				require.NoError(t, err)
				require.Equal(t, values, valuesOf(t, data, index, serialized), key)
				require.Equal(t, values, valuesOf(t, data, nil, serialized), "%s, with no index", key)
			}
		})
	}
}

// A meteredReader counts the bytes read, and fails once broken is set.
type meteredReader struct {
	io.ReaderAt
	bytes  atomic.Int64
	broken bool
}

var errBrokenDisk = errors.New("the disk failed")

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.broken {
		return 0, errBrokenDisk
	}
	m.bytes.Add(int64(len(p)))
	return m.ReaderAt.ReadAt(p, offset)
}

func metered(t *testing.T, stored []byte) (*seqfile.File, *meteredReader) {
	m := &meteredReader{ReaderAt: bytes.NewReader(stored)}
	f, err := seqfile.NewFile("metered", m, int64(len(stored)))
	require.NoError(t, err)
	return f, m
}

func TestAHitCostsNoScan(t *testing.T) {
	c := craft(t, writable.TextClass, 200_000, ascending)
	index := c.trueIndex(t)
	for key, matches := range map[string]int{c.keys[0]: 1, c.keys[128_000]: 1, c.keys[199_999]: 1} {
		data, meter := metered(t, c.data)
		assert.Len(t, valuesOf(t, data, index, textOf(key)), matches)
		assert.Less(t, meter.bytes.Load(), data.Size/10, key)
	}
}

func TestLyingIndex(t *testing.T) {
	c := craft(t, writable.TextClass, 400, ascending)
	for name, offsetOf := range map[string]func(i int) int64{
		"inside records": func(i int) int64 { return c.offsets[i] + 3 },
		"too late":       func(i int) int64 { return c.offsets[i+10] },
		"backwards":      func(i int) int64 { return c.offsets[399-i] },
		"past the end":   func(i int) int64 { return 1 << 40 },
		"negative":       func(i int) int64 { return -1 },
	} {
		t.Run(name, func(t *testing.T) {
			index := c.index(t, offsetOf)
			c.requireFindsAll(t, index)
			err := mapfile.Check(inMemory(t, "data", c.data), index)
			assert.ErrorIs(t, err, mapfile.ErrInconsistent)
			assert.ErrorContains(t, err, "index: ")
		})
	}
	t.Run("of another class", func(t *testing.T) {
		index := inMemory(t, "index", readSample(t, "int-none/index"))
		c.requireFindsAll(t, index)
		assert.ErrorContains(t, mapfile.Check(inMemory(t, "data", c.data), index), "not the data's keys")
	})
}

func TestDamagedIndex(t *testing.T) {
	data, stored := inMemory(t, "data", readSample(t, "dups-block/data")), readSample(t, "dups-block/index")
	body := int(inMemory(t, "index", stored).Header.Size)
	for i := body; i < len(stored); i++ {
		flipped := slices.Clone(stored)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, stored[:i]} {
			require.Len(t, valuesOf(t, data, inMemory(t, "index", damaged), textOf("dup")), 350, "at byte %d", i)
		}
	}
	assert.ErrorIs(t, mapfile.Check(data, inMemory(t, "index", stored[:len(stored)-1])), seqfile.ErrDamaged)
	assert.ErrorContains(t, mapfile.Check(data, nil), "the index is missing")
}

func TestCustomComparators(t *testing.T) {
	for name, c := range map[string]crafted{
		"descending":              craft(t, writable.TextClass, 300, func(i int) string { return ascending(300 - i) }),
		"descending in one entry": craft(t, writable.TextClass, 50, func(i int) string { return ascending(50 - i) }),
		"numeric":                 craft(t, writable.TextClass, 300, strconv.Itoa),
	} {
		t.Run(name, func(t *testing.T) {
			c.requireFindsAll(t, c.trueIndex(t))
			assert.ErrorContains(t, mapfile.Check(inMemory(t, "data", c.data), c.trueIndex(t)), "below the one before it")
		})
	}
}

func TestAnOrderThatIgnoresCase(t *testing.T) {
	c := craft(t, writable.TextClass, 1000, func(i int) string {
		if i == 777 {
			return strings.ToUpper(ascending(i))
		}
		return ascending(i)
	})
	c.requireFindsAll(t, c.trueIndex(t))

	// The two records of a key lie on either side of many index entries of its twin.
	for key, twin := range map[string]string{"KEY": "key", "key": "KEY"} {
		c = craft(t, writable.TextClass, 20_000, func(i int) string {
			switch {
			case i < 10_000:
				return fmt.Sprintf("%07d", i)
			case i == 10_000 || i == 19_999:
				return key
			}
			return twin
		})
		require.Equal(t, []string{"10000", "19999"}, valuesOf(t, inMemory(t, "data", c.data), c.trueIndex(t), textOf(key)))
	}
}

func TestUnknownKeyClass(t *testing.T) {
	c := craft(t, "com.example.Key", 300, strconv.Itoa)
	c.requireFindsAll(t, c.trueIndex(t))
	assert.NoError(t, mapfile.Check(inMemory(t, "data", c.data), c.trueIndex(t)))
}

func TestFindReportsFailures(t *testing.T) {
	lastError := func(data, index *seqfile.File) (last error) {
		for _, err := range mapfile.Find(data, index, textOf("dup")) {
			last = err
		}
		return last
	}
	storedData, storedIndex := readSample(t, "dups-none/data"), readSample(t, "dups-none/index")
	data, dataMeter := metered(t, storedData)
	index, indexMeter := metered(t, storedIndex)
	assert.ErrorIs(t, lastError(inMemory(t, "data", storedData[:len(storedData)/2]), index), seqfile.ErrDamaged)

	indexMeter.broken = true
	assert.ErrorIs(t, lastError(data, index), errBrokenDisk)
	indexMeter.broken, dataMeter.broken = false, true
	assert.ErrorIs(t, lastError(data, index), errBrokenDisk)
}
