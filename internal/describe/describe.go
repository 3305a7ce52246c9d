// Package describe gathers what an index knows of a source. The JSON form of a [Source] is a documented interface.
package describe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
	"seqfs/seqfile/writable"
)

// A Source describes a whole source.
type Source struct {
	Source        Text     `json:"source"`
	Parts         int64    `json:"parts"`
	Records       int64    `json:"records"`
	Files         int64    `json:"files"`
	Keys          int64    `json:"keys"`
	Blocks        int64    `json:"blocks"`
	StoredSize    int64    `json:"stored_size"`
	PlainSize     int64    `json:"plain_size"`
	Index         Text     `json:"index"`
	IndexSize     int64    `json:"index_size"`
	IndexTextSize int64    `json:"index_text_size"`
	Lookups       []Lookup `json:"lookups"`
	Times         *Times   `json:"times"`
	Groups        []Group  `json:"groups"`
	Skipped       []Skip   `json:"skipped"`
	Lost          []Loss   `json:"lost"`
}

// A Lookup counts the distinct values in by-NAME.
type Lookup struct {
	Name   string `json:"name"`
	Values int64  `json:"values"`
}

// A Group is the parts of one directory whose files merge.
type Group struct {
	Directory Text  `json:"directory"`
	Parts     int64 `json:"parts"`
	Records   int64 `json:"records"`
	Format
}

// A Format is all about a group that another directory's may share.
type Format struct {
	Layout      layout.Kind `json:"layout"`
	Prefix      Text        `json:"dropped_prefix"`
	KeyClass    Text        `json:"key_class"`
	ValueClass  Text        `json:"value_class"`
	Versions    []int       `json:"versions"`
	Compression []string    `json:"compression"`
	Codecs      []string    `json:"codecs"`
	Metadata    []Metadata  `json:"metadata"` // of the first part
}

// Metadata is one pair of a header.
type Metadata struct {
	Name  Text `json:"name"`
	Value Text `json:"value"`
}

// A Skip is a file that is not shown.
type Skip struct {
	Path   Text   `json:"path"`
	Reason string `json:"reason"`
}

// A Loss is bytes that salvaging passed over.
type Loss struct {
	Part  Text          `json:"part"`
	Start int64         `json:"start"`
	End   int64         `json:"end"`
	Cause seqfile.Cause `json:"cause"`
}

// Text keeps bytes that are not UTF-8, which encoding/json would replace.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) { return writable.AppendJSONString(nil, []byte(t)), nil }

// Index describes the source of an index, all of which it scans if need be.
func Index(ctx context.Context, x *index.Index) (s *Source, err error) {
	err = x.Root().AskAll(ctx, func(sum *index.Summary) error {
		location, _ := x.Location()
		s = &Source{
			Source: Text(x.Source.URL()), Parts: sum.Parts, Records: sum.Records, Files: sum.Files, Blocks: sum.Blocks,
			StoredSize: sum.StoredSize, PlainSize: sum.Size,
			Index: Text(location), IndexSize: sum.IndexSize, IndexTextSize: sum.TextSize,
			Groups: []Group{}, Skipped: []Skip{}, Lost: []Loss{},
		}
		for _, add := range []func(*index.Index, *index.Summary) error{s.addLookups, s.addTimes, s.addGroups, s.addProblems} {
			if err := add(x, sum); err != nil {
				return err
			}
		}
		return nil
	})
	return s, err
}

func (s *Source) addLookups(x *index.Index, sum *index.Summary) error {
	for number, name := range x.Rules.Lookups {
		count, known := sum.KnownValues(number)
		if !known {
			if err := sum.EachValue(number, func(layout.StoredName, int64) bool { count++; return true }); err != nil {
				return err
			}
		}
		s.Lookups = append(s.Lookups, Lookup{name, count})
	}
	s.Keys = s.Lookups[0].Values
	return nil
}

func (s *Source) addGroups(_ *index.Index, sum *index.Summary) error {
	for _, snapshot := range sum.Snapshots {
		first := len(s.Groups)
		for _, g := range snapshot.Groups {
			s.Groups = append(s.Groups, Group{Directory: Text(snapshot.Dir.Path()), Parts: g.Parts, Records: g.Records,
				Format: Format{
					Layout: g.Kind, Prefix: Text(g.Prefix), Codecs: []string{}, Metadata: []Metadata{},
					KeyClass: Text(g.Declared.Key.Class), ValueClass: Text(g.Declared.Value.Class),
				}})
		}
		err := snapshot.Ask(func(snapshot *index.Snapshot) error {
			snapshot.EachHeader(func(group int, h *seqfile.Header) { s.Groups[first+group].addHeader(h) })
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Format) addHeader(h *seqfile.Header) {
	if f.Versions == nil {
		for _, name := range slices.Sorted(maps.Keys(h.Metadata)) {
			value := h.Metadata[name]
			if name == attrs.Key {
				value = fmt.Sprintf("(%d bytes)", len(value))
			}
			f.Metadata = append(f.Metadata, Metadata{Text(name), Text(value)})
		}
	}
	f.Versions = appendNew(f.Versions, h.Version)
	f.Compression = appendNew(f.Compression, h.Compression.String())
	if h.Codec != "" {
		f.Codecs = appendNew(f.Codecs, h.Codec)
	}
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

func (s *Source) addProblems(_ *index.Index, sum *index.Summary) error {
	skipped, losses, err := sum.Problems()
	if err != nil {
		return err
	}
	hidden, err := sum.Hidden()
	for _, skip := range append(skipped, hidden...) {
		s.Skipped = append(s.Skipped, Skip{Text(skip.Name), skip.Why()})
	}
	for _, loss := range losses {
		s.Lost = append(s.Lost, Loss{Text(loss.Part), loss.Offset, loss.End, loss.Cause})
	}
	return err
}

// A Kin is groups of the same format, summed up. Its Directory is that of the first.
type Kin struct {
	Group
	Last        Text // directory
	Directories int
}

// Kins sums up the groups that differ only in their directories, and in metadata that seqfs does not use.
func (s *Source) Kins() (kins []*Kin) {
	byFormat := map[string]*Kin{}
	for _, g := range s.Groups {
		format := g.Format
		format.Metadata = slices.DeleteFunc(slices.Clone(format.Metadata), func(m Metadata) bool {
			return m.Name == attrs.Key || !strings.HasPrefix(string(m.Name), "seqfs.")
		})
		key := fmt.Sprintf("%#v", format)
		kin := byFormat[key]
		if kin == nil {
			kin = &Kin{Group: Group{Directory: g.Directory, Format: g.Format}}
			byFormat[key], kins = kin, append(kins, kin)
		}
		kin.Parts += g.Parts
		kin.Records += g.Records
		kin.Directories++
		kin.Last = g.Directory
	}
	return kins
}
