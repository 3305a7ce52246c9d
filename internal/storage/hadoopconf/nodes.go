package hadoopconf

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
)

// A Protocol is a way to speak to a NameNode.
type Protocol struct{ setting, defaultPort string }

// The protocols of hdfs://, webhdfs:// and swebhdfs://.
var (
	RPC   = Protocol{"dfs.namenode.rpc-address", "8020"}
	HTTP  = Protocol{"dfs.namenode.http-address", "9870"}
	HTTPS = Protocol{"dfs.namenode.https-address", "9871"}
)

// DefaultAuthority returns the authority of fs.defaultFS, which must have the given scheme.
func (c Conf) DefaultAuthority(scheme string) (string, error) {
	defaultFS, err := url.Parse(c.Get("fs.defaultFS"))
	if err != nil || defaultFS.Scheme != scheme || defaultFS.Host == "" {
		return "", errors.New("fs.defaultFS does not begin with " + scheme +
			"://: set HADOOP_CONF_DIR, or name the cluster in the URL")
	}
	return defaultFS.Host, nil
}

// Nameservice returns the nameservice that the authority of a URL names, or "" if it names a host. As in Hadoop, a port
// after the name of a pair of NameNodes means nothing.
func (c Conf) Nameservice(authority string) string {
	if name := hostOf(authority); c.Get("dfs.ha.namenodes."+name) != "" {
		return name
	}
	if slices.Contains(c.List("dfs.nameservices"), authority) && c.Get(RPC.setting+"."+authority) != "" {
		return authority
	}
	return ""
}

// NameNodes returns each host:port behind the authority of a URL: a nameservice, a host or a host:port.
func (c Conf) NameNodes(authority string, protocol Protocol) []string {
	nameservice := c.Nameservice(authority)
	if nameservice == "" {
		return []string{protocol.withPort(authority)}
	}
	var addresses []string
	for _, id := range c.List("dfs.ha.namenodes." + nameservice) {
		if address := c.address(protocol, "."+nameservice+"."+id); address != "" {
			addresses = append(addresses, address)
		}
	}
	if addresses == nil {
		return []string{cmp.Or(c.address(protocol, "."+nameservice), protocol.withPort(authority))}
	}
	return addresses
}

// address returns where the NameNode whose settings end in suffix listens. A missing or wildcard host is that of its
// RPC address. It is "" if there is none.
func (c Conf) address(protocol Protocol, suffix string) string {
	host, port, _ := net.SplitHostPort(protocol.withPort(c.Get(protocol.setting + suffix)))
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = hostOf(c.Get(RPC.setting + suffix))
	}
	if host == "" {
		return ""
	}
	return net.JoinHostPort(host, port)
}

// WebURL returns the webhdfs:// or swebhdfs:// URL, with no path, of the cluster at the authority of an hdfs:// URL.
// It is the second if the cluster is known to serve it, or if needsTLS is set.
func (c Conf) WebURL(authority string, needsTLS bool) string {
	scheme, protocol := "webhdfs://", HTTP
	if needsTLS || strings.Contains(strings.ToUpper(c.Get("dfs.http.policy")), "HTTPS") {
		scheme, protocol = "swebhdfs://", HTTPS
	}
	if nameservice := c.Nameservice(authority); nameservice != "" {
		return scheme + nameservice
	}
	_, port, _ := net.SplitHostPort(c.Get(protocol.setting))
	return scheme + net.JoinHostPort(hostOf(authority), cmp.Or(port, protocol.defaultPort))
}

func (p Protocol) withPort(address string) string {
	return net.JoinHostPort(hostOf(address), cmp.Or((&url.URL{Host: address}).Port(), p.defaultPort))
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }
