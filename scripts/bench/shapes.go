package main

// shapeRows measures data that is unlike the log set.
func shapeRows() []row {
	const (
		goSource, goArchive = "data/go", "data/go.block-default.seq"
		images              = "data/images"
		imageArchive        = "data/images.block-default.seq"
		notes, parts        = "data/notes", "data/parts" // the same files, loose and one to a part
		huge, hugeArchive   = "data/huge", "data/huge.lines.seq"
		blob, blobArchive   = "data/blob", "data/blob.none-default.seq"
		shuffled            = "own/logs.shuffled.seq"
	)
	besideSquashfuse := func(work string, r reading, source string) row {
		return seconds.of(work, r.first(seqfsMount(source)),
			peer{"squashfuse_ll", r.first(squashfuse(r.tree + ".sqfs"))})
	}
	hugeTail := reading{huge, "tail app.log"}
	fourBytes := reading{blob, "od -An -tx1 -j $(($(stat -c %s blob.bin) / 2)) -N 4 blob.bin"}

	return []row{
		seconds.of("Go source: first mount", someFiles(goSource).firstMount(goArchive),
			peer{"ratarmount on the tar.gz", ratarmount(goSource)}),
		besideSquashfuse("Go source: `grep -r`", reading{goSource, "grep -rc Mutex ."}, goArchive),
		besideSquashfuse("Go source: `find -size +1`", findBySize(goSource), goArchive),
		seconds.of("Go source: `pack`", packing(goSource, ""), peer{"mksquashfs", mksquashfs(goSource)}),
		size.of("Go source: size after `pack`", known("bytes own/go.files.seq"),
			peer{"mksquashfs", known("bytes data/go.sqfs")}),

		seconds.of("100 KB images: first mount", someFiles(images).firstMount(imageArchive),
			peer{"ratarmount on the tar.gz", ratarmount(images)}),
		besideSquashfuse("100 KB images: read all", reading{images, "cksum *"}, imageArchive),
		besideSquashfuse("100 KB images: 1,000 at random", randomFiles(images), imageArchive),
		seconds.of("100 KB images: `pack`", packing(images, ""), peer{"mksquashfs", mksquashfs(images)}),

		seconds.of("20,000 tiny parts: first mount", someFiles(notes).firstMount(parts),
			peer{"`cat` of the parts", bound("find " + parts + " -type f -exec cat {} +")}),
		seconds.of("20,000 tiny parts: later mount", someFiles(notes).laterMount(parts),
			peer{"`stat` of the parts", bound("find " + parts + " -printf '%s %T@\n'")}),
		besideSquashfuse("20,000 tiny parts: `grep -r`", reading{notes, "grep -r 'otter otter' ."}, parts),

		seconds.of("2 GB log: first mount", hugeTail.firstMount(hugeArchive),
			peer{"`seqfs verify`", bound("seqfs verify " + hugeArchive)}),
		besideSquashfuse("2 GB log: `grep`", reading{huge, "grep trace=abcd app.log"}, hugeArchive),
		besideSquashfuse("2 GB log: `tail`", hugeTail, hugeArchive),

		seconds.of("4 bytes of a 1.5 GB value", fourBytes.first(seqfsMount(blobArchive)),
			peer{"the loose file", bound(fourBytes.in(blob))}),
		read.of("4 bytes of a 1.5 GB value: bytes read", fourBytes.observed(blobArchive)),
		temporary.of("4 bytes of a 1.5 GB value: temporary space", fourBytes.observed(blobArchive)),

		besideSquashfuse("shuffled packing: `grep -r`", grepLogs, shuffled),
		besideSquashfuse("shuffled packing: files in name order", reading{logs, "cksum */*"}, shuffled),
		besideSquashfuse("8 parallel readers",
			reading{logs, "echo host* | xargs -P 8 -n 5 grep -r --line-buffered trace=abc"}, logArchive),
	}
}

// commandRows measures the commands that need no mount, on a tiny input and on a large one.
func commandRows() []row {
	const startUps = "for _ in {1..100}; do "
	rows := []row{seconds.of("100 start-ups", job{"", startUps + "seqfs --version; done",
		check{"grep -c ^seqfs out/stdout", "echo 100"}}, peer{"pigz", bound(startUps + "pigz --version; done")})}
	for _, input := range []struct{ name, tree, key string }{
		{"100 files", "data/sample", "529"},
		{"log set", logs, logKey},
	} {
		tree, archive, tarGz, table := input.tree, input.tree+".lines.seq", input.tree+".tar.gz", input.tree+".tsv"
		add := func(work string, ours job, peerName, peerCommand string) {
			rows = append(rows, seconds.of(input.name+": "+work, ours, peer{peerName, bound(peerCommand)}))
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
