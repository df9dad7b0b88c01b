package audit

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// envelopes begin the output of OpenSSL and CryptoJS, Fernet, Vault, AWS KMS, Laravel, Jasypt and SOPS.
var envelopes = [...]string{"U2FsdGVkX1", "gAAAAA", "vault:v", "AQICAH", "eyJpdiI6", "ENC(", "ENC[", "enc:",
	"encrypted:", "{cipher}"}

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

// cipherEvidence says why the sampled ids seem to be ciphertext with no envelope.
// Digests and tokens are random bytes too, but all of one length.
func (c *collection) cipherEvidence() string {
	const block, fewest = 16, 5
	var ids, withIV, inBlocks, highBytes, allBytes int
	lengths := map[int]bool{}
	for _, id := range c.sample.values {
		pieces := payloads(id)
		if len(pieces) == 0 {
			continue
		}
		all := bytes.Join(pieces, nil)
		ids++
		allBytes += len(all)
		lengths[len(all)] = true
		for _, b := range all {
			highBytes += int(b >> 7)
		}
		if len(pieces) > 1 && (len(pieces[0]) == block || len(pieces[0]) == 12 && len(pieces[1]) != 12) {
			withIV++
		}
		if len(all)%block == 0 {
			inBlocks++
		}
	}
	looksRandom := math.Abs(float64(highBytes)/float64(allBytes)-0.5) <= 0.02+1.5/math.Sqrt(float64(allBytes))
	if ids < fewest || ids*10 < len(c.sample.values)*9 || !looksRandom {
		return ""
	}
	usual := c.topLevel.where(func(f *topLevelField) int64 { return f.present })
	namesKey := slices.ContainsFunc(usual, func(name string) bool {
		return name == "iv" || name == "kid" ||
			mentions(name, "keyid", "key_id", "keyversion", "key_version", "cipher", "encrypt")
	})
	switch shortest := slices.Min(slices.Collect(maps.Keys(lengths))); {
	case withIV == ids && (len(lengths) > 1 || inBlocks == ids):
		return "each is an initialisation vector followed by random bytes"
	case inBlocks == ids && len(lengths) > 1:
		return "they are random bytes in varying numbers of 16-byte blocks"
	case len(lengths) >= fewest && shortest > block:
		return "they are random bytes whose length varies, as a plaintext's does"
	case namesKey && shortest > block:
		return "they are random bytes, and a field beside them names a key or a cipher"
	}
	return ""
}
