package mongoerr

import "testing"

func TestCodeNamesAreThoseOfMongod(t *testing.T) {
	for code, want := range map[Code]string{
		BadValue:       "BadValue",
		InvalidIDField: "InvalidIdField",
		NotADate:       "Location16006",
	} {
		if got := code.String(); got != want {
			t.Errorf("code %d is named %s, want %s", code, got, want)
		}
	}
}
