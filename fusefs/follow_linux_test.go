package fusefs

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

func TestUnderFollowClosedPartsAreCachedAndPushed(t *testing.T) {
	source, want := writeFiles(t, smallFiles, smallSize)
	m := mountCounted(t, source, index.Options{Follow: time.Hour})
	got, messages := m.run(t, readAll)
	require.True(t, got == want)
	assert.Equal(t, smallFiles, messages["OPEN"])
	assert.Less(t, messages["LOOKUP"]+messages["GETATTR"], 10)
	if canPush() {
		assert.Less(t, messages["READ"], smallFiles/10)
	}
	got, messages = m.run(t, readAll)
	require.True(t, got == want)
	assert.Zero(t, messages["READ"])
}

// stressLine is record number n of the log that grows. Some are longer than a page.
func stressLine(n int) string {
	padding := strings.Repeat("x", n*n%97+n%199/198*5000)
	return fmt.Sprintf("%d.%03d record %d %s\n", 1_800_000_000+n/1000, n%1000, n, padding)
}

const (
	readerVariable = "SEQFS_TEST_READER"
	lastLine       = "1900000000 the end\n"
)

// TestStressReadersOfAGrowingPart appends for as long as SEQFS_STRESS says, such as 1m.
func TestStressReadersOfAGrowingPart(t *testing.T) {
	if task := os.Getenv(readerVariable); task != "" {
		number, path, _ := strings.Cut(task, " ")
		require.NoError(t, readUntilTheEnd(t, path, number))
		return
	}
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("SEQFS_STRESS"), "2s"))
	require.NoError(t, err, "SEQFS_STRESS")

	source := t.TempDir()
	part := archive.NewGrowing(t, seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.TextClass})
	piece := func(line string) []byte { // a Writer for each would not keep the pace under the race detector
		record := writable.AppendText([]byte("\x01k"), []byte(strings.TrimSuffix(line, "\n")))
		const keySize = 2
		return append(binary.BigEndian.AppendUint64(nil, uint64(len(record))<<32|keySize), record...)
	}
	log, err := os.Create(filepath.Join(source, "_log.tmp"))
	require.NoError(t, err)
	defer log.Close()
	write := func(data ...[]byte) {
		_, err := log.Write(bytes.Join(data, nil))
		require.NoError(t, err)
	}
	write(part.Start, piece(stressLine(0)))
	m := mountCounted(t, source, index.Options{
		Follow: 20 * time.Millisecond, Layout: layout.Options{Kind: layout.Records, ValuesOnly: true, Time: "start"},
	})

	var readers sync.WaitGroup
	t.Cleanup(readers.Wait)
	for i, name := range []string{"log", "log", "log", "log", "by-key/k/log", "by-key/k/log", "timeline", "timeline"} {
		reader := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$",
			"-test.timeout="+(duration+5*time.Minute).String())
		reader.Env = append(os.Environ(), fmt.Sprint(readerVariable, "=", i, " ", filepath.Join(m.dir, name)))
		readers.Go(func() {
			output, err := reader.CombinedOutput()
			t.Logf("%s: %s", name, output)
			assert.NoError(t, err, name)
		})
	}

	// Each append ends a record and starts the next, so the part always ends in a torn one.
	var rest []byte
	start, count := time.Now(), int(duration/time.Millisecond)
	for n := 1; n <= count; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(n) * time.Millisecond)))
		next := piece(stressLine(n))
		write(rest, next[:n%len(next)])
		if rest = next[n%len(next):]; n == count*3/4 {
			require.NoError(t, os.Rename(log.Name(), filepath.Join(source, "log")))
		}
	}
	write(rest, piece(lastLine))
	t.Logf("%d appends took %v", count, time.Since(start))
	readers.Wait()
	lines, _ := m.run(t, `wc -l < "$1"/log`)
	require.Equal(t, fmt.Sprintln(count+2), lines)
}

// readUntilTheEnd is a process of its own. It reads on as tail -f does; if its number is odd, it opens the file anew
// each time, and reads its last few pages again.
func readUntilTheEnd(t *testing.T, path, number string) error {
	n, _ := strconv.Atoi(number)
	first, err := os.Open(path)
	if err != nil {
		return err
	}
	defer first.Close()
	var want []byte
	buffer, lines, end := make([]byte, 1<<20), 0, 0
	for reads := 1; ; reads++ {
		from := max(end-n%2*10_000, 0)
		size, err := readAt(first, n%2 == 1, buffer, from)
		if err != nil {
			return err
		}
		got, isLast := bytes.CutSuffix(buffer[:size], []byte(lastLine))
		for ; len(want) < from+len(got); lines++ {
			want = append(want, stressLine(lines)...)
		}
		switch {
		case size == len(buffer): // which may end anywhere
			buffer = append(buffer, buffer...)
			continue
		case !bytes.Equal(got, want[from:]):
			return fmt.Errorf("at %d: read %q, and expected %q", from, got, want[from:])
		case isLast:
			t.Logf("%d reads of %d records", reads, lines)
			return nil
		}
		end = from + size
		time.Sleep(time.Millisecond)
	}
}

func readAt(first *os.File, again bool, buffer []byte, offset int) (int, error) {
	file := first
	if again {
		var err error
		if file, err = os.Open(first.Name()); err != nil {
			return 0, err
		}
		defer file.Close()
		now, nowErr := file.Stat()
		then, thenErr := first.Stat()
		if nowErr != nil || thenErr != nil || !os.SameFile(now, then) {
			return 0, cmp.Or(nowErr, thenErr, errors.New("the name leads to another file"))
		}
	}
	for {
		size, err := syscall.Pread(int(file.Fd()), buffer, int64(offset))
		if err != syscall.EINTR {
			return size, err
		}
	}
}
