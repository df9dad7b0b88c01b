package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/objectid"
)

// legacyPerSecond is how many ids the legacy layout's counter can tell apart.
const legacyPerSecond = 1 << 24

func (a *app) newCommand() *cobra.Command {
	var (
		count    int64
		at, zone string
		legacy   bool
	)
	cmd := &cobra.Command{
		Use:   "new [-n N] [--at TIME] [--legacy]",
		Short: "Make ObjectIds",
		Long: `Print new ObjectIds, one to a line. They never repeat, and unless --legacy is given
they ascend.

` + timesHelp,
		Example: `  dozen new
  dozen new -n 1000000 > ids.txt
  dozen new --at '2019-10-27 14:05' --tz Europe/Paris`,
		Args: noArgument("give a count with -n, or a time with --at"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if count < 0 {
				return fmt.Errorf("-n %d: the count cannot be negative", count)
			}
			var clock func() time.Time
			if cmd.Flags().Changed("at") {
				t, err := idTime(at, zone)
				if err != nil {
					return err
				}
				if legacy && count > legacyPerSecond {
					return fmt.Errorf("-n %d: the legacy layout has only %d ids for one second; "+
						"leave out --legacy or --at", count, legacyPerSecond)
				}
				clock = func() time.Time { return t }
			}
			fill, err := idSource(clock, legacy)
			if err != nil {
				return err
			}
			return printIDs(a.stdout, count, fill)
		},
	}
	cmd.Flags().Int64VarP(&count, "count", "n", 1, "make `n` ids")
	cmd.Flags().StringVar(&at, "at", "", "date the ids at this `time` (default now)")
	cmd.Flags().BoolVar(&legacy, "legacy", false, "use the layout of before 2018: machine, process id, counter")
	addZoneFlag(cmd, &zone)
	return cmd
}

// idTime reads a time that an id can hold.
func idTime(text, zone string) (time.Time, error) {
	parser, err := timeParser(zone)
	if err != nil {
		return time.Time{}, err
	}
	t, err := parser.Instant(text)
	if err != nil {
		return time.Time{}, err
	}
	id, err := objectid.Min(t)
	return id.Time(), err
}

// idSource returns the Fill of a generator of either layout. A nil clock is the system's.
func idSource(clock func() time.Time, legacy bool) (fill func([]objectid.ID) error, err error) {
	if legacy {
		g, err := objectid.NewLegacyGenerator(clock, nil)
		return g.Fill, err
	}
	g, err := objectid.NewGenerator(clock, nil)
	return func(ids []objectid.ID) error {
		g.Fill(ids)
		return nil
	}, err
}

func printIDs(w io.Writer, count int64, fill func([]objectid.ID) error) error {
	const batch = 2600 // lines that just fit a pipe's 64 KiB
	ids := make([]objectid.ID, min(count, batch))
	var lines []byte
	for ; count > 0; count -= int64(len(ids)) {
		ids = ids[:min(count, batch)]
		if err := fill(ids); err != nil {
			return err
		}
		lines = lines[:0]
		for _, id := range ids {
			lines, _ = id.AppendText(lines) // never fails
			lines = append(lines, '\n')
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
	}
	return nil
}
