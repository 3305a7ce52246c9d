//go:build interop

package interop

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/internal/storage/hadoopconf"
	"seqfs/scripts/internal/servers"
)

const umaskSetting = "fs.permissions.umask-mode"

func siteFile(body string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + `</configuration>`
}

func property(name, value string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value></property>"
}

// writeFiles makes files in a new directory.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// useFiles adds files to the clients' configuration, whose own settings are in core-site.xml.
func (c testCluster) useFiles(t *testing.T, files map[string]string) {
	t.Helper()
	dir := writeFiles(t, files)
	require.NoError(t, os.Symlink(filepath.Join(c.ConfDir(), "core-site.xml"), filepath.Join(dir, "core-site.xml")))
	t.Setenv("HADOOP_CONF_DIR", dir)
}

// override changes settings for clients. Its arguments are names and values in turn.
func (c testCluster) override(t *testing.T, settings ...string) {
	t.Helper()
	var body strings.Builder
	for pair := range slices.Chunk(settings, 2) {
		body.WriteString(property(pair[0], pair[1]))
	}
	c.useFiles(t, map[string]string{"hdfs-site.xml": siteFile(body.String())})
}

func testHDFSSettings(t *testing.T, c testCluster, job string) {
	t.Run("Hadoop reads its files to the same values", func(t *testing.T) { requireSameSettingsAsHadoop(t, c) })

	t.Run("a umask that is included and final holds", func(t *testing.T) {
		c.useFiles(t, map[string]string{
			"hdfs-site.xml": siteFile(`<xi:include href="more/private.xml"/>` + property(umaskSetting, "022")),
			"more/private.xml": siteFile(property("strict", " 077 ") +
				`<property><name>` + umaskSetting + `</name><value>${strict}</value><final>true</final></property>`),
			"mapred-site.xml": siteFile(property(umaskSetting, "000")),
		})
		runSeqfs(t, "pack", writeFiles(t, map[string]string{"a": "a"}), "hdfs://"+hdfsHome+"/private.seq")
		require.Equal(t, "600\n", c.fs(t, "-stat", "%a", hdfsHome+"/private.seq"))
	})

	t.Run("an output has the client's block size and replication", func(t *testing.T) {
		c.override(t, "dfs.blocksize", "2m", "dfs.replication", "2")
		out, err := newHDFS(t).Create(hdfsHome+"/sized", storage.CreateOptions{})
		writeRemote(t, out, err, "")
		require.Equal(t, "2097152 2\n", c.fs(t, "-stat", "%o %r", hdfsHome+"/sized"))
	})

	t.Run("a default ACL counts as for Hadoop", func(t *testing.T) {
		c.override(t, umaskSetting, "077")
		store, dir := newHDFS(t), c.aliceDir(t, "/acl")
		c.fs(t, "-setfacl", "-m", "default:user:bob:rwx,default:other::---", dir)
		c.fs(t, "-D", umaskSetting+"=077", "-touchz", dir+"/their-file")
		c.fs(t, "-D", umaskSetting+"=077", "-mkdir", "-p", dir+"/their/dir")
		out, err := store.Create(dir+"/our-file", storage.CreateOptions{})
		writeRemote(t, out, err, "")
		require.NoError(t, store.MakeDirs(dir+"/our/dir", 0))
		entriesOf := func(name string) []string { return strings.Split(c.fs(t, "-getfacl", name), "\n")[3:] }
		require.Contains(t, entriesOf(dir+"/our-file"), "mask::rw-")
		require.Equal(t, entriesOf(dir+"/their-file"), entriesOf(dir+"/our-file"))
		require.Equal(t, entriesOf(dir+"/their/dir"), entriesOf(dir+"/our/dir"))

		out, err = store.Create(dir+"/withheld", storage.CreateOptions{Withhold: 0o077})
		writeRemote(t, out, err, "")
		require.Contains(t, entriesOf(dir+"/withheld"), "mask::---")
		entry, err := store.Stat(dir + "/withheld")
		require.NoError(t, err)
		require.Equal(t, fs.FileMode(0o177), entry.Withheld)
		require.NoError(t, store.Remove(dir+"/withheld"))
		require.ErrorIs(t, store.Remove(dir+"/withheld"), fs.ErrNotExist)
	})

	t.Run("a view, a port after the nameservice and an address all lead to the job", func(t *testing.T) {
		c.override(t, "fs.viewfs.mounttable.all.link./data/out", "hdfs://"+servers.Nameservice+"/job")
		want := runSeqfs(t, "ls", "-R", job)
		for _, url := range []string{
			"viewfs://all/data/out", "hdfs://" + servers.Nameservice + ":8020/job", "hdfs://" + c.NameNodes[0].Addr() + "/job",
		} {
			require.Equal(t, want, runSeqfs(t, "ls", "-R", url), url)
		}
		require.Contains(t, seqtest.Run(t, "ls", "viewfs://all/data").Stderr, "such as /data/out")
	})
}

func requireSameSettingsAsHadoop(t *testing.T, c testCluster) {
	t.Helper()
	wide, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().
		String(`<?xml version="1.0" encoding="UTF-16"?>` + siteFile(property("wide", "été")))
	require.NoError(t, err)
	dir := writeFiles(t, map[string]string{
		"core-site.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><?xml-stylesheet href="c.xsl"?>` + siteFile(
			property("latin", "\xe9t\xe9")+property("\n padded ", "\n  value\n")+property("emptied", "kept")+
				property("later", "first")+property("fs.default.name", "hdfs://old")+
				`<property><name>fixed</name><value>first</value><final>true</final></property>`+
				`<property><name>loose</name><value>first</value><final> true </final></property>`+
				`<property><name>barred</name><final>true</final></property>`+
				`<xi:include href="more/wide.xml"><xi:fallback>`+property("wide", "unused")+`</xi:fallback></xi:include>`+
				`<xi:include href="gone.xml"><xi:fallback>`+property("fallback", "used")+`</xi:fallback></xi:include>`),
		"more/wide.xml": wide,
		"hdfs-site.xml": "\ufeff" + siteFile(
			property("emptied", "")+property("later", "<![CDATA[<second>]]>")+property("fixed", "second")+
				property("loose", "second")+property("barred", "second")+`<property name="short" value="form"/>`+
				`<configuration>`+property("nested", "a<!-- b -->&amp;c")+`</configuration>`+
				property("variables", "${fixed}/${user.name}/${env.PATH}/${env.SEQFS_UNSET:-else}")+
				property("indirect", "${${pointer}}")+property("pointer", "short")+
				property("unbound", "${fixed}${nothing}${fixed}")+property("loop", "${loop}")),
	})
	t.Setenv("HADOOP_CONF_DIR", dir)
	conf, err := hadoopconf.Load()
	require.NoError(t, err)
	require.Len(t, conf, 16)
	for _, name := range append(slices.Collect(maps.Keys(conf)), "barred") {
		want := c.do(t, "setting", name, dir+"/core-site.xml", dir+"/hdfs-site.xml")
		require.Equal(t, want, conf.Get(name), name)
	}
}
