package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/lib/period"
)

const timesHelp = `Times are UTC unless they carry an offset or --tz is given. They may be written as:

  2024-01-31T09:30:00+01:00         RFC 3339; the seconds and the offset are optional
  '2024-01-31 09:30'                the same with a space
  2024-01-31, 20240131              a day
  2024-01, 2024                     a month, a year
  1706689800                        Unix seconds, in nine or ten digits
  90s, 15m, 1h30m, 7d, 2w, 6mo, 1y  so long ago; with a plus sign, so long ahead
  now, today, yesterday`

func addZoneFlag(cmd *cobra.Command, zone *string) {
	cmd.Flags().StringVar(zone, "tz", "UTC", "time `zone` of times without an offset: Europe/Paris, +05:30, local")
}

// timeParser returns the parser for a command's times, given its --tz.
func timeParser(zoneName string) (period.Parser, error) {
	zone, err := period.LoadZone(zoneName)
	return period.Parser{Now: time.Now(), Zone: zone}, err
}
