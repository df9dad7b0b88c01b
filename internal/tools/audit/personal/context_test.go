package personal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// checkKinds judges documents that have the ids and fields. In those, # is the document's number, and ID its id.
func checkKinds(t *testing.T, collection string, ids []string, fields string, want Kinds) {
	t.Helper()
	var lines []string
	for i, id := range ids {
		rest := strings.NewReplacer("#", fmt.Sprint(i+1), "ID", id).Replace(fields)
		lines = append(lines, fmt.Sprintf(`{"_id": %q, %s}`, id, rest))
	}
	if v := verdictOn(t, collection, lines...); v.Kinds != want {
		t.Errorf("%s %s: got %v %q, want %v", collection, lines[0], v.Kinds.Names(), v.Evidence, want.Names())
	}
}

func TestTheRestOfTheDocumentDecides(t *testing.T) {
	rare := strings.Fields("Oxborrow Kelshaw Steptow Wrefford Domenc Linzey Rahlof Skitral Geratt Palley Livoir Meyer")
	r := rand.New(rand.NewPCG(1, 2))
	surname := func(i int) string { return rare[i] }
	scattered := func(int) string { return fmt.Sprint(100_000_000_000 + r.IntN(900_000_000_000)) }
	counter := func(i int) string { return fmt.Sprint(5_000_000 + i) }
	shortYear := func(i int) string { return fmt.Sprintf("%d/%d/%d", 1+i, 13+i, 60+3*i) }
	timestamp := func(i int) string { return fmt.Sprintf("2010-06-15 19:%d:%d", 10+i, 59-3*i) }
	for _, c := range []struct {
		collection string
		id         func(int) string
		fields     string
		want       Kinds
	}{
		{"rows", surname, `"first_name": "Suki"`, Name},
		{"rows", surname, `"group_first": 1`, 0},
		{"staff", surname, `"name": "Suki ID"`, Name},
		{"staff", scattered, `"staff_id": #, "name": "Suki Ito", "phone": "1"`, GovernmentID},
		{"staff", scattered, `"name": "Suki Ito"`, 0},
		{"staff", counter, `"staff_id": #, "name": "Suki Ito"`, 0},
		{"orders", scattered, `"staff_id": #, "name": "Suki Ito"`, 0},
		{"staff", shortYear, `"name": "Suki Ito"`, BirthDate},
		{"rows", timestamp, `"n": #`, 0},
	} {
		ids := make([]string, len(rare))
		for i := range ids {
			ids[i] = c.id(i)
		}
		checkKinds(t, c.collection, ids, c.fields, c.want)
	}
}

// Each case stands for a kind that no list or numbering plan covers.
func TestKindsWithoutRules(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	drawnAs := func(pattern string) (ids []string) {
		for range 12 {
			ids = append(ids, drawn(r, pattern, "123456789").Text())
		}
		return ids
	}
	listed := func(text string) []string { return strings.Split(text, "|") }
	names := listed("Adegbenro Fashola|Tekle Gebremariam|Bishnu Budhathoki|Ketevan Lomidze|Sipho Mabuza")
	streets := listed("Havremarken 90|Kohave Agre 71|Stenkrogen 6|Lille Torv 15|Bakketoften 2|Ved Stranden 33")
	dates := listed("1984-07-03|1957-01-21|1990-06-02|1971-11-30|1993-02-14|1966-09-09|1979-04-12|1961-08-25")
	const person = `"nr": #, "navn": "Mette Nielsen", "email": "s@example.org"`
	for _, c := range []struct {
		collection string
		ids        []string
		fields     string
		want       Kinds
	}{
		{"t", names, `"n": 1`, Name},
		{"t", listed("Ouagadougou|Thessaloniki|Bloemfontein|Yogyakarta|Valparaiso|Trondheim"), `"n": 1`, 0},
		{"t", listed("Garden Hose|Steel Rake|Potting Soil|Watering Can|Pruning Shears|Seed Tray"), `"n": 1`, 0},
		{"tenants", listed("acme|globex|initech|umbrella|northwind|contoso"), `"plan": "pro"`, 0},
		{"kunder", streets, person, Address},
		{"t", streets, `"store_id": #`, 0},
		{"t", listed("1 Elm St|22 Oak Ave|35 Pine Rd|4 Main St|58 Park Ave"), `"name": "The Corner Bakery"`, 0},
		{"customers", listed("1 Elm St|22 Oak Ave|35 Pine Rd"), `"name": "Gift Ideas", "contactName": "Suki Ito"`, 0},
		{"t", drawnAs("1#########"), person, Phone | GovernmentID},
		{"t", drawnAs("1#########"), `"navn": "Mette Nielsen", "email": "s@example.org"`, 0},
		{"t", drawnAs("156#####"), person, 0},
		{"t", drawnAs("1### #### #### ####"), `"cvv": 123`, Card},
		{"t", drawnAs("4###############"), `"id": #`, Card},
		{"t", drawnAs("################"), `"id": #`, 0},
		{"t", drawnAs("77########"), `"navn": "Mette Nielsen", "email": "s@example.org"`, Phone | GovernmentID},
		{"t", listed("11.222.333/0001-81|00.003.405/0001-83|33.000.167/0001-01"), `"n": 1`, 0},
		{"t", listed("u-817b3540-a061-707b-742a-155555556666"), `"phone": "+1 555 5555 6666"`, 0},
		{"t", listed("817b3540-a061-707b-742a-155555556666:ann@example.org"), `"n": 1`, Email},
		{"t", listed("115.93.119.176-115.93.119.183|190.254.153.128/29|200.75.13.208/28"), `"n": 1`, 0},
		{"t", listed("115.93.119.176-190.254.153.128|200.75.13.208-118.59.131.128"), `"n": 1`, IP},
		{"t", listed("115.93.119.176|190.254.153.128|200.75.13.208"), `"end_ip": "1"`, 0},
		{"hosts", names, `"email": "s@example.org", "phone": "1"`, Name},
		{"people", listed("http://a.cz/?d=1997-02-23|http://a.cz/?d=1979-02-21|http://a.cz/?d=1988-01-02"), person, 0},
		{"t", listed("ana.silva@shop.utopia|john.smith@shop.utopia"), `"n": 1`, Email},
		{"t", listed("getty@tty1.service|user@1000.service"), `"n": 1`, 0},
		{"t", listed("grow_at_home_ph|look_at_me|at_last|tea_time|far_away|big_sky|no_way|go_on"), `"n": 1`, 0},
		{"t", listed("Aug-62|Nov-50|May-75|Jun-65|Jan-71|Mar-41"), `"n": 1`, 0},
		{"t", listed("contacto.fr1@pastas.com.ar|contacto.fr2@pastas.com.ar"), `"n": 1`, 0},
		{"guests", listed("G0001|G0002|G0003"), `"id_type": "passport", "id_number": "X12345#"`, 0},
		{"patients", listed("PAT004211|PAT004212|PAT004213|PAT004214|PAT004215|PAT004216"), `"ward": 3`, 0},
		{"t", listed("Anna Smith/9781741515619|John Brown/9780306406157|Maria Lopez/9781741515619"), `"n": 1`, Name},
		{"t", drawnAs("1############")[:6], `"cvv": 123`, Card},
		{"t", drawnAs("10000000000000##"), `"cardType": "visa", "cvv": 123`, 0},
		{"weather", dates, `"rain": 3`, 0},
		{"people", dates, `"name": "Suki Ito"`, BirthDate},
		{"people", dates, `"name": "Suki Ito", "age": 3#`, 0},
		{"people", dates, `"name": "Suki Ito", "fodt": "1940-01-01"`, 0},
	} {
		checkKinds(t, c.collection, c.ids, c.fields, c.want)
	}
}

