package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"seqfs/scripts/internal/dataset"
)

// An input is a directory data/TREE, or that tree in another form: data/TREE.FORM, or own/TREE.FORM if seqfs packs it.
var inputName = regexp.MustCompile(`\b(data|own)/(\w+)(\.[\w.-]+)?`)

// trees holds how to make each directory.
var trees = map[string]func(dir string) error{
	"logs":     generated(dataset.Logs(1, dataset.LogFiles)),
	"sample":   generated(dataset.Sample(1, 100)),
	"notes":    generated(dataset.Sample(1, tinyParts)),
	"images":   generated(dataset.Images(1, 2000, 100_000)),
	"go":       copied("src"),
	"runtime":  copied("src/runtime"),
	"huge":     writeHugeLog,
	"parts":    writeTinyParts,
	"logs10m":  func(dir string) error { return writeLargeSet(dir, largeRecords/10) },
	"logs100m": func(dir string) error { return writeLargeSet(dir, largeRecords) },
}

// forms holds the script that turns the tree $1 into the file $2.
var forms = func() map[string]string {
	const list = `find "$1" -type f -printf '%P\n' | sort`
	scripts := map[string]string{
		"data.lines.seq": `hadoop pack-lines "$1" "$2" block gzip`,
		"data.sqfs":      `mksquashfs "$1" "$2" ` + squashOptions,
		"data.1m.sqfs":   `mksquashfs "$1" "$2" -b 1M ` + squashOptions,
		"data.tar.gz":    `tar -C "$1" --sort=name -czf "$2" .`,
		"data.zip":       `cd "$1" && zip -qr "../../$2" .`,
		"data.md5":       list + ` | (cd "$1" && xargs -d '\n' md5sum) >"$2"`,
		"data.tsv":       list + ` | (cd "$1" && xargs cat) >"$2"`,
		"data.text":      list + ` | (cd "$1" && xargs grep -H '') | sed 's/:/\t/' >"$2"`,
		"data.random":    list + ` | shuf -n 1000 --random-source=<(seq 1000000) >"$2"`,
		"own.lines.seq":  `seqfs pack --lines "$1" "$2"`,
		"own.shuffled.seq": list + ` | shuf --random-source=<(seq 1000000) | tar -C "$1" -c -T - |
			seqfs pack --lines --codec gzip --block-size 1000000 - "$2"`,
	}
	for _, c := range compressions() {
		scripts["data."+c.String()+".seq"] = `hadoop pack-files "$1" "$2" ` + c.unit + " " + c.codec.name
	}
	return scripts
}()

// prepareNamedIn makes the inputs that the scripts name, unless they are there from before.
func prepareNamedIn(scripts ...string) error {
	for _, match := range inputName.FindAllStringSubmatch(strings.Join(scripts, "\n"), -1) {
		path, place, tree, form := match[0], match[1], match[2], match[3]
		if err := prepare("data/"+tree, trees[tree]); err != nil {
			return err
		}
		err := prepare(path, func(string) error {
			_, err := shell(forms[place+form], "data/"+tree, path)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func prepare(path string, build func(path string) error) error {
	mark := filepath.Join("ready", path)
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	fmt.Fprintln(os.Stderr, "  preparing", path)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if err := build(path); err != nil {
		return fmt.Errorf("preparing %s: %w", path, err)
	}
	// Writing back must not compete with the runs that follow.
	_, err := shell(`sync --file-system . && touch "$1"`, mark)
	return err
}

func generated(files dataset.Files) func(dir string) error {
	return func(dir string) error { return dataset.Write(dir, files) }
}

// copied copies a directory of the Go installation.
func copied(name string) func(dir string) error {
	return func(dir string) error {
		_, err := shell(`cp -rL --no-preserve=mode "$(go env GOROOT)/$1" "$2"`, name, dir)
		return err
	}
}

// writeHugeLog writes one log of 2 GB.
func writeHugeLog(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(dir, "app.log"))
	if err != nil {
		return err
	}
	defer f.Close()
	for _, data := range dataset.Logs(1, 225_000) {
		if _, err := f.Write(data); err != nil {
			return err
		}
	}
	return f.Close()
}
