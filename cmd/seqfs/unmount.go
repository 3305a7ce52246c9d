package main

import (
	"github.com/spf13/cobra"

	"seqfs/fusefs"
)

func newUnmountCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unmount DIR",
		Aliases: []string{"umount"},
		Short:   "Unmount, and end the mount's server",
		Example: "  seqfs unmount /mnt/logs",
		Args:    arguments(1, 1),
		RunE:    func(_ *cobra.Command, args []string) error { return fusefs.Unmount(args[0]) },
	}
}
