package main

import (
	"os"
	"strings"
	"time"

	"seqfs/scripts/internal/servers"
)

const (
	requestDelay = 20 * time.Millisecond
	logObject    = "logs.seq"
	logURL       = "s3://" + servers.Bucket + "/" + logObject
)

// remoteRows measures the log set in a bucket. The server runs on this machine, and competes for its cores.
func remoteRows() []row {
	mount := seqfsMount(logURL)
	firstMount := someFiles(logs).mounting(forgetIndexes, mount)
	laterMount := someFiles(logs).mounting("seqfs index "+logURL, mount)
	grep := grepLogs.first(mount)
	oneFile := reading{logs, "cat host0020/app_0010250.log"}.first(mount)

	size, blocks := printedBy("stat -c %s "+logArchive), blockCount(logArchive)
	blockSize := func() (float64, error) {
		total, err := size()
		if err != nil {
			return 0, err
		}
		count, err := blocks()
		return total / count, err
	}
	wholeArchive, perBlock := peer{"the whole archive", noGoal, size}, peer{"one per block", noGoal, blocks}

	var rows []row
	timed := func(work string, remote, local job) {
		ours := withS3(func(*servers.Proxy) (float64, error) { return remote.seconds() })
		rows = append(rows, row{"S3: " + work, inSeconds, ours, []peer{{"local disk", within(3), local.seconds}}})
	}
	counted := func(work string, j job, requests, bytes peer) {
		rows = append(rows,
			row{"S3: " + work + ", requests", inNumbers,
				traffic(j, func(t servers.Traffic) int64 { return t.Requests }), []peer{requests}},
			row{"S3: " + work + ", bytes fetched", inBytes,
				traffic(j, func(t servers.Traffic) int64 { return t.Bytes }), []peer{bytes}})
	}
	timed("first mount", firstMount, firstLogMount)
	timed("first `grep -r`", grep, grepLogs.first(seqfsMount(logArchive)))
	counted("first mount", firstMount, perBlock, wholeArchive)
	counted("later mount", laterMount, perBlock, wholeArchive)
	counted("first `grep -r`", grep, perBlock, wholeArchive)
	counted("one small file", oneFile, limit("one request", 1), peer{"one block", near, blockSize})
	return rows
}

// traffic measures one part of what passes between seqfs and the server during j's timed command.
func traffic(j job, part func(servers.Traffic) int64) measure {
	return withS3(func(proxy *servers.Proxy) (float64, error) {
		var total int64
		moved, _, err := j.run(func() float64 {
			total += part(proxy.TakeTraffic())
			return float64(total)
		})
		return moved, err
	})
}

// withS3 measures while a server on loopback holds the log set at logURL.
func withS3(take func(*servers.Proxy) (float64, error)) measure {
	return func() (float64, error) {
		if _, err := shell("rclone version"); err != nil {
			return 0, err
		}
		if err := prepareNamedIn(logArchive); err != nil {
			return 0, err
		}
		server, err := servers.StartS3()
		if err != nil {
			return 0, err
		}
		defer server.Close()
		if _, err := server.Upload(logArchive, logObject); err != nil {
			return 0, err
		}
		server.Proxy.SetDelay(requestDelay)

		env := servers.Isolate(os.Environ(), server.Settings()...)
		os.Clearenv()
		for _, setting := range env {
			name, value, _ := strings.Cut(setting, "=")
			if err := os.Setenv(name, value); err != nil {
				return 0, err
			}
		}
		return take(server.Proxy)
	}
}
