package main

import (
	"strconv"
	"time"

	"seqfs/seqfile"
)

// A compression is a type and a codec, as the writers' flags spell them.
type compression struct {
	unit  string
	codec bareCodec
}

func (c compression) String() string { return c.unit + "-" + c.codec.name }

func compressions() []compression {
	all := []compression{{"none", noCodec}}
	for _, codec := range bareCodecs {
		all = append(all, compression{"block", codec}, compression{"record", codec})
	}
	return all
}

// codecRows sets seqfs against each codec's library, which works on the same files with no container around them.
func codecRows() []row {
	var rows []row
	for _, c := range compressions() {
		tree, name, flags := "data/go", c.unit+" "+c.codec.name, "--compression "+c.unit+" --codec "+c.codec.name
		switch {
		case c.unit == "none":
			name, flags = "no compression", "--compression none"
		case c.codec.name == "bzip2":
			tree = "data/runtime" // a tenth of the size, for a tenth of the speed
		}
		archive := tree + "." + c.String() + ".seq"
		rows = append(rows,
			timing(name+": `verify`", job{"", "seqfs verify " + archive, matchesManifest(archive, tree)},
				peer{"bare decoding", near, c.decoding(tree)}),
			timing(name+": `pack`", packing(tree, flags), peer{"reading and bare encoding", near, c.encoding(tree)}))
		if c.codec.name == "gzip" {
			rows = append(rows, row{name + ": the library's `Records`", inSeconds, libraryReader(archive, tree),
				[]peer{{"bare decoding", near, c.decoding(tree)}}})
		}
	}
	return rows
}

// libraryReader times the loop with which a Go program reads the whole files of tree from archive.
func libraryReader(archive, tree string) measure {
	return func() (float64, error) {
		if err := prepareNamedIn(archive); err != nil {
			return 0, err
		}
		start := time.Now()
		f, err := seqfile.Open(archive)
		if err != nil {
			return 0, err
		}
		defer f.Close()
		size := 0
		for record, err := range f.Records() {
			if err != nil {
				return 0, err
			}
			size += len(record.Value) - 4 // a BytesWritable starts with four bytes of length
		}
		seconds := time.Since(start).Seconds()
		return seconds, check{"echo " + strconv.Itoa(size), "find " + tree + " -type f -exec cat {} + | wc -c"}.run()
	}
}
