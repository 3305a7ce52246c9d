// Package servers starts real HDFS and S3 servers on loopback, for the interop tests and the benchmark.
//
// StartS3 needs rclone 1.65 or later on PATH. StartHDFS needs mvn and a JDK 17, and fetches Hadoop through Maven.
// With Kerberos it also needs Debian's krb5-kdc, krb5-admin-server and krb5-user.
package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// anyPort is a listening address on loopback whose port the kernel chooses.
const anyPort = "127.0.0.1:0"

// IsSetting reports whether an environment variable could lead a client or a server to a real account or another host.
func IsSetting(name string) bool {
	name = strings.ToUpper(name)
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return strings.HasSuffix(name, "_PROXY") ||
		slices.ContainsFunc([]string{"AWS_", "HADOOP_", "KRB5", "RCLONE_"}, hasPrefix)
}

// Isolate returns env without the variables that IsSetting accepts, and with the given NAME=value settings.
func Isolate(env []string, settings ...string) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return IsSetting(name)
	})
	return append(kept, settings...)
}

// command prepares a server process.
func command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = Isolate(os.Environ(), "LC_ALL=C.UTF-8") // or Java cannot name a file such as é
	return cmd
}

// kill ends a process that was started, and waits for it.
func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // fails only if it has ended already
	_ = cmd.Wait()         // reports the signal
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

// requireLoopback refuses a host:port whose host is not a loopback address.
func requireLoopback(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%s is not a loopback address", address)
	}
	return nil
}
