package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// notef prints a message. Whatever names it holds, it cannot act on a terminal.
func notef(format string, args ...any) {
	clearProgress()
	fmt.Fprintln(os.Stderr, "seqfs: "+escapeControls(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n\t"))
}

// escapeControls spells out control characters other than those in keep, and bytes that are not UTF-8.
func escapeControls(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		acts := unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError && size == 1
		if acts && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

var plainWord = sync.OnceValue(func() *regexp.Regexp { // Unicode classes take long enough to slow every start
	return regexp.MustCompile(`^[\pL\pN_./:%+@=,-][\pL\pN_./:%+@=,~-]*$`)
})

// quote writes a name so that bash would read it back.
func quote(name string) string {
	switch {
	case plainWord().MatchString(name):
		return name
	case escapeControls(name, "") == name:
		return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return "$'" + escapeControls(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(name), "") + "'"
}

// plural writes a count with its noun: "1 file", "2,000 files".
func plural[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

// A stdout is buffered standard output. Its first error sticks, and Flush returns it. A closed pipe ends the program
// quietly, by SIGPIPE.
type stdout struct {
	*bufio.Writer
	terminal bool
}

func newStdout() stdout { return stdout{bufio.NewWriterSize(os.Stdout, 64<<10), isTerminal(os.Stdout)} }

// name returns a name or key as it is, or for a terminal, quoted if it could act on one.
func (out stdout) name(name string) string {
	if out.terminal && escapeControls(name, "") != name {
		return quote(name)
	}
	return name
}

// line writes TAB-separated fields.
func (out stdout) line(fields ...string) {
	for i, field := range fields {
		if i > 0 {
			_ = out.WriteByte('\t')
		}
		_, _ = out.WriteString(field)
	}
	_ = out.WriteByte('\n')
}

// printing runs print on standard output, and writes out what it printed even if it fails.
func printing(print func(stdout) error) error {
	out := newStdout()
	err := print(out)
	return cmp.Or(out.Flush(), err)
}
