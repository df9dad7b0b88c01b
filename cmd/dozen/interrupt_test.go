//go:build unix

package main

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// stallingProxy leads to a server, but holds back the first command other than a handshake or a ping.
// The channel tells when that has come.
func stallingProxy(t *testing.T, server string) (addr string, stalled <-chan struct{}) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	t.Cleanup(func() { noError(t, l.Close()) })
	came := make(chan struct{}, 1)
	relay := func(client, upstream net.Conn) {
		defer client.Close()         //nolint:errcheck // The test is over.
		defer upstream.Close()       //nolint:errcheck // The test is over.
		go io.Copy(client, upstream) //nolint:errcheck // It ends when either side does.
		message := make([]byte, 1<<16)
		for {
			n, err := client.Read(message)
			if err != nil {
				return
			}
			if !regexp.MustCompile(`(?i)ismaster|hello|ping|endSessions`).Match(message[:n]) {
				came <- struct{}{}
			} else if _, err := upstream.Write(message[:n]); err != nil {
				return
			}
		}
	}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			if upstream, err := net.Dial("tcp", server); err == nil {
				go relay(client, upstream)
			}
		}
	}()
	return l.Addr().String(), came
}

func TestCtrlCSaysInterrupted(t *testing.T) {
	t.Parallel()
	server, dir := startServer(t, ":memory:"), t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "c.js"), []byte("db.c.createIndex({a: 1})"), 0o600))
	for _, line := range []string{
		"import c.js", "export -c c", "audit", "check", "backup copy", "rekey plan -c c -o plan",
		"shell --eval db.c.findOne()",
	} {
		addr, stalled := stallingProxy(t, server.Addr)
		p := startDozen(t, dir, append(strings.Fields(line), "--store", "mongodb://"+addr)...)
		<-stalled
		noError(t, p.Process.Signal(os.Interrupt))
		p.want(exitFailed, `^dozen: .*interrupted.*\n$`)
		if bytes.Contains(p.said.Bytes(), []byte("connection")) || bytes.Contains(p.said.Bytes(), []byte("cancel")) {
			t.Errorf("%s said: %s", line, &p.said)
		}
	}
}

func TestImportOutlivesTheReaderOfItsMessages(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	noError(t, errors.Join(err, reader.Close()))
	dir := t.TempDir()
	cmd := exec.Command("dozen", "import", "--store", "store", "--drop", "-c", "c")
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader("{_id: 1}\n{_id: 1}\n"), writer
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exitRejected {
		t.Errorf("import: %v", err)
	}
	noError(t, writer.Close())
	startDozen(t, dir, "shell", "--store", "store", "--eval", "db.getCollectionNames().join()").want(exitDone, "^c\n")
}
