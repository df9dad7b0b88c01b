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

	"github.com/dozen/dozen/internal/testkit/peer"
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

// linked names the file that the linker wrote. Linux keeps it in larger pieces than an
// installed copy, and so counts more of it as a process's resident memory.
const linked = "dozen-as-linked"

// install builds dozen as a release does, and copies it as unpacking an archive does.
func (l *lab) install() error {
	cmd := exec.CommandContext(l.ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(l.dir, linked), "github.com/dozen/dozen/cmd/dozen")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return exec.CommandContext(l.ctx, "cp", filepath.Join(l.dir, linked), l.binary()).Run()
}

// start starts an empty server with its default settings.
func (l *lab) start(name string) (*instance, error) {
	dir, err := os.MkdirTemp(l.dir, name)
	if err != nil {
		return nil, err
	}
	in := &instance{dir: dir}
	if name == "mongod" {
		in.Server, err = peer.Start(name, l.dir, "--dbpath", dir)
	} else {
		in.Server, err = peer.Serve(filepath.Join(l.dir, name), dir)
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
