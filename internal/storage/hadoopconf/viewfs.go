package hadoopconf

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

// ResolveView returns the URL to which the mount table sends viewfs://table/name. It refuses a directory that has links
// below it, since that lies in no one file system.
func (c Conf) ResolveView(table, name string) (string, error) {
	if table == "" {
		table, _ = c.DefaultAuthority("viewfs")
	}
	table = cmp.Or(hostOf(table), c.GetOr("fs.viewfs.mounttable.default.name.key", "default"))
	name = path.Join("/", name)
	view := "viewfs://" + table + name
	links, err := c.viewLinks(table)
	if err != nil {
		return "", fmt.Errorf("%s: %w", view, err)
	}
	for _, link := range slices.Sorted(maps.Keys(links)) {
		if link != name && strings.HasPrefix(link, strings.TrimSuffix(name, "/")+"/") {
			return "", fmt.Errorf("%s spans the links of its mount table: name one of them, such as %s", view, link)
		}
	}
	for link := name; ; link = path.Dir(link) {
		if target, ok := links[link]; ok {
			return strings.TrimSuffix(target, "/") + strings.TrimPrefix(name, strings.TrimSuffix(link, "/")), nil
		}
		if link == "/" {
			return "", fmt.Errorf("%s is under no link of its mount table", view)
		}
	}
}

// viewLinks maps the directories of a mount table to URLs. A fallback is a link at the root.
func (c Conf) viewLinks(table string) (map[string]string, error) {
	prefix, links := "fs.viewfs.mounttable."+table+".", map[string]string{}
	for setting := range c {
		entry, ok := strings.CutPrefix(setting, prefix)
		if !ok {
			continue
		}
		switch kind, dir, _ := strings.Cut(entry, "."); kind {
		case "link", "linkFallback", "linkMergeSlash":
			target, err := url.PathUnescape(c.Get(setting))
			scheme, _, _ := strings.Cut(target, ":/") // a bare path would be taken for a local one
			if err != nil || scheme == target || strings.Contains(scheme, "/") || strings.EqualFold(scheme, "viewfs") {
				return nil, fmt.Errorf("%s must be a URL outside any view", setting)
			}
			links[path.Join("/", dir)] = target
		case "homedir":
		default:
			return nil, fmt.Errorf("its mount table has a %s, which is not supported: give the hdfs:// URL", kind)
		}
	}
	if len(links) == 0 {
		return nil, fmt.Errorf("there is no mount table %s*: set HADOOP_CONF_DIR", prefix)
	}
	return links, nil
}
