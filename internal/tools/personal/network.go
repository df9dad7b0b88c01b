package personal

import (
	"net/netip"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/publicsuffix"
)

type emailPatterns struct{ address, at, dot, machine *regexp.Regexp }

var emailForms = sync.OnceValue(func() emailPatterns {
	return emailPatterns{
		address: regexp.MustCompile(`([\pL\d._%+'-]*[\pL\d_])@((?:[\pL\d-]+\.)+\pL{2,})(:\pL[\w-]*/)?`),
		at:      regexp.MustCompile(`(?i)[ _-]*[\[(]at[\])][ _-]*|_at_|-at-| at `),
		dot:     regexp.MustCompile(`(?i)[ _-]*[\[(]dot[\])][ _-]*|_dot_|-dot-| dot `),
		// The left side of a Message-ID or a calendar UID.
		machine: regexp.MustCompile(`[\da-fA-F-]{16}|\d{9}.*[.$]|[.$].*\d{9}|(\d+\pL+){4}`),
	}
})

const (
	// reservedDomains are endings that are in use but not in the public DNS.
	reservedDomains vocabulary = " example test invalid local localhost internal corp lan "
	roles           vocabulary = " info support sales admin noreply no-reply billing help contact office hello postmaster " +
		"abuse security alerts notifications team git root service marketing hr jobs press legal privacy webmaster "
)

// mailbox returns the left side of the e-mail address in text, if there is one.
func mailbox(text string) (local string, ok bool) {
	forms := emailForms()
	if !strings.Contains(text, "@") {
		if !strings.Contains(strings.ToLower(text), "at") {
			return "", false
		}
		text = forms.dot.ReplaceAllString(forms.at.ReplaceAllString(text, "@"), ".")
	}
	if !strings.Contains(text[strings.IndexByte(text, '@')+1:], ".") {
		text = strings.ReplaceAll(text, ",", ".") // as in keys that may not hold a dot
	}
	m := forms.address.FindStringSubmatch(text)
	if m == nil || m[3] != "" { // git@host:owner/repository
		return "", false
	}
	domain := strings.ToLower(m[2])
	ending := domain[strings.LastIndexByte(domain, '.')+1:]
	_, public := publicsuffix.PublicSuffix("example." + ending)
	scaledImage := len(domain) > 2 && isDigit(domain[0]) && domain[1:3] == "x."
	return m[1], (public || reservedDomains.has(ending)) && !scaledImage && !strings.HasSuffix(domain, ".gserviceaccount.com")
}

// emails claims the addresses of people, but not of roles or messages.
func (s *slot) emails() []claim {
	var addresses, hits []*part
	for _, p := range s.parts {
		local, ok := mailbox(p.text)
		if !ok {
			continue
		}
		addresses = append(addresses, p)
		if !roles.has(strings.ToLower(local)) && !emailForms().machine.MatchString(local) {
			hits = append(hits, p)
		}
	}
	if share(hits, addresses) < 0.4 {
		return nil
	}
	return claimIf(Email, addresses, 2*labelled, "they hold e-mail addresses")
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

// ips claims public IP addresses, unless they are servers', networks or version numbers.
func (s *slot) ips() []claim {
	var public, versions []*part
	dotted := where(s.parts, func(p *part) bool {
		addr, ok := parseIP(p.text)
		// Outside 2000::/3, groups of hex digits are hardware addresses or fingerprints.
		if ok && addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || addr.As16()[0]>>5 == 1) {
			public = append(public, p)
			if b := addr.AsSlice(); addr.Is4() && (b[0] <= 30 && b[1] <= 30 || b[1] == 0 && b[0] != 192 && b[0] != 203 || b[3] == 0) {
				versions = append(versions, p)
			}
		}
		return ok || strings.Count(p.text, ".") == 3 && allDigits(p.compact) || strings.Count(p.text, "-") == 3 && allDigits(p.compact)
	})
	if s.machines || calledThings(public) || share(public, dotted) < 0.3 || share(versions, public) > 0.5 && !s.about(IP) {
		return nil
	}
	return claimIf(IP, public, labelled, "they are public IP addresses")
}
