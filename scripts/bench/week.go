package main

import (
	"seqfs/scripts/internal/dataset"
)

// The week of logs, and things to look for in it. A mount with --values-only shows a part as the text has it.
const (
	week, tenWeeks = "data/week", "data/tenweeks"
	weekText       = "data/weektext"
	weekTimeline   = "data/weektimeline/timeline"

	hour     = "/2027/01/01/13"
	somePart = "/web03.1798808400000" // of that hour
	request  = "8ae130e32d0a"         // in that hour, with a stack trace

	valuesOnly = "--values-only "
	lookups    = valuesOnly + "--by request=json:request --by user=json:user.id "

	requestTimeline = "cat mnt/by-request/" + request + "/timeline"
)

var requestEvents = printsInOrder("events " + request + " <" + weekTimeline)

// flume returns the logs of some hours. However far they shrink, they reach the hour above.
func flume(hours int) dataset.Flume { return dataset.Flume{Seed: 1, Hours: max(hours / *shrink, 14)} }

// timeline yields the text of all events in order, in pieces.
func timeline(f dataset.Flume) dataset.Files {
	return func(yield func(string, []byte) bool) {
		var text []byte
		for event := range f.Timeline() {
			if text = append(append(text, event.Body...), '\n'); len(text) < 1<<20 {
				continue
			}
			if !yield("", text) {
				return
			}
			text = text[:0]
		}
		yield("", text)
	}
}

var hourOfText = printsInOrder("cat " + weekText + hour + "/*")

func lazyHour(source string) job {
	return job{"", "cold " + seqfsMount(valuesOnly+"--lazy "+source) + "\ncat mnt" + hour + "/*", hourOfText}
}

func weekRows() []row {
	var rows []row
	for _, s := range []struct{ name, source, dir string }{
		{"the week", "data/growing", hour},
		{"the week in one directory", "data/growingflat", ""},
	} {
		// The new part is a copy of another, so its text is known.
		const newPart = "/web10.1798808400000"
		dir, mount := s.source+s.dir, seqfsMount(valuesOnly+s.source)
		remount := func(change, part string) job {
			return job{"rm -f " + dir + newPart + "\nseqfs index " + valuesOnly + s.source + "\n" + change, mount,
				check{"cat mnt" + s.dir + part, "cat " + weekText + hour + somePart}}
		}
		unchanged, changed := remount("", somePart), remount("cp "+dir+somePart+" "+dir+newPart, newPart)
		rows = append(rows,
			seconds.of(s.name+": remount", unchanged, peer{"`find -size +1`", bound("find " + s.source + " -size +1")}),
			opened.of(s.name+": parts opened in a remount", traced(unchanged)),
			seconds.of(s.name+": remount after a new part", changed, peer{"unchanged", unchanged}),
			opened.of(s.name+": parts opened after a new part", traced(changed)))
	}
	hourAlone := peer{"a mount of that hour",
		job{"", "cold " + seqfsMount(valuesOnly+week+hour) + "\ncat mnt/web*", hourOfText}}
	return append(rows, sinceRelease(
		seconds.of("the week: `--lazy` and one hour", lazyHour(week), hourAlone),
		seconds.of("ten weeks: `--lazy` and one hour", lazyHour(tenWeeks), hourAlone))...)
}

// traced turns a job that mounts into one that counts the parts which it opens. The tracer ends with the server.
func traced(j job) job {
	j.timed = `strace --daemonize --seccomp-bpf -f -e trace=/^open -o out/trace ` + j.timed + ` 2>out/log
		tell opened "$(grep -o '\bweb[0-9]*\.[0-9]*"' out/trace | sort -u | wc -l)"`
	return j
}

