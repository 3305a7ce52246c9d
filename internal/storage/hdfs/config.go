package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"unicode"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/kerberos"
)

// The protections that Hadoop's settings name, weakest first, and what SASL calls them.
var (
	protections = []string{"authentication", "integrity", "privacy"}
	saslNames   = map[string]string{"authentication": "auth", "integrity": "auth-int", "privacy": "auth-conf"}
)

// A site is a cluster as the Hadoop configuration describes it.
type site struct {
	conf      hadoopconf.Conf
	authority string
	nameNodes []string
}

func newSite(conf hadoopconf.Conf, authority string) (_ site, err error) {
	if authority == "" {
		if authority, err = conf.DefaultAuthority("hdfs"); err != nil {
			return site{}, err
		}
	}
	return site{conf, cmp.Or(conf.Nameservice(authority), authority), conf.NameNodes(authority, hadoopconf.RPC)}, nil
}

// accepted returns the protections that a setting allows, best liked first.
func (s site) accepted(setting, fallback string) ([]string, error) {
	list := strings.FieldsFunc(strings.ToLower(s.conf.GetOr(setting, fallback)), func(r rune) bool {
		return r == ',' || unicode.IsSpace(r)
	})
	for _, protection := range list {
		if !slices.Contains(protections, protection) {
			return nil, fmt.Errorf("%s must list some of %s, not %q", setting, strings.Join(protections, ", "), protection)
		}
	}
	return list, nil
}

// checkRPCProtection fails unless Hadoop's client would send its calls unprotected to a NameNode that offers these SASL
// protections. The library can send them no other way.
func (s site) checkRPCProtection(offered []string) error {
	accepted, err := s.accepted("hadoop.rpc.protection", "authentication")
	if err != nil {
		return err
	}
	common := slices.IndexFunc(accepted, func(p string) bool { return slices.Contains(offered, saslNames[p]) })
	if common < 0 || accepted[common] != "authentication" {
		return errProtectedRPC
	}
	return nil
}

// options returns the library's options, all but who the user is and how to dial.
func (s site) options(isSecure bool) (gohdfs.ClientOptions, error) {
	options := gohdfs.ClientOptions{UseDatanodeHostname: s.conf.Bool("dfs.client.use.datanode.hostname")}
	if s.conf.Bool("dfs.encrypt.data.transfer") {
		options.DataTransferProtection = gohdfs.DataTransferProtectionPrivacy
	}
	if !isSecure {
		return options, nil
	}
	if list, _ := s.accepted("hadoop.rpc.protection", "authentication"); !slices.Contains(list, "authentication") {
		return options, s.checkRPCProtection(nil)
	}
	accepted, err := s.accepted("dfs.data.transfer.protection", "")
	// The library takes the first protection that a DataNode offers, unless that is weaker than this one.
	weakest := slices.IndexFunc(protections, func(p string) bool { return slices.Contains(accepted, p) })
	if weakest >= 0 && options.DataTransferProtection == "" {
		options.DataTransferProtection, options.SkipSaslForPrivilegedDatanodePorts = protections[weakest], true
	}
	return options, err
}

// A login is a user's way into a cluster.
type login struct {
	gohdfs.ClientOptions
	// addresses maps each of Addresses to where its NameNode is. The library puts the host of the first in the place of
	// _HOST, so that must be the canonical name.
	addresses map[string]string
	excluded  error // why a NameNode is missing from them, if one is
}

// logIn reads the token file or the tickets anew, so that a mount outlives any one of them.
func (s site) logIn(nameNodes []string) (l login, err error) {
	token, err := kerberos.FindToken([]string{gohdfs.HDFSDelegationTokenKind},
		append([]string{"ha-hdfs:" + s.authority}, nameNodes...))
	if err != nil {
		return l, err
	}
	if l.ClientOptions, err = s.options(token != nil || s.conf.IsSecure()); err != nil {
		return l, err
	}
	switch {
	case token != nil:
		l.Addresses, l.Token = nameNodes, (*gohdfs.Token)(token)
	case s.conf.IsSecure():
		err = l.useKerberos(s.conf.Get("dfs.namenode.kerberos.principal"), nameNodes)
	default:
		l.Addresses = nameNodes
		l.User, err = kerberos.UserName()
	}
	return l, err
}

func (l *login) useKerberos(principal string, nameNodes []string) error {
	if !strings.Contains(principal, "/") {
		return errors.New("set dfs.namenode.kerberos.principal to the NameNodes' principal, such as nn/_HOST@REALM")
	}
	client, err := kerberos.NewClient()
	if err != nil {
		return err
	}
	l.addresses = map[string]string{}
	for _, address := range nameNodes {
		host, port, _ := net.SplitHostPort(address)
		instance, err := client.Reach(principal, host)
		if err != nil {
			l.excluded = err
			if errors.Is(err, kerberos.ErrNoKDC) {
				break
			}
			continue
		}
		if strings.Contains(principal, "/_HOST") {
			host = instance
		}
		l.Addresses = append(l.Addresses, net.JoinHostPort(host, port))
		l.addresses[net.JoinHostPort(host, port)] = address
	}
	if l.Addresses == nil {
		client.Destroy()
		return l.excluded
	}
	l.KerberosClient = client.Client
	l.KerberosServicePrincipleName, _, _ = strings.Cut(principal, "@")
	return nil
}
