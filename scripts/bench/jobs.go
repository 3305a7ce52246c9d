package main

import (
	"encoding/json"
	"fmt"
)

// The jobs that several tables share.

const squashOptions = "-comp gzip -Xcompression-level 6 -no-progress -quiet"

// Commands that mount an input at mnt.

func seqfsMount(source string) string { return "seqfs mount " + source + " mnt" }
func squashfuse(image string) string  { return "squashfuse_ll " + image + " mnt" }
func fuseZip(archive string) string   { return "fuse-zip -r " + archive + " mnt" }

// Without root or a loop device, this peer counts as not installed.
func kernelSquashfs(image string) string {
	return "mount -t squashfs -o loop,ro " + image + " mnt || exit 127"
}

// A reading is a command that is run in a mount of a tree, and must print what it prints in the tree itself.
type reading struct{ tree, command string }

func (r reading) in(dir string) string { return fmt.Sprintf("(cd %s && %s)", dir, r.command) }

// first times the reading on a fresh mount.
func (r reading) first(mount string) job {
	return job{mount, r.in("mnt"), prints(r.in(r.tree))}
}

// again times its second run.
func (r reading) again(mount string) job {
	return r.first(mount + "\n" + r.in("mnt") + " >/dev/null")
}

// mounting times the mount itself, and has the reading check it.
func (r reading) mounting(before, mount string) job {
	return job{before, mount, check{r.in("mnt") + " | sort", r.in(r.tree) + " | sort"}}
}

func findBySize(tree string) reading { return reading{tree, "find . -type f -size +1"} }

// The list lies beside the tree and the reading runs in the tree or its mount, so it is found through $OLDPWD.
func randomFiles(tree string) reading {
	return reading{tree, `xargs -a "$OLDPWD"/` + tree + ".random cksum"}
}

// someFiles is a quick look at a mount.
func someFiles(tree string) reading {
	return reading{tree, `head -n 3 "$OLDPWD"/` + tree + ".random | xargs cksum"}
}

func ratarmount(tree string) job {
	return someFiles(tree).mounting("", "ratarmount --index-file out/index "+tree+".tar.gz mnt")
}

// packing times seqfs pack.
func packing(tree, flags string) job {
	return job{
		timed: "seqfs pack " + flags + " " + tree + " out/packed.seq",
		check: matchesManifest("out/packed.seq", tree),
	}
}

// matchesManifest checks an archive against what md5sum made of the original files.
func matchesManifest(archive, tree string) check {
	return succeeds("seqfs verify --manifest " + tree + ".md5 " + archive)
}

// succeeds is a check by a command that fails if the answer is wrong.
func succeeds(command string) check { return check{command + " >&2", "true"} }

func mksquashfs(tree string) job {
	return job{
		timed: "mksquashfs " + tree + " out/packed.sqfs " + squashOptions,
		check: check{"unsquashfs -lc out/packed.sqfs | wc -l", "find " + tree + " -type f | wc -l"},
	}
}

// bound times a command that stands for the least that some work can cost. It has no answer to check.
func bound(command string) job { return job{timed: command, check: succeeds("true")} }

// summary is what seqfs info says of a source.
type summary struct {
	Records, Blocks float64
	IndexSize       float64 `json:"index_size"`
	IndexTextSize   float64 `json:"index_text_size"`
}

// fromInfo measures something that follows from a source's summary.
func fromInfo(source string, figure func(summary) float64) measure {
	return func() (float64, error) {
		if err := prepareNamedIn(source); err != nil {
			return 0, err
		}
		output, err := shell("seqfs info --json " + source)
		if err != nil {
			return 0, err
		}
		var s summary
		if err := json.Unmarshal([]byte(output.stdout), &s); err != nil {
			return 0, err
		}
		if s.Blocks == 0 || s.IndexSize == 0 {
			return 0, fmt.Errorf("seqfs info tells no blocks or no index size: %s", output.stdout)
		}
		return figure(s), nil
	}
}

func blockCount(source string) measure {
	return fromInfo(source, func(s summary) float64 { return s.Blocks })
}
