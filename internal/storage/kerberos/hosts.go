package kerberos

import (
	"context"
	"iter"
	"net"
	"slices"
	"strings"
	"time"
)

const lookupTime = 5 * time.Second

// hostNames yields what may stand for _HOST in the principal of a server at host, in lower case: its name as given, and
// then the canonical names of its addresses. It asks the resolver only if the first is not enough.
func hostNames(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		isAddress := net.ParseIP(host) != nil
		if !isAddress && !yield(normalize(host)) {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), lookupTime)
		defer cancel()
		addresses, _ := net.DefaultResolver.LookupHost(ctx, host) // with none, there are no other names
		for _, address := range addresses {
			names, _ := net.DefaultResolver.LookupAddr(ctx, address)
			for _, name := range names {
				// Whoever owns an address can give it any name, so the name must lead back to it.
				back, _ := net.DefaultResolver.LookupHost(ctx, name)
				if slices.Contains(back, address) && normalize(name) != normalize(host) && !yield(normalize(name)) {
					return
				}
			}
		}
		if isAddress {
			yield(host)
		}
	}
}

func normalize(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }
