package objectid_test

import (
	"bytes"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/dozen/dozen/objectid"
)

// checkHex holds the tuned code to its plain twin, encoding/hex.
func checkHex(t *testing.T, s string) {
	t.Helper()
	raw, err := hex.DecodeString(s)
	id, parseErr := objectid.Parse(s)
	if err != nil || len(raw) != len(id) {
		if !errors.Is(parseErr, objectid.ErrSyntax) || !id.IsZero() {
			t.Fatalf("Parse(%q) = %v, %v", s, id, parseErr)
		}
		return
	}
	if parseErr != nil || id != objectid.ID(raw) || id.String() != hex.EncodeToString(raw) {
		t.Fatalf("Parse(%q) = %v, %v", s, id, parseErr)
	}
}

func FuzzHex(f *testing.F) {
	f.Add(digits)
	f.Add("65920080AABBCCDDEE000001")
	f.Add("ann@test.org")
	f.Fuzz(func(t *testing.T, s string) {
		checkHex(t, s)
		var raw objectid.ID
		copy(raw[:], s)
		checkHex(t, hex.EncodeToString(raw[:]))
	})
}

// The tuned code treats bytes by arithmetic, so each edge of each range must be tried.
func TestEveryByteInEveryPlace(t *testing.T) {
	for _, background := range "09afAF" {
		for i := range len(digits) {
			s := bytes.Repeat([]byte{byte(background)}, len(digits))
			for c := range 256 {
				s[i] = byte(c)
				checkHex(t, string(s))
			}
		}
	}
	for c := range 256 {
		checkHex(t, hex.EncodeToString(bytes.Repeat([]byte{byte(c)}, 12)))
	}
}

func TestParseErrors(t *testing.T) {
	for s, want := range map[string]string{
		"":                       `"": want 24 hex digits, got 0`,
		"abc":                    `"abc": want 24 hex digits, got 3`,
		digits[:22] + "  ":       `"5349b4ddd2781d08c09890  ": want 24 hex digits, got " " at position 23`,
		digits + "\n":            `"5349b4ddd2781d08c09890f4\n": want 24 hex digits, got "\n" at position 25`,
		"53é":                    `"53é": want 24 hex digits, got "é" at position 3`,
		"\xff":                   `"\xff": want 24 hex digits, got "\xff" at position 1`,
		strings.Repeat("a", 999): `"` + strings.Repeat("a", 64) + `"...: want 24 hex digits, got 999`,
	} {
		if _, err := objectid.Parse(s); err == nil || err.Error() != "objectid: parse "+want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMustParsePanics(t *testing.T) {
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, objectid.ErrSyntax) {
			t.Errorf("recovered %v", err)
		}
	}()
	objectid.MustParse("abc")
}

func TestAppendWritesOnlyItsOwnBytes(t *testing.T) {
	for room := range 40 {
		buf := bytes.Repeat([]byte("#"), 50)
		got, err := sample.AppendText(buf[: 3 : 3+room])
		if err != nil || string(got) != "###"+digits || strings.Trim(string(buf[3+min(room, 24):]), "#") != "" {
			t.Errorf("with room for %d: got %q, %v, in %q", room, got, err, buf)
		}
	}
	if got, err := sample.AppendBinary([]byte("#")); err != nil || string(got) != "#"+string(sample[:]) {
		t.Errorf("AppendBinary = %q, %v", got, err)
	}
}

func TestUnmarshalTextAndBinary(t *testing.T) {
	id := sample
	for _, err := range []error{
		id.UnmarshalText([]byte("00000000000000000000000g")),
		id.UnmarshalBinary([]byte(digits)),
		id.UnmarshalBinary(nil),
	} {
		if !errors.Is(err, objectid.ErrSyntax) || id != sample {
			t.Errorf("bad input gave %v, %v", id, err)
		}
	}
	if err := id.UnmarshalText(nil); err != nil || !id.IsZero() {
		t.Errorf("empty text gave %v, %v", id, err)
	}

	var stream bytes.Buffer
	err := errors.Join(gob.NewEncoder(&stream).Encode(sample), gob.NewDecoder(&stream).Decode(&id))
	if err != nil || id != sample {
		t.Errorf("through gob: %v, %v", id, err)
	}
}

func TestSlog(t *testing.T) {
	var out bytes.Buffer
	slog.New(slog.NewTextHandler(&out, nil)).Info("saved", "id", sample)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("saved", "id", sample)
	if got := out.String(); !strings.Contains(got, " id="+digits+"\n") || !strings.Contains(got, `"id":"`+digits+`"`) {
		t.Errorf("logged %s", got)
	}
}
