package pack

import "io"

// Write is a job without its attributes and its drafts.
func Write(out, sums io.Writer, files Files, options Options) (Packed, error) {
	header, err := options.header()
	if err != nil {
		return Packed{}, err
	}
	return writeRecords(out, sums, header, files, options)
}
