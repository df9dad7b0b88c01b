package target

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// The first pattern runs to the last @ of the word, since people leave @ and /
// unescaped in passwords and the error that says so quotes the URI.
var secrets = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)([a-z]://[^\s:/]*:)\S*(@)`),
		regexp.MustCompile(`(?i)([?&](?:\w*password|authMechanismProperties)=)[^&\s"']*()`),
	}
})

// MaskPasswords hides the passwords of the URIs in text.
func MaskPasswords(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	for _, secret := range secrets() {
		text = secret.ReplaceAllString(text, "${1}***${2}")
	}
	return text
}

// maskURI is for text that is one URI, whose password may then have spaces.
func maskURI(uri string) string {
	return MaskPasswords(strings.Join(strings.Fields(uri), "%20"))
}

// withoutPassword guards against the driver's errors about a malformed URI, which
// quote the part that they could not read.
func withoutPassword(err error, uri string) error {
	if strings.Contains(maskURI(uri), "***") && strings.HasPrefix(err.Error(), "error parsing uri") {
		return errors.New("the URI is malformed; " +
			"in a password, write % : / ? # [ ] @ as %25 %3A %2F %3F %23 %5B %5D %40")
	}
	return err
}
