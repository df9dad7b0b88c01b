package lexicon

import (
	"slices"
	"testing"
)

func TestWords(t *testing.T) {
	if got, want := Words("buyer_userIDs2.Straße Été"),
		[]string{"buyer", "user", "ids", "strasse", "ete"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestList(t *testing.T) {
	const list List = " city address taxid "
	for name, want := range map[string][2]bool{ // mentions, ends
		"cities": {true, true}, "home_addresses": {true, true}, "taxId": {true, true},
		"cityCode": {true, false}, "capacity": {false, false}, "": {false, false},
	} {
		if got := [2]bool{list.Mentions(Words(name)), list.Ends(Words(name))}; got != want {
			t.Errorf("%q: got %v, want %v", name, got, want)
		}
	}
}

func TestSuggestsSecrets(t *testing.T) {
	for name, want := range map[string]bool{
		"sessions": true, "password_resets": true, "apiKeys": true, "refreshtokens": true, "team-invites": true,
		"magic_links": true, "users": false, "session_logs": false, "training_sessions": false, "zip_codes": false,
		"usersessions": true, "emailverificationcodes": true, "teaminvites": true, "resetpasswords": true,
		"forgot_password": true,
		"sessions_v2":     true, "order_confirmations": false, "designtokens": false, "userpresets": false,
		"possessions": false,
		"presets":     false, "": false,
	} {
		if got := SuggestsSecrets(name); got != want {
			t.Errorf("%q: %t", name, got)
		}
	}
}
