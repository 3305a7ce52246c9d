package dataset

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
)

func TestPartsAndTextHoldTheTimelinesEvents(t *testing.T) {
	flume, parts, text := Flume{Seed: 1, Hours: 1}, t.TempDir(), t.TempDir()
	require.NoError(t, flume.WriteParts(parts))
	require.NoError(t, flume.WriteText(text))

	wantText, wantRecords := map[string]string{}, map[string][]string{}
	count, traces, last := 0, 0, FlumeStart
	for e := range flume.Timeline() {
		var fields struct {
			Time           time.Time
			Level, Request string
			User           struct{ ID int }
		}
		line, _, hasTrace := bytes.Cut(e.Body, []byte("\n"))
		require.NoError(t, json.Unmarshal(line, &fields))
		require.Equal(t, []any{e.Time, e.Level, e.Request, e.User},
			[]any{fields.Time, fields.Level, fields.Request, fields.User.ID})
		require.False(t, e.Time.Before(last))
		count, last = count+1, e.Time
		if hasTrace {
			traces++
		}
		path := flume.Path(e)
		wantText[path] += string(e.Body) + "\n"
		wantRecords[path] = append(wantRecords[path], fmt.Sprint(e.Time.UnixMilli(), string(e.Body)))
	}
	require.Equal(t, EventsPerWeek/HoursPerWeek, count)
	require.Positive(t, traces)
	require.Len(t, wantText, 60)
	require.Equal(t, wantText, seqtest.ReadTree(t, text))

	for path, want := range wantRecords {
		f, err := seqfile.Open(filepath.Join(parts, path))
		require.NoError(t, err)
		var got []string
		for r, err := range f.Records() {
			require.NoError(t, err)
			got = append(got, fmt.Sprint(binary.BigEndian.Uint64(r.Key), string(r.Value[4:])))
		}
		require.NoError(t, f.Close())
		require.Equal(t, want, got)
	}
}
