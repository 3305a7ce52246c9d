package sniff_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/sniff"
)

func TestFiles(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 1, 1))
	for format, write := range map[string]func(io.Writer) error{
		"PNG":  func(w io.Writer) error { return png.Encode(w, picture) },
		"JPEG": func(w io.Writer) error { return jpeg.Encode(w, picture, nil) },
		"GIF":  func(w io.Writer) error { return gif.Encode(w, picture, nil) },
		"gzip": func(w io.Writer) error { return gzip.NewWriter(w).Close() },
		"zip":  func(w io.Writer) error { return zip.NewWriter(w).Close() },
		"tar":  func(w io.Writer) error { return tar.NewWriter(w).WriteHeader(&tar.Header{Name: "a"}) },
	} {
		var file bytes.Buffer
		require.NoError(t, write(&file))
		assert.Equal(t, format, sniff.File(file.Bytes()))
		assert.Equal(t, format, sniff.Describe(file.Bytes()))
	}
}

func TestOtherBytes(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 sniff.Empty,
		"BMW sold more cars in March":      "text",
		"yes\tor no\r\n":                   "text",
		"[INFO] started":                   "text",
		` {"a": [1]}`:                      "JSON",
		"<!DOCTYPE HTML>":                  "HTML",
		"1\x01a\x02b\x01\\N":               sniff.HiveRow,
		"\x08\x01\x12\x02hi":               "protobuf",
		"\x0a\x01a":                        "protobuf",
		"\x80\x04K\x01.":                   "pickle",
		"\xac\xed\x00\x05t\x00\x01a":       "Java serialization",
		"\xff\xd8\xff\x00\x00\x00\x00\x01": "binary",
	} {
		assert.Equal(t, want, sniff.Describe([]byte(content)), "%q", content)
		assert.Empty(t, sniff.File([]byte(content)))
	}
}
