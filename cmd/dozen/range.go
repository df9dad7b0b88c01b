package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/lib/period"
)

func (a *app) rangeCommand() *cobra.Command {
	var (
		asJSON bool
		zone   string
	)
	cmd := &cobra.Command{
		Use:   "range [--json] FROM [TO]",
		Short: "Print the _id filter for a period",
		Long: `Print a filter for the documents whose ObjectId was made in a period. It uses the
_id index, so it needs no field or index for the time of creation.

FROM is included and TO is not. Without TO, a day, month or year means all of it,
and any other time means from then until now. A TO such as +7d counts from FROM.

` + timesHelp,
		Example: `  dozen range 2024-01-01
  dozen range 2024-01 2024-04 --tz America/New_York
  dozen shell --eval "db.orders.countDocuments($(dozen range 7d))"`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 || slices.Contains(args, "") {
				return usageError(cmd, "want one time or two, each in quotes if it has a space")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			parser, err := timeParser(zone)
			if err != nil {
				return err
			}
			bounds, err := parser.Range(args[0], cmd.Flags().Arg(1))
			if err != nil {
				return err
			}
			return a.printBounds(bounds, parser.Zone, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, `print {"gte":"…","lt":"…"}`)
	addZoneFlag(cmd, &zone)
	return cmd
}

func (a *app) printBounds(b period.Bounds, zone *time.Location, asJSON bool) error {
	upper := b.UpperOperator()
	if asJSON {
		_, err := fmt.Fprintf(a.stdout, `{"gte":"%s","%s":"%s"}`+"\n", b.From, upper[len("$"):], b.To)
		return err
	}
	if isTerminal(a.stdout) {
		a.notef("from %s up to %s",
			b.From.Time().In(zone).Format(time.RFC3339), b.To.Time().In(zone).Format(time.RFC3339))
	}
	_, err := fmt.Fprintf(a.stdout, `{ _id: { $gte: ObjectId("%s"), %s: ObjectId("%s") } }`+"\n", b.From, upper, b.To)
	return err
}
