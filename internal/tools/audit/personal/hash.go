package personal

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// A hashFunction is an unkeyed hash function.
type hashFunction struct {
	name string
	sum  func([]byte) []byte
}

var hashFunctions = [...]hashFunction{
	{"MD5", func(b []byte) []byte { sum := md5.Sum(b); return sum[:] }},
	{"SHA-1", func(b []byte) []byte { sum := sha1.Sum(b); return sum[:] }},
	{"SHA-256", func(b []byte) []byte { sum := sha256.Sum256(b); return sum[:] }},
	{"SHA-224", func(b []byte) []byte { sum := sha256.Sum224(b); return sum[:] }},
	{"SHA-384", func(b []byte) []byte { sum := sha512.Sum384(b); return sum[:] }},
	{"SHA-512", func(b []byte) []byte { sum := sha512.Sum512(b); return sum[:] }},
	{"SHA3-256", func(b []byte) []byte { sum := sha3.Sum256(b); return sum[:] }},
	{"version 5 UUID", func(b []byte) []byte { id := uuid.NewSHA1(uuid.NameSpaceDNS, b); return id[:] }},
	{"version 5 UUID", func(b []byte) []byte { id := uuid.NewSHA1(uuid.NameSpaceURL, b); return id[:] }},
	{"version 5 UUID", func(b []byte) []byte { id := uuid.NewSHA1(uuid.NameSpaceOID, b); return id[:] }},
	{"version 3 UUID", func(b []byte) []byte { id := uuid.NewMD5(uuid.NameSpaceDNS, b); return id[:] }},
	{"version 3 UUID", func(b []byte) []byte { id := uuid.NewMD5(uuid.NameSpaceURL, b); return id[:] }},
}

// comparedBytes of a digest must match. That finds digests that were cut short,
// or given a UUID's version bits, and chance matches one in 2^48.
const comparedBytes = 6

// A hashRecipe says which fields were hashed, and how.
type hashRecipe struct {
	paths     []string
	separator string
	hash      hashFunction
}

// spellings returns the ways in which programs normalise a value before hashing it.
func spellings(text string) []string {
	trimmed := strings.TrimSpace(text)
	list := []string{text, trimmed, strings.ToLower(trimmed), strings.ToUpper(trimmed), strings.ToLower(compact(text))}
	if digits := digitsOf(text); len(digits) >= 7 {
		list = append(list, digits, "+"+digits, "1"+digits, "+1"+digits)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func (r hashRecipe) inputs(from row) []string {
	texts := make([]string, len(r.paths))
	for i, path := range r.paths {
		at := slices.IndexFunc(from.fields, func(f leaf) bool { return f.path == path })
		if at < 0 {
			return nil
		}
		texts[i] = from.fields[at].text
	}
	inputs := spellings(strings.Join(texts, r.separator))
	if len(texts) == 1 {
		inputs = append(inputs, r.paths[0]+":"+texts[0])
	}
	return inputs
}

func (d hashFunction) makes(digest []byte, inputs []string) bool {
	return slices.ContainsFunc(inputs, func(text string) bool { return bytes.HasPrefix(d.sum([]byte(text)), digest) })
}

// digestIn returns the start of the digest that text may spell, or nil.
func digestIn(text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil && len(text) >= 16 {
		b = fromBase64(text)
	}
	if len(b) < comparedBytes {
		return nil
	}
	return b[:comparedBytes]
}

// isRandomUUID reports whether text says that it is a UUID of version 4 or 7. Few digests are dressed as one.
func isRandomUUID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.Variant() == uuid.RFC4122 && (id.Version() == 4 || id.Version() == 7)
}

// hashes finds digests of personal fields of the same document. Anyone with a
// list of addresses or numbers can undo those.
func (s *subcolumn) hashes(rows []row) (matches []match) {
	digests := where(s.parts, func(p *part) bool { return len(rows[p.row].fields) > 0 && digestIn(p.text) != nil })
	const searchedAlone, searchedJoined, searchedRandom = 60, 2, 4 // rows
	explained := map[*part]bool{}
	for i, p := range digests[:min(len(digests), searchedAlone)] {
		if explained[p] || i >= searchedRandom && isRandomUUID(p.text) {
			continue
		}
		r, ok := findRecipe(digestIn(p.text), rows[p.row], i < searchedJoined)
		if !ok {
			continue
		}
		hits := where(digests, func(p *part) bool { return r.hash.makes(digestIn(p.text), r.inputs(rows[p.row])) })
		for _, hit := range hits {
			explained[hit] = true
		}
		if kinds := s.kindsOfFields(r.paths, rows); kinds != 0 {
			matches = append(matches, matchIf(kinds, hits, 3*labelled,
				"each is the unkeyed %s of personal fields of its document (%s)",
				r.hash.name, strings.Join(kinds.Names(), ", "))...)
		}
	}
	return matches
}

func findRecipe(digest []byte, from row, joined bool) (hashRecipe, bool) {
	var candidates []hashRecipe
	var named, scopes []string // fields worth joining
	for _, f := range from.fields {
		if f.binary || len(f.text) < 2 {
			continue
		}
		candidates = append(candidates, hashRecipe{paths: []string{f.path}})
		if !joined {
			continue
		}
		// A salt that is kept beside the digest is no key.
		const scoping lexicon.List = " salt tenant tenantid org orgid accountid appid listid campaignid provider "
		switch l := newLabel("", f.path); {
		case l.kinds != 0 || lexicon.List(" name first last zip ").Ends(l.words):
			named = append(named, f.path)
		case scoping.Ends(l.words):
			scopes = append(scopes, f.path)
		}
	}
	const mostJoined = 4
	named = append(named, scopes...)
	for _, paths := range arrangements(named[:min(len(named), mostJoined)]) {
		for _, separator := range [...]string{"", "|", ":", " ", "_", "-", ","} {
			candidates = append(candidates, hashRecipe{paths: paths, separator: separator})
		}
	}
	for _, r := range candidates {
		inputs := r.inputs(from)
		for _, d := range hashFunctions {
			if d.makes(digest, inputs) {
				r.hash = d
				return r, true
			}
		}
	}
	return hashRecipe{}, false
}

// arrangements returns each way to put two or three of the paths in a row.
func arrangements(paths []string) (all [][]string) {
	for _, a := range paths {
		for _, b := range paths {
			if a == b {
				continue
			}
			all = append(all, []string{a, b})
			for _, c := range paths {
				if c != a && c != b {
					all = append(all, []string{a, b, c})
				}
			}
		}
	}
	return all
}

// kindsOfFields judges the values of some fields as if they were the ids.
func (s *subcolumn) kindsOfFields(paths []string, rows []row) (kinds Kinds) {
	columns := make([]row, len(rows))
	for i, r := range rows {
		columns[i].weight = r.weight
		for _, f := range r.fields {
			if slices.Contains(paths, f.path) {
				columns[i].id = append(columns[i].id, f)
			}
		}
	}
	for _, c := range judge(s.profile, columns) {
		kinds |= c.kinds
	}
	return kinds
}
