package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

// guard is a transport that reaches only the public internet, and what the team allows.
// Each redirect is a new request, so it is checked too.
type guard struct {
	hosts  []string
	ranges []netip.Prefix

	proxy           func(*http.Request) (*url.URL, error)
	direct, proxied *http.Transport
}

func newGuard(allow []string, proxy func(*http.Request) (*url.URL, error)) (*guard, error) {
	g := &guard{proxy: proxy}
	for _, entry := range allow {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			g.ranges = append(g.ranges, prefix)
		} else if addr, err := netip.ParseAddr(entry); err == nil {
			g.ranges = append(g.ranges, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if entry != "" && !strings.ContainsAny(entry, "/:*@ ") {
			g.hosts = append(g.hosts, canonical(entry))
		} else {
			return nil, fmt.Errorf("web.allow: %q is not a host name, an address or a range such as 10.0.0.0/8; leave out any scheme, port or *", entry)
		}
	}
	g.direct = &http.Transport{DialContext: g.dial, ForceAttemptHTTP2: true, DisableKeepAlives: true}
	g.proxied = &http.Transport{Proxy: proxy, DisableKeepAlives: true}
	return g, nil
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	proxy, err := g.proxy(req)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return g.direct.RoundTrip(req)
	}
	// The proxy dials, so the best that can be done is to look the name up first.
	if host := req.URL.Hostname(); !slices.Contains(g.hosts, canonical(host)) {
		addrs, err := net.DefaultResolver.LookupNetIP(req.Context(), "ip", host)
		if err != nil {
			return nil, fmt.Errorf("can't tell whether the address is public: %w; add the host to web.allow in the team file to fetch it anyway", err)
		}
		for _, addr := range addrs {
			if err := g.check(addr); err != nil {
				return nil, err
			}
		}
	}
	return g.proxied.RoundTrip(req)
}

// dial checks the very address that is about to be connected to, so no DNS answer can slip past.
func (g *guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	if host, _, _ := net.SplitHostPort(address); !slices.Contains(g.hosts, canonical(host)) {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return g.check(target.Addr())
		}
	}
	return dialer.DialContext(ctx, network, address)
}

func (g *guard) check(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	if public(addr) || slices.ContainsFunc(g.ranges, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return nil
	}
	return fmt.Errorf("%s is not a public address; to fetch it, add the host or its range to web.allow in the team file", addr)
}

// reserved are the unicast ranges, beyond the private ones, that are not the public internet.
var reserved = []string{
	"0.0.0.0/8", "240.0.0.0/4", "192.0.0.0/24", "192.88.99.0/24",
	"100.64.0.0/10",                                                                   // carrier NAT, and many VPNs
	"168.63.129.16/32",                                                                // Azure's host services
	"198.18.0.0/15",                                                                   // benchmarking
	"2001::/23",                                                                       // Teredo, and other protocols' own
	"2002::/16",                                                                       // 6to4, which wraps any IPv4 address
	"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
}

func public(addr netip.Addr) bool {
	in := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) }
	if in("64:ff9b::/96") { // NAT64 leads to the IPv4 address in its last four bytes
		return public(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])))
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || in("2000::/3")) && !slices.ContainsFunc(reserved, in)
}
