package main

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
		decoding := bound(c.probe("decode", tree))
		rows = append(rows,
			seconds.of(name+": `verify`", job{"", "seqfs verify " + archive, matchesManifest(archive, tree)},
				peer{"bare decoding", decoding}),
			seconds.of(name+": `pack`", packing(tree, flags), peer{"reading and bare encoding", bound(c.probe("encode", tree))}))
		if c.codec.name == "gzip" {
			records := job{"", c.probe("records", archive), printsInOrder("bytes " + tree)}
			rows = append(rows, sinceRelease(
				seconds.of(name+": the library's `Records`", records, peer{"bare decoding", decoding}))...)
		}
	}
	return rows
}
