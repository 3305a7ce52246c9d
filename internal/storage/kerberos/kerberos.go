// Package kerberos says who the user is to Hadoop's servers: by name, by a Kerberos ticket or by a delegation token.
//
// An error that matches ErrNoKDC is an outage. Any other is a refusal, and says what to do. None matches
// fs.ErrNotExist, or a missing ticket cache would pass for a file that is missing from the cluster.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/krberror"
)

// ErrNoKDC means that no key distribution center answered.
var ErrNoKDC = errors.New("no KDC answers")

// UserName returns who the user is to a cluster that asks for no proof.
func UserName() (string, error) {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name, nil
	}
	account, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("set HADOOP_USER_NAME: %w", err)
	}
	return account.Username, nil
}

// A Client holds the user's tickets. Destroy it after use.
type Client struct {
	*client.Client
	profile *profile
}

// NewClient reads krb5.conf, and logs in: with the keytab that the environment names, else from the ticket cache, else
// with the keytab that krb5.conf names.
func NewClient() (*Client, error) {
	p, err := loadProfile()
	if err != nil {
		return nil, err
	}
	c := &Client{profile: p}
	keytab := os.Getenv("KRB5_CLIENT_KTNAME")
	if keytab == "" {
		c.Client, err = fromCache(p)
		if keytab = p.fileName("default_client_keytab_name"); err == nil || !exists(strings.TrimPrefix(keytab, "FILE:")) {
			return c, err
		}
	}
	c.Client, err = fromKeytab(p, strings.TrimPrefix(keytab, "FILE:"))
	return c, err
}

// Reach gets a ticket for the server at host, whose principal is written as in Hadoop: NAME/INSTANCE, perhaps with
// @REALM, where the instance may be _HOST. It returns the instance.
func (c *Client) Reach(principal, host string) (string, error) {
	principal, realm, _ := strings.Cut(principal, "@")
	name, instance, _ := strings.Cut(principal, "/")
	instances := slices.Values([]string{instance})
	if instance == "_HOST" {
		instances = hostNames(host)
	}
	var unknown []string
	for instance := range instances {
		realm := cmp.Or(realm, c.profile.realmOf(instance), c.Credentials.Realm())
		c.Config.DomainRealm[instance] = realm // the library takes no realm with a name
		_, _, err := c.GetServiceTicket(name + "/" + instance)
		if err == nil {
			return instance, nil
		}
		full := name + "/" + instance + "@" + realm
		if !strings.Contains(err.Error(), "S_PRINCIPAL_UNKNOWN") {
			return "", fmt.Errorf("get a Kerberos ticket for %s: %w", full, explain(err))
		}
		if strings.Contains(err.Error(), "requesting for krbtgt/") {
			return "", fmt.Errorf("the realm of %s does not trust yours, %s", full, c.Credentials.Realm())
		}
		unknown = append(unknown, full)
	}
	return "", fmt.Errorf("the KDC knows no principal %s", strings.Join(unknown, " or "))
}

// explain picks the cause out of one of the library's errors, which hold their causes only as text.
func explain(err error) error {
	cause := err.Error()
	if failure, ok := errors.AsType[krberror.Krberror](err); ok {
		cause = failure.EText[len(failure.EText)-1]
	}
	if _, verdict, ok := strings.Cut(cause, "KRB Error: "); ok {
		return errors.New("the KDC refuses: " + verdict)
	}
	if strings.Contains(cause, "no KDC") || strings.Contains(cause, "any defined KDCs") ||
		strings.Contains(cause, "lookup _kerberos.") && strings.Contains(cause, "no such host") {
		return errors.New("neither krb5.conf nor DNS names a KDC for the realm: set KRB5_CONFIG")
	}
	if _, attempts, ok := strings.Cut(cause, "Attempts made with TCP ("); ok {
		overTCP, _, _ := strings.Cut(attempts, ") and then UDP")
		return fmt.Errorf("%w: %s", ErrNoKDC, strings.TrimPrefix(overTCP, "error sending to a KDC: "))
	}
	return errors.New(cause)
}
