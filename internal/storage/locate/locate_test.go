package locate

import (
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
)

func TestLocateKeepsLocalPathsAsWritten(t *testing.T) {
	for arg, want := range map[string]string{
		"logs":                  "logs",
		"file":                  "file",
		"12:00/a":               "12:00/a",
		"./s3://a":              "./s3://a",
		"file:/a%20b":           "/a%20b",
		"file:///a?b#c":         "/a?b#c",
		"file://localhost/logs": "/logs",
	} {
		store, path, err := Store(arg, Options{})
		require.NoError(t, err, arg)
		require.Equal(t, storage.Local, store, arg)
		require.Equal(t, want, path)
	}
}

func TestLocateRefusesBadURLsWithoutQuotingSecrets(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true") // in case a refusal is missed
	for arg, want := range map[string]string{
		"gs://bucket/a":                          "gs:// is not supported",
		"file://host/a":                          "cannot name a host",
		"s3:///a":                                "s3://BUCKET/path",
		"s3a://key:hush@bucket/a":                "s3a://BUCKET/path",
		"s3a://key:hush/hush@bucket":             "s3a://BUCKET/path",
		"swebhdfs://user:hush@gateway/a":         "swebhdfs://HOST:PORT/path",
		"webhdfs://nn/a?op=OPEN&delegation=hush": "cannot carry a token",
		"s3://bucket/a?X-Amz-Signature=hush":     "cannot carry a token",
		"s3://bucket/a?X-Goog-Signature=hush":    "cannot carry a token",
		"swebhdfs://gateway/a?access_token=hush": "cannot carry a token",
		"hdfs://user:hush@namenode/a":            "hdfs://HOST:PORT/path",
	} {
		_, _, err := Store(arg, Options{})
		require.ErrorContains(t, err, want, arg)
		require.NotContains(t, err.Error(), "hush")
	}
}
