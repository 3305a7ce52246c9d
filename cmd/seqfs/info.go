package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/internal/describe"
)

func newInfoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info SOURCE",
		Short:   "Describe a source: classes, codecs, layout, sizes, times and skipped files",
		Example: "  seqfs info --brief warehouse/\n  seqfs info --json logs.seq",
		Args:    arguments(1, 1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	isBrief := cmd.Flags().Bool("brief", false, "list the kinds of part from their first records, with no index")
	tree := addTreeFlags(cmd.Flags())
	tree.view.Index.SkipUnknownCodecs = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *isBrief {
			return runBrief(tree, args[0], *asJSON)
		}
		return tree.withView(args[0], func(v *view.View, _ *index.Summary) error {
			described, err := describe.Index(cmd.Context(), v.Index)
			if err != nil {
				return err
			}
			return printing(func(out stdout) error {
				if !*asJSON {
					printInfo(out, described)
					return nil
				}
				return out.json(described)
			})
		})
	}
	return cmd
}

func (out stdout) json(v any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// row prints a label and its value, unless that is empty.
func (out stdout) row(label, format string, args ...any) {
	if value := escapeControls(fmt.Sprintf(format, args...), ""); value != "" {
		fmt.Fprintf(out, "%-15s %s\n", label, value)
	}
}

func printInfo(out stdout, s *describe.Source) {
	out.row("source", "%s", s.Source)
	out.row("holds", "%s, %s, %s, %s",
		plural(s.Parts, "part"), plural(s.Records, "record"), plural(s.Files, "file"), plural(s.Keys, "key"))
	out.row("size", "%s stored, %s plain", humanize.IBytes(uint64(s.StoredSize)), humanize.IBytes(uint64(s.PlainSize)))
	out.row("index", "%s %s", humanize.IBytes(uint64(s.IndexSize)), s.Index)
	for _, lookup := range s.Lookups[1:] {
		out.row(view.ByPrefix+lookup.Name, "%s", plural(lookup.Values, "value"))
	}
	if s.Times != nil {
		printTimes(out, s.Times)
	}
	for _, skip := range s.Skipped {
		out.row("skipped", "%s: %s", skip.Path, skip.Reason)
	}
	for _, loss := range s.Lost {
		out.row("lost", "%s: bytes %d to %d: %s", loss.Part, loss.Start, loss.End, loss.Cause)
	}
	for _, kin := range s.Kins() {
		out.line()
		printKin(out, kin)
	}
}

func printTimes(out stdout, times *describe.Times) {
	const barWidth, spelling = 30, "2006-01-02T15:04:05"
	out.row("times", "%s to %s (%s)",
		times.First.Format(time.RFC3339), times.Last.Format(time.RFC3339), plural(times.Events, "event"))
	most := int64(1)
	for _, bucket := range times.Histogram {
		most = max(most, bucket.Events)
	}
	for _, bucket := range times.Histogram {
		bar := strings.Repeat("#", int((bucket.Events*barWidth+most-1)/most))
		out.row("", "%s %-*s %s", bucket.Start.Format(spelling), barWidth, bar, humanize.Comma(bucket.Events))
	}
}

func printKin(out stdout, k *describe.Kin) {
	totals := plural(k.Parts, "part") + ", " + plural(k.Records, "record")
	if k.Directories == 1 {
		out.row("group", "%s/ (%s)", k.Directory, totals)
	} else {
		out.row("groups", "%s/ to %s/ (%s, %s)", k.Directory, k.Last, plural(k.Directories, "directory"), totals)
	}
	out.row("layout", "%s", k.Layout)
	out.row("dropped prefix", "%s", k.Prefix)
	out.row("key class", "%s", k.KeyClass)
	out.row("value class", "%s", k.ValueClass)
	out.row("version", "%s", strings.Trim(fmt.Sprint(k.Versions), "[]"))
	out.row("compression", "%s", strings.Join(k.Compression, ", "))
	out.row("codec", "%s", strings.Join(k.Codecs, ", "))
	for _, m := range k.Metadata {
		out.row("metadata", "%s=%s", m.Name, m.Value)
	}
}
