package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dozen/dozen/internal/tools/admin"
)

func (a *app) serveCommand() *cobra.Command {
	var config admin.ServeConfig
	var passwordFile string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the store to MongoDB drivers and tools",
		Long: `Serve the store over MongoDB's wire protocol, and print its URI when it is ready.
Other dozen commands that are given the store's directory connect through it.

It listens on loopback or a Unix socket. Any other address needs a password, from
--password-file or $DOZEN_PASSWORD, and should have TLS. Ctrl-C or SIGTERM lets
running commands end and closes the store.

Transactions and change streams always work. Use --replica-set for clients that
insist on a replica set, such as Prisma, or a URI with ?replicaSet=NAME. They dial
the address that the set announces, so behind a forwarded port give --advertise.`,
		Example: `  dozen serve
  dozen serve --store :memory: --listen 127.0.0.1:0
  dozen serve --replica-set rs0
  dozen serve --listen /run/app/dozen.sock
  dozen serve --listen :27017 --user app --password-file secret --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.MatchAll(noArgument("name the store with --store"), wholeStore),
		RunE: interruptible(func(cmd *cobra.Command, _ []string) (err error) {
			delayFirstCollection()
			addSpareThreads()
			config.Password, err = readPassword(passwordFile)
			if err != nil {
				return err
			}
			config.User = cmp.Or(config.User, os.Getenv("DOZEN_USER"))
			config.Location = a.location()
			config.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
			return admin.Serve(cmd.Context(), config, func(uri string) { fmt.Fprintln(a.stdout, uri) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:27017",
		"`address`: HOST:PORT (port 0 for any free one),\nor the path of a Unix socket")
	flags.StringVar(&config.ReplicaSet, "replica-set", "", "present a one-node replica set with this `name`")
	flags.StringVar(&config.Advertise, "advertise", "",
		"`HOST:PORT` that the replica set announces (default: the address it listens on)")
	flags.StringVar(&config.User, "user", "",
		"user `name` that goes with the password (default $DOZEN_USER, else "+admin.DefaultUser+")")
	flags.StringVar(&passwordFile, "password-file", "",
		"`file` that holds the password (default: $DOZEN_PASSWORD holds it)")
	flags.StringVar(&config.CertFile, "tls-cert", "", "PEM `file` with the server's certificate chain")
	flags.StringVar(&config.KeyFile, "tls-key", "", "PEM `file` with its private key (default: the certificate's file)")
	return cmd
}

func readPassword(file string) (string, error) {
	if file == "" {
		return os.Getenv("DOZEN_PASSWORD"), nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read the password: %w", err)
	}
	password := strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n")
	if password == "" {
		return "", fmt.Errorf("read the password: %s is empty", file)
	}
	return password, nil
}

// addSpareThreads lets the operating system give a short command a core at once. With as many threads as
// cores, it would wait up to 20 ms for Go to preempt a long command or a compaction.
func addSpareThreads() {
	const spare = 4
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spare)
	}
}
