package brief

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"seqfs/internal/sniff"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
	"seqfs/seqfile/writable/value"
)

const (
	// sampleRecords is how many records of a part's first block have a say in what its values look like.
	sampleRecords = 20
	// The most bytes that a sample shows of a key and of a value.
	keyWidth, valueWidth = 24, 48
)

// A Sample is the first record of a part.
type Sample struct {
	Part string
	// Looks is what most of the first values look like: see [sniff.Describe]. It is empty if no part has a record.
	Looks              string
	KeyText, ValueText string // cut short, and in hex unless they are text
	KeyType, ValueType *writable.Type
}

func sampleOf(f *seqfile.File, format Format) (s Sample, _ error) {
	var keyErr, valueErr error
	s.KeyType, keyErr = format.Key.Type()
	s.ValueType, valueErr = format.Value.Type()
	if err := errors.Join(keyErr, valueErr); err != nil {
		return s, fmt.Errorf("%s: %w", f.Name, err)
	}
	err := f.Sample(func(b *seqfile.Block, hasValues bool) bool {
		if b.Len() == 0 {
			return true
		}
		key, _ := show(s.KeyType, b.Key(0))
		if s.KeyText, s.Looks = excerpt(key, keyWidth), "very large"; hasValues {
			first, _ := show(s.ValueType, b.Value(0))
			s.ValueText, s.Looks = excerpt(first, valueWidth), commonLook(s.ValueType, b)
		}
		return false
	})
	return s, err
}

// show returns a key or value as a file would hold it, or its bytes if it does not fit its type.
func show(t *writable.Type, serialized []byte) (shown []byte, fits bool) {
	shown, err := t.AppendFile(nil, serialized)
	if err != nil {
		return serialized, false
	}
	return shown, true
}

func commonLook(t *writable.Type, b *seqfile.Block) (common string) {
	votes := map[string]int{}
	for i := range min(b.Len(), sampleRecords) {
		look := lookOf(t, b.Value(i))
		if look == sniff.Empty {
			continue
		}
		if votes[look]++; votes[look] > votes[common] {
			common = look
		}
	}
	return cmp.Or(common, sniff.Empty)
}

func lookOf(t *writable.Type, serialized []byte) string {
	shown, fits := show(t, serialized)
	switch {
	case !fits:
		return "does not fit"
	case t.Kind() == writable.Number:
		return "number"
	case t.Kind() == writable.Other && !t.IsString(serialized):
		return "decoded"
	}
	return sniff.Describe(shown)
}

// excerpt returns the start of b, in at most about width bytes.
func excerpt(b []byte, width int) string {
	if !sniff.IsText(b) {
		b = value.AppendHex(nil, b[:min(len(b), width)])
		width--
	}
	if len(b) <= width {
		return string(b)
	}
	return strings.ToValidUTF8(string(b[:width]), "") + "..."
}
