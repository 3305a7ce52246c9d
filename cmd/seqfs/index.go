package main

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/internal/plaintext"
)

func newIndexCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "index SOURCE [PATH | -]",
		Short: "Build the index ahead of time, or publish it in a store",
		Long: `Index SOURCE, or only PATH. Later commands use the index if they are given the same options.
With --index-store, publish it there. With -, index just the directories named on standard input.`,
		Example: `  seqfs index s3://bucket/logs --index logs.index
  seqfs index logs --index-store store --pending | seqfs index logs --index-store store -`,
		Args: arguments(1, 2),
	}
	pending := cmd.Flags().Bool("pending", false, "print the directories that the store lacks, and scan nothing")
	tree := addTreeFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job := indexJob{hasStore: tree.view.Index.Store != "", path: cmp.Or(args[1:]...)}
		switch {
		case *pending && (!job.hasStore || job.path == "-"):
			return errors.New("--pending needs --index-store, and takes no names from standard input")
		case *pending:
			job.run = job.printPending
		case job.path == "-":
			job.run = job.indexNamed
		default:
			job.run = job.indexAll
		}
		tree.view.Index.Publishing = true
		v, err := tree.open(args[0])
		if err != nil {
			return err
		}
		err = printing(func(out stdout) error { return job.run(treeRun{cmd.Context(), v, out}) })
		return cmp.Or(err, v.Close())
	}
	return cmd
}

type indexJob struct {
	run      func(treeRun) error
	hasStore bool
	path     string
}

// top returns the source's directory that holds PATH, and whether PATH is that directory itself.
func (j *indexJob) top(r treeRun) (dir *index.Dir, isDir bool, err error) {
	dir, rest, err := r.view.Index.Root().Descend(r, j.path)
	if err == nil && rest != "" {
		_, err = r.resolve(j.path)
	}
	return dir, rest == "", err
}

func (j *indexJob) printPending(r treeRun) error {
	top, _, err := j.top(r)
	if err != nil {
		return err
	}
	findings, err := index.Gather(r, top, true, func(d *index.Dir) (bool, error) { return d.Pending(r) })
	for _, finding := range findings {
		if finding.Value {
			r.out.line(finding.Dir.TaskName())
		}
	}
	return err
}

func (j *indexJob) indexNamed(r treeRun) error {
	done := map[string]*index.Dir{}
	for dir, err := range r.view.Index.Tasks(r, plaintext.Decode(os.Stdin)) {
		if err == nil {
			err = dir.Complete(r)
		}
		if err != nil {
			return err
		}
		done[dir.TaskName()] = dir
		r.out.line(dir.TaskName())
		if err := r.out.Flush(); err != nil { // an engine ends a task that is silent for long
			return err
		}
	}
	return j.finish(r.view, index.SummaryOf(slices.Collect(maps.Values(done))))
}

func (j *indexJob) indexAll(r treeRun) error {
	top, isDir, err := j.top(r)
	if err != nil {
		return err
	}
	progress := watchScans(r.view)
	if isDir {
		_, err = index.Gather(r, top, true, func(d *index.Dir) (struct{}, error) { return struct{}{}, d.Complete(r) })
	} else {
		err = top.Complete(r)
	}
	progress.Done()
	if err != nil {
		return err
	}
	summary := r.view.Index.Root().Summary()
	if summary.Complete && summary.Parts == 0 {
		return r.view.Index.NoPartsError(summary)
	}
	return j.finish(r.view, summary)
}

func (j *indexJob) finish(v *view.View, summary *index.Summary) error {
	if err := cmp.Or(noteFindings(v, summary), v.Index.Save()); err != nil {
		return err
	}
	location, failure := v.Index.Location()
	switch {
	case j.hasStore:
		notef("%s; the index is in %s", describeTotals(summary), quote(v.Index.StoreURL()))
	case failure != nil:
		return exitStatus(statusFailure)
	default:
		notef("%s; the index is %s", describeTotals(summary), quote(location))
	}
	return nil
}

// describeTotals counts the keys only where that is free: across directories it takes reading them all.
func describeTotals(s *index.Summary) string {
	totals := plural(s.Records, "record") + ", " + plural(s.Files, "file")
	if keys, known := s.KnownValues(0); known {
		totals += ", " + plural(keys, "key")
	}
	return totals
}
