//go:build !linux

package scratch

// PreferHugePages does nothing on this system.
func PreferHugePages(address, size uintptr) {}
