package main

// The log set as Hadoop writes it, and things to look for in it.
const (
	logs       = "data/logs"
	logArchive = "data/logs.lines.seq"
	logImage   = "data/logs.sqfs"
	logKey     = "500002"       // two lines have it, as the average key does
	logTrace   = "10ee57b386c0" // one line has it
)

var (
	grepLogs = reading{logs, "grep -r trace=abc ."}

	firstLogMount = someFiles(logs).firstMount(logArchive)
	logKeyQuery   = keyQuery(logArchive, logKey, linesWithKey(logs, logKey))
	hadoopKeyScan = job{
		timed: "hadoop scan-keys " + logArchive + " " + logKey,
		check: prints(linesWithKey(logs, logKey) + " | cut -d: -f1"),
	}
)

// linesWithKey is a command that prints "path:value" for each line of tree that has key.
func linesWithKey(tree, key string) string {
	return "cd " + tree + " && grep -r '^" + key + "\t' * | sed 's/:" + key + "\t/:/'"
}

func keyQuery(source, key, want string) job {
	return job{seqfsMount(source), "cd mnt/by-key/" + key + " && grep -r ''", prints(want)}
}

func logRows() []row {
	const ownArchive, sampleArchive = "own/logs.lines.seq", "data/sample.lines.seq"
	printing := func(command string) job {
		return job{timed: command + " text " + logArchive, check: printsInOrder("cat data/logs.text")}
	}
	mount, find, random := seqfsMount(logArchive), findBySize(logs), randomFiles(logs)

	const byTrace = ` --key-regex 'trace=(\w+)' `
	traceLine := "cd " + logs + " && grep -r trace=" + logTrace
	traceQuery := "cd mnt/by-key/" + logTrace + " && grep -r ''"
	hadoopGrep := job{
		timed: "hadoop text " + logArchive + " | grep trace=" + logTrace,
		check: prints("grep trace=" + logTrace + " data/logs.text"),
	}
	hadoopPack := job{
		timed: "hadoop pack-lines " + logs + " out/packed.seq block gzip",
		check: matchesManifest("out/packed.seq", logs),
	}

	return []row{
		seconds.of("first mount, index included", firstLogMount,
			peer{"Hadoop's key-only scan", hadoopKeyScan},
			peer{"ratarmount on the tar.gz", ratarmount(logs)}),
		seconds.of("later mount", someFiles(logs).laterMount(logArchive),
			peer{"seqfs on 100 files", someFiles("data/sample").laterMount(sampleArchive)}),
		seconds.of("`grep -r '' by-key/K`", logKeyQuery,
			peer{"Hadoop's key-only scan", hadoopKeyScan}),
		seconds.of("first `grep -r`", grepLogs.first(mount),
			peer{"squashfuse_ll", grepLogs.first(squashfuse(logImage))},
			peer{"the kernel's squashfs", grepLogs.first(kernelSquashfs(logImage))}),
		seconds.of("`grep -r` again", grepLogs.again(mount),
			peer{"squashfuse_ll", grepLogs.again(squashfuse(logImage))},
			peer{"the loose files", bound(grepLogs.in(logs))}),
		seconds.of("`find -size +1`", find.first(mount),
			peer{"fuse-zip", find.first(fuseZip("data/logs.zip"))}),
		seconds.of("1,000 random files", random.first(mount),
			peer{"squashfuse_ll, 1 MiB blocks", random.first(squashfuse("data/logs.1m.sqfs"))}),
		seconds.of("1,000 random files, from `seqfs pack`", random.first(seqfsMount(ownArchive)),
			peer{"squashfuse_ll", random.first(squashfuse(logImage))},
			peer{"fuse-zip", random.first(fuseZip("data/logs.zip"))}),
		seconds.of("`seqfs text`", printing("seqfs"),
			peer{"`hadoop fs -text`", printing("hadoop")}),
		seconds.of("first mount with `--key-regex`",
			job{"", "cold " + seqfsMount(byTrace+logArchive), check{traceQuery, traceLine}},
			peer{"`hadoop fs -text` into grep", hadoopGrep}),
		seconds.of("query of a `--key-regex` key", job{seqfsMount(byTrace + logArchive), traceQuery, prints(traceLine)},
			peer{"`hadoop fs -text` into grep", hadoopGrep}),
		seconds.of("`pack --lines`", packing(logs, "--lines"),
			peer{"mksquashfs", mksquashfs(logs)},
			peer{"Hadoop's writer", hadoopPack}),
		size.of("size after `pack --lines`", known("bytes "+ownArchive),
			peer{"Hadoop's writer", known("bytes " + logArchive)}),
		calls.of("first `grep -r`: kernel messages and reads", grepLogs.observed(logArchive)),
	}
}
