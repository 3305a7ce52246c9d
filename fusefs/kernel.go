package fusefs

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// canPush reports whether the kernel is known to clear the rest of a page that is pushed in part. One that does not
// shows its own stale memory to whoever maps the file (CVE-2024-44947). Pushing only whole pages there would be safe
// but would save nothing, since the end of the file must still be asked for.
func canPush() bool {
	var system unix.Utsname
	if runtime.GOOS != "linux" || unix.Uname(&system) != nil {
		return false
	}
	release := unix.ByteSliceToString(system.Release[:])
	if clearsPushedPages(release) {
		return true
	}
	config, _ := os.ReadFile("/boot/config-" + release) // without it, the answer is no
	commandLine, err := os.ReadFile("/proc/cmdline")
	return err == nil && clearsAllPages(string(config), string(commandLine))
}

// firstFixed has, for each stable series that got the fix, the first release with it.
var firstFixed = map[[2]int]int{
	{4, 19}: 321, {5, 4}: 283, {5, 10}: 225, {5, 15}: 166, {6, 1}: 107, {6, 6}: 48, {6, 10}: 7,
}

// clearsPushedPages goes by the upstream version alone. A vendor's 5.14.0-503 may have the fix, but does not say so.
func clearsPushedPages(release string) bool {
	var major, minor, patch int
	if _, err := fmt.Sscanf(release, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return false
	}
	switch {
	case major == 6 && minor == 11: // fixed in its fourth release candidate
		return !strings.Contains(release, "rc")
	case major > 6 || major == 6 && minor > 11:
		return true
	}
	first, maintained := firstFixed[[2]int{major, minor}]
	return maintained && patch >= first
}

// clearsAllPages reports whether a kernel clears every page that it allocates, which leaves nothing to leak.
func clearsAllPages(config, commandLine string) bool {
	overridden := strings.Contains(strings.ReplaceAll(commandLine, "-", "_"), "init_on_alloc")
	return !overridden && strings.Contains(config, "\nCONFIG_INIT_ON_ALLOC_DEFAULT_ON=y\n")
}
