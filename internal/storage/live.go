package storage

import "sync"

// live holds the drafts of this process that are neither committed nor discarded.
var live struct {
	// Each step that makes, names or removes a draft shares the gate. DiscardDrafts shuts it.
	gate   sync.RWMutex
	drafts sync.Map // of *liveDraft
}

// DiscardDrafts removes every draft of a process that is about to die. It lets a commit that has begun finish, but
// waits for no writer, which may be blocked on its input. From then on Create, Commit and Discard block for good, so
// that no new draft appears and nobody reports the failures that this causes.
//
// It knows the drafts of [Local], and those that [Create] and [CreateDir] start in any store.
func DiscardDrafts() {
	live.gate.Lock()
	var discards sync.WaitGroup
	for d := range live.drafts.Range {
		discards.Go(d.(*liveDraft).draft.Discard)
	}
	discards.Wait()
}

// Create is store.Create for a draft that [DiscardDrafts] must know.
func Create(store Store, path string, options CreateOptions) (Output, error) {
	if store == Local {
		return Local.Create(path, options)
	}
	return trackFile(func() (Output, error) { return store.Create(path, options) })
}

// CreateDir is store.CreateDir for a draft that [DiscardDrafts] must know.
func CreateDir(store Store, path string, options CreateOptions) (OutputDir, error) {
	if store == Local {
		return Local.CreateDir(path, options)
	}
	return trackDir(func() (OutputDir, error) { return store.CreateDir(path, options) })
}

// CommitAll commits drafts in order, and lets no [DiscardDrafts] fall between two of them.
func CommitAll(drafts ...Draft) error {
	live.gate.RLock()
	defer live.gate.RUnlock()
	for _, draft := range drafts {
		commit := draft.Commit
		if tracked, ok := draft.(interface{ commitInGate() error }); ok {
			commit = tracked.commitInGate
		}
		if err := commit(); err != nil {
			return err
		}
	}
	return nil
}

type liveDraft struct{ draft Draft }

func track[D Draft](create func() (D, error)) (D, *liveDraft, error) {
	live.gate.RLock()
	defer live.gate.RUnlock()
	draft, err := create()
	if err != nil {
		return draft, nil, err
	}
	d := &liveDraft{draft}
	live.drafts.Store(d, nil)
	return draft, d, nil
}

func (d *liveDraft) Commit() error { return CommitAll(d) }

func (d *liveDraft) commitInGate() error {
	err := d.draft.Commit()
	if err == nil {
		live.drafts.Delete(d)
	}
	return err
}

func (d *liveDraft) Discard() {
	live.gate.RLock()
	defer live.gate.RUnlock()
	if _, isLive := live.drafts.LoadAndDelete(d); isLive {
		d.draft.Discard()
	}
}

type liveFile struct {
	*liveDraft
	out Output
}

func trackFile(create func() (Output, error)) (Output, error) {
	out, d, err := track(create)
	if err != nil {
		return nil, err
	}
	return liveFile{d, out}, nil
}

func (f liveFile) Write(p []byte) (int, error) { return f.out.Write(p) }

type liveDir struct {
	*liveDraft
	dir OutputDir
}

func trackDir(create func() (OutputDir, error)) (OutputDir, error) {
	dir, d, err := track(create)
	if err != nil {
		return nil, err
	}
	return liveDir{d, dir}, nil
}

func (d liveDir) Create(name string) (Output, error) {
	return trackFile(func() (Output, error) { return d.dir.Create(name) })
}
