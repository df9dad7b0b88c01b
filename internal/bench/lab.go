package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/peer"
)

// A lab starts the servers of a suite, and clears them away afterwards.
type lab struct {
	ctx       context.Context
	dir       string
	scale     float64
	workloads []workload
	running   []*instance
}

// An instance is a running server that has answered a ping.
type instance struct {
	*peer.Server
	client *mongo.Client
	dir    string
}

var serverNames = []string{"dozen", "mongod"}

func (l *lab) binary() string { return filepath.Join(l.dir, "dozen") }

// build builds dozen as a release does.
func (l *lab) build() error {
	cmd := exec.CommandContext(l.ctx, "go", "build", "-o", l.binary(), "github.com/dozen/dozen/cmd/dozen")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return cmd.Run()
}

// start starts an empty server with its default settings.
func (l *lab) start(name string) (*instance, error) {
	dir, err := os.MkdirTemp(l.dir, name)
	if err != nil {
		return nil, err
	}
	in := &instance{dir: dir}
	if name == "dozen" {
		in.Server, err = peer.Serve(l.binary(), dir)
	} else {
		in.Server, err = peer.Start(name, l.dir, "--dbpath", dir)
	}
	if err != nil {
		return nil, err
	}
	if in.client, err = mongo.Connect(options.Client().ApplyURI(in.URI())); err != nil {
		in.Kill()
		return nil, err
	}
	l.running = append(l.running, in)
	return in, in.client.Ping(l.ctx, nil)
}

func (l *lab) clear() (err error) {
	for _, in := range l.running {
		err = errors.Join(err, in.client.Disconnect(l.ctx))
		in.Kill()
		err = errors.Join(err, os.RemoveAll(in.dir))
	}
	l.running = nil
	return err
}

// memory returns a line of the server's /proc status, in megabytes: VmRSS now, or VmHWM at its peak.
func (in *instance) memory(name string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", in.PID()))
	if err != nil {
		return 0, err
	}
	var kibibytes float64
	_, rest, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
