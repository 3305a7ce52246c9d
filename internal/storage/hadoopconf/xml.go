package hadoopconf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxIncludeDepth ends a file that includes itself.
const maxIncludeDepth = 16

// renamed maps the old names that Hadoop still accepts to today's.
var renamed = map[string]string{
	"fs.default.name":             "fs.defaultFS",
	"dfs.umaskmode":               "fs.permissions.umask-mode",
	"dfs.federation.nameservices": "dfs.nameservices",
	"dfs.block.size":              "dfs.blocksize",
	"dfs.http.address":            "dfs.namenode.http-address",
	"dfs.https.address":           "dfs.namenode.https-address",
}

// An element is a property, an XInclude, or something that holds these. The parts of a property may be attributes or
// children.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []element  `xml:",any"`
	Text       string     `xml:",chardata"`
}

// part returns the text of the last child of a name that has any, or else the attribute of that name.
func (e element) part(name string) (text string, ok bool) {
	for _, attribute := range e.Attributes {
		if attribute.Name.Local == name {
			text, ok = attribute.Value, true
		}
	}
	for _, child := range e.Children {
		if child.XMLName.Local == name && child.Text != "" {
			text, ok = child.Text, true
		}
	}
	return text, ok
}

type loader struct {
	dir   string
	conf  Conf
	final map[string]bool
}

// load adds the settings of a file. Its error matches fs.ErrNotExist only if that very file is missing.
func (l *loader) load(file string, depth int) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	root, err := parse(data)
	if err == nil {
		err = l.add(root, file, depth)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", file, err.Error())
	}
	return nil
}

func parse(data []byte) (root element, err error) {
	// A byte order mark decides the encoding, whatever the declaration says.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return root, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(name string, input io.Reader) (io.Reader, error) {
		if !bytes.Equal(text, data) || strings.EqualFold(name, "utf8") {
			return input, nil
		}
		encoding, err := ianaindex.IANA.Encoding(name)
		if err != nil || encoding == nil {
			return nil, fmt.Errorf("save the file as UTF-8, not %s", name)
		}
		return encoding.NewDecoder().Reader(input), nil
	}
	err = decoder.Decode(&root)
	return root, err
}

func (l *loader) add(e element, file string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		l.set(e)
		return nil
	case "include":
		return l.include(e, file, depth+1)
	}
	for _, child := range e.Children {
		if err := l.add(child, file, depth); err != nil {
			return err
		}
	}
	return nil
}

// set keeps the earlier value if the property has none, or if that was final.
func (l *loader) set(property element) {
	name, _ := property.part("name")
	name = strings.TrimSpace(name)
	name = cmp.Or(renamed[name], name)
	if value, ok := property.part("value"); ok && !l.final[name] {
		l.conf[name] = value
	}
	if final, _ := property.part("final"); final == "true" {
		l.final[name] = true
	}
}

// include looks for a relative name in the configuration's directory, which is on Hadoop's class path, and then beside
// the file that includes it.
func (l *loader) include(e element, file string, depth int) error {
	href, ok := e.part("href")
	if !ok {
		return nil
	}
	if depth > maxIncludeDepth {
		return errors.New("XIncludes form a loop")
	}
	name := strings.TrimPrefix(href, "file:")
	if strings.Contains(name, "://") { // not quoted, since it may hold a secret
		return errors.New("an XInclude names a URL, and only local files can be included")
	}
	places := []string{name}
	if !filepath.IsAbs(name) {
		places = []string{filepath.Join(l.dir, name), filepath.Join(filepath.Dir(file), name)}
	}
	if i := slices.IndexFunc(places, exists); i >= 0 {
		return l.load(places[i], depth)
	}
	for _, child := range e.Children {
		if child.XMLName.Local == "fallback" {
			return l.add(child, file, depth)
		}
	}
	return fmt.Errorf("it includes %s, which does not exist", name)
}
