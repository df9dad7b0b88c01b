package audit

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// The rules about what an id gives away.

func (e examination) personalIDs() []report.Finding {
	v, kinds := e.verdict, e.verdict.Kinds.Names()
	if v.Count == 0 {
		return nil
	}
	f := report.Finding{
		Count: v.Count, Estimated: v.Estimated, Kinds: kinds, Evidence: v.Evidence,
		Summary: e.some(v.Count) + " personal data (" + strings.Join(kinds, ", ") + ")",
	}
	if v.Estimated {
		f.Evidence = append(f.Evidence, "the count is estimated from a sample of each shape of id")
	}
	f.Examples = e.showIDs(v.Examples)
	f.Advice = e.rekey("An id is copied into URLs, logs and other collections, and cannot be changed or erased in place. " +
		"Give the documents ids that mean nothing, and keep the value in a field.")
	return []report.Finding{f}
}

// holdsSecrets reports whether knowing one of the collection's ids seems to be
// enough to get in.
func (c *collection) holdsSecrets() bool { return lexicon.SuggestsSecrets(c.name) }

// hasSecretField reports whether its documents have a secret beside their ids.
func (c *collection) hasSecretField() bool {
	return slices.ContainsFunc(c.topLevel.where(func(f *topLevelField) int64 { return f.long }), func(name string) bool {
		return mentions(name, "token", "secret", "hash", "digest", "code", "key", "nonce") && !mentions(name, "csrf", "password")
	})
}

func (e examination) guessableIDs() []report.Finding {
	if !e.holdsSecrets() || e.hasSecretField() {
		return nil
	}
	guessable := e.stringified()
	if ids := e.types[rawbson.TypeObjectID]; ids != nil {
		guessable = ids.plus(guessable)
	}
	evidence := []string{"the collection's name suggests that knowing an id grants access, and no other field holds a secret"}
	if guessable.count > 0 {
		evidence = append(evidence, "an ObjectId is a time and a counter, so one id gives away its neighbours")
	}
	if e.pattern.counter {
		guessable = guessable.plus(e.pattern.tally)
		evidence = append(evidence, "the ids come from a counter")
	}
	count := min(guessable.count, e.ids())
	return findingIf(report.Finding{
		Count: count, Summary: e.some(count) + " easy to guess", Evidence: evidence, Examples: e.showIDs(guessable.examples),
		Advice: e.rekey("Make secrets from at least 120 random bits, and expire the ones that are out."),
	})
}

func (e examination) encryptedIDs() []report.Finding {
	found, evidence := e.ciphertexts, "they are in the envelope of an encryption tool, or have BSON's subtype for ciphertext"
	if found.count == 0 && e.pattern.cipher != "" {
		found, evidence = e.pattern.tally, e.pattern.cipher
	}
	return findingIf(report.Finding{
		Count: found.count, Summary: e.some(found.count) + " ciphertext",
		Evidence: []string{evidence}, Examples: e.showIDs(found.examples),
		Advice: e.rekey("Ciphertext cannot be ranged over, and changing the encryption key would change every id. " +
			"Keep it in a field."),
	})
}
