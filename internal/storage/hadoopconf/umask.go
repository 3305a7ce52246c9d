package hadoopconf

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// Umask returns the permissions that new files must lack. The setting is octal, as in 027, or says what is allowed, as
// in u=rwx,g=rx,o=.
func (c Conf) Umask() (fs.FileMode, error) {
	const name = "fs.permissions.umask-mode"
	value := c.GetOr(name, "022")
	if bits, err := strconv.ParseUint(strings.TrimPrefix(value, "+"), 8, 9); err == nil {
		return fs.FileMode(bits), nil
	}
	var allowed fs.FileMode
	pattern := regexp.MustCompile(`^\s*([ugoa]*)([+=-])([rwx]*)\s*$`)
	for clause := range strings.SplitSeq(value, ",") {
		match := pattern.FindStringSubmatch(clause)
		if match == nil {
			return 0, fmt.Errorf("%s must be like 027 or u=rwx,g=rx,o=, not %q", name, value)
		}
		who := cmp.Or(bitsOf(match[1], "ugo", 0o700, 0o070, 0o007), fs.ModePerm)
		allowed &^= who // in Hadoop, a clause replaces those before it
		if match[2] != "-" {
			allowed |= who & bitsOf(match[3], "rwx", 0o444, 0o222, 0o111)
		}
	}
	return fs.ModePerm &^ allowed, nil
}

// bitsOf adds up the bits of those letters that text holds.
func bitsOf(text, letters string, bits ...fs.FileMode) (sum fs.FileMode) {
	for i, letter := range letters {
		if strings.ContainsRune(text, letter) {
			sum |= bits[i]
		}
	}
	return sum
}
