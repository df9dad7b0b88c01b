package personal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheRestOfTheDocumentDecides(t *testing.T) {
	rare := strings.Fields("Oxborrow Kelshaw Steptow Wrefford Domenc Linzey Rahlof Skitral Geratt Palley Livoir Meyer")
	r := rand.New(rand.NewPCG(1, 2))
	surname := func(i int) string { return rare[i] }
	scattered := func(int) string { return fmt.Sprint(1_000_000 + r.IntN(9_000_000)) }
	counter := func(i int) string { return fmt.Sprint(5_000_000 + i) }
	shortYear := func(i int) string { return fmt.Sprintf("%d/%d/%d", 1+i, 13+i, 60+3*i) }
	timestamp := func(i int) string { return fmt.Sprintf("2010-06-15 19:%d:%d", 10+i, 59-3*i) }
	for _, c := range []struct {
		collection string
		id         func(int) string
		fields     string // # is the document's number, and ID its id
		want       Kinds
	}{
		{"rows", surname, `"first_name": "Suki"`, Name},
		{"rows", surname, `"group_first": 1`, 0},
		{"staff", surname, `"first_name": "Suki", "last_name": "Ito"`, 0},
		{"staff", surname, `"name": "Suki ID"`, Name},
		{"staff", scattered, `"staff_id": #, "name": "Suki Ito", "phone": "1"`, GovernmentID},
		{"staff", scattered, `"name": "Suki Ito"`, 0},
		{"staff", counter, `"staff_id": #, "name": "Suki Ito"`, 0},
		{"orders", scattered, `"staff_id": #, "name": "Suki Ito"`, 0},
		{"staff", shortYear, `"name": "Suki Ito"`, BirthDate},
		{"rows", timestamp, `"n": #`, 0},
	} {
		var lines []string
		for i := range rare {
			id := c.id(i)
			fields := strings.NewReplacer("#", fmt.Sprint(i), "ID", id).Replace(c.fields)
			lines = append(lines, fmt.Sprintf(`{"_id": %q, %s}`, id, fields))
		}
		if v := verdictOn(t, c.collection, lines...); v.Kinds != c.want {
			t.Errorf("%s %s: got %v %q, want %v", c.collection, lines[0], v.Kinds.Names(), v.Evidence, c.want.Names())
		}
	}
}
