// Package status lets the owner of a mount, and root, ask its server what it is doing.
//
// A server listens on the abstract Unix socket "seqfs/MAJOR:MINOR/RANDOM", named after its mount's device, and sends
// each caller one Report in JSON. So an answer does not go through the mount, which may hang, and the socket ends with
// the process. Anyone can connect to an abstract socket, or take a name that is free. That is why the name has a random
// part, which callers find in the kernel's list of sockets, and why each side has the kernel tell who the other is.
package status

import "time"

// A Report describes a mount at one moment.
type Report struct {
	Dir     string    `json:"dir"`
	Source  string    `json:"source"`
	Flags   []string  `json:"flags"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`

	ViewAge      float64 `json:"view_age_seconds"` // of the oldest listing
	Parts        int64   `json:"parts"`
	Records      int64   `json:"records"`
	SkippedParts int64   `json:"skipped_parts"`
	DamagedParts int64   `json:"damaged_parts"`
	// WaitingParts end in half a record, and were written so lately that the rest may come.
	WaitingParts int64    `json:"waiting_parts"`
	Damage       []string `json:"damage"` // the first few losses
	Scans        int64    `json:"scans"`  // in progress

	CacheUsed int64 `json:"cache_used"`
	CacheSize int64 `json:"cache_size"`
	BytesRead int64 `json:"bytes_read"` // from the source

	Errors    int64  `json:"errors"`
	LastError string `json:"last_error"`
}
