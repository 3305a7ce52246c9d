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

	firstLogMount = someFiles(logs).mounting(forgetIndexes, seqfsMount(logArchive))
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
	laterMount := func(tree, archive string) job {
		return someFiles(tree).mounting("seqfs index "+archive, seqfsMount(archive))
	}
	printing := func(command string) job {
		return job{timed: command + " text " + logArchive, check: check{"cat out/stdout", "cat data/logs.text"}}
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
		timing("first mount, index included", firstLogMount,
			peer{"Hadoop's key-only scan", 4, hadoopKeyScan.seconds},
			peer{"ratarmount on the tar.gz", 6, ratarmount(logs).seconds}),
		timing("later mount", laterMount(logs, logArchive),
			peer{"seqfs on 100 files", within(2), laterMount("data/sample", sampleArchive).seconds}),
		timing("`grep -r '' by-key/K`", logKeyQuery,
			peer{"Hadoop's key-only scan", 100, hadoopKeyScan.seconds}),
		timing("first `grep -r`", grepLogs.first(mount),
			peer{"squashfuse_ll", 2, grepLogs.first(squashfuse(logImage)).seconds},
			peer{"the kernel's squashfs", 1, grepLogs.first(kernelSquashfs(logImage)).seconds}),
		timing("`grep -r` again", grepLogs.again(mount),
			peer{"squashfuse_ll", 4, grepLogs.again(squashfuse(logImage)).seconds},
			peer{"the loose files", noGoal, bound(grepLogs.in(logs)).seconds}),
		timing("`find -size +1`", find.first(mount),
			peer{"fuse-zip", 3, find.first(fuseZip("data/logs.zip")).seconds}),
		timing("1,000 random files", random.first(mount),
			peer{"squashfuse_ll, 1 MiB blocks", 2, random.first(squashfuse("data/logs.1m.sqfs")).seconds}),
		timing("1,000 random files, from `seqfs pack`", random.first(seqfsMount(ownArchive)),
			peer{"squashfuse_ll", 1.5, random.first(squashfuse(logImage)).seconds},
			peer{"fuse-zip", noGoal, random.first(fuseZip("data/logs.zip")).seconds}),
		timing("`seqfs text`", printing("seqfs"),
			peer{"`hadoop fs -text`", 6, printing("hadoop").seconds}),
		timing("first mount with `--key-regex`",
			job{forgetIndexes, seqfsMount(byTrace + logArchive), check{traceQuery, traceLine}},
			peer{"`hadoop fs -text` into grep", 2, hadoopGrep.seconds}),
		timing("query of a `--key-regex` key", job{seqfsMount(byTrace + logArchive), traceQuery, prints(traceLine)},
			peer{"`hadoop fs -text` into grep", 100, hadoopGrep.seconds}),
		timing("`pack --lines`", packing(logs, "--lines"),
			peer{"mksquashfs", 2, mksquashfs(logs).seconds},
			peer{"Hadoop's writer", 4, hadoopPack.seconds}),
		{"size after `pack --lines`", inBytes, printedBy("stat -c %s " + ownArchive),
			[]peer{{"Hadoop's writer", within(1.12), printedBy("stat -c %s " + logArchive)}}},
	}
}
