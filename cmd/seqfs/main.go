// Command seqfs mounts, queries, writes and checks Hadoop SequenceFiles.
package main

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/seqfile"
)

// The exit statuses.
const (
	statusOK = iota
	statusNoMatch
	statusFailure
	statusDamaged
)

var errCheckFailed = errors.New("check failed")

// An exitStatus ends the program with no further message: the cause has been told.
type exitStatus int

func (exitStatus) Error() string { return "failed" }

// version is set by the release build.
var version string

// packagingCommands are those that only the build of a package needs. See man.go.
var packagingCommands []*cobra.Command

func main() {
	root := newRootCommand()
	if filepath.Base(os.Args[0]) == mountHelperName {
		root = newMountHelperCommand()
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	addRemoteFlags(root)
	discardDraftsOnSignal()
	os.Exit(report(root.Execute()))
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "seqfs",
		Short: "Mount Hadoop SequenceFiles as a read-only file system",
		Long: `Mount Hadoop SequenceFiles as a read-only file system, and query, write or check them.

A SOURCE is a SequenceFile, a MapFile, or a directory of either: a path, or an hdfs:// or s3:// URL.
Exit status: 0 done, 1 no such key or path, 2 any other failure, 3 damaged data or a failed check.`,
		Example: `  seqfs mount logs.seq /mnt/logs
  grep -r '' /mnt/logs/by-key/12345`,
		Version: buildVersion(),
	}
	root.SetFlagErrorFunc(explainFlagError)
	addHelp(root)
	root.AddCommand(newMountCommand(), newUnmountCommand(), newStatusCommand(),
		newLsCommand(), newCatCommand(), newExtractCommand(),
		newGetCommand(), newKeysCommand(), newTextCommand(), newInfoCommand(), newIndexCommand(), newVerifyCommand(),
		newPackCommand(), newImportCommand(), newMergeCommand())
	root.AddCommand(packagingCommands...)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// report prints an error, if there is one, and returns the exit status for it.
func report(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return statusOK
	case errors.Is(err, errCheckFailed), errors.Is(err, seqfile.ErrDamaged):
		notef("%v%s", err, adviceOnDamage(err))
		return statusDamaged
	case errors.Is(err, view.ErrNotFound):
		notef("%v", err)
		return statusNoMatch
	}
	notef("%v", err)
	return statusFailure
}

// failures lets a command go on after an error, and end with the worst status.
type failures struct{ worst int }

func (f *failures) add(err error) { f.worst = max(f.worst, report(err)) }

func (f *failures) result() error {
	if f.worst == statusOK {
		return nil
	}
	return exitStatus(f.worst)
}