func lookupRows() []row {
	const (
		window      = "cat mnt/by-time/2027-01-01T13:05..13:20/timeline"
		windowTimes = `'"time":"2027-01-01T13:(0[5-9]|1[0-9])'`
	)
	windowEvents := printsInOrder("events " + windowTimes + " <" + weekTimeline)
	var rows []row
	for _, q := range []struct {
		name, command, pattern, then string
		check                        check
	}{
		{"one request", requestTimeline, request, "", requestEvents},
		{"15 minutes in order", window, windowTimes, " | sort", windowEvents},
	} {
		in := func(source string) job { return job{seqfsMount(lookups + source), q.command, q.check} }
		// This is rg at its fastest: it leaves the stack traces out.
		rg := job{"", "rg -IN " + q.pattern + " " + weekText + q.then, prints("grep -E " + q.pattern + " " + weekTimeline)}
		rows = append(rows,
			seconds.of("the week: "+q.name, in(week), peer{"`rg` of the text", rg}),
			seconds.of("ten weeks: "+q.name, in(tenWeeks), peer{"one week", in(week)}))
	}
	wholeWeek := printsInOrder("cksum <" + weekTimeline)
	observed := job{"seqfs index " + lookups + week, observe("cksum <mnt/timeline", lookups+week), wholeWeek}
	verify := peer{"`seqfs verify`", bound("seqfs verify " + week)}
	return sinceRelease(append(rows,
		seconds.of("the week: first mount with two look-ups and time",
			job{"", "cold " + seqfsMount(lookups+week), check{requestTimeline, requestEvents.want}}, verify),
		seconds.of("the week: all in order", job{seqfsMount(lookups + week), "cksum <mnt/timeline", wholeWeek}, verify),
		memory.of("the week: all in order, memory", observed),
		decoded.of("the week: all in order, blocks decoded", observed,
			peer{"each block once", fromInfo(lookups+week, ".blocks")}))...)
}

func followRows() []row {
	// A part is cut inside its only block, and gets the rest right after the mount has looked: the longest wait.
	const part, text = "data/day" + hour + somePart, "data/daytext" + hour + somePart
	latency := job{
		before: "mkdir out/live; cp " + part + " out/live/closed; head -c 1000 " + part + " >out/live/open.tmp\n" +
			seqfsMount(valuesOnly+"--follow=1s out/live") + "; ls -l mnt",
		timed: "tail -c +1001 " + part + " >>out/live/open.tmp\n" +
			"until [[ -s mnt/open ]]; do ((SECONDS < 10)); sleep 0.01; done; cat mnt/open",
		check: printsInOrder("cat " + text),
	}
	rows := []row{seconds.of("`--follow=1s`: until a record is readable", latency, peer{"the interval", bound("sleep 1")})}
	for _, s := range []struct {
		name, source string
		grep         reading
	}{
		{"the log set", logArchive, grepLogs},
		{"a day of parts", valuesOnly + "data/day", reading{"data/daytext", "grep -r " + request + " ."}},
	} {
		ours, theirs := seqfsMount("--follow "+s.source), squashfuse(s.grep.tree+".sqfs")
		rows = append(rows,
			seconds.of("`--follow`, "+s.name+": first `grep -r`", s.grep.first(ours),
				peer{"squashfuse_ll", s.grep.first(theirs)}),
			seconds.of("`--follow`, "+s.name+": `grep -r` again", s.grep.again(ours),
				peer{"squashfuse_ll", s.grep.again(theirs)}))
	}
	return sinceRelease(rows...)
}

func mergeRows() []row {
	// Each event's first line is its key and a TAB, and then the text's.
	merging := func(command, source, watch string) job {
		return job{"", command + " " + source + " out/merged.seq" + watch, check{
			`seqfs text --raw out/merged.seq | sed '/^[0-9]/ s/^[0-9]*\t//'`,
			"find " + source + "text -type f | sort | xargs cat"}}
	}
	const watch = " & peaks $! $!"
	return sinceRelease(
		seconds.of("the week: `merge`", merging("seqfs merge", week, ""),
			peer{"Hadoop's reader and writer", merging("hadoop merge", week, "")}),
		memory.of("the week: memory of `merge`", merging("seqfs merge", week, watch),
			peer{"a day", merging("seqfs merge", "data/day", watch)}))
}
