package verify_test

import (
	"crypto/md5"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"seqfs/internal/parallel"
	"seqfs/internal/verify"
	"seqfs/seqfile"
)

func TestCompareGoesOnAfterDamageButNotAfterFailure(t *testing.T) {
	errDisk := errors.New("the disk failed")
	file := func(name string, err error) verify.File {
		return verify.File{Names: []string{name}, Copy: func(io.Writer) error { return err }}
	}
	files := []verify.File{file("a", &seqfile.DamageError{}), file("b", nil), file("c", errDisk), file("d", nil)}
	empty := md5.Sum(nil)

	verdicts := map[string]verify.Verdict{}
	err := verify.Manifest{"a": empty, "b": empty, "c": empty, "d": empty}.Compare(parallel.Each(files),
		func(name string, verdict verify.Verdict) { verdicts[name] = verdict })
	assert.ErrorIs(t, err, errDisk)
	assert.Equal(t, map[string]verify.Verdict{"a": verify.Unreadable, "b": verify.Matches}, verdicts)
}
