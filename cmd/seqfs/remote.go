package main

import (
	"strings"

	"github.com/spf13/cobra"

	"seqfs/internal/storage/locate"
)

// remote applies to every URL that a command is given.
var remote locate.Options

// addRemoteFlags gives the flags that fill in remote to each command, from cmd down, that takes a URL.
func addRemoteFlags(cmd *cobra.Command) {
	if strings.Contains(cmd.Use, "SOURCE") || strings.Contains(cmd.Use, "OUTPUT") {
		cmd.Flags().BoolVar(&remote.S3.NoSignRequest, "no-sign-request", false, "read a public S3 bucket, with no keys")
		cmd.Flags().BoolVar(&remote.S3.RequesterPays, "requester-pays", false, "accept an S3 bucket's charges")
	}
	for _, below := range cmd.Commands() {
		addRemoteFlags(below)
	}
}
