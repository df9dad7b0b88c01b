package text

import (
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// revision must grow whenever a change to this package gives some document other terms or scores.
const revision = 1

// Fingerprint returns a text that changes whenever the terms of a document may: with this package,
// the stop words, the stemmers and Unicode. A program that embeds dozen can upgrade the last two by itself.
func Fingerprint() string { return fingerprint() }

var fingerprint = sync.OnceValue(func() string {
	return fmt.Sprintf("%d-%08x-%s-%s-%s",
		revision, crc32.ChecksumIEEE([]byte(stopWordList)), stemmerVersion(), unicode.Version, norm.Version)
})

func stemmerVersion() string {
	info, ok := debug.ReadBuildInfo()
	for i := 0; ok && i < len(info.Deps); i++ {
		switch module := info.Deps[i]; {
		case module.Path != "github.com/blevesearch/snowballstem":
		case module.Replace != nil:
			return module.Replace.Path + module.Replace.Version
		default:
			return module.Version
		}
	}
	return "unknown"
}
