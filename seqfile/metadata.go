package seqfile

import "seqfs/seqfile/writable"

// The header metadata with which an archive tells seqfs how to show it.
const (
	// MetaLayout names the layout: "files", "lines" or "records". It also says that stored paths are to be kept whole.
	MetaLayout = "seqfs.layout"
	// MetaKeySchema holds the schema of a custom key class.
	MetaKeySchema = writable.MetaKeySchema
	// MetaValueSchema holds the schema of a custom value class.
	MetaValueSchema = writable.MetaValueSchema
)

// EmptyFileKey follows the path in the key of a record that stands for a file with no lines, in an archive whose
// MetaLayout is "lines". No line can have this key, because it holds a line feed.
const EmptyFileKey = "\t\n"
