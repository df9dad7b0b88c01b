package peer

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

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
