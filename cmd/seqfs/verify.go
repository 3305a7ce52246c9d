package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/internal/verify"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A verifyJob is one run of verify.
type verifyJob struct {
	tree         *treeFlags
	manifestPath string
	manifest     verify.Manifest // nil if none was given

	out      stdout
	problems int
}

func newVerifyCommand() *cobra.Command {
	var job verifyJob
	cmd := &cobra.Command{
		Use:   "verify SOURCE",
		Short: "Decode everything, and check every checksum",
		Long: `Decode every record, and check codec checksums, .crc sidecars, schemas, and the order and index of MapFiles.
Print a line for each problem, and exit with status 3 if there is one. Name and count what is not checked.
The flags that shape the tree, such as --layout and --strip-prefix, matter only with --manifest.`,
		Example: "  seqfs verify job-output/\n  seqfs verify images.seq --manifest images.md5",
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVar(&job.manifestPath, "manifest", "",
		"check each file against `FILE`: md5sum or name<TAB>md5 lines")
	job.tree = addTreeFlags(cmd.Flags())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if cmd.Flags().Changed("manifest") {
			if err := job.readManifest(); err != nil {
				return err
			}
		}
		if err := job.tree.check(); err != nil {
			return err
		}
		return printing(func(out stdout) error {
			job.out = out
			return job.run(args[0])
		})
	}
	return cmd
}

func (j *verifyJob) readManifest() error {
	f, err := os.Open(j.manifestPath)
	if err != nil {
		return err
	}
	defer f.Close()
	if j.manifest, err = verify.ReadManifest(f); err != nil {
		return fmt.Errorf("%s: %w", quote(j.manifestPath), err)
	}
	return nil
}

func (j *verifyJob) run(arg string) error {
	totals, err := j.checkParts(arg)
	if err != nil {
		return err
	}
	summary := describeChecked(totals)
	if j.manifest != nil && totals.Records+int64(totals.Parts-totals.Damaged) > 0 {
		// An intact source shares its index with the other commands; a damaged one needs its own.
		j.tree.source.Salvage = j.tree.source.Salvage || totals.Damaged > 0
		if err := j.tree.withView(arg, j.checkManifest); err != nil && j.problems == 0 {
			return err
		} else if err != nil {
			notef("the manifest could not be checked: %v", err)
		}
		summary += ", " + plural(len(j.manifest), "MD5")
	}

	name, unchecked := quote(arg), ""
	if totals.Unchecked > 0 {
		unchecked = "; " + plural(totals.Unchecked, "file") + " not checked"
	}
	switch {
	case totals.Damaged > 0 && totals.Records > 0:
		return fmt.Errorf("%w: %s has %s%s; --salvage lets other commands read the %s left",
			errCheckFailed, name, plural(j.problems, "problem"), unchecked, plural(totals.Records, "whole record"))
	case j.problems > 0:
		return fmt.Errorf("%w: %s has %s%s", errCheckFailed, name, plural(j.problems, "problem"), unchecked)
	case totals.Unreadable > 0:
		return fmt.Errorf("%s could be read only in part (%s%s)", name, summary, unchecked)
	case totals.Unprotected > 0 && j.manifest == nil:
		notef("only the structure of %s could be checked: there is no codec checksum and no .crc sidecar",
			plural(totals.Unprotected, "part"))
	}
	j.out.line(name + ": OK (" + summary + unchecked + ")")
	return nil
}

func describeChecked(totals verify.Totals) string {
	summary := plural(totals.Records, "record") + " in " + plural(totals.Parts, "part")
	if totals.Sidecars > 0 {
		summary += ", " + plural(totals.Sidecars, ".crc sidecar")
	}
	if totals.MapFiles > 0 {
		summary += ", " + plural(totals.MapFiles, "MapFile")
	}
	return summary
}

func (j *verifyJob) checkParts(arg string) (verify.Totals, error) {
	bar := lateProgress{label: "verifying"}
	defer bar.Done()
	return verify.Source(arg, verify.Options{
		Source:    j.tree.source.options(),
		Report:    func(problem error) { j.fail(escapeControls(problem.Error(), "")) },
		Unchecked: func(path, reason string) { notef("not checked: %s (%s)", quote(path), reason) },
		Start:     bar.Start,
		Types: func(f *seqfile.File) (key, value *writable.Type, err error) {
			keySpec, valueSpec := j.tree.source.Values.Specs(f.Header.KeyClass, f.Header.ValueClass, f.Header.Metadata)
			key, keyErr := keySpec.StatedType()
			value, valueErr := valueSpec.StatedType()
			if err := errors.Join(keyErr, valueErr); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", f.Name, err)
			}
			return key, value, nil
		},
	})
}

func (j *verifyJob) checkManifest(v *view.View, summary *index.Summary) error {
	progress := startProgress("comparing", summary.Size)
	defer progress.Done()
	files := verify.FilesOf(context.Background(), v, progress.Add)
	counts := map[verify.Verdict]int{}
	err := j.manifest.Compare(files, func(name string, verdict verify.Verdict) {
		if counts[verdict]++; verdict != verify.Matches {
			j.fail(string(verdict) + ": " + quote(name))
		}
	})
	if counts[verify.Extra] > 0 && counts[verify.Missing] > 0 && counts[verify.Missing] == len(j.manifest) {
		notef("no name in the manifest is a path of the tree; see 'seqfs ls -R' and --strip-prefix")
	}
	return err
}

// fail prints a problem at once, as the rest of the check may take hours.
func (j *verifyJob) fail(problem string) {
	j.problems++
	clearProgress()
	j.out.line(problem)
	_ = j.out.Flush() // the error sticks, and printing returns it
}
