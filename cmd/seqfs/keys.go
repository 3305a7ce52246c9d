package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"seqfs/index/layout"
)

func newKeysCommand() *cobra.Command {
	return newTreeCommand(&cobra.Command{
		Use:     "keys SOURCE [NAME]",
		Short:   "Print every key, or value of a look-up, a TAB, and how many events have it",
		Example: "  seqfs keys logs.seq\n  seqfs keys flume user --by user=json:user.id",
		Args:    arguments(1, 2),
	}, 2, func(r treeRun, args []string) error {
		x, name := r.view.Index, cmp.Or(cmp.Or(args...), layout.KeyName)
		lookup := slices.Index(x.Rules.Lookups, name)
		if lookup < 0 {
			return fmt.Errorf("there is no look-up %s, only %s: add it with --by NAME=SELECTOR",
				quote(name), strings.Join(x.Rules.Lookups, " and "))
		}
		return x.Root().EachValue(r, lookup, func(name layout.StoredName, events int64) {
			r.out.line(r.out.name(name.Value()), strconv.FormatInt(events, 10))
		})
	})
}
