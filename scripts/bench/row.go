package main

// A row is one figure of one piece of work, done by seqfs and by each of its peers. Less is better.
type row struct {
	work   string
	figure figure
	ours   job
	peers  []peer
	isNew  bool // earlier commits cannot do this work
}

type peer struct {
	name string
	job  job
}

// A figure is something that a run of a job yields. The benchmark takes seconds, requests and fetched itself. A job
// tells the others in lines of "NAME NUMBER" on standard error, and may tell its seconds too.
type figure string

const (
	seconds     figure = "seconds"
	requests    figure = "requests"    // to S3
	fetched     figure = "fetched"     // bytes, from S3
	memory      figure = "memory"      // the peak of anonymous memory, which leaves out mapped indexes
	descriptors figure = "descriptors" // the most that were open
	decoded     figure = "decoded"     // blocks
	opened      figure = "opened"      // parts
	read        figure = "read"        // bytes
	calls       figure = "calls"       // to read and write: messages from and to the kernel, and reads of the source
	temporary   figure = "temporary"   // bytes in TMPDIR
	size        figure = "size"        // bytes
	number      figure = "number"      // anything else; it also stands in for a figure that the job does not tell
)

// of states a row.
func (f figure) of(work string, ours job, peers ...peer) row {
	return row{work: work, figure: f, ours: ours, peers: peers}
}

// sinceRelease marks rows as beyond the commits that --against may name.
func sinceRelease(rows ...row) []row {
	for i := range rows {
		rows[i].isNew = true
	}
	return rows
}

// A job is shell commands, one of them timed. They may call the functions of lib.sh. The inputs that they name under
// data/, own/ and the bucket are made on demand.
type job struct {
	before string // runs before the clock starts
	timed  string // its output goes to out/stdout
	check  check
}

// A check is two commands that must print the same: one looks at the job's result, the other at the original files.
// The zero value is for a job that has no answer.
type check struct{ got, want string }

// prints checks that the timed command printed the same lines as want does, in any order.
func prints(want string) check { return check{"sort out/stdout", "( " + want + " ) | sort"} }

// printsInOrder checks that the timed command printed the same bytes as want does.
func printsInOrder(want string) check { return check{"cat out/stdout", want} }

// succeeds is a check by a command that fails if the answer is wrong.
func succeeds(command string) check { return check{command + " >&2; echo right", "echo right"} }

// bound is a job that stands for the least that some work can cost.
func bound(command string) job { return job{timed: command} }

// known is a job whose figure is the number that a command prints.
func known(command string) job { return job{timed: `n=$(` + command + `); tell number "$n"`} }
