package kerberos

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"seqfs/internal/storage/internal/pb"
	"seqfs/seqfile/writable"
)

// A Token is a secret that a Hadoop server gave out, for its holder to show instead of a ticket.
type Token struct {
	Identifier, Password []byte
	Kind, Service        string
}

// String keeps the secret out of messages.
func (t Token) String() string { return t.Kind + " for " + t.Service }

// Encode returns the token as URLs and headers carry it. That is a secret.
func (t Token) Encode() string {
	var b []byte
	for _, field := range [][]byte{t.Identifier, t.Password, []byte(t.Kind), []byte(t.Service)} {
		b = append(writable.AppendVLong(b, int64(len(field))), field...)
	}
	return base64.RawURLEncoding.EncodeToString(b)
}

// tokenOf reads a TokenProto.
func tokenOf(m pb.Message) Token {
	return Token{Identifier: m.Get(1), Password: m.Get(2), Kind: m.Text(3), Service: m.Text(4)}
}

// FindToken returns a token from the files in HADOOP_TOKEN_FILE_LOCATION that has one of the kinds and is for one of
// the services, or nil. A service is "ha-hdfs:NAMESERVICE" or the like, or a host:port, which also stands for each of
// the host's addresses with that port. The files are read anew, since whatever started the process may replace them.
func FindToken(kinds, services []string) (*Token, error) {
	var tokens []Token
	for file := range strings.SplitSeq(os.Getenv("HADOOP_TOKEN_FILE_LOCATION"), ",") {
		if file = strings.TrimSpace(file); file == "" {
			continue
		}
		more, err := readTokens(file)
		if err != nil {
			return nil, errors.New("HADOOP_TOKEN_FILE_LOCATION: " + err.Error())
		}
		tokens = append(tokens, more...)
	}
	for _, kind := range kinds {
		for _, token := range tokens {
			if token.Kind == kind && slices.ContainsFunc(services, token.isFor) {
				return &token, nil
			}
		}
	}
	return nil, nil
}

func (t Token) isFor(service string) bool {
	if strings.EqualFold(t.Service, service) {
		return true
	}
	address, tokenPort, _ := net.SplitHostPort(t.Service)
	host, port, _ := net.SplitHostPort(service)
	if net.ParseIP(address) == nil || port != tokenPort {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTime)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host) // the connection will say why there are none
	return slices.Contains(addresses, address)
}

// readTokens reads a file of Hadoop's Credentials: "HDTS", and then either
//
//	00 | count | for each token: alias, identifier, password, kind, service | secret keys
//	01 | a CredentialsProto after its length
//
// In the first, the count is a vint, and each field is bytes after a vint of their length.
func readTokens(file string) (tokens []Token, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	malformed := fmt.Errorf("%s is not a Hadoop token file", file)
	if rest, ok := bytes.CutPrefix(data, []byte("HDTS\x01")); ok {
		all, _, err := pb.CutDelimited(rest)
		if err != nil {
			return nil, malformed
		}
		for _, entry := range all.All(1) {
			tokens = append(tokens, tokenOf(entry.Get(2)))
		}
		return tokens, nil
	}
	rest, ok := bytes.CutPrefix(data, []byte("HDTS\x00"))
	count, n := writable.ReadVLong(rest)
	if !ok || n <= 0 {
		return nil, malformed
	}
	rest = rest[n:]
	for range count {
		var fields [5][]byte
		for i := range fields {
			size, n := writable.ReadVLong(rest)
			if n <= 0 || size < 0 || size > int64(len(rest)-n) {
				return nil, malformed
			}
			fields[i], rest = rest[n:n+int(size)], rest[n+int(size):]
		}
		tokens = append(tokens, Token{fields[1], fields[2], string(fields[3]), string(fields[4])})
	}
	return tokens, nil
}
