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

// A harness starts the servers of a suite, and clears them away afterwards.
type harness struct {
	ctx     context.Context
	dir     string
	scale   float64
	chosen  []string // the names of workloads; none for all
	scores  []score
	running []*instance
}

// An instance is a running server that has answered a ping.
type instance struct {
	*peer.Server
	client *mongo.Client
	dir    string
}

func (h *harness) binary() string { return filepath.Join(h.dir, "dozen") }

// linked names the file that the linker wrote. Linux keeps it in larger pieces than an
// installed copy, and so counts more of it as a process's resident memory.
const linked = "dozen-as-linked"

// install builds dozen as a release does, and copies it as unpacking an archive does.
func (h *harness) install() error {
	cmd := exec.CommandContext(h.ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(h.dir, linked),
		"github.com/dozen/dozen/cmd/dozen")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return exec.CommandContext(h.ctx, "cp", filepath.Join(h.dir, linked), h.binary()).Run()
}

// start starts an empty server with its default settings. Only a mongod takes more arguments.
func (h *harness) start(name string, args ...string) (*instance, error) {
	dir, err := os.MkdirTemp(h.dir, name)
	if err != nil {
		return nil, err
	}
	in := &instance{dir: dir}
	if name == "mongod" {
		in.Server, err = peer.Start(name, h.dir, append(args, "--dbpath", dir)...)
	} else {
		in.Server, err = peer.Serve(filepath.Join(h.dir, name), dir)
	}
	if err != nil {
		return nil, err
	}
	in.client, err = mongo.Connect(options.Client().ApplyURI(in.URI()))
	if err != nil {
		in.Kill()
		return nil, err
	}
	h.running = append(h.running, in)
	return in, in.client.Ping(h.ctx, nil)
}

func (h *harness) clear() (err error) {
	for _, in := range h.running {
		err = errors.Join(err, in.client.Disconnect(h.ctx))
		in.Kill()
		err = errors.Join(err, os.RemoveAll(in.dir))
	}
	h.running = nil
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
