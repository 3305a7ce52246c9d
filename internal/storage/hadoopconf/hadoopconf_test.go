package hadoopconf

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// scripts/interop compares Load with Hadoop's own reader.

func load(t *testing.T, files map[string]string) (Conf, error) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HADOOP_CONF_DIR", dir)
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return Load()
}

func site(body string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + `</configuration>`
}

func TestOnlyTheFilesOfHadoopFsAreReadInItsOrder(t *testing.T) {
	conf, err := load(t, map[string]string{
		"core-site.xml": site(`<property name="a" value="core"/><property name="b" value="core" final="true"/>
			<property name="c" value="core"/><property name="fs.default.name" value="hdfs://old"/>`),
		"hdfs-site.xml":   site(`<property name="a" value="hdfs"/><property name="b" value="hdfs"/>`),
		"mapred-site.xml": site(`<property name="c" value="mapred"/>`),
	})
	require.NoError(t, err)
	require.Equal(t, Conf{"a": "hdfs", "b": "core", "c": "core", "fs.defaultFS": "hdfs://old"}, conf)
}

func TestWhatCannotBeReadIsRefusedAndNotSkipped(t *testing.T) {
	for content, want := range map[string]string{
		site(`<xi:include href="gone.xml"/>`):                            "gone.xml, which does not exist",
		site(`<xi:include href="core-site.xml"/>`):                       "loop",
		site(`<xi:include href="http://me:hunter2@127.0.0.1:1/a.xml"/>`): "only local files",
		site(`&entity;`):  "entity",
		`<configuration>`: "EOF",
		``:                "EOF",
		`<?xml version="1.0" encoding="morse"?>` + site(""): "UTF-8",
	} {
		_, err := load(t, map[string]string{"core-site.xml": content})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "core-site.xml")
		require.NotContains(t, err.Error(), "hunter2")
		require.NotErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestUmask(t *testing.T) {
	const name = "fs.permissions.umask-mode"
	for value, want := range map[string]fs.FileMode{
		"": 0o022, "077": 0o077, " 0027\n": 0o027, "u=rwx,g=rx,o=": 0o027, "u=rwx": 0o077, "a=rx, u=rwx": 0o022,
	} {
		got, err := Conf{name: value}.Umask()
		require.NoError(t, err)
		require.Equal(t, want, got, value)
	}
	for _, value := range []string{"${unset}", "888", "private"} {
		_, err := Conf{name: value}.Umask()
		require.ErrorContains(t, err, name)
	}
}

func TestNumbers(t *testing.T) {
	for value, want := range map[string]int64{"": 7, "3": 3, " 128M ": 128 << 20, "k": 0, "0": 0, "9999999t": 0} {
		got, err := Conf{"n": value}.Number("n", 7)
		require.Equal(t, want, got, value)
		require.Equal(t, want == 0, err != nil, value)
	}
}

func TestAuthoritiesLeadToNameNodes(t *testing.T) {
	conf := Conf{
		"dfs.nameservices":                 "main, other",
		"dfs.ha.namenodes.main":            " a, b ",
		"dfs.namenode.rpc-address.main.a":  "a.example:1",
		"dfs.namenode.rpc-address.main.b":  "b.example:2",
		"dfs.namenode.http-address.main.a": "0.0.0.0:3",
		"dfs.namenode.rpc-address.other":   "c.example:4",
	}
	for authority, want := range map[string][]string{
		"main":        {"a.example:1", "b.example:2"},
		"main:8020":   {"a.example:1", "b.example:2"},
		"other":       {"c.example:4"},
		"d.example":   {"d.example:8020"},
		"d.example:9": {"d.example:9"},
		"[::1]":       {"[::1]:8020"},
	} {
		require.Equal(t, want, conf.NameNodes(authority, RPC), authority)
	}
	require.Equal(t, []string{"a.example:3", "b.example:9870"}, conf.NameNodes("main", HTTP))
	require.Equal(t, "webhdfs://main", conf.WebURL("main:8020", false))
	conf["dfs.http.policy"] = "HTTPS_ONLY"
	require.Equal(t, "swebhdfs://d.example:9871", conf.WebURL("d.example:9", false))

	for _, defaultFS := range []string{"", "file:///", "viewfs://main"} {
		_, err := Conf{"fs.defaultFS": defaultFS}.DefaultAuthority("hdfs")
		require.ErrorContains(t, err, "HADOOP_CONF_DIR")
	}
}

func TestViewsLeadToURLs(t *testing.T) {
	conf := Conf{
		"fs.defaultFS":                               "viewfs://all",
		"fs.viewfs.mounttable.all.link./logs":        "hdfs://one/data/logs/",
		"fs.viewfs.mounttable.all.link./user/a.b":    "hdfs://two/",
		"fs.viewfs.mounttable.all.linkFallback":      "hdfs://three/rest",
		"fs.viewfs.mounttable.bare.link./logs":       "hdfs://one/logs",
		"fs.viewfs.mounttable.odd.linkRegex.^/(.*)$": "hdfs://one/$1",
		"fs.viewfs.mounttable.path.linkFallback":     "/data",
	}
	for name, want := range map[string]string{
		"/logs": "hdfs://one/data/logs", "/logs/x/": "hdfs://one/data/logs/x", "/user/a.b/c": "hdfs://two/c",
		"/logs2": "hdfs://three/rest/logs2",
	} {
		got, err := conf.ResolveView("", name)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for table, want := range map[string]string{
		"all": "such as /user/a.b", "bare": "under no link", "odd": "linkRegex", "none": "no mount table",
		"path": "must be a URL",
	} {
		_, err := conf.ResolveView(table, "/user")
		require.ErrorContains(t, err, want)
	}
}
