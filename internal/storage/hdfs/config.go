package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"strconv"
	"strings"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	krb "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"seqfs/internal/parallel"
)

const defaultNameNodePort = "8020"

// resolveAuthority returns authority, or if that is empty the authority of the default file system.
func resolveAuthority(conf hadoopconf.HadoopConf, authority string) (string, error) {
	if authority != "" {
		return authority, nil
	}
	defaultFS, err := url.Parse(strings.TrimSpace(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"])))
	if err != nil || defaultFS.Scheme != "hdfs" || defaultFS.Host == "" {
		return "", errors.New("fs.defaultFS is not an hdfs:// URL: set HADOOP_CONF_DIR, or name the NameNode in the URL")
	}
	return defaultFS.Host, nil
}

// nameNodes returns the addresses behind a nameservice, a host or a host:port.
func nameNodes(conf hadoopconf.HadoopConf, authority string) []string {
	if addresses := conf.NamenodesForNameservice(authority); addresses != nil {
		return addresses
	}
	host := url.URL{Host: authority}
	return []string{net.JoinHostPort(host.Hostname(), cmp.Or(host.Port(), defaultNameNodePort))}
}

// umask returns the permission bits that new files must lack.
func umask(conf hadoopconf.HadoopConf) (fs.FileMode, error) {
	const name = "fs.permissions.umask-mode"
	bits, err := strconv.ParseUint(strings.TrimSpace(cmp.Or(conf[name], "022")), 8, 9)
	if err != nil {
		return 0, fmt.Errorf("%s must be an octal number such as 022, not %q", name, conf[name])
	}
	return fs.FileMode(bits), nil
}

// logIn says in options who the user is. It reads the ticket cache anew, so a mount sees the tickets of a later kinit.
func logIn(options *gohdfs.ClientOptions) (err error) {
	if options.KerberosClient != nil {
		if options.KerberosClient, err = kerberosClient(); err != nil {
			return fmt.Errorf("the cluster needs a Kerberos ticket: %w", err)
		}
		return nil
	}
	if options.User = os.Getenv("HADOOP_USER_NAME"); options.User != "" {
		return nil
	}
	account, err := user.Current()
	if err != nil {
		return fmt.Errorf("set HADOOP_USER_NAME: %w", err)
	}
	options.User = account.Username
	return nil
}

func kerberosClient() (*krb.Client, error) {
	name := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	if kind, _, ok := strings.Cut(name, ":"); ok && kind != "FILE" && !strings.Contains(kind, "/") {
		return nil, fmt.Errorf("a %s: ticket cache cannot be read; set KRB5CCNAME=FILE:/some/path and run kinit", kind)
	}
	data, err := os.ReadFile(strings.TrimPrefix(name, "FILE:"))
	if err != nil {
		return nil, errors.New(err.Error() + "; run kinit") // not wrapped, or it would pass for a file missing from HDFS
	}
	var tickets credentials.CCache
	if parallel.Guard(func() error { return tickets.Unmarshal(data) }) != nil { // it panics on a short file
		return nil, fmt.Errorf("%s is not a ticket cache; run kinit", name)
	}
	conf, err := krbconfig.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, isIgnorable := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !isIgnorable {
		return nil, err
	}
	return krb.NewFromCCache(&tickets, conf)
}
