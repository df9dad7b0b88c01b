// Package admin serves, checks and backs up a store.
package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/internal/storedir"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// DefaultUser goes with a password for which no user is named.
const DefaultUser = "dozen"

// A ServeConfig says what to serve, where, and to whom.
type ServeConfig struct {
	Location          string // a directory, or target.Memory
	Listen            string // HOST:PORT, or the path of a Unix socket
	User, Password    string
	CertFile, KeyFile string
	ReplicaSet        string // the name of the one-node replica set to present, or ""
	Advertise         string // HOST:PORT of that node, if its clients cannot dial Listen
	Log               *slog.Logger
}

// An endpoint is a listener and the URI that leads to it.
type endpoint struct {
	net.Listener
	uri  string
	host string // its HOST:PORT as the user named it; "" for a Unix socket, or for every address of the machine
}

// Serve serves until ctx ends. It calls ready with the URI once clients can connect.
func Serve(ctx context.Context, c ServeConfig, ready func(uri string)) error {
	switch {
	case target.New(c.Location).IsURI():
		return errors.New("serve needs a store directory or :memory:, not the URI of another server")
	case c.User != "" && c.Password == "":
		return errors.New("a user needs a password: give --password-file or set DOZEN_PASSWORD")
	}
	if err := checkReplicaSet(c); err != nil {
		return err
	}
	public, err := listen(c)
	if err != nil {
		return err
	}
	defer release(public)
	endpoints := []endpoint{public}
	member := cmp.Or(c.Advertise, public.host)
	opts := []dozen.Option{dozen.WithLogger(c.Log), dozen.WithReplicaSet(c.ReplicaSet, member)}
	if c.Password != "" {
		opts = append(opts, dozen.WithCredentials(cmp.Or(c.User, DefaultUser), c.Password))
	}
	if c.Location != target.Memory && (c.Password != "" || c.CertFile != "") {
		private, credentials, err := privateEndpoint(c.Password != "")
		if err != nil {
			return err
		}
		defer release(private)
		endpoints = append(endpoints, private)
		opts = append(opts, credentials...)
	}
	local, announced := endpoints[len(endpoints)-1].uri, public.uri
	if c.ReplicaSet != "" {
		local = withOption(local, "directConnection", "true")
		announced = withOption(announced, "replicaSet", c.ReplicaSet)
	}
	db, err := open(c, opts, local)
	if err != nil {
		return err
	}
	c.Log.Info("serving", "store", c.Location, "address", public.Addr().String())
	ready(announced)
	return serve(ctx, c, db, endpoints)
}

func checkReplicaSet(c ServeConfig) error {
	if strings.Contains(c.ReplicaSet, "/") {
		return fmt.Errorf("--replica-set %s: want only a name, such as rs0", c.ReplicaSet)
	}
	if c.Advertise == "" {
		return nil
	}
	if c.ReplicaSet == "" {
		return errors.New("--advertise needs --replica-set; a standalone server announces no address")
	}
	host, port, _ := net.SplitHostPort(c.Advertise) // After an error both are empty.
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
		return fmt.Errorf("--advertise %s: want the HOST:PORT that clients dial", c.Advertise)
	}
	return nil
}

// withOption adds an option to a MongoDB URI, whose host may be a path that package url would refuse.
func withOption(uri, name, value string) string {
	separator := "&"
	if !strings.Contains(uri, "?") {
		uri, separator = strings.TrimSuffix(uri, "/"), "/?"
	}
	return uri + separator + name + "=" + url.QueryEscape(value)
}

func release(l net.Listener) { _ = l.Close() } // Serve may have closed it already.

// privateEndpoint is for the other dozen commands, which know neither the password
// nor the certificate. Its URI is recorded in the store, so it admits only those
// who can read the store's files anyway.
func privateEndpoint(protected bool) (endpoint, []dozen.Option, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return endpoint{}, nil, err
	}
	uri := url.URL{Scheme: "mongodb", Host: l.Addr().String(), Path: "/"}
	if !protected {
		return endpoint{Listener: l, uri: uri.String()}, nil, nil
	}
	user, password := "local-"+rand.Text(), rand.Text()
	uri.User = url.UserPassword(user, password)
	return endpoint{Listener: l, uri: uri.String()}, []dozen.Option{dozen.WithCredentials(user, password)}, nil
}

// open opens the store, and records in it that uri leads there. A store on a full
// disk is served without that record, so that its data can still be read.
func open(c ServeConfig, opts []dozen.Option, uri string) (*dozen.DB, error) {
	if c.Location == target.Memory {
		return dozen.OpenMemory(opts...)
	}
	db, err := dozen.Open(c.Location, opts...)
	if err != nil {
		return nil, err
	}
	if err := storedir.SetServer(c.Location, uri); err != nil {
		c.Log.Warn("other dozen commands cannot reach this server by the store's directory; give them its URI",
			"cause", err.Error())
	}
	return db, nil
}

func serve(ctx context.Context, c ServeConfig, db *dozen.DB, endpoints []endpoint) (err error) {
	ended, running := make(chan error), len(endpoints)
	for _, e := range endpoints {
		go func() { ended <- db.Serve(e.Listener) }()
	}
	select {
	case <-ctx.Done():
	case err = <-ended:
		running--
	}
	c.Log.Info("closing")
	if c.Location != target.Memory {
		err = errors.Join(err, storedir.ClearServer(c.Location))
	}
	err = errors.Join(err, db.Close())
	for range running {
		if serveErr := <-ended; !errors.Is(serveErr, dozen.ErrClosed) {
			err = errors.Join(err, serveErr)
		}
	}
	return err
}
