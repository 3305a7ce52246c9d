package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"seqfs/internal/brief"
	"seqfs/internal/describe"
	"seqfs/internal/sniff"
	"seqfs/seqfile"
)

// briefInfo is what info --brief --json prints. It is a documented interface.
type briefInfo struct {
	Kinds   []kindInfo      `json:"kinds"`
	Skipped []describe.Skip `json:"skipped"`
	Damaged []describe.Text `json:"damaged"`
}

type kindInfo struct {
	Parts       int           `json:"parts"`
	StoredSize  int64         `json:"stored_size"`
	KeyClass    describe.Text `json:"key_class"`
	ValueClass  describe.Text `json:"value_class"`
	Compression string        `json:"compression"`
	Codec       describe.Text `json:"codec"`
	LooksLike   string        `json:"looks_like"`
	SamplePart  describe.Text `json:"sample_part"`
	SampleKey   describe.Text `json:"sample_key"`
	SampleValue describe.Text `json:"sample_value"`
}

// runBrief describes a source without an index. Damage is a finding, and no failure.
func runBrief(tree *treeFlags, arg string, asJSON bool) error {
	if err := tree.check(); err != nil {
		return err
	}
	src, err := tree.source.open(arg)
	if err != nil {
		return err
	}
	defer src.Close()
	report := brief.Describe(src)
	if len(report.Kinds)+len(report.Skipped)+len(report.Damage)+len(report.Errors) == 0 {
		return fmt.Errorf("%s: no SequenceFile found", src.Name())
	}
	printReport := printKinds
	if asJSON {
		printReport = printKindsAsJSON
	}
	if err := printing(func(out stdout) error { return printReport(report, out) }); err != nil {
		return err
	}
	hasHiveRows := false
	for _, kind := range report.Kinds {
		if kind.Looks != "" {
			noteUnknownClasses(kind.KeyType, kind.ValueType)
		}
		hasHiveRows = hasHiveRows || kind.Looks == sniff.HiveRow
	}
	if hasHiveRows {
		notef("--hive-columns decodes Hive rows")
	}
	return errors.Join(report.Errors...)
}

func printKinds(report *brief.Report, out stdout) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = escapeControls(cells[i], "")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if len(report.Kinds) > 0 {
		row("PARTS", "SIZE", "KEY", "VALUE", "CODEC", "LOOKS LIKE", "SAMPLE")
	}
	for _, k := range report.Kinds {
		sample := k.Part
		if k.Looks != "" {
			sample += ": " + k.KeyText + " -> " + k.ValueText
		}
		row(humanize.Comma(int64(k.Parts)), humanize.IBytes(uint64(k.Size)), shortClass(k.Key.Class),
			shortClass(k.Value.Class), describeCodec(k.Format), cmp.Or(k.Looks, "no records"), sample)
	}
	for _, damage := range report.Damage {
		row(damage.Error())
	}
	counts := map[string]int{}
	for _, skip := range report.Skipped {
		counts[skip.Reason]++
	}
	for _, skip := range report.Skipped {
		if n := counts[skip.Reason]; n > 1 {
			row(fmt.Sprintf("skipped %s and %s: %s", skip.Path, plural(n-1, "other"), skip.Reason))
		} else if n == 1 {
			row(fmt.Sprintf("skipped %s: %s", skip.Path, skip.Reason))
		}
		delete(counts, skip.Reason)
	}
	return table.Flush()
}

// shortClass leaves out the package of Hadoop's own classes.
func shortClass(class string) string { return strings.TrimPrefix(class, "org.apache.hadoop.io.") }

func describeCodec(format brief.Format) string {
	if format.Compression == seqfile.None {
		return format.Compression.String()
	}
	return format.Codec[strings.LastIndexByte(format.Codec, '.')+1:] + "/" + format.Compression.String()
}

func printKindsAsJSON(report *brief.Report, out stdout) error {
	i := briefInfo{Kinds: []kindInfo{}, Skipped: []describe.Skip{}, Damaged: []describe.Text{}}
	for _, k := range report.Kinds {
		i.Kinds = append(i.Kinds, kindInfo{
			Parts: k.Parts, StoredSize: k.Size,
			KeyClass: describe.Text(k.Key.Class), ValueClass: describe.Text(k.Value.Class),
			Compression: k.Compression.String(), Codec: describe.Text(k.Codec),
			LooksLike: k.Looks, SamplePart: describe.Text(k.Part),
			SampleKey: describe.Text(k.KeyText), SampleValue: describe.Text(k.ValueText),
		})
	}
	for _, skip := range report.Skipped {
		i.Skipped = append(i.Skipped, describe.Skip{Path: describe.Text(skip.Path), Reason: skip.Reason})
	}
	for _, damage := range report.Damage {
		i.Damaged = append(i.Damaged, describe.Text(damage.Error()))
	}
	return out.json(i)
}
