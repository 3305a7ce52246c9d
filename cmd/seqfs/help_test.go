package main

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

func TestEachHelpFitsAScreenAndNoFlagIsLost(t *testing.T) {
	root, shared := newRootCommand(), stdoutOf(t, "help", flagsTopic)
	require.LessOrEqual(t, strings.Count(shared, "\n"), 30)
	addRemoteFlags(root)
	for _, cmd := range root.Commands() {
		help := stdoutOf(t, cmd.Name(), "--help")
		require.LessOrEqual(t, strings.Count(help, "\n"), 30, cmd.Name())
		if strings.Contains(help, "seqfs help "+flagsTopic) {
			help += shared
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { require.Contains(t, help, "--"+flag.Name, cmd.Name()) })
	}
}
