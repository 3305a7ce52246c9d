package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"seqfs/fusefs/status"
	"seqfs/internal/parallel"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [DIR]",
		Short: "List your mounts, or tell what one is doing",
		Long: `List your mounts, or describe the one that holds DIR. It answers even while reads of the mount hang.
Only the user who mounted it and root can ask. The exit status is 2 if a server gives no answer.`,
		Example: `  seqfs status
  seqfs status --json /mnt/logs | jq .errors`,
		Args: arguments(0, 1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print a line of JSON for each mount")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		mounts, err := chooseMounts(args)
		if err != nil {
			return err
		}
		var failed failures
		var reports []status.Report
		for report, err := range parallel.Map(parallel.Requests, parallel.Each(mounts), status.Mount.Ask, nil) {
			if err == nil {
				reports = append(reports, report)
			}
			failed.add(err)
		}
		show := printMountTable
		if *asJSON {
			show = printReportsAsJSON
		} else if len(args) > 0 {
			show = printReports
		}
		return cmp.Or(printing(func(out stdout) error { return show(out, reports) }), failed.result())
	}
	return cmd
}

func chooseMounts(args []string) ([]status.Mount, error) {
	if len(args) == 0 {
		return status.Mounts()
	}
	mount, err := status.Find(args[0])
	return []status.Mount{mount}, err
}

func printReportsAsJSON(out stdout, reports []status.Report) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, report := range reports {
		if err := encoder.Encode(report); err != nil {
			return err
		}
	}
	return nil
}

func printMountTable(out stdout, reports []status.Report) error {
	if len(reports) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DIR\tSOURCE\tPID\tPARTS\tRECORDS\tERRORS")
	for _, r := range reports {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\n", quote(r.Dir), quote(r.Source), r.PID, r.Parts, r.Records, r.Errors)
	}
	return table.Flush()
}

func printReports(out stdout, reports []status.Report) error {
	for _, r := range reports {
		flags := make([]string, len(r.Flags))
		for i, flag := range r.Flags {
			flags[i] = quote(flag)
		}
		age := time.Duration(r.ViewAge * float64(time.Second)).Round(time.Second)
		for _, row := range [][2]string{
			{"mount", quote(r.Dir)},
			{"source", quote(r.Source)},
			{"flags", cmp.Or(strings.Join(flags, " "), "none")},
			{"server", "process " + strconv.Itoa(r.PID) + ", since " + r.Started.Local().Format(time.DateTime)},
			{"view", "listed " + age.String() + " ago; " + plural(r.Scans, "scan") + " in progress"},
			{"parts", fmt.Sprintf("%s; %d skipped, %d damaged, %d in mid-record",
				humanize.Comma(r.Parts), r.SkippedParts, r.DamagedParts, r.WaitingParts)},
			{"records", humanize.Comma(r.Records)},
			{"cache", humanize.IBytes(uint64(r.CacheUsed)) + " of " + humanize.IBytes(uint64(r.CacheSize))},
			{"read", humanize.IBytes(uint64(r.BytesRead)) + " from the source"},
			{"errors", humanize.Comma(r.Errors)},
			{"last error", escapeControls(r.LastError, "")},
		} {
			if row[1] != "" {
				fmt.Fprintf(out, "%-11s %s\n", row[0], row[1])
			}
		}
		for _, loss := range r.Damage {
			fmt.Fprintf(out, "%-11s %s\n", "damage", escapeControls(loss, ""))
		}
	}
	return nil
}
