package text

import (
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/portuguese"
)

// mongod's Snowball is older than ours in two languages. These stemmers disguise a word to get its stems.

// stemHungarian knows õ and û as the vowels ő and ű, which Latin-1 confuses with them.
func stemHungarian(env *snowballstem.Env) bool {
	swap := func(r rune) rune {
		switch r {
		case 'ő':
			return 'õ'
		case 'õ':
			return 'ő'
		case 'ű':
			return 'û'
		case 'û':
			return 'ű'
		}
		return r
	}
	env.SetCurrent(strings.Map(swap, env.Current()))
	hungarian.Stem(env)
	env.SetCurrent(strings.Map(swap, env.Current()))
	return true
}

// stemPortuguese does not know the endings -ução and -logia.
func stemPortuguese(env *snowballstem.Env) bool {
	const mask = "\uE000" // a consonant to the stemmer, and of private use
	word, masked := env.Current(), ""
	for _, ending := range [...]struct{ before, letter, after string }{
		{"u", "ç", "ão"}, {"u", "ç", "ões"}, {"lo", "g", "ia"}, {"lo", "g", "ias"},
	} {
		if start, ok := strings.CutSuffix(word, ending.before+ending.letter+ending.after); ok {
			env.SetCurrent(start + ending.before + mask + ending.after)
			masked = ending.letter
		}
	}
	portuguese.Stem(env)
	if masked != "" {
		env.SetCurrent(strings.ReplaceAll(env.Current(), mask, masked))
	}
	return true
}
