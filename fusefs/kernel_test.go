package fusefs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAVersionThatProvesTheFixCounts(t *testing.T) {
	for _, release := range strings.Fields(`4.19.321 5.4.283 5.10.225-213.878.amzn2.x86_64 5.15.167.4-microsoft-standard
		6.1.107 6.6.48 6.10.7-arch1-1 6.11.0-9-generic 6.12.0-55.el10.x86_64 7.0.0`) {
		assert.True(t, clearsPushedPages(release), release)
	}
	for _, release := range strings.Fields(`2.6.32-754.el6 3.10.0-1160.el7.x86_64 4.14.355 4.18.0-553.el8_10 4.19.320
		5.4.282 5.10.224 5.14.0-503.el9 5.15.0-200-generic 5.15.165 6.1.0-26-amd64 6.1.106 6.6.47 6.9.12 6.10.6
		6.11.0-rc3 6.11.0-0.rc1.fc41 unknown`) {
		assert.False(t, clearsPushedPages(release), release)
	}
}

func TestAKernelThatClearsEveryPageCounts(t *testing.T) {
	const on, off = "#\nCONFIG_INIT_ON_ALLOC_DEFAULT_ON=y\n", "#\n# CONFIG_INIT_ON_ALLOC_DEFAULT_ON is not set\n"
	assert.True(t, clearsAllPages(on, "ro quiet"))
	assert.False(t, clearsAllPages(on, "ro init_on_alloc=0"))
	assert.False(t, clearsAllPages(on, "ro init-on-alloc=off"))
	assert.False(t, clearsAllPages(off, "ro quiet"))
	assert.False(t, clearsAllPages("", "ro quiet"))
}

func TestLabelsReachTheKernelInQuotes(t *testing.T) {
	options := Options{Labels: map[string]string{"context": "u:r:t:s0:c1,c2"}}
	assert.Equal(t, []string{"default_permissions", "ro", `context="u:r:t:s0:c1,c2"`}, options.forKernel(false))
}
