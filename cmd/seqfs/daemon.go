package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Go program cannot fork, so mount runs itself again as the server. That server shares the caller's standard error
// until the mount is ready, and then writes a byte to a pipe, on which the first process returns.
const (
	serverVariable = "_SEQFS_SERVER"
	readyFD        = 3
)

func isServer() bool { return os.Getenv(serverVariable) != "" }

// startServer returns when the server is ready, or with its status if it ends before that.
func startServer() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ready, serverEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	server := &exec.Cmd{
		Path:        self,
		Args:        os.Args,
		Env:         append(os.Environ(), serverVariable+"=1"),
		Stderr:      os.Stderr,
		ExtraFiles:  []*os.File{serverEnd},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	takeOverSignals()
	if err := errors.Join(server.Start(), serverEnd.Close()); err != nil {
		return fmt.Errorf("starting the server: %w", err)
	}
	go func() {
		for s := range signals {
			_ = server.Process.Signal(s) // it may have just ended
		}
	}()

	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		return nil
	}
	err = server.Wait()
	if status := server.ProcessState.ExitCode(); status > 0 {
		return exitStatus(status)
	}
	return fmt.Errorf("the server ended before the mount was ready: %w", err)
}

// A launcher is the process that waits for this server. It is nil in the foreground.
type launcher struct{ pipe *os.File }

// takeLauncher keeps the pipe and the variable from any child of the server.
func takeLauncher() *launcher {
	if !isServer() {
		return nil
	}
	_ = os.Unsetenv(serverVariable)
	syscall.CloseOnExec(readyFD)
	return &launcher{os.NewFile(readyFD, "ready")}
}

// release lets go of the caller's standard error and directory, and lets the launcher return.
func (l *launcher) release(logger *log.Logger) error {
	if l == nil {
		return nil
	}
	defer l.pipe.Close()
	logger.SetOutput(sharedLog{})
	stderr, err := openLog() // for the runtime, should it crash
	if err != nil {
		notef("failed reads will not be logged: %v", err)
		if stderr, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	defer stderr.Close()
	if err := errors.Join(os.Chdir("/"), unix.Dup2(int(stderr.Fd()), unix.Stderr)); err != nil {
		return err
	}
	_, err = l.pipe.Write([]byte{1})
	return err
}
