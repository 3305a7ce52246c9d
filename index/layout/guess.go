package layout

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A guess looks at this many records, or at fewer if their values exceed sampleBytes.
const (
	sampleRecords = 1000
	sampleBytes   = 32 << 20
)

var (
	pathStart = regexp.MustCompile(`^(?i:\.{0,2}/|[a-z]:[/\\]|file:|hdfs:|s3[an]?:)`)
	extension = regexp.MustCompile(`^\.[0-9]?[A-Za-z][A-Za-z0-9]{0,9}$`)
	rotation  = regexp.MustCompile(`^\.[0-9][0-9-]*$`) // as in app.log.1
	webURL    = regexp.MustCompile(`^(?i:https?:)`)
)

// An observation is what a guess keeps of a record.
type observation struct {
	key       string
	noKey     bool
	lineFeed  bool // anywhere in the value
	multiLine bool // a line feed with more after it
	nul       bool
}

// Guess returns the Kind that suits the first records of a group's files. Damage is passed over, but if it leaves
// nothing to guess from, it is an error unless salvage is set.
func Guess(spec Spec, files []*seqfile.File, salvage bool) (Kind, error) {
	l, err := New(spec)
	if err != nil {
		return "", err
	}
	sample, err := l.observe(files)
	if err != nil && (!salvage || !errors.Is(err, seqfile.ErrDamaged)) {
		return "", err
	}
	uses := map[string]int{}
	for _, o := range sample {
		uses[o.key]++
	}
	stringKeys, stringValues := l.KeyType.Kind() == writable.String, l.ValueType.Kind() == writable.String

	var asLines, asFiles int
	for i, o := range sample {
		name, rest, hasTab := bytes.Cut([]byte(o.key), []byte("\t"))
		named := stringKeys && isPathLike(name)
		isPath := named && !hasTab
		inRun := i > 0 && sample[i-1].key == o.key || i+1 < len(sample) && sample[i+1].key == o.key
		if stringValues && (named && len(rest) > 0 || isPath && inRun && !o.multiLine) {
			asLines++
		}
		// Under a number, several lines are more often a stack trace than a document.
		isDocument := !o.noKey && uses[o.key] == 1 && o.multiLine && (o.nul || l.KeyType.Kind() != writable.Number)
		if isPath && (o.lineFeed || l.ValueType.Binary()) || isDocument {
			asFiles++
		}
	}
	switch {
	case 2*asLines > len(sample):
		return Lines, nil
	case 2*asFiles > len(sample):
		return Files, nil
	}
	return Records, nil
}

func (l *Layout) observe(files []*seqfile.File) (sample []observation, err error) {
	var damage error
	var keyText, valueText []byte
	size := 0
	wantMore := func() bool { return len(sample) < sampleRecords && size < sampleBytes }
	visit := func(b *seqfile.Block, hasValues bool) bool {
		for i := 0; i < b.Len() && wantMore(); i++ {
			key, _ := show(l.KeyType, &keyText, b.Key(i))
			// A value too large to sample is taken for a binary file.
			o := observation{string(key), l.isPlaceholder(key), true, true, true}
			if size += len(key); hasValues {
				value, _ := show(l.ValueType, &valueText, b.Value(i))
				lineFeed := bytes.IndexByte(value, '\n')
				o.lineFeed, o.multiLine = lineFeed >= 0, lineFeed >= 0 && lineFeed < len(value)-1
				o.nul = bytes.IndexByte(value, 0) >= 0
				size += len(value)
			}
			sample = append(sample, o)
		}
		return wantMore()
	}
	for i := 0; i < len(files) && wantMore(); i++ {
		if err := files[i].Sample(visit); errors.Is(err, seqfile.ErrDamaged) {
			damage = cmp.Or(damage, err)
		} else if err != nil {
			return nil, err
		}
	}
	if len(sample) == 0 {
		return nil, damage
	}
	return sample, nil
}

func isPathLike(name []byte) bool {
	if bytes.ContainsFunc(name, isControl) || webURL.Match(name) {
		return false
	}
	for dot := bytes.LastIndexByte(name, '.'); dot > 0; dot = bytes.LastIndexByte(name, '.') {
		if extension.Match(name[dot:]) {
			return true
		}
		if !rotation.Match(name[dot:]) {
			break
		}
		name = name[:dot]
	}
	return pathStart.Match(name)
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }
