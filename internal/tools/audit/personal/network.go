package personal

import (
	"encoding/hex"
	"math/big"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/publicsuffix"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

type emailPatterns struct{ address, at, dot, flattened, machine *regexp.Regexp }

var emailForms = sync.OnceValue(func() emailPatterns {
	return emailPatterns{
		address: regexp.MustCompile(`([\pL\d._%+'-]*[\pL\d_])@((?:[\pL\d-]+\.)+\pL{2,})(:\pL[\w-]*/)?`),
		at:      regexp.MustCompile(`(?i)[ _-]*[\[(]at[\])][ _-]*|_at_|-at-| at `),
		dot:     regexp.MustCompile(`(?i)[ _-]*[\[(]dot[\])][ _-]*|_dot_|-dot-| dot `),
		// With no @, only the domain of a well-known provider tells an address from a host.
		flattened: regexp.MustCompile(`(?i)[_-]((gmail|googlemail|yahoo|hotmail|outlook|icloud|aol|` +
			`protonmail|gmx|yandex)([._,-][a-z]{2,3}){1,2})$`),
		// The left side of a Message-ID or a calendar UID.
		machine: regexp.MustCompile(`[\da-fA-F-]{16}|\d{9}.*[.$]|[.$].*\d{9}|(\d+\pL+){4}|(\p{Ll}\p{Lu}[\pL\d]*){2}`),
	}
})

const (
	// reservedDomains are endings that are in use but not in the public DNS.
	reservedDomains lexicon.List = " example test invalid local localhost internal corp lan "
	// chatDomains follow a telephone number in WhatsApp's ids.
	chatDomains lexicon.List = " s.whatsapp.net c.us g.us "
	roles       lexicon.List = " info support sales admin noreply no-reply billing help contact office hello " +
		"postmaster abuse security alerts notifications team git root service marketing hr jobs press legal privacy " +
		"webmaster enquiries inquiries orders booking bookings reservations reception accounts careers " +
		"order events cs contacto contato kontakt ventas vendas "
)

// withAtSign restores the @ of an address that was respelled to suit a key, or returns "".
func withAtSign(text string) string {
	forms := emailForms()
	if strings.Contains(text, "@") {
		return text
	}
	if forms.at.MatchString(text) {
		return forms.dot.ReplaceAllString(forms.at.ReplaceAllString(text, "@"), ".")
	}
	if m := forms.flattened.FindStringSubmatchIndex(text); m != nil {
		return text[:m[0]] + "@" + strings.ReplaceAll(text[m[2]:], "-", ".")
	}
	return ""
}

// mailbox returns the left side of the e-mail address in a part, if there is one.
func mailbox(p *part) (local string, ok bool) {
	if isOpaque(p.text) {
		return "", false
	}
	text := withAtSign(p.text)
	if !strings.Contains(text[strings.IndexByte(text, '@')+1:], ".") {
		// as in keys that may not hold a dot
		text = strings.NewReplacer(",", ".", "_", ".", "\uff0e", ".").Replace(text)
	}
	m := emailForms().address.FindStringSubmatch(text)
	if m == nil || m[3] != "" { // git@host:owner/repository
		return "", false
	}
	domain := strings.ToLower(m[2])
	ending := domain[strings.LastIndexByte(domain, '.')+1:]
	_, public := publicsuffix.PublicSuffix("example." + ending)
	number, dialled := strings.CutPrefix(m[1], "+")
	dialled = dialled || strings.HasPrefix(text, "sip:") || p.prefix == "sip"
	if chatDomains.Has(domain) || dialled && allDigits(number) {
		return "", false
	}
	scaledImage := len(domain) > 2 && isDigit(domain[0]) && domain[1:3] == "x."
	// Under an ending that does not exist, only a person's name tells an address from getty@tty1.service.
	exists := public || reservedDomains.Has(ending)
	ofService := strings.HasSuffix(domain, ".gserviceaccount.com") || strings.HasSuffix(domain, ".windows.net")
	return m[1], (exists || isListedName(m[1])) && !scaledImage && !ofService
}

func isPieceOfAddress(p *part, r row) bool {
	return slices.ContainsFunc(r.id, func(whole leaf) bool {
		return strings.Contains(whole.text, p.text) && emailForms().address.FindString(whole.text) == whole.text
	})
}

// emails finds the addresses of people, but not of roles or messages.
func (s *subcolumn) emails(rows []row) []match {
	var addresses, hits []*part
	var likeNames float64
	for _, p := range s.parts {
		local, ok := mailbox(p)
		if !ok || s.depth > 0 && isPieceOfAddress(p, rows[p.row]) { // The whole of that has been judged.
			continue
		}
		addresses = append(addresses, p)
		role, _, _ := strings.Cut(strings.ToLower(local), ".")
		if !roles.Has(role) && !emailForms().machine.MatchString(local) {
			hits = append(hits, p)
			likeNames += meanSpelling(lexicon.Words(local)).name
		}
	}
	// The mailboxes of shops and committees are named after them.
	const fewest, ofBodies = 5, 0.4
	areOfBodies := s.places && len(addresses) >= fewest && likeNames < ofBodies*float64(len(addresses))
	if share(hits, addresses) < 0.4 || areOfBodies {
		return nil
	}
	found := matchIf(Email, addresses, 2*labelled, "they hold e-mail addresses")
	if slices.ContainsFunc(addresses, func(p *part) bool { return strings.Contains(p.text, "@") }) {
		return found
	}
	return byLikeness(found) // Slugs have _at_ in them too.
}

func parseIP(text string) (netip.Addr, bool) {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap(), true
	}
	if !strings.ContainsAny(text, ".:") && strings.Count(text, "_")+strings.Count(text, "-") == 3 {
		text = strings.NewReplacer("_", ".", "-", ".").Replace(text)
	}
	addr, err := netip.ParseAddr(text)
	return addr.Unmap(), err == nil
}

// isPublicIP reports whether a part is an address on the Internet.
func isPublicIP(p *part) bool {
	addr, ok := parseIP(p.text)
	// Eight groups of two hex digits are a hardware address.
	hardware := len(p.text) == len("00:00:00:00:00:00:00:00") && strings.Count(p.text, ":") == 7
	return ok && addr.IsGlobalUnicast() && !addr.IsPrivate() && !hardware && countDigits(p.text) >= 4
}

// isNetwork reports whether text is a block of IPv4 addresses, with a mask or from one to another.
func isNetwork(text string) bool {
	if strings.Count(text, ".") < 3 {
		return false
	}
	if block, err := netip.ParsePrefix(text); err == nil {
		return !block.IsSingleIP() && block == block.Masked()
	}
	const widest = 12 // bits. Addresses that are further apart are the ends of a connection.
	from, to, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "-")
	first, _ := netip.ParseAddr(from)
	last, _ := netip.ParseAddr(to)
	return netip.PrefixFrom(first, widest).Contains(last)
}

// areVersions reports whether addresses are networks, or begin with the small
// numbers of versions, where visitors' addresses use the whole of each byte.
func areVersions(addresses []*part) bool {
	var tiny, small int
	starts := map[[2]byte]bool{}
	for _, p := range addresses {
		if addr, _ := parseIP(p.text); addr.Is4() {
			b := addr.As4()
			starts[[2]byte(b[:])] = true
			forDocumentation := b[0] == 192 || b[0] == 203
			if b[0] <= 30 && b[1] <= 30 || b[1] == 0 && !forDocumentation || b[3] == 0 {
				tiny++
			}
			if b[1] < 100 {
				small++
			}
		}
	}
	const manyStarts = 10
	return 2*tiny > len(addresses) || small == len(addresses) && len(starts) >= manyStarts
}

// packedIPs finds the numbers and bytes that spell a public address in a field of their document.
func (s *subcolumn) packedIPs(rows []row) []match {
	if s.machines {
		return nil
	}
	hits := where(s.parts, func(p *part) bool {
		return slices.ContainsFunc(rows[p.row].fields, func(f leaf) bool {
			addr, err := netip.ParseAddr(f.text)
			if err != nil || !isPublicIP(&part{leaf: f}) {
				return false
			}
			packed := addr.AsSlice()
			return strings.EqualFold(p.compact, hex.EncodeToString(packed)) ||
				p.compact == new(big.Int).SetBytes(packed).String()
		})
	})
	return matchIf(IP, hits, labelled, "they are the IP address in a field of their document, as a number")
}

// ips finds public IP addresses, unless they are servers', networks or version numbers.
func (s *subcolumn) ips() []match {
	public := where(s.parts, isPublicIP)
	fourNumbers := where(s.parts, func(p *part) bool {
		return allDigits(p.compact) && (strings.Count(p.text, ".") == 3 || strings.Count(p.text, "-") == 3)
	})
	const ofRanges lexicon.List = " startip ipstart endip ipend ipfrom ipto cidr netmask "
	if s.machines || ofRanges.Mentions(s.fields) || calledThings(public) || share(public, fourNumbers) < 0.3 ||
		areVersions(public) && !s.about(IP) {
		return nil
	}
	return matchIf(IP, public, labelled, "they are public IP addresses")
}
