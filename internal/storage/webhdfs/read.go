package webhdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/growth"
	"seqfs/internal/storage/internal/retry"
)

const maxRedirects = 3

var errStillOpen = fmt.Errorf("%w: it is still open for writing, and holds more than the NameNode reports",
	storage.ErrChanged)

func (s *store) Open(file storage.Entry) (storage.File, error) {
	read := func(ctx context.Context, p []byte, offset int64) (modTime time.Time, err error) {
		err = s.do(ctx, "read", file.Path, func(c *call) (err error) {
			modTime, err = c.read(file, p, offset)
			return err
		})
		if errors.Is(err, errStillOpen) {
			s.foundOpen.Store(file.Version, nil)
		}
		return modTime, err
	}
	return s.ahead.Open(file.Size, s.versions.Guard(s.URL(file.Path), file, read)), nil
}

// read asks afterwards whether the file is the listed one, since no request can be made to depend on that.
func (c *call) read(file storage.Entry, p []byte, offset int64) (modTime time.Time, _ error) {
	mayHideMore := offset+int64(len(p)) == file.Size && time.Since(file.ModTime) > recentTime
	hasMore, readErr := c.readRange(p, offset, mayHideMore)
	if errors.As(readErr, new(*retry.StallError)) {
		return modTime, readErr
	}
	now, err := c.stat()
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !growth.MayBeSame(file, now):
		return modTime, retry.Permanent(storage.ErrChanged)
	case err == nil && hasMore && now.Size == file.Size:
		return modTime, retry.Permanent(errStillOpen)
	}
	return now.ModTime, cmp.Or(readErr, err)
}

// readRange fills p. If asked to peek, it reports whether a byte follows.
func (c *call) readRange(p []byte, offset int64, peek bool) (hasMore bool, err error) {
	length := int64(len(p))
	if peek {
		length++
	}
	reply, err := c.open(offset, url.Values{"length": {strconv.FormatInt(length, 10)}})
	if err != nil {
		return false, err
	}
	defer reply.Body.Close()
	if _, err := io.ReadFull(reply.Body, p); err != nil {
		return false, err
	}
	// A gateway drops the connection when asked for a byte past the end, so an error here says only that none came.
	extra, _ := io.CopyN(io.Discard, reply.Body, 2)
	if int64(len(p))+extra > length {
		return false, retry.Permanent(fmt.Errorf("asked for %d bytes at %d, but the server sent more", length, offset))
	}
	return extra > 0, nil
}

// measure corrects the size of a file that is open for writing, whose last block the NameNode does not count.
// A file that may not be read keeps its size.
func (s *store) measure(file storage.Entry) (storage.Entry, error) {
	offset := max(file.Size-1, 0)
	err := s.do(context.Background(), "stat", file.Path, func(c *call) error {
		reply, err := c.open(offset, url.Values{})
		if errors.Is(err, fs.ErrPermission) {
			return nil
		} else if err != nil {
			return err
		}
		defer reply.Body.Close()
		rest := reply.ContentLength
		if rest < 0 {
			rest, err = io.Copy(io.Discard, reply.Body)
		}
		if err == nil {
			file.Size = max(file.Size, offset+rest)
		}
		return err
	})
	return file, err
}

// open returns the reply that carries the file from offset on: a gateway's own, or that of the DataNode to which a
// NameNode redirects. The NameNode puts into the new URL all the credentials that belong there, and none are added.
func (c *call) open(offset int64, query url.Values) (*http.Response, error) {
	query.Set("offset", strconv.FormatInt(offset, 10))
	if c.suspect != "" {
		query.Set("excludedatanodes", c.suspect)
		c.suspect = "" // it may hold the only replica
	}
	reply, err := c.send("OPEN", query)
	isUncounted := offset > 0 && mentions(err, "out of the range")
	if isUncounted { // only a DataNode knows the end of an open file
		query.Set("offset", "0")
		reply, err = c.send("OPEN", query)
	}
	for hops := 0; err == nil && (isRedirect(reply) || isUncounted); hops++ {
		_ = reply.Body.Close()
		target, refusal := c.redirectOf(reply, hops)
		if refusal == nil && isUncounted {
			refusal, isUncounted = moveOffset(target, offset), false
		}
		if refusal != nil {
			return nil, retry.Permanent(refusal)
		}
		c.suspect = target.Hostname() // until the call succeeds
		reply, err = c.get(target.String(), "")
	}
	if err == nil && strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") { // such as a login page
		_ = reply.Body.Close()
		return nil, errNotWebHDFS
	}
	return reply, err
}

func (c *call) redirectOf(reply *http.Response, hops int) (*url.URL, error) {
	target, err := reply.Location()
	switch {
	case err != nil:
		return nil, errors.New("the server named no DataNode to read from")
	case hops == maxRedirects:
		return nil, errors.New("the servers keep redirecting")
	case target.Scheme != "https" && target.Scheme != c.protocol:
		return nil, fmt.Errorf("the server redirects to %s without TLS", target.Host)
	}
	return target, nil
}

func moveOffset(target *url.URL, offset int64) error {
	query := target.Query()
	if !query.Has("offset") {
		return errors.New("the end of a file that is open for writing cannot be read through this gateway")
	}
	query.Set("offset", strconv.FormatInt(offset, 10))
	target.RawQuery = query.Encode()
	return nil
}
