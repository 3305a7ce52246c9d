// Package locate finds the store that a path or URL names.
package locate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"seqfs/internal/storage"
	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/hdfs"
	"seqfs/internal/storage/s3"
	"seqfs/internal/storage/webhdfs"
)

// urlPattern splits scheme://authority/path. As in Hadoop, the path is taken as written: "%", "?" and "#" are plain.
var urlPattern = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)$`)

// hostPattern matches a bucket, a nameservice, or a host with or without a port. It does not match key:secret@bucket.
const hostPattern = `^([\w.-]*|\[[[:xdigit:]:.]+\])(:\d{1,5})?$`

// secretPattern matches a query that holds a token. It would be taken for a part of the name, and so be printed.
const secretPattern = `(?i)\?(.*&)?[\w.-]*(delegation|signature|token|password|secret)=`

// matches compiles its pattern each time, so that a local path never pays for it.
func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// Options are the wishes that a URL cannot carry. The zero value is the default.
type Options struct {
	S3 s3.Options
}

// Store returns the store that a path or URL names, and the path within it.
func Store(arg string, options Options) (storage.Store, string, error) {
	// Hadoop prints file:/path and hdfs:/path for URLs with no authority.
	scheme, path, hasScheme := strings.Cut(arg, ":/")
	if hasScheme && slices.Contains([]string{"file", "hdfs", "viewfs"}, scheme) && !strings.HasPrefix(path, "/") {
		arg = scheme + ":///" + path
	}
	match := urlPattern.FindStringSubmatch(arg)
	if match == nil {
		return storage.Local, arg, nil
	}
	if matches(secretPattern, arg) {
		return nil, "", errors.New("a URL cannot carry a token: use HADOOP_TOKEN_FILE_LOCATION or the AWS settings")
	}
	if strings.EqualFold(match[1], "viewfs") {
		return throughView(match[2], match[3], options)
	}
	store, err := openStore(strings.ToLower(match[1]), match[2], options)
	return store, "/" + strings.TrimPrefix(match[3], "/"), err
}

// throughView follows a link of one of Hadoop's mount tables.
func throughView(table, path string, options Options) (storage.Store, string, error) {
	if !matches(hostPattern, table) {
		return nil, "", errors.New("write viewfs://TABLE/path or viewfs:///path")
	}
	conf, err := hadoopconf.Load()
	if err != nil {
		return nil, "", err
	}
	target, err := conf.ResolveView(table, path)
	if err != nil {
		return nil, "", err
	}
	return Store(target, options)
}

// openStore never quotes an authority that it refuses, because one may hold a secret.
func openStore(scheme, authority string, options Options) (storage.Store, error) {
	switch scheme {
	case "file":
		if authority != "" && authority != "localhost" {
			return nil, errors.New("a file: URL cannot name a host: write file:///path")
		}
		return storage.Local, nil
	case "hdfs":
		if !matches(hostPattern, authority) {
			return nil, errors.New("write hdfs://NAMESERVICE/path, hdfs://HOST:PORT/path or hdfs:///path")
		}
		return hdfs.New(authority)
	case "webhdfs", "swebhdfs":
		if !matches(hostPattern, authority) {
			return nil, fmt.Errorf("write %s://NAMESERVICE/path or %[1]s://HOST:PORT/path", scheme)
		}
		return webhdfs.New(scheme, authority)
	case "s3", "s3a":
		if authority == "" || strings.ContainsAny(authority, ":@") {
			return nil, fmt.Errorf("write %s://BUCKET/path, and give keys in the environment or an AWS profile", scheme)
		}
		return s3.New(authority, options.S3)
	}
	return nil, fmt.Errorf("%s:// is not supported: give a local path, or an hdfs://, webhdfs:// or s3:// URL", scheme)
}
