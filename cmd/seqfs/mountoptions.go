package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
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

// labelOptions set SELinux contexts.
var labelOptions = []string{"context", "fscontext", "defcontext", "rootcontext"}

// selinuxProof exists where SELinux is on.
var selinuxProof = "/sys/fs/selinux/enforce"

var errUnknownOption = errors.New("unknown")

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
	m := new(mounter)
	cmd.Flags().BoolVarP(&m.sloppy, "sloppy", "s", false, "pass over unknown options")
	cmd.Flags().BoolP("no-mtab", "n", false, "ignored")
	cmd.Flags().BoolP("verbose", "v", false, "ignored")
	m.bind(cmd)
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
	m.options.Labels = map[string]string{}
	for _, word := range optionWord.FindAllString(strings.Join(m.words, ","), -1) {
		name, value, hasValue := strings.Cut(word, "=")
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		switch err := m.applyOption(flags, name, value, hasValue); {
		case m.sloppy && errors.Is(err, errUnknownOption):
			if !isServer() { // whose launcher has said so
				notef("passed over the unknown mount option %s", quote(word))
			}
		case err != nil:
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
	case slices.Contains(labelOptions, name):
		err = m.addLabel(name, value)
	case name == "uid":
		m.options.UID, err = parseUser(value)
	case name == "gid":
		m.options.GID, err = parseGroup(value)
	case name == "umask":
		var umask uint32
		umask, err = parseNumber(value, 8, 9)
		m.options.Umask = fs.FileMode(umask)
	case flag == nil || flag.Name == "options" || flag.Name == "help":
		if similar := similarFlags(flags, name); len(similar) > 0 {
			return fmt.Errorf("%w; did you mean %s?", errUnknownOption, similar[0])
		}
		return fmt.Errorf(`%w (a value with commas needs double quotes: name="a,b")`, errUnknownOption)
	case hasValue:
		err = flag.Value.Set(value)
	case flag.NoOptDefVal == "":
		err = errors.New("it needs a value")
	default:
		err = flag.Value.Set(flag.NoOptDefVal)
	}
	return err
}

// addLabel drops a context where SELinux is off, as mount(8) does, since the kernel would refuse it.
func (m *mounter) addLabel(name, context string) error {
	if context == "" || strings.Contains(context, `"`) {
		return errors.New("not an SELinux context")
	}
	if _, err := os.Stat(selinuxProof); !errors.Is(err, fs.ErrNotExist) {
		m.options.Labels[name] = context
	}
	return nil
}

func parseUser(s string) (uint32, error) {
	if id, err := parseNumber(s, 10, 32); err == nil {
		return id, nil
	}
	u, err := user.Lookup(s)
	if err != nil {
		return 0, fmt.Errorf("%w; for one that is not in /etc/passwd, give the number", err)
	}
	return parseNumber(u.Uid, 10, 32)
}

func parseGroup(s string) (uint32, error) {
	if id, err := parseNumber(s, 10, 32); err == nil {
		return id, nil
	}
	g, err := user.LookupGroup(s)
	if err != nil {
		return 0, fmt.Errorf("%w; for one that is not in /etc/group, give the number", err)
	}
	return parseNumber(g.Gid, 10, 32)
}

func parseNumber(s string, base, bits int) (uint32, error) {
	n, err := strconv.ParseUint(s, base, bits)
	return uint32(n), errors.Unwrap(err)
}
