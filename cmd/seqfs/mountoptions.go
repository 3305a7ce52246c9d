package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// mountHelperName is the name under which mount(8) calls us for "-t seqfs".
const mountHelperName = "mount.seqfs"

// ignoredOptions are meant for mount(8), or ask for what a read-only tree of plain files has or lacks anyway.
var ignoredOptions = strings.Fields(`defaults auto noauto nofail _netdev user nouser users owner group comment
	ro rw dev nodev suid nosuid exec sync async atime noatime diratime nodiratime relatime norelatime strictatime
	lazytime default_permissions`)

// optionWord matches one option of a list. As in fstab, double quotes protect commas.
var optionWord = regexp.MustCompile(`(?:"[^"]*"|[^,])+`)

func newMountHelperCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     mountHelperName + " SOURCE DIR",
		Short:   "The helper behind 'mount -t seqfs' and fstab",
		Example: "  mount -t seqfs /data/logs.seq /mnt/logs -o allow_other,key-field=2",
		Args:    arguments(2, 2),
	}
	fake := cmd.Flags().BoolP("fake", "f", false, "do nothing")
	cmd.Flags().BoolP("sloppy", "s", false, "ignored")
	cmd.Flags().BoolP("no-mtab", "n", false, "ignored")
	cmd.Flags().BoolP("verbose", "v", false, "ignored")
	new(mounter).bind(cmd)
	mount := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *fake {
			return nil
		}
		return mount(cmd, args)
	}
	return cmd
}

// applyOptions carries out -o. An option that is not about the mount itself sets the flag of its name.
func (m *mounter) applyOptions(flags *pflag.FlagSet) error {
	m.options.UID, m.options.GID = uint32(os.Getuid()), uint32(os.Getgid())
	for _, word := range optionWord.FindAllString(strings.Join(m.words, ","), -1) {
		name, value, hasValue := strings.Cut(word, "=")
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		if err := m.applyOption(flags, name, value, hasValue); err != nil {
			return fmt.Errorf("mount option %s: %w", quote(word), err)
		}
	}
	return nil
}

func (m *mounter) applyOption(flags *pflag.FlagSet, name, value string, hasValue bool) (err error) {
	flag := flags.Lookup(strings.ReplaceAll(name, "_", "-"))
	switch {
	case slices.Contains(ignoredOptions, name) || strings.HasPrefix(strings.ToLower(name), "x-"):
	case name == "allow_other" && !hasValue:
		m.options.AllowOther = true
	case name == "noexec":
		m.options.NoExec = true
	case name == "uid":
		m.options.UID, err = parseNumber(value, 10, 32)
	case name == "gid":
		m.options.GID, err = parseNumber(value, 10, 32)
	case name == "umask":
		var umask uint32
		umask, err = parseNumber(value, 8, 9)
		m.options.Umask = fs.FileMode(umask)
	case flag == nil || flag.Name == "options" || flag.Name == "help":
		if similar := similarFlags(flags, name); len(similar) > 0 {
			return fmt.Errorf("unknown; did you mean %s?", similar[0])
		}
		return errors.New(`unknown (a value with commas needs double quotes: name="a,b")`)
	case hasValue:
		err = flag.Value.Set(value)
	case flag.NoOptDefVal == "":
		err = errors.New("it needs a value")
	default:
		err = flag.Value.Set(flag.NoOptDefVal)
	}
	return err
}

func parseNumber(s string, base, bits int) (uint32, error) {
	n, err := strconv.ParseUint(s, base, bits)
	return uint32(n), errors.Unwrap(err)
}
