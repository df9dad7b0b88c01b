// Package peer gives tests and benchmarks the real programs that dozen is
// compared with: mongod, mongosh, MongoDB's tools, Node and Chromium. It also
// runs dozen serve as a process.
//
// Tests that need more than dozen carry the build tag "peers". They find the
// programs on PATH, where .ci/peers puts them, and fail if one is missing.
package peer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const startTimeout = 2 * time.Minute

// Program returns the path of a peer.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; install the peers with: . .ci/peers", err)
	}
	return path
}

// Mongosh returns a quiet mongosh with a home of its own, which neither sends
// telemetry nor looks for updates.
func Mongosh(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, ".mongodb", "mongosh")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	const config = `{"enableTelemetry":false,"disableGreetingMessage":true,"updateURL":"","snippetIndexSourceURLs":""}`
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), Program(t, "mongosh"), append([]string{"--quiet"}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+home)
	return cmd
}

// A Server is a mongod, a mongos or a dozen serve that listens on loopback.
type Server struct {
	Addr string // 127.0.0.1:port
	log  string
	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs a mongod or mongos on a free port, logging into dir, and waits
// until it accepts connections.
func Start(program, dir string, args ...string) (*Server, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := l.Addr().String()
	port := strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	if err := l.Close(); err != nil {
		return nil, err
	}
	log := filepath.Join(dir, "server-"+port+".log")
	args = append([]string{"--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket", "--logpath", log}, args...)
	s := &Server{Addr: addr, log: log}
	if err := s.launch(program, args); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) launch(program string, args []string) error {
	s.cmd = exec.Command(program, args...)
	if err := s.cmd.Start(); err != nil {
		return err
	}
	s.reap()
	if err := s.awaitListening(); err != nil {
		s.Kill()
		text, _ := os.ReadFile(s.log)
		return fmt.Errorf("%s: %w; its log ends:\n%s", program, err, text[max(0, len(text)-2000):])
	}
	return nil
}

// Restart runs a mongod or mongos that has ended again, on the same port and files.
func (s *Server) Restart() error { return s.launch(s.cmd.Path, s.cmd.Args[1:]) }

// Serve runs the given dozen binary as "dozen serve" on a free loopback port, and waits for its URI.
func Serve(program, store string, flags ...string) (*Server, error) {
	var stderr bytes.Buffer
	args := append([]string{"serve", "--store", store, "--listen", "127.0.0.1:0"}, flags...)
	s := &Server{cmd: exec.Command(program, args...)}
	s.cmd.Stderr = &stderr
	stdout, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	uri, err := bufio.NewReader(stdout).ReadString('\n')
	s.reap()
	if err != nil {
		s.Kill()
		return nil, fmt.Errorf("dozen serve printed no URI: %w\n%s", err, &stderr)
	}
	s.Addr, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimSpace(uri), "mongodb://"), "/")
	return s, nil
}

func (s *Server) reap() {
	s.done = make(chan struct{})
	go func() {
		_ = s.cmd.Wait() // It ends by a signal.
		close(s.done)
	}()
}

func (s *Server) awaitListening() error {
	deadline := time.After(startTimeout)
	for {
		if conn, err := net.Dial("tcp", s.Addr); err == nil {
			return conn.Close()
		}
		select {
		case <-s.done:
			return errors.New("ended before it listened")
		case <-deadline:
			return fmt.Errorf("not listening after %v", startTimeout)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// URI returns the server's connection string.
func (s *Server) URI() string { return "mongodb://" + s.Addr + "/?directConnection=true" }

// PID returns the server's process id.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Stop asks the server to end, and waits for that. It is an error if it does not exit with status 0.
func (s *Server) Stop() error {
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-s.done
	if !s.cmd.ProcessState.Success() {
		return fmt.Errorf("%s: %s", s.cmd.Path, s.cmd.ProcessState)
	}
	return nil
}

// Kill ends the server as kill -9 does, and waits for that.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // It may have ended already.
	<-s.done
}

// Mongod starts an empty standalone mongod that lives as long as the test.
func Mongod(t testing.TB, args ...string) *Server {
	t.Helper()
	dir := t.TempDir()
	s, err := Start(Program(t, "mongod"), dir, append([]string{"--dbpath", dir}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	return s
}

// Connect returns a client of uri that lives as long as the test.
func Connect(t testing.TB, uri string) *mongo.Client {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = client.Disconnect(ctx) // The server may be gone already.
	})
	return client
}
