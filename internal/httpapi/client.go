package httpapi

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// ClientAddress is what a client's failed sign-ins are counted against.
func ClientAddress(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

// behindProxies gives a request that came through trusted proxies the address of the client before them.
func behindProxies(trusted []netip.Prefix) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		if len(trusted) == 0 {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			client, _ := netip.ParseAddrPort(r.RemoteAddr)
			// Each proxy adds its own client at the end. What stands before the first stranger, that stranger may have made up.
			for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
				before, err := parseHop(strings.TrimSpace(hop))
				if err != nil || !slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(client.Addr().Unmap()) }) {
					break
				}
				client = before
			}
			r.RemoteAddr = client.String()
			next.ServeHTTP(w, r)
		})
	}
}

// parseHop takes an address with a port too, as Azure's gateway writes it.
func parseHop(hop string) (netip.AddrPort, error) {
	if address, err := netip.ParseAddr(hop); err == nil {
		return netip.AddrPortFrom(address, 0), nil
	}
	return netip.ParseAddrPort(hop)
}
