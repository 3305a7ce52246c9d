package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"seqfs/internal/parallel"
)

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// cacheFile returns the file that holds the user's tickets.
func cacheFile(p *profile) (string, error) {
	usual, chosen := fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()), os.Getenv("KRB5CCNAME")
	name := cmp.Or(chosen, p.fileName("default_ccache_name"), usual)
	switch kind, rest, hasKind := strings.Cut(name, ":"); {
	case !hasKind || strings.Contains(kind, "/"):
		return name, nil
	case kind == "FILE":
		return rest, nil
	case kind == "DIR" && strings.HasPrefix(rest, ":"):
		return rest[1:], nil
	case kind == "DIR":
		primary, _ := os.ReadFile(filepath.Join(rest, "primary"))
		return filepath.Join(rest, cmp.Or(strings.TrimSpace(string(primary)), "tkt")), nil
	case chosen == "" && exists(usual): // where Hadoop looks, whatever krb5.conf says
		return usual, nil
	default:
		return "", fmt.Errorf("a %s: ticket cache cannot be read; set KRB5CCNAME=FILE:/some/path and run kinit", kind)
	}
}

func fromCache(p *profile) (*client.Client, error) {
	file, err := cacheFile(p)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("no Kerberos ticket: %s; run kinit, or set KRB5_CLIENT_KTNAME", err.Error())
	}
	var cache credentials.CCache
	if parallel.Guard(func() error { return cache.Unmarshal(data) }) != nil { // it panics on a short file
		return nil, fmt.Errorf("%s is not a Kerberos ticket cache; run kinit", file)
	}
	name, realm := cache.GetClientPrincipalName().PrincipalNameString(), cache.GetClientRealm()
	var end time.Time
	for _, entry := range cache.GetEntries() {
		if entry.Server.PrincipalName.PrincipalNameString() == "krbtgt/"+realm && entry.EndTime.After(end) {
			end, cache.Credentials = entry.EndTime, []*credentials.Credential{entry} // the library takes the first
		}
	}
	if end.IsZero() {
		return nil, fmt.Errorf("%s holds no ticket-granting ticket; run kinit", file)
	}
	if time.Now().After(end) {
		return nil, fmt.Errorf("the Kerberos ticket of %s@%s expired at %s; run kinit, or set KRB5_CLIENT_KTNAME",
			name, realm, end.Local().Format(time.DateTime))
	}
	return client.NewFromCCache(&cache, p.forLibrary())
}

// fromKeytab logs in as the first principal of a keytab, as MIT Kerberos does.
func fromKeytab(p *profile, file string) (*client.Client, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, errors.New("read the keytab: " + err.Error())
	}
	keys := keytab.New()
	if parallel.Guard(func() error { return keys.Unmarshal(data) }) != nil || len(keys.Entries) == 0 {
		return nil, fmt.Errorf("%s is not a keytab", file) // the library's error would quote the keys
	}
	who, conf := keys.Entries[0].Principal, p.forLibrary()
	name := strings.Join(who.Components, "/")
	holder := client.NewWithKeytab(name, who.Realm, keys, conf, client.DisablePAFXFAST(true))
	defaults := &conf.LibDefaults
	defaults.DefaultTktEnctypeIDs = slices.DeleteFunc(defaults.DefaultTktEnctypeIDs, func(id int32) bool {
		_, _, err := keys.GetEncryptionKey(holder.Credentials.CName(), who.Realm, 0, id)
		return err != nil
	})
	if len(defaults.DefaultTktEnctypeIDs) == 0 {
		return nil, fmt.Errorf("%s holds no AES key for %s that krb5.conf permits", file, who)
	}
	if err := holder.Login(); err != nil {
		return nil, fmt.Errorf("log in as %s with %s: %w", who, file, explain(err))
	}
	return holder, nil
}
