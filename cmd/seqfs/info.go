package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// info is what the command shows. Its JSON form is a documented interface.
type info struct {
	Source        jsonText      `json:"source"`
	Parts         int           `json:"parts"`
	Records       int64         `json:"records"`
	Files         int64         `json:"files"`
	Keys          int64         `json:"keys"`
	Blocks        index.Block   `json:"blocks"`
	StoredSize    int64         `json:"stored_size"`
	PlainSize     int64         `json:"plain_size"`
	Index         jsonText      `json:"index"`
	IndexSize     int           `json:"index_size"`
	IndexTextSize int64         `json:"index_text_size"`
	Groups        []groupInfo   `json:"groups"`
	Skipped       []skippedInfo `json:"skipped"`
	Lost          []lossInfo    `json:"lost"`
}

type groupInfo struct {
	Directory   jsonText       `json:"directory"`
	Parts       int            `json:"parts"`
	Records     int64          `json:"records"`
	Layout      layout.Kind    `json:"layout"`
	Prefix      jsonText       `json:"dropped_prefix"`
	KeyClass    jsonText       `json:"key_class"`
	ValueClass  jsonText       `json:"value_class"`
	Versions    []int          `json:"versions"`
	Compression []string       `json:"compression"`
	Codecs      []string       `json:"codecs"`
	Metadata    []metadataInfo `json:"metadata"`
}

type metadataInfo struct {
	Name  jsonText `json:"name"`
	Value jsonText `json:"value"`
}

type skippedInfo struct {
	Path   jsonText `json:"path"`
	Reason string   `json:"reason"`
}

type lossInfo struct {
	Part  jsonText      `json:"part"`
	Start int64         `json:"start"`
	End   int64         `json:"end"`
	Cause seqfile.Cause `json:"cause"`
}

// jsonText keeps bytes that are not UTF-8, which encoding/json would replace.
type jsonText string

func (t jsonText) MarshalJSON() ([]byte, error) {
	return writable.AppendJSONString(nil, []byte(t)), nil
}

func newInfoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info SOURCE",
		Short:   "Describe a source: classes, codecs, layout, sizes and skipped files",
		Example: "  seqfs info job-output\n  seqfs info --json logs.seq",
		Args:    arguments(1, 1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	return newTreeCommand(cmd, func(v *view.View, _ []string, out stdout) error {
		i, err := gatherInfo(v.Index)
		if err != nil {
			return err
		}
		if !*asJSON {
			i.print(out)
			return nil
		}
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(i)
	})
}

func gatherInfo(x *index.Index) (*info, error) {
	files, err := x.Source.Files()
	if err != nil {
		return nil, err
	}
	i := &info{
		Source: jsonText(x.Source.URL), Parts: len(files), Records: x.Records, Files: x.Files, Keys: x.Keys,
		Blocks: x.Blocks(), StoredSize: x.Source.Size(), PlainSize: x.Size,
		Index: jsonText(x.Path), IndexSize: x.StoredSize(), IndexTextSize: x.TextSize,
		Skipped: []skippedInfo{}, Lost: []lossInfo{},
	}
	for _, g := range x.Groups {
		i.Groups = append(i.Groups, groupInfo{
			Directory: jsonText(g.Dir), Records: g.Records, Layout: g.Spec.Kind, Prefix: jsonText(g.Prefix),
			KeyClass: jsonText(g.Spec.KeyClass), ValueClass: jsonText(g.Spec.ValueClass),
			Codecs: []string{}, Metadata: []metadataInfo{},
		})
	}
	for part, f := range files {
		i.Groups[x.GroupOf(part)].addPart(&f.Header)
	}
	for _, skip := range x.Source.Skipped {
		i.Skipped = append(i.Skipped, skippedInfo{jsonText(skip.Path), skip.Reason})
	}
	for _, loss := range x.Losses {
		i.Lost = append(i.Lost, lossInfo{jsonText(loss.Part), loss.Offset, loss.End, loss.Cause})
	}
	return i, nil
}

// addPart notes each distinct format, and the metadata of the first part.
func (g *groupInfo) addPart(h *seqfile.Header) {
	if g.Parts++; g.Parts == 1 {
		for _, name := range slices.Sorted(maps.Keys(h.Metadata)) {
			g.Metadata = append(g.Metadata, metadataInfo{jsonText(name), jsonText(h.Metadata[name])})
		}
	}
	g.Versions = appendNew(g.Versions, h.Version)
	g.Compression = appendNew(g.Compression, h.Compression.String())
	if h.Codec != "" {
		g.Codecs = appendNew(g.Codecs, h.Codec)
	}
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

func (i *info) print(out stdout) {
	row := func(label, format string, args ...any) {
		if value := escapeControls(fmt.Sprintf(format, args...), ""); value != "" {
			fmt.Fprintf(out, "%-16s%s\n", label, value)
		}
	}
	row("source", "%s", i.Source)
	row("holds", "%s, %s, %s, %s",
		plural(i.Parts, "part"), plural(i.Records, "record"), plural(i.Files, "file"), plural(i.Keys, "key"))
	row("size", "%s stored, %s plain", humanize.IBytes(uint64(i.StoredSize)), humanize.IBytes(uint64(i.PlainSize)))
	row("index", "%s %s", humanize.IBytes(uint64(i.IndexSize)), i.Index)
	for _, skip := range i.Skipped {
		row("skipped", "%s: %s", skip.Path, skip.Reason)
	}
	for _, loss := range i.Lost {
		row("lost", "%s: bytes %d to %d: %s", loss.Part, loss.Start, loss.End, loss.Cause)
	}
	for _, g := range i.Groups {
		out.line()
		row("group", "%s/ (%s, %s)", g.Directory, plural(g.Parts, "part"), plural(g.Records, "record"))
		row("layout", "%s", g.Layout)
		row("dropped prefix", "%s", g.Prefix)
		row("key class", "%s", g.KeyClass)
		row("value class", "%s", g.ValueClass)
		row("version", "%s", strings.Trim(fmt.Sprint(g.Versions), "[]"))
		row("compression", "%s", strings.Join(g.Compression, ", "))
		row("codec", "%s", strings.Join(g.Codecs, ", "))
		for _, m := range g.Metadata {
			row("metadata", "%s=%s", m.Name, m.Value)
		}
	}
}

func describeTotals(x *index.Index) string {
	return fmt.Sprintf("%s, %s, %s", plural(x.Records, "record"), plural(x.Files, "file"), plural(x.Keys, "key"))
}
