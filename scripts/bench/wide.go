package main

// Away from the log set, the goal is to stay near the natural peer or the codec's bare speed.
var near = within(2)

// shapeRows measures data that is unlike the log set.
func shapeRows() []row {
	const (
		goSource, goArchive = "data/go", "data/go.block-default.seq"
		images              = "data/images"
		imageArchive        = "data/images.block-default.seq"
		notes, parts        = "data/notes", "data/parts" // the same files, loose and one to a part
		huge, hugeArchive   = "data/huge", "data/huge.lines.seq"
		shuffled            = "own/logs.shuffled.seq"
	)
	besideSquashfuse := func(work string, r reading, source string) row {
		return timing(work, r.first(seqfsMount(source)),
			peer{"squashfuse_ll", near, r.first(squashfuse(r.tree + ".sqfs")).seconds})
	}
	firstMount := func(r reading, source string) job { return r.mounting(forgetIndexes, seqfsMount(source)) }
	hugeTail := reading{huge, "tail app.log"}

	return []row{
		timing("Go source: first mount", firstMount(someFiles(goSource), goArchive),
			peer{"ratarmount on the tar.gz", near, ratarmount(goSource).seconds}),
		besideSquashfuse("Go source: `grep -r`", reading{goSource, "grep -rc Mutex ."}, goArchive),
		besideSquashfuse("Go source: `find -size +1`", findBySize(goSource), goArchive),
		timing("Go source: `pack`", packing(goSource, ""), peer{"mksquashfs", near, mksquashfs(goSource).seconds}),

		timing("100 KB images: first mount", firstMount(someFiles(images), imageArchive),
			peer{"ratarmount on the tar.gz", near, ratarmount(images).seconds}),
		besideSquashfuse("100 KB images: read all", reading{images, "cksum *"}, imageArchive),
		besideSquashfuse("100 KB images: 1,000 at random", randomFiles(images), imageArchive),
		timing("100 KB images: `pack`", packing(images, ""), peer{"mksquashfs", near, mksquashfs(images).seconds}),

		timing("20,000 tiny parts: first mount", firstMount(someFiles(notes), parts),
			peer{"`cat` of the parts", near, bound("find " + parts + " -type f -exec cat {} +").seconds}),
		timing("20,000 tiny parts: later mount", someFiles(notes).mounting("seqfs index "+parts, seqfsMount(parts)),
			peer{"`stat` of the parts", near, bound("find " + parts + " -printf '%s %T@\n'").seconds}),
		besideSquashfuse("20,000 tiny parts: `grep -r`", reading{notes, "grep -r 'otter otter' ."}, parts),

		timing("2 GB log: first mount", firstMount(hugeTail, hugeArchive),
			peer{"`seqfs verify`", near, bound("seqfs verify " + hugeArchive).seconds}),
		besideSquashfuse("2 GB log: `grep`", reading{huge, "grep trace=abcd app.log"}, hugeArchive),
		besideSquashfuse("2 GB log: `tail`", hugeTail, hugeArchive),

		besideSquashfuse("shuffled packing: `grep -r`", grepLogs, shuffled),
		besideSquashfuse("shuffled packing: files in name order", reading{logs, "cksum */*"}, shuffled),
		besideSquashfuse("8 parallel readers",
			reading{logs, "echo host* | xargs -P 8 -n 5 grep -r --line-buffered trace=abc"}, logArchive),
	}
}

// commandRows measures the commands that need no mount, on a tiny input and on a large one.
func commandRows() []row {
	var rows []row
	for _, input := range []struct{ name, tree, key string }{
		{"100 files", "data/sample", "529"},
		{"log set", logs, logKey},
	} {
		tree, archive, tarGz, table := input.tree, input.tree+".lines.seq", input.tree+".tar.gz", input.tree+".tsv"
		add := func(work string, ours job, peerName, peerCommand string) {
			rows = append(rows, timing(input.name+": "+work, ours, peer{peerName, near, bound(peerCommand).seconds}))
		}
		indexed := "seqfs index " + archive
		imported := check{"seqfs text out/table | sort", "sort " + table}
		importing := "seqfs import --no-header --key 1:int --value 2:text " + table + " out/table"

		add("`extract`", job{indexed, "seqfs extract " + archive + " out/files", succeeds("diff -r out/files " + tree)},
			"`tar -xz`", "tar -C out -xzf "+tarGz)
		add("`verify`", job{"", "seqfs verify " + archive, matchesManifest(archive, tree)},
			"`pigz -t`", "pigz -t "+tarGz)
		add("`get`", job{indexed, "seqfs get " + archive + " " + input.key,
			prints(linesWithKey(tree, input.key) + " | sed 's/:/\t/'")},
			"pigz into grep", "pigz -dc "+tarGz+" | grep -a '^"+input.key+"\t'")
		add("`keys`", job{indexed, "seqfs keys " + archive,
			prints("cut -f1 " + table + ` | sort | uniq -c | awk '{print $2 "\t" $1}'`)},
			"cut, sort and uniq", "cut -f1 "+table+" | sort | uniq -c")
		add("`ls -R`", job{indexed, "seqfs ls -R " + archive,
			check{`grep -oE '\w+\.(log|txt)$' out/stdout | sort`, "find " + tree + " -type f -printf '%f\n' | sort"}},
			"`unsquashfs -l`", "unsquashfs -l "+tree+".sqfs")
		add("`import`", job{"", importing, imported}, "pigz", "pigz <"+table)
		add("`import --mapfile`", job{"", importing + " --mapfile", imported},
			"sort into pigz", "sort -n -s -k1,1 "+table+" | pigz")
		add("`text --json`", job{"", "seqfs text --json " + archive, check{"wc -l <out/stdout", "wc -l <" + table}},
			"`pigz -d`", "pigz -dc "+tarGz)
	}
	return rows
}
