package audit

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/rawbson"
)

// placeholderTexts are what programs write when they have no id.
var placeholderTexts = [...]string{
	"", "undefined", "null", "nil", "<nil>", "none", "nan", "[object Object]",
	"000000000000000000000000", "00000000-0000-0000-0000-000000000000",
}

func isPlaceholder(id rawbson.Value) bool {
	allZero := func(b []byte) bool { return !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) }
	switch id.Type {
	case rawbson.TypeNull:
		return true
	case rawbson.TypeObjectID:
		return allZero(id.Data)
	case rawbson.TypeBinary:
		_, data := id.Binary()
		return (len(data) == 0 || len(data) == 16) && allZero(data)
	case rawbson.TypeString:
		text := bytes.TrimSpace(id.TextBytes())
		return slices.ContainsFunc(placeholderTexts[:], func(p string) bool {
			return len(p) == len(text) && strings.EqualFold(p, string(text))
		})
	}
	return id.IsNaN()
}

// isWordlike reports whether printable bytes are of the kind that people type as a key.
func isWordlike(b []byte) bool {
	const rare = "!\"$%&()*;<=>?[\\]^`{|}~"
	return bytes.IndexAny(b, rare) == bytes.LastIndexAny(b, rare) // one at most
}

// envelopes begin the output of OpenSSL and CryptoJS, Fernet, Vault, AWS KMS, Jasypt and SOPS.
var envelopes = [...]string{"U2FsdGVkX1", "gAAAAA", "vault:v", "AQICAH", "ENC(", "ENC[", "enc:", "encrypted:", "{cipher}"}

// inEnvelope reports whether an id says by itself that it is ciphertext.
func inEnvelope(id rawbson.Value) bool {
	const subtypeEncrypted, shortest = 6, 24
	switch id.Type {
	case rawbson.TypeBinary:
		subtype, _ := id.Binary()
		return subtype == subtypeEncrypted
	case rawbson.TypeDocument:
		for it := id.Doc().Iter(); it.Next(); {
			if inEnvelope(it.Value) || string(it.Name) == "ciphertext" {
				return true
			}
		}
	case rawbson.TypeString:
		text := id.TextBytes()
		if len(text) < shortest {
			return false
		}
		isJWE := bytes.HasPrefix(text, []byte("eyJ")) && bytes.Count(text, []byte(".")) == 4
		return isJWE || slices.ContainsFunc(envelopes[:], func(prefix string) bool {
			return text[0] == prefix[0] && string(text[:len(prefix)]) == prefix
		})
	}
	return false
}

// payloads returns the bytes that an id holds: its binary data, or each of its
// pieces of hex or base64, as in "iv:ciphertext".
func payloads(id rawbson.Value) (pieces [][]byte) {
	if id.Type == rawbson.TypeBinary {
		_, data := id.Binary()
		return [][]byte{data}
	}
	if id.Type != rawbson.TypeString {
		return nil
	}
	const shortest = 16 // characters
	for _, text := range strings.FieldsFunc(id.Text(), func(r rune) bool { return strings.ContainsRune(":.$|", r) }) {
		b, err := hex.DecodeString(text)
		if err != nil && text != strings.ToLower(text) && text != strings.ToUpper(text) {
			b, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text))
		}
		if err == nil && len(text) >= shortest {
			pieces = append(pieces, b)
		}
	}
	return pieces
}
