package verify

import (
	"context"
	"io"
	"io/fs"
	"iter"

	"seqfs/fusefs/view"
)

// FilesOf yields the files of a view, and tells progress the size of each that is read.
func FilesOf(ctx context.Context, v *view.View, progress func(bytes int64)) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		err := v.Walk(ctx, view.Root, func(packedPath string, attr view.Attr) error {
			if !attr.Mode.IsRegular() {
				return nil
			}
			shownPath, err := v.Path(ctx, attr.ID, view.AsShown) // the two differ below a packed by-key
			copyTo := func(w io.Writer) error {
				defer progress(attr.Size)
				return v.Copy(ctx, w, attr.ID)
			}
			if err == nil && !yield(File{Names: []string{packedPath, shownPath}, Copy: copyTo}, nil) {
				return fs.SkipAll
			}
			return err
		})
		if err != nil {
			yield(File{}, err)
		}
	}
}
