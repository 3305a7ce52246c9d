package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagsTopic lists the flags of the tree, so that the help of each command that has them can fit a screen.
const flagsTopic = "flags"

// commonFlags are those of the tree that each such command's help still shows.
var commonFlags = []string{"by", "time", "key-regex", "layout", "include", "salvage"}

func sharedFlags() *pflag.FlagSet {
	topic := &cobra.Command{Use: "SOURCE"}
	addTreeFlags(topic.Flags())
	addRemoteFlags(topic)
	return topic.Flags()
}

func addHelp(root *cobra.Command) {
	root.SetHelpCommand(newHelpCommand())
	full := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd.Flags().Lookup("index-store") == nil {
			full(cmd, args)
			return
		}
		sharedFlags().VisitAll(func(flag *pflag.Flag) {
			cmd.Flags().Lookup(flag.Name).Hidden = !slices.Contains(commonFlags, flag.Name)
		})
		full(cmd, args)
		fmt.Fprintf(cmd.OutOrStdout(), "\nMore, for names, times, schemas, the index and S3: seqfs help %s\n", flagsTopic)
	})
}

// newHelpCommand stands in for cobra's, which succeeds even for a command that does not exist.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND | " + flagsTopic + "]",
		Short: "Describe a command, or the flags that shape the tree",
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Equal(args, []string{flagsTopic}) {
				_, err := fmt.Fprint(cmd.OutOrStdout(),
					"Flags of mount, ls, cat, extract, get, keys, info, index and verify:\n", sharedFlags().FlagUsages())
				return err
			}
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			if len(rest) > 0 {
				return fmt.Errorf("unknown command %q for %q", rest[0], topic.CommandPath())
			}
			topic.InitDefaultHelpFlag()
			topic.InitDefaultVersionFlag()
			return topic.Help()
		},
	}
}
