package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"slices"
	"strings"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/drafts"
	"seqfs/internal/storage/kerberos"
)

// A refusal is an error that another attempt would only repeat.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// A lack is something that the library cannot do, and WebHDFS can.
type lack string

func (l lack) Error() string { return "hdfs:// does not support " + string(l) }

const (
	errProtectedRPC lack = "the integrity or privacy that hadoop.rpc.protection demands"
	errErasureCoded lack = "erasure coding"
	errLongKey      lack = "encryption zones with keys of more than 128 bits"
	errZoneByToken  lack = "encryption zones when it logs in with a token"
	errWeakTransfer lack = "DataNodes whose first dfs.data.transfer.protection is weaker than all of the client's"
)

var errKeyServer = errors.New("the key server fails")

// advise adds to a lack what to do instead.
func (s site) advise(err error, op, name string) error {
	missing, ok := errors.AsType[lack](err)
	if !ok {
		return err
	}
	if op != "stat" && op != "list" && op != "read" {
		return fmt.Errorf("%w: write a local file, and copy it with hadoop fs -put", missing)
	}
	needsTLS := missing == errProtectedRPC || missing == errWeakTransfer
	return fmt.Errorf("%w: use %s", missing, s.conf.WebURL(s.authority, needsTLS)+path.Join("/", name))
}

// A javaException is an error that a node reported.
type javaException interface {
	error
	gohdfs.Error
}

// permanentErrors are answers from a healthy cluster. All else may be an outage.
var permanentErrors = []error{
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, storage.ErrChanged, errKeepDir, drafts.ErrNotMapFile,
}

// permanentExceptions are the endings of Java class names that are such answers too.
var permanentExceptions = []string{
	"AccessControlException", "AuthorizationException", "FileNotFoundException", "InvalidPathException",
	"ParentNotDirectoryException", "PathComponentTooLongException", "QuotaExceededException",
}

func isPermanent(err error) bool {
	if remote, ok := errors.AsType[javaException](err); ok {
		return slices.ContainsFunc(permanentExceptions, func(name string) bool {
			return strings.HasSuffix(remote.Exception(), name)
		})
	}
	return errors.As(err, new(refusal)) || errors.As(err, new(lack)) ||
		slices.ContainsFunc(permanentErrors, func(known error) bool { return errors.Is(err, known) })
}

// interpret gives an error of the library its right name. The library tells many causes only in words.
func (s *session) interpret(err error) error {
	if err == nil {
		return nil
	}
	if remote, ok := errors.AsType[javaException](err); ok {
		message, _, _ := strings.Cut(remote.Message(), "\n") // the stack trace follows
		worded := fmt.Errorf("%s: %s", remote.Exception(), message)
		if isPermanent(err) {
			return refusal{worded}
		}
		return worded
	}
	if isPermanent(err) {
		return err
	}
	if reason := s.watch.lastRefusal(); reason != nil {
		return refuse(reason)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(pathErr.Err.Error(), "kms: ") {
		return s.interpretKeyServer(pathErr.Err)
	}
	if strings.Contains(err.Error(), "invalid qop") {
		return errWeakTransfer
	}
	return err
}

func (s *session) interpretKeyServer(err error) error {
	text := strings.TrimPrefix(err.Error(), "kms: ")
	switch {
	case errors.As(err, new(net.Error)) || strings.Contains(text, "KMS: 5") || strings.Contains(text, "status: 5"):
		return fmt.Errorf("%w: %s", errKeyServer, text)
	case strings.Contains(text, "unexpected key size"):
		return errLongKey
	case s.watch.hasToken:
		return errZoneByToken
	}
	return refusal{errors.New("the key server refuses: " + text)}
}

// refuse marks a failure to log in as a refusal, unless it is an outage.
func refuse(err error) error {
	if errors.Is(err, kerberos.ErrNoKDC) {
		return err
	}
	return refusal{err}
}
