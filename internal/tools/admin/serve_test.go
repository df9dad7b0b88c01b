package admin

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/tools/lib/target"
)

const (
	oddUser     = "a,b=2C ü@x"
	oddPassword = "p@ss:/?#%,= \u2168" // SASLprep turns the last into IX.
	private     = "ann@example.org"
)

// start serves until the test ends, and then checks that the log holds no secret.
func start(t *testing.T, c ServeConfig) string {
	var log bytes.Buffer
	c.Log = slog.New(slog.NewTextHandler(&log, nil))
	ready, ended := make(chan string), make(chan error)
	go func() { ended <- Serve(t.Context(), c, func(uri string) { ready <- uri }) }()
	select {
	case err := <-ended:
		t.Fatal(err)
		return ""
	case uri := <-ready:
		t.Cleanup(func() {
			err := <-ended
			if err != nil || strings.Contains(log.String(), "p@ss") || strings.Contains(log.String(), private) {
				t.Errorf("ended with %v, and logged:\n%s", err, &log)
			}
		})
		return uri
	}
}

// certificate returns a file with a self-signed certificate for 127.0.0.1, and its key.
func certificate(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	der, keyErr := x509.MarshalPKCS8PrivateKey(key)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...)
	file := filepath.Join(t.TempDir(), "cert.pem")
	if err := errors.Join(certErr, keyErr, os.WriteFile(file, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return file
}

func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func as(uri, user, password string) string {
	return strings.Replace(uri, "://", "://"+escape(user)+":"+escape(password)+"@", 1)
}

// checkAccess tries each way in with a client that writes a document. The error of a refusal must hold the given words.
func checkAccess(t *testing.T, write func(uri string) error) {
	cert := certificate(t)
	uri := start(t, ServeConfig{
		Location: target.Memory, Listen: "127.0.0.1:0", User: oddUser, Password: oddPassword, CertFile: cert,
	})
	trusting := uri + "&tlsCAFile=" + escape(cert)
	const briefly = "&serverSelectionTimeoutMS=1000"
	refusals := map[string]string{
		as(trusting, oddUser, oddPassword):                       "",
		as(trusting, oddUser, "p@ss"):                            "Authentication failed",
		as(trusting, "a,b, ü@x", oddPassword):                    "Authentication failed",
		trusting:                                                 "requires authentication",
		as(uri+briefly, oddUser, oddPassword):                    "certificate",
		strings.Replace(uri+briefly, "tls=true", "tls=false", 1): "connection",
	}
	if runtime.GOOS != "windows" {
		dir, err := os.MkdirTemp("", "") //nolint:usetesting // A socket's path must be short.
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		socket := filepath.Join(dir, "A+b.sock")
		refusals[start(t, ServeConfig{Location: target.Memory, Listen: socket})] = ""
		if info, err := os.Stat(socket); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the socket is %v: %v", info, err)
		}
	}
	for uri, words := range refusals {
		err := write(uri)
		if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", uri, err, words)
		}
	}
}

func writeTo(ctx context.Context, location string) error {
	store := target.New(location)
	client, err := store.ForWriting(ctx)
	if err == nil {
		_, err = client.Database("test").Collection("c").InsertOne(ctx, bson.M{"email": private})
	}
	return errors.Join(err, store.Close())
}

func TestAccess(t *testing.T) {
	checkAccess(t, func(uri string) error {
		err := writeTo(t.Context(), uri)
		if err != nil && strings.Contains(err.Error(), escape("p@ss")) {
			t.Errorf("the error shows the password: %v", err)
		}
		return err
	})
}

func TestDirectoryLeadsThroughAProtectedServer(t *testing.T) {
	cert := certificate(t)
	for _, c := range []ServeConfig{
		{Password: oddPassword}, {CertFile: cert}, {Password: oddPassword, CertFile: cert, KeyFile: cert},
	} {
		c.Location, c.Listen = t.TempDir(), "127.0.0.1:0"
		start(t, c)
		if writeTo(t.Context(), c.Location) != nil {
			t.Errorf("cannot write through %+v", c)
		}
	}
}

// On a full disk, too, the store's record of its server cannot be written.
func TestServesAStoreThatCannotRecordIt(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(writeTo(t.Context(), dir), os.Mkdir(filepath.Join(dir, "SERVER.new"), 0o700)); err != nil {
		t.Fatal(err)
	}
	if err := writeTo(t.Context(), start(t, ServeConfig{Location: dir, Listen: "127.0.0.1:0"})); err != nil {
		t.Error(err)
	}
}

func TestMessagesHideAPasswordWithSpaces(t *testing.T) {
	uri := start(t, ServeConfig{Location: target.Memory, Listen: "127.0.0.1:0", Password: oddPassword})
	err := writeTo(t.Context(), strings.Replace(uri, "://", "://dozen:open sesame@", 1))
	if err == nil || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v", err)
	}
}

func TestExposureNeedsAPassword(t *testing.T) {
	for address, local := range map[string]bool{
		"127.0.0.1": true, "::1": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false,
	} {
		var log bytes.Buffer
		c, ip := ServeConfig{Log: slog.New(slog.NewTextHandler(&log, nil))}, net.ParseIP(address)
		if err := checkExposure(c, ip); (err == nil) != local {
			t.Errorf("%q without a password: %v", address, err)
		}
		c.Password = "secret"
		if err := checkExposure(c, ip); err != nil || strings.Contains(log.String(), "unencrypted") == local {
			t.Errorf("%q with a password: %v, and the log %q", address, err, &log)
		}
	}
}

func TestBadConfigurations(t *testing.T) {
	for words, c := range map[string]ServeConfig{
		"needs a password": {Listen: "127.0.0.1:0", User: "ann"},
		"does not allow":   {Listen: "127.0.0.1:0", Password: "bell\a"},
		"needs --tls-cert": {Listen: "127.0.0.1:0", KeyFile: "key.pem"},
		"needs no TLS":     {Listen: filepath.Join(t.TempDir(), "a.sock"), CertFile: certificate(t)},
		"ends in .sock":    {Listen: filepath.Join(t.TempDir(), "a")},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		c.Location, c.Log = target.Memory, slog.New(slog.DiscardHandler)
		err := Serve(ctx, c, func(string) { cancel() })
		cancel()
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "bell") {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
