package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/pflag"

	"seqfs/fusefs/status"
	"seqfs/fusefs/view"
)

// serveStatus answers 'seqfs status' for the mount on dir, until the result is closed.
func (m *mounter) serveStatus(v *view.View, dir string) (io.Closer, error) {
	mount, err := status.Find(dir)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	return mount.Serve(func() status.Report {
		report := status.Describe(v)
		report.Flags, report.PID, report.Started = m.given, os.Getpid(), started
		report.CacheSize = int64(m.tree.view.CacheSize)
		return report
	})
}

// givenFlags spells out the flags of the command line. It parses that again, since not every flag keeps its text.
func givenFlags(flags *pflag.FlagSet) []string {
	given := []string{}
	_ = flags.ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error { // it has passed once
		word := "--" + flag.Name
		if flag.NoOptDefVal == "" || value != flag.NoOptDefVal {
			word += "=" + value
		}
		given = append(given, word)
		return nil
	})
	return given
}

const notifyVariable = "NOTIFY_SOCKET"

// A serviceManager is the socket on which systemd waits for this process to be ready, or empty.
type serviceManager string

// takeServiceManager keeps the socket from children, such as a credential helper, which must not speak for the service.
// Nor must a server in the background: it is only a child of whatever the service is.
func takeServiceManager(foreground bool) serviceManager {
	socket := os.Getenv(notifyVariable)
	_ = os.Unsetenv(notifyVariable)
	if !foreground {
		return ""
	}
	return serviceManager(socket)
}

func (s serviceManager) ready() error {
	if err := os.Setenv(notifyVariable, string(s)); err != nil { // the library takes it only from there
		return err
	}
	const unsetAgain = true
	if _, err := daemon.SdNotify(unsetAgain, daemon.SdNotifyReady); err != nil {
		return fmt.Errorf("telling systemd that the mount is ready: %w", err)
	}
	return nil
}
