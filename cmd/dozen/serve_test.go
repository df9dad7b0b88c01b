//go:build unix

package main

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/storedir"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/peer"
)

func TestSIGTERMLetsACommandEnd(t *testing.T) {
	t.Setenv("DOZEN_PASSWORD", "secret")
	store := filepath.Join(t.TempDir(), "store")
	server := startServer(t, store)
	admin := peer.Connect(t, strings.Replace(server.URI(), "://", "://dozen:secret@", 1)).Database("admin")
	if _, err := admin.Collection("c").InsertOne(t.Context(), bson.D{}); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() {
		find := awkward.Doc(`{"find":"c","maxTimeMS":1000,"filter":` + awkward.EndlessFilter + `}`)
		ended <- admin.RunCommand(t.Context(), bson.Raw(find)).Err()
	}()
	var running struct{ Inprog []bson.Raw }
	for len(running.Inprog) < 2 && len(ended) == 0 { // currentOp lists itself.
		noError(t, admin.RunCommand(t.Context(), bson.M{"currentOp": 1}).Decode(&running))
	}
	if err := server.Stop(); err != nil {
		t.Error(err)
	}
	if reply, ok := errors.AsType[mongo.CommandError](<-ended); !ok || !reply.IsMaxTimeMSExpiredError() {
		t.Errorf("the running command got %v, not its own reply", reply)
	}
	if storedir.Server(store) != "" {
		t.Error("the store still names its server")
	}
}

func TestALostTerminalClosesTheStore(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // Otherwise the child would ignore the signal too.
		defer signal.Ignore(syscall.SIGHUP)
	}
	store := filepath.Join(t.TempDir(), "store")
	server := exec.Command("dozen", "serve", "--store", store, "--listen", "127.0.0.1:0")
	stdout, err := server.StdoutPipe()
	noError(t, errors.Join(err, server.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	noError(t, errors.Join(err, server.Process.Signal(syscall.SIGHUP), server.Wait()))
	if storedir.Server(store) != "" {
		t.Error("the store still names its server")
	}
}

func TestPasswordFile(t *testing.T) {
	t.Setenv("DOZEN_PASSWORD", "from the environment")
	file := filepath.Join(t.TempDir(), "password")
	for text, want := range map[string]string{"a b \n": "a b ", "\uFEFFa\r\n": "a", "\n": ""} {
		noError(t, os.WriteFile(file, []byte(text), 0o600))
		if got, err := readPassword(file); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}