// Surrogate keys are not personal, whoever the documents are about.
func TestSurrogateKeysBesidePeople(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(9, 10))
	random := func(pattern, alphabet string) func(int) string {
		return func(int) string { return drawn(r, pattern, alphabet).Text() }
	}
	counted := func(format string, first int) func(int) string {
		return func(i int) string { return fmt.Sprintf(format, first+i) }
	}
	words := strings.Fields("quick guide cloud release notes pricing summer sale green tea review data setup launch")
	makers := []func(int) string{
		counted("%d", 1), counted("%d", 5_100_200), counted("%010d", 77), counted("%d", 4_000_000_001),
		counted("EMP-%05d", 1), counted("ORD-2024-%06d", 4711), counted("Customer %d", 1), counted("%d", 1_700_000_000),
		random("########-####-4###-a###-############", decimal+"abcdef"), random("########", decimal+"abcdef"),
		random("################################", decimal+"abcdef"), random("cus_##############", decimal+upper+lower),
		random("####################", decimal+upper+lower), random("c########################", decimal+lower),
		random("########", lower), random("######", lower+decimal), random("######", upper),
		random("SKU-###-###", upper),
		random("########", decimal), random("##########", decimal), random("1#################", decimal),
		func(i int) string { return fmt.Sprintf("%d-%02d-%02d", 2021+i%4, 1+i%12, 1+i%28) },
		func(i int) string { return fmt.Sprintf("Sun, %02d Jan 2023 16:%d:00 -0700", 1+i, 10+i) },
		func(i int) string { return words[i%14] + "-" + words[(i+3+i/14)%14] + "-" + words[(3*i+1)%14] },
	}
	for _, collection := range []string{"users", "customers", "orders", "entries"} {
		for _, id := range makers {
			var lines []string
			for i := range 25 {
				const doc = `{"_id": %q, "name": "Anna Berg", "email": "ab%d@example.org"}`
				lines = append(lines, fmt.Sprintf(doc, id(i), i))
			}
			if v := verdictOn(t, collection, lines...); v.Kinds != 0 {
				t.Errorf("%s %s: got %q", collection, lines[0], v.Evidence)
			}
		}
	}
}

func TestEncodedAddressBesideOtherMembers(t *testing.T) {
	for _, other := range []string{`1.5`, `""`, `"noreply@shop.com"`} {
		v := verdictOn(t, "entries", `{"_id": {"t": `+other+`, "k": "YW5uYS5zbWl0aEBnbWFpbC5jb20="}}`)
		if v.Kinds != Email {
			t.Errorf("beside %s: got %v", other, v.Kinds.Names())
		}
	}
}
