package target

import (
	"regexp"
	"strings"
	"sync"
)

// The first pattern runs to the last @ of the word, since people leave @ and /
// unescaped in passwords and the error that says so quotes the URI.
var secrets = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(mongodb(?:\+srv)?://[^\s:/]*:)\S*(@)`),
		regexp.MustCompile(`(?i)([?&](?:\w*password|authMechanismProperties)=)[^&\s"']*()`),
	}
})

// MaskPasswords hides the passwords of the MongoDB URIs in text.
func MaskPasswords(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	for _, secret := range secrets() {
		text = secret.ReplaceAllString(text, "${1}***${2}")
	}
	return text
}
