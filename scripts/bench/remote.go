package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"seqfs/scripts/internal/servers"
)

const requestDelay = 20 * time.Millisecond

// s3Rows measures sources in a bucket. The server runs on this machine, and competes for its cores.
func s3Rows() []row {
	const url = bucket + logArchive
	mount := seqfsMount(url)
	firstMount, grep := someFiles(logs).firstMount(url), grepLogs.first(mount)
	wholeArchive := peer{"the whole archive", known("bytes " + logArchive)}
	perBlock := peer{"one per block", fromInfo(logArchive, ".blocks")}
	oneBlock := peer{"one block", fromInfo(logArchive, "'$(bytes "+logArchive+")' / .blocks")}
	traffic := func(work string, j job, bytes peer, others ...peer) []row {
		return []row{requests.of(work+": requests", j, others...), fetched.of(work+": bytes fetched", j, bytes)}
	}
	return slices.Concat(
		[]row{
			seconds.of("S3, first mount", firstMount, peer{"local disk", firstLogMount}),
			seconds.of("S3, first `grep -r`", grep, peer{"local disk", grepLogs.first(seqfsMount(logArchive))}),
		},
		traffic("S3, first mount", firstMount, wholeArchive, perBlock),
		traffic("S3, later mount", someFiles(logs).laterMount(url), wholeArchive, perBlock),
		traffic("S3, first `grep -r`", grep, wholeArchive, perBlock),
		traffic("S3, one small file", reading{logs, "cat host0020/app_0010250.log"}.first(mount), oneBlock),
		sinceRelease(traffic("S3, `--lazy` and one hour of the week", lazyHour(bucket+week),
			peer{"that hour's parts", known("bytes " + week + hour)})...))
}

func storeRows() []row {
	const source = lookups + bucket + tenWeeks + " --index-store " + bucket + "store"
	query := job{"XDG_CACHE_HOME=$PWD/out/publisher seqfs index " + source,
		"cold " + seqfsMount("--lazy "+source) + "\n" + requestTimeline, requestEvents}
	const work = "S3, ten weeks with an index store: one request, cold"
	return sinceRelease(
		fetched.of(work+": bytes fetched", query, peer{"the source", known("bytes " + tenWeeks)}),
		requests.of(work+": requests", query))
}

var uploadName = regexp.MustCompile(bucket + "(" + inputName.String() + ")")

func usesS3(j job) bool { return uploadName.MatchString(j.before + j.timed) }

// upload puts the inputs that a job names into the bucket of a server on loopback.
func (b *bench) upload(j job) error {
	for _, match := range uploadName.FindAllStringSubmatch(j.before+"\n"+j.timed, -1) {
		url, path := match[0], match[1]
		if b.done[url] {
			continue
		}
		if err := b.startS3(); err != nil {
			return err
		}
		if _, err := b.s3.Upload(path, path); err != nil {
			return err
		}
		b.done[url] = true
	}
	return nil
}

// startS3 starts the server unless it runs, and leaves later commands no way to any other.
func (b *bench) startS3() (err error) {
	if b.s3 != nil {
		return nil
	}
	if _, err := b.shell("rclone version"); err != nil {
		return err
	}
	if b.s3, err = servers.StartS3(); err != nil {
		return err
	}
	env := servers.Isolate(os.Environ(), b.s3.Settings()...)
	os.Clearenv()
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// meterS3 delays requests and counts the traffic until end is called.
func (b *bench) meterS3() (end func() servers.Traffic) {
	if b.s3 == nil {
		return func() servers.Traffic { return servers.Traffic{} }
	}
	b.s3.Proxy.TakeTraffic()
	b.s3.Proxy.SetDelay(requestDelay)
	return func() servers.Traffic {
		b.s3.Proxy.SetDelay(0)
		return b.s3.Proxy.TakeTraffic()
	}
}
