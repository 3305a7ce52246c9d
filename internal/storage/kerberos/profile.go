package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// maxIncludeDepth ends a file that includes itself.
const maxIncludeDepth = 16

// A profile is krb5.conf as MIT Kerberos reads it. The library's own reader knows neither includes nor lists of files,
// and fails on values that it does not expect.
type profile struct {
	values map[string][]string // by path, such as "realms EXAMPLE.COM kdc"; the first value counts most
	final  []string            // the paths, marked with "*", to which later files add nothing
}

func loadProfile() (*profile, error) {
	p := &profile{values: map[string][]string{}}
	for _, file := range filepath.SplitList(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")) {
		if err := p.load(file, slices.Clone(p.final), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read the Kerberos configuration: %s", err.Error())
		}
	}
	return p, nil
}

// load adds a file's values, except those under the closed paths. Its error matches fs.ErrNotExist only if that very
// file is missing.
func (p *profile) load(file string, closed []string, depth int) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var path []string
	for i, line := range strings.Split(string(data), "\n") {
		switch words := strings.Fields(line); {
		case len(words) > 1 && (words[0] == "include" || words[0] == "includedir") && words[1] != "=":
			err = p.include(words[0], strings.TrimSpace(strings.TrimSpace(line)[len(words[0]):]), closed, depth+1)
		case len(words) > 0:
			path, err = p.addLine(strings.TrimSpace(line), path, closed)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %s", file, i+1, err.Error())
		}
	}
	return nil
}

func (p *profile) include(directive, name string, closed []string, depth int) error {
	if depth > maxIncludeDepth {
		return errors.New("includes form a loop")
	}
	if directive == "include" {
		return p.load(name, closed, depth)
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return err
	}
	included := regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`) // not what editors and package managers leave
	for _, entry := range entries {
		if included.MatchString(entry.Name()) && !entry.IsDir() {
			if err := p.load(filepath.Join(name, entry.Name()), closed, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// addLine takes in a line of the section or subsection at path, and returns the path of the next line.
func (p *profile) addLine(line string, path, closed []string) ([]string, error) {
	markFinal := func(mark string, path []string) {
		if strings.HasPrefix(mark, "*") {
			p.final = append(p.final, strings.Join(path, " ")+" ")
		}
	}
	switch {
	case line[0] == '[':
		section, mark, _ := strings.Cut(line[1:], "]")
		markFinal(mark, []string{section})
		return []string{section}, nil
	case line[0] == '#' || line[0] == ';' || line == "{" || path == nil:
		return path, nil
	case line[0] == '}' && len(path) > 1:
		markFinal(line[1:], path)
		return path[:len(path)-1], nil
	}
	name, value, ok := strings.Cut(line, "=")
	if !ok {
		return nil, errors.New("expected NAME = VALUE")
	}
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	own := append(slices.Clip(path), strings.TrimSuffix(name, "*"))
	markFinal(name[len(own[len(path)]):], own)
	if value == "" || value[0] == '{' { // the brace may stand on the next line
		return own, nil
	}
	if quoted, err := strconv.QuotedPrefix(value); err == nil && value[0] == '"' {
		value, _ = strconv.Unquote(quoted)
	}
	key := strings.Join(own, " ")
	if !slices.ContainsFunc(closed, func(prefix string) bool { return strings.HasPrefix(key+" ", prefix) }) {
		p.values[key] = append(p.values[key], value)
	}
	return path, nil
}

func (p *profile) get(path ...string) string {
	return cmp.Or(p.values[strings.Join(path, " ")]...)
}

// isOff reports whether a switch in [libdefaults] that is on by default has been turned off.
func (p *profile) isOff(name string) bool {
	return slices.Contains([]string{"n", "no", "false", "nil", "0", "off"}, strings.ToLower(p.get("libdefaults", name)))
}

// fileName returns a name in [libdefaults] with its parameters replaced.
func (p *profile) fileName(name string) string {
	uid := strconv.Itoa(os.Getuid())
	parameters := []string{
		"%{uid}", uid, "%{USERID}", uid, "%{euid}", strconv.Itoa(os.Geteuid()), "%{TEMP}", os.TempDir(), "%{null}", "",
	}
	if account, err := user.Current(); err == nil {
		parameters = append(parameters, "%{username}", account.Username)
	}
	return strings.NewReplacer(parameters...).Replace(p.get("libdefaults", name))
}

// realmOf returns the realm that [domain_realm] gives a host, or "".
func (p *profile) realmOf(host string) string {
	for rest := host; rest != ""; _, rest, _ = strings.Cut(rest, ".") {
		if realm := p.get("domain_realm", "."+rest); realm != "" && rest != host {
			return realm
		}
		if realm := p.get("domain_realm", rest); realm != "" {
			return realm
		}
	}
	return ""
}

// forLibrary returns what the library needs to know to ask for tickets.
func (p *profile) forLibrary() *config.Config {
	c := config.New()
	c.LibDefaults.DNSLookupKDC = !p.isOff("dns_lookup_kdc")
	c.LibDefaults.DefaultTktEnctypeIDs = p.encryptionTypes("default_tkt_enctypes")
	c.LibDefaults.DefaultTGSEnctypeIDs = p.encryptionTypes("default_tgs_enctypes")
	c.LibDefaults.UDPPreferenceLimit = 0 // TCP first: the library cuts datagrams at 4 kB, which large tickets exceed
	for _, key := range slices.Sorted(maps.Keys(p.values)) {
		if domain, ok := strings.CutPrefix(key, "domain_realm "); ok {
			c.DomainRealm[domain] = p.get(key)
		}
		if path := strings.Split(key, " "); len(path) == 3 && path[0] == "realms" && path[2] == "kdc" {
			realm := config.Realm{Realm: path[1]}
			for _, kdc := range p.values[key] {
				address := url.URL{Host: strings.Fields(kdc + " .")[0]}
				if !strings.Contains(kdc, "://") { // a proxy over HTTPS is of no use to the library
					realm.KDC = append(realm.KDC, net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "88")))
				}
			}
			c.Realms = append(c.Realms, realm)
		}
	}
	return c
}

// aesTypes are the kinds of key that HDFS's handshake can use, in MIT's order of preference.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

// encryptionTypes returns those of aesTypes that a list names, or all if it names none, as "aes" and "DEFAULT" do not.
func (p *profile) encryptionTypes(name string) (named []int32) {
	list := cmp.Or(p.get("libdefaults", name), p.get("libdefaults", "permitted_enctypes"))
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if id := etypeID.EtypeSupported(word); slices.Contains(aesTypes, id) {
			named = append(named, id)
		}
	}
	if named == nil {
		return slices.Clone(aesTypes)
	}
	return named
}
