package main

import (
	"cmp"
	"errors"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"seqfs/fusefs"
	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/internal/storage/locate"
)

// A mounter is one run of mount.
type mounter struct {
	tree       *treeFlags
	options    fusefs.Options
	words      []string // of -o
	sloppy     bool
	foreground bool
	lazy       bool
	given      []string // the flags, for status
	manager    serviceManager
}

func newMountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mount SOURCE DIR",
		Short: "Mount a source on a directory",
		Long: `Index SOURCE if need be, mount it on DIR, which is made if missing, and return when the mount is ready.
Below any directory, by-key/KEY, by-NAME/VALUE and by-time/A..B are the same tree, cut down to the events
that match, and the file timeline has its events in time order. by-key and its kin list as empty.`,
		Example: `  seqfs mount logs.seq /mnt/logs
  seqfs mount flume /mnt/logs --lazy --follow --by user=json:user.id`,
		Args: arguments(2, 2),
	}
	m := new(mounter)
	cmd.Flags().BoolVarP(&m.foreground, "foreground", "f", false, "stay in front, and log to standard error")
	m.bind(cmd)
	return cmd
}

// bind gives cmd the flags and the action that mount and mount.seqfs share.
func (m *mounter) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&m.words, "options", "o", nil,
		"`LIST` of allow_other, uid=, gid=, umask=, or any other flag")
	cmd.Flags().BoolVar(&m.lazy, "lazy", false, "index a directory only when something looks into it")
	m.tree = addTreeFlags(cmd.Flags())
	addFollowFlag(cmd.Flags(), &m.tree.follow, "show new records and parts, at most INTERVAL late (2s; remote 30s)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := m.applyOptions(cmd.Flags()); err != nil {
			return err
		}
		if err := m.tree.check(); err != nil {
			return err
		}
		if m.foreground || isServer() {
			m.given, m.manager = givenFlags(cmd.Flags()), takeServiceManager(m.foreground)
			return m.run(args[0], args[1])
		}
		return startServer()
	}
}

func (m *mounter) run(source, dir string) error {
	launcher := takeLauncher()
	if err := fusefs.CheckMountPoint(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The server leaves its working directory, so as not to keep that busy.
	store, path, err := locate.Store(source, remote)
	if err != nil {
		return err
	}
	if store == storage.Local {
		source = store.URL(path)
	}
	m.tree.view.Lazy = m.lazy
	v, err := m.tree.open(source)
	if err != nil {
		return err
	}
	var summary *index.Summary
	if !m.lazy {
		summary, err = scan(v, "with --lazy, a directory is indexed only when something looks into it")
	}
	if err == nil {
		err = m.serve(v, summary, dir, launcher)
	}
	return cmp.Or(err, v.Close())
}

func (m *mounter) serve(v *view.View, summary *index.Summary, dir string, launcher *launcher) error {
	// Until here a signal could simply kill us. From here on there is a mount to clear.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	takeOverSignals()
	signal.Ignore(syscall.SIGPIPE)

	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	m.options.Log = log.New(os.Stderr, "seqfs: "+quote(absolute)+": ", log.LstdFlags|log.Lmsgprefix)
	tuneForServing(m.tree.view.CacheSize)
	server, err := m.mount(v, dir)
	if err != nil {
		return err
	}
	if answering, err := m.serveStatus(v, dir); err != nil {
		notef("'seqfs status' will not know this mount: %v", err)
	} else {
		defer answering.Close()
	}
	m.tree.log.Store(m.options.Log)
	announce(v, summary, dir)
	if err := m.manager.ready(); err != nil {
		m.options.Log.Print(err)
	}
	if err := launcher.release(m.options.Log); err != nil {
		server.PrepareExit()
		return errors.Join(err, server.Detach())
	}

	m.await(server, signals)
	m.options.Log.Printf("unmounted; decoded %d blocks", v.Stats().Decoded)
	return nil
}

// await returns when the mount is gone. A first signal unmounts, and a second one ends the wait for open files: it
// kills the process, but only once that leaves nothing behind.
func (m *mounter) await(server *fusefs.Server, signals chan os.Signal) {
	select {
	case <-server.Done():
		return
	case <-signals:
	}
	server.PrepareExit() // now, since a service manager's second signal is SIGKILL
	if err := server.Detach(); err != nil {
		m.options.Log.Print(err)
	}
	select {
	case <-server.Done():
	case second := <-signals:
		storage.DiscardDrafts()
		signal.Stop(signals)
		_ = syscall.Kill(os.Getpid(), second.(syscall.Signal)) // a process may always signal itself
		<-server.Done()
	}
}

func (m *mounter) mount(v *view.View, dir string) (*fusefs.Server, error) {
	_, err := os.Stat(dir)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	server, err := fusefs.Mount(v, dir, m.options)
	if err != nil && missing {
		_ = os.Remove(dir) // the failure to mount is the news
	}
	return server, err
}

// tuneForServing sets the Go runtime up for a long life of short requests.
func tuneForServing(cacheSize int) {
	// While decoders have every core, a request would wait 10 ms for the scheduler.
	// With spare threads the kernel runs it at once.
	runtime.GOMAXPROCS(2*parallel.Cores() + 4)

	// Left alone, the collector would interrupt the first small query, and let garbage grow as large as the cache.
	const headroom = 40 << 20
	debug.SetGCPercent(400)
	runtime.GC()
	time.AfterFunc(time.Second, debug.FreeOSMemory) // what a scan used; a first query need not wait for that
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(2*memory.HeapAlloc)+int64(cacheSize)+headroom))
}
