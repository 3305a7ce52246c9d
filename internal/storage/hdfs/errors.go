package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/drafts"
	"seqfs/internal/storage/internal/retry"
)

// A javaException is an error that a node reported.
type javaException interface {
	error
	gohdfs.Error
}

var errErasureCoded = errors.New("erasure coding is not supported")

// permanentErrors are answers from a healthy cluster. All else may be an outage.
var permanentErrors = []error{
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid,
	storage.ErrChanged, errErasureCoded, errKeepDir, drafts.ErrNotMapFile,
}

// permanentExceptions are the endings of Java class names that are such answers too.
var permanentExceptions = []string{
	"AccessControlException", "FileNotFoundException", "InvalidPathException", "ParentNotDirectoryException",
	"PathComponentTooLongException", "QuotaExceededException",
}

func isPermanent(err error) bool {
	if remote, ok := errors.AsType[javaException](err); ok {
		return slices.ContainsFunc(permanentExceptions, func(name string) bool {
			return strings.HasSuffix(remote.Exception(), name)
		})
	}
	return slices.ContainsFunc(permanentErrors, func(known error) bool { return errors.Is(err, known) })
}

// interpret explains an error, and marks it if it is permanent.
func interpret(err error) error {
	if isPermanent(err) {
		return retry.Permanent(explain(err))
	}
	return explain(err)
}

// explain gives a Java exception its message, which the library leaves out, without the stack trace.
func explain(err error) error {
	remote, ok := errors.AsType[javaException](err)
	if !ok {
		return err
	}
	message, _, _ := strings.Cut(remote.Message(), "\n")
	return fmt.Errorf("%s: %s", remote.Exception(), message)
}
