package audit

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// The rules about what an id gives away.

func (e checker) personalIDs() []report.Finding {
	v, kinds := e.verdict, e.verdict.Kinds.Names()
	if v.Count == 0 {
		return nil
	}
	f := report.Finding{
		Count: v.Count, Estimated: v.Estimated, Kinds: kinds, Evidence: v.Evidence,
		Summary:  e.some(v.Count) + " personal data (" + strings.Join(kinds, ", ") + ")",
		Examples: e.showIDs(v.Examples),
	}
	if v.Estimated {
		f.Evidence = append(f.Evidence, "the count is estimated from a sample of each shape of id")
	}
	f.Advice = e.rekey("An id is copied into URLs, logs and other collections, and cannot be changed or " +
		"erased in place. Give the documents ids that mean nothing, and keep the value in a field.")
	return []report.Finding{f}
}

// holdsSecrets reports whether knowing one of the collection's ids seems to be
// enough to get in.
func (c *collection) holdsSecrets() bool { return lexicon.SuggestsSecrets(c.name) }

// hasSecretField reports whether its documents have a secret beside their ids.
func (c *collection) hasSecretField() bool {
	long := c.topLevel.where(func(f *topLevelField) int64 { return f.long })
	return slices.ContainsFunc(long, func(name string) bool {
		return mentions(name, "token", "secret", "hash", "digest", "code", "key", "nonce") &&
			!mentions(name, "csrf", "password")
	})
}

func (e checker) guessableIDs() []report.Finding {
	if !e.holdsSecrets() || e.hasSecretField() {
		return nil
	}
	guessable := e.stringified()
	if ids := e.types[rawbson.TypeObjectID]; ids != nil {
		guessable = ids.plus(guessable)
	}
	evidence := []string{"the collection's name suggests that knowing an id grants access, " +
		"and no other field holds a secret"}
	if guessable.count > 0 {
		evidence = append(evidence, "an ObjectId is a time and a counter, so one id gives away its neighbours")
	}
	if e.pattern.counter {
		guessable = guessable.plus(e.pattern.tally)
		evidence = append(evidence, "the ids come from a counter")
	}
	guessable.count = min(guessable.count, e.ids())
	const advice = "Make secrets from at least 120 random bits, and expire the ones that are out."
	return e.withRekey(e.finding(guessable, "easy to guess", advice, evidence...))
}

func (e checker) encryptedIDs() []report.Finding {
	found := e.ciphertexts
	evidence := "they are in the envelope of an encryption tool, or have BSON's subtype for ciphertext"
	if found.count == 0 && e.pattern.cipher != "" {
		found, evidence = e.pattern.tally, e.pattern.cipher
	}
	const advice = "Ciphertext cannot be ranged over, and changing the encryption key would change every id. " +
		"Keep it in a field."
	return e.withRekey(e.finding(found, "ciphertext", advice, evidence))
}
