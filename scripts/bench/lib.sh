# shellcheck shell=bash
# The functions that every job may call.

# tell NAME NUMBER reports a figure.
tell() { echo "$1 $2" >&2; }

# cold COMMAND... runs seqfs with no index to start from.
cold() { XDG_CACHE_HOME=$PWD/out/cache "$@"; }

# bytes PATH prints the size of a file, or of all below a directory.
bytes() { find "$1" -type f -printf '%s\n' | awk '{sum += $1} END {printf "%.0f\n", sum}'; }

# events REGEXP filters Flume's text: it prints each line of JSON that matches, with its stack trace.
events() { awk -v wanted="$1" '/^[{]/ {keep = $0 ~ wanted} keep'; }

# await_mount PID waits until that server has mounted mnt.
await_mount() { until findmnt --mountpoint mnt >/dev/null; do kill -0 "$1" && sleep 0.02 || return; done; }

# peaks PID WORKER tells the most memory and descriptors that PID holds until the child WORKER ends. The kernel keeps
# neither peak, so this looks 50 times a second.
peaks() {
	local memory=0 descriptors=0 open
	while kill -0 "$2" 2>/dev/null; do
		if [[ $(cat "/proc/$1/status" 2>/dev/null) =~ RssAnon:[^0-9]*([0-9]+) ]]; then
			memory=$((BASH_REMATCH[1] > memory ? BASH_REMATCH[1] : memory))
		fi
		open=("/proc/$1/fd"/*)
		descriptors=$((${#open[@]} > descriptors ? ${#open[@]} : descriptors))
		sleep 0.02
	done
	wait "$2"
	tell memory $((memory * 1024))
	tell descriptors "$descriptors"
}

# counter PID REGEXP prints the sum of those I/O counters of a process.
counter() { awk "/^$2/"' {sum += $2} END {printf "%.0f", sum}' "/proc/$1/io"; }

# observe SCRIPT SERVER... starts a server in the foreground, runs SCRIPT once it has mounted, and tells what the
# server used: memory, descriptors and blocks in all, and the rest during SCRIPT.
observe() {
	mkdir out/tmp
	TMPDIR=$PWD/out/tmp "${@:2}" 2>out/log &
	local server=$!
	(
		await_mount $server || { cat out/log >&2 && exit 1; }
		read=$(counter $server rchar) calls=$(counter $server sysc)
		(eval "$1")
		tell read $(($(counter $server rchar) - read))
		tell calls $(($(counter $server sysc) - calls))
		tell temporary "$(find /proc/$server/{fd,map_files} -lname "$PWD/out/tmp/*" -exec stat -Lc '%i %b' {} + |
			sort -u | awk '{sum += $2 * 512} END {printf "%.0f", sum}')"
	) &
	peaks $server $!
	umount mnt
	wait $server
	sed -n 's/.*\(decoded [0-9]*\) blocks.*/\1/p' out/log >&2
}
