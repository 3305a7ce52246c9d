package main

import (
	"fmt"
	"strings"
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

func (r reading) firstMount(source string) job { return r.mounting("", "cold "+seqfsMount(source)) }

func (r reading) laterMount(source string) job {
	return r.mounting("seqfs index "+source, seqfsMount(source))
}

// observed is the first reading in a later mount, with the server's costs as its figures.
func (r reading) observed(source string) job {
	return job{"seqfs index " + source, observe(r.in("mnt"), source), prints(r.in(r.tree))}
}

// observe returns a command that runs script in a mount of source, and tells what that cost the server.
func observe(script, source string) string {
	return "observe '" + strings.ReplaceAll(script, "'", `'\''`) + "' " + seqfsMount("-f "+source)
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

func mksquashfs(tree string) job {
	return job{
		timed: "mksquashfs " + tree + " out/packed.sqfs " + squashOptions,
		check: check{"unsquashfs -lc out/packed.sqfs | wc -l", "find " + tree + " -type f | wc -l"},
	}
}

// fromInfo is a job whose figure is a jq expression over what seqfs info says of a source.
func fromInfo(source, expression string) job {
	return known("seqfs info --json " + source + " | jq -e '" + expression + "'")
}
