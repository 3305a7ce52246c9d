package main

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"seqfs/scripts/internal/dataset"
	"seqfs/scripts/internal/servers"
)

// An input is a directory data/TREE, or that tree in another form: data/TREE.FORM, or own/TREE.FORM if seqfs packs it.
// In the bucket it has the same name.
var inputName = regexp.MustCompile(`\b(data|own)/(\w+)(\.[\w.-]+)?`)

const bucket = "s3://" + servers.Bucket + "/"

// tree makes the directory data/NAME.
func (b *bench) tree(name, dir string) error {
	switch name {
	case "logs":
		return dataset.Write(dir, dataset.Logs(1, dataset.LogFiles))
	case "sample":
		return dataset.Write(dir, dataset.Sample(1, 100))
	case "notes":
		return dataset.Write(dir, dataset.Sample(1, tinyParts))
	case "parts":
		return writeParts(dir, dataset.Sample(1, tinyParts), 1, func(i int) string { return fmt.Sprintf("%05d.seq", i) })
	case "images":
		return dataset.Write(dir, dataset.Images(1, 2000, 100_000))
	case "blob":
		return writeJoined(dir+"/blob.bin", dataset.Images(1, 1500 / *shrink, 1_000_000))
	case "huge":
		return writeJoined(dir+"/app.log", dataset.Logs(1, 225_000 / *shrink))
	case "go":
		return b.copyFromGo("src", dir)
	case "runtime":
		return b.copyFromGo("src/runtime", dir)

	case "logs10m":
		return writeLargeSet(dir, 10, 1)
	case "logs100m":
		return writeLargeSet(dir, 100, 1)
	case "spread10m":
		return writeLargeSet(dir, 10, 100)
	case "spread100m":
		return writeLargeSet(dir, 100, 1000)
	case "dirs":
		return writeParts(dir, dataset.Logs(1, dataset.LogFiles), 2, inDirectoriesOf(1))
	case "million":
		return writeParts(dir, dataset.Sample(1, 1_000_000 / *shrink), 1, inDirectoriesOf(1000))

	case "hbase", "sqoop":
		return b.writeTable(name, dir)

	case "day":
		return flume(24).WriteParts(dir)
	case "daytext":
		return flume(24).WriteText(dir)
	case "week", "growing":
		return flume(dataset.HoursPerWeek).WriteParts(dir)
	case "growingflat":
		flat := flume(dataset.HoursPerWeek)
		flat.Flat = true
		return flat.WriteParts(dir)
	case "weektext":
		return flume(dataset.HoursPerWeek).WriteText(dir)
	case "weektimeline":
		return writeJoined(dir+"/timeline", timeline(flume(dataset.HoursPerWeek)))
	case "tenweeks":
		return flume(10 * dataset.HoursPerWeek).WriteParts(dir)
	}
	return fmt.Errorf("no input is called %s", name)
}

const tinyParts = 20_000

// forms holds the script that turns the tree $1 into the file $2.
var forms = func() map[string]string {
	const list = `find "$1" -type f -printf '%P\n' | sort`
	// sort -R orders by a salted hash, so any fixed bytes will do as its source. shuf would need random ones.
	const shuffled = list + ` | sort -R --random-source=<(seq 100)`
	scripts := map[string]string{
		"data.lines.seq": `hadoop pack-lines "$1" "$2" block gzip`,
		"data.sqfs":      `mksquashfs "$1" "$2" ` + squashOptions,
		"data.1m.sqfs":   `mksquashfs "$1" "$2" -b 1M ` + squashOptions,
		"data.tar.gz":    `tar -C "$1" --sort=name -czf "$2" .`,
		"data.zip":       `cd "$1" && zip -qr "../../$2" .`,
		"data.md5":       list + ` | (cd "$1" && xargs -d '\n' md5sum) >"$2"`,
		"data.tsv":       list + ` | (cd "$1" && xargs cat) >"$2"`,
		"data.text":      list + ` | (cd "$1" && xargs grep -H '') | sed 's/:/\t/' >"$2"`,
		"data.random":    shuffled + ` | sed -n 1,1000p >"$2"`,
		"own.files.seq":  `seqfs pack "$1" "$2"`,
		"own.lines.seq":  `seqfs pack --lines "$1" "$2"`,
		"own.shuffled.seq": shuffled + ` | tar -C "$1" -c -T - |
			seqfs pack --lines --codec gzip --block-size 1000000 - "$2"`,
	}
	for _, c := range compressions() {
		scripts["data."+c.String()+".seq"] = `hadoop pack-files "$1" "$2" ` + c.unit + " " + c.codec.name
	}
	return scripts
}()

// provide makes the inputs that the scripts name, unless they are there from before.
func (b *bench) provide(scripts ...string) error {
	for _, match := range inputName.FindAllStringSubmatch(strings.Join(scripts, "\n"), -1) {
		path, place, name, form := match[0], match[1], match[2], match[3]
		tree, mark := "data/"+name, "ready/"+path
		if place == "own" {
			mark = "own/ready/" + name + form
		}
		if err := b.once(tree, "ready/"+tree, func() error { return b.tree(name, tree) }); err != nil {
			return err
		}
		err := b.once(path, mark, func() error {
			_, err := b.shell(forms[place+form], tree, path)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) once(path, mark string, build func() error) error {
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	fmt.Fprintln(os.Stderr, "preparing", path)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if err := build(); err != nil {
		return fmt.Errorf("preparing %s: %w", path, err)
	}
	// Writing back must not compete with the runs that follow.
	_, err := b.shell(`sync --file-system . && touch "$1"`, mark)
	return err
}

// warm brings the inputs that the scripts name into the page cache, or the first to run would pay for the disk.
func (b *bench) warm(scripts ...string) error {
	for _, path := range inputName.FindAllString(strings.Join(scripts, "\n"), -1) {
		if !b.done[path] {
			b.done[path] = true
			if _, err := b.shell(`find "$1" -type f -exec cat {} + >/dev/null`, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) copyFromGo(name, dir string) error {
	_, err := b.shell(`cp -rL --no-preserve=mode "$(go env GOROOT)/$1" "$2"`, name, dir)
	return err
}

// writeJoined writes the content of all files into one.
func writeJoined(path string, files dataset.Files) error {
	if err := os.Mkdir(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, data := range files {
		if _, err := f.Write(data); err != nil {
			return err
		}
	}
	return f.Close()
}

// writeParts packs files of lines, a given number to a part.
func writeParts(dir string, files dataset.Files, perPart int, partName func(i int) string) error {
	next, stop := iter.Pull2(files)
	defer stop()
	name, data, more := next()
	for i := 0; more; i++ {
		err := dataset.WriteLines(filepath.Join(dir, partName(i)), func(yield func(string, []byte) bool) {
			for n := 0; n < perPart && more && yield(name, data); n++ {
				name, data, more = next()
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inDirectoriesOf names parts so that each directory has count of them.
func inDirectoriesOf(count int) func(i int) string {
	return func(i int) string { return fmt.Sprintf("d%05d/part-%07d", i/count, i) }
}
