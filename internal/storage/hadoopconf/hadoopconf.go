// Package hadoopconf reads Hadoop's configuration as `hadoop fs` does, and answers what clients ask of it.
package hadoopconf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// siteFiles are the files that `hadoop fs` reads. Each overrides those before it.
var siteFiles = []string{"core-site.xml", "hadoop-site.xml", "hdfs-site.xml", "hdfs-rbf-site.xml"}

// maxSubstitutions is how many variables Hadoop replaces in one value.
const maxSubstitutions = 20

// A Conf maps the names of settings to their values as written. Read it with Get.
type Conf map[string]string

// Load reads the configuration that the environment names. It is empty if there is none.
func Load() (Conf, error) {
	l := loader{dir: findDir(), conf: Conf{}, final: map[string]bool{}}
	for _, name := range siteFiles {
		if err := l.load(filepath.Join(l.dir, name), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read the Hadoop configuration: %w", err)
		}
	}
	return l.conf, nil
}

func findDir() string {
	if dir := os.Getenv("HADOOP_CONF_DIR"); dir != "" {
		return dir
	}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		for _, dir := range []string{filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf")} {
			if exists(dir) {
				return dir
			}
		}
	}
	return "/etc/hadoop/conf"
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// Get returns a setting without the space around it, or "" if it is not set. Its variables are replaced up to the first
// that has no value.
func (c Conf) Get(name string) string {
	value := c[name]
	for range maxSubstitutions {
		at := variablePattern().FindStringIndex(value)
		if at == nil {
			break
		}
		replacement, ok := c.variable(value[at[0]+len("${") : at[1]-len("}")])
		if !ok {
			break
		}
		value = value[:at[0]] + replacement + value[at[1]:]
	}
	return strings.TrimSpace(value)
}

var variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}$ ]+\}`) })

// variable returns the value of ${name}: an environment variable, one of Java's properties, or another setting.
func (c Conf) variable(name string) (string, bool) {
	if reference, ok := strings.CutPrefix(name, "env."); ok {
		return environment(reference)
	}
	if name == "user.name" || name == "user.home" {
		if account, err := user.Current(); err == nil {
			return map[string]string{"user.name": account.Username, "user.home": account.HomeDir}[name], true
		}
	}
	value, ok := c[name]
	return value, ok
}

// environment evaluates NAME, NAME-default or NAME:-default as a shell does.
func environment(reference string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(reference, "-")
	name, replacesEmpty := strings.CutSuffix(name, ":")
	value, isSet := os.LookupEnv(name)
	if hasFallback && (!isSet || replacesEmpty && value == "") {
		return fallback, true
	}
	return value, isSet
}

// GetOr is Get with a default.
func (c Conf) GetOr(name, fallback string) string { return cmp.Or(c.Get(name), fallback) }

// List returns the items of a setting that commas separate.
func (c Conf) List(name string) (items []string) {
	for item := range strings.SplitSeq(c.Get(name), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Bool reports whether a setting is "true".
func (c Conf) Bool(name string) bool { return strings.EqualFold(c.Get(name), "true") }

// Number returns a positive integer, which may end in k, m, g or t for a power of 1024.
func (c Conf) Number(name string, fallback int64) (int64, error) {
	value := strings.ToLower(c.Get(name))
	if value == "" {
		return fallback, nil
	}
	power := strings.Index("kmgt", value[len(value)-1:]) + 1
	n, err := strconv.ParseInt(value[:len(value)-min(power, 1)], 10, 64-10*power)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%s must be a number such as 3 or 128m, not %q", name, value)
	}
	return n << (10 * power), nil
}

// IsSecure reports whether clients must prove who they are.
func (c Conf) IsSecure() bool {
	return !strings.EqualFold(c.GetOr("hadoop.security.authentication", "simple"), "simple")
}
