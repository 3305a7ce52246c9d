package servers

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// The realms of a KDC.
const (
	Realm        = "HADOOP.TEST" // of the servers and of alice
	TrustedRealm = "OFFICE.TEST" // of bob
)

// KDC is MIT's key distribution center, for Realm and TrustedRealm.
type KDC struct {
	dir     string
	process *exec.Cmd
}

// StartKDC starts a KDC that keeps its files in dir.
func StartKDC(dir string) (*KDC, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	k := &KDC{dir: dir}
	if err := errors.Join(os.MkdirAll(dir, 0o700), k.configure(address.String())); err != nil {
		return nil, err
	}
	trust := "addprinc -pw shared krbtgt/" + Realm + "@" + TrustedRealm
	err = errors.Join(
		k.createRealm(Realm, trust, k.withKeytab("hdfs", "hdfs/localhost"), k.withKeytab("hdfs", "HTTP/localhost"),
			k.withKeytab("alice", "alice"), "addprinc -randkey stranger/localhost"),
		k.createRealm(TrustedRealm, trust, k.withKeytab("bob", "bob")))
	if err != nil {
		return nil, err
	}
	k.process = k.command("krb5kdc", "-n", "-r", Realm, "-r", TrustedRealm)
	if err := k.process.Start(); err != nil {
		return nil, err
	}
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			return k, conn.Close()
		}
	}
	k.Close()
	return nil, errors.New("krb5kdc did not start")
}

func (k *KDC) configure(address string) error {
	client := "[libdefaults]\ndefault_realm = " + Realm + "\ndns_lookup_kdc = false\ndns_lookup_realm = false\n" +
		"udp_preference_limit = 1\n[realms]\n"
	server := fmt.Sprintf("[kdcdefaults]\nkdc_listen = %s\nkdc_tcp_listen = %[1]s\n"+
		"[logging]\ndefault = FILE:%s/log\n[realms]\n", address, k.dir)
	for _, realm := range []string{Realm, TrustedRealm} {
		client += fmt.Sprintf("%s = {\nkdc = %s\n}\n", realm, address)
		server += fmt.Sprintf("%s = {\ndatabase_name = %s\nkey_stash_file = %[2]s.stash\n}\n",
			realm, filepath.Join(k.dir, realm))
	}
	return errors.Join(os.WriteFile(k.Config(), []byte(client), 0o644),
		os.WriteFile(filepath.Join(k.dir, "kdc.conf"), []byte(server), 0o644))
}

// withKeytab returns the commands that add a principal, and put its keys in the keytab of a user.
func (k *KDC) withKeytab(user, principal string) string {
	return fmt.Sprintf("addprinc -randkey +requires_preauth %s\nktadd -k \"%s\" %[1]s", principal, k.Keytab(user))
}

func (k *KDC) createRealm(realm string, commands ...string) error {
	if err := run(k.command("kdb5_util", "-r", realm, "-P", "master", "create", "-s")); err != nil {
		return err
	}
	admin := k.command("kadmin.local", "-r", realm, "-p", "admin")
	admin.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return run(admin)
}

func (k *KDC) command(name string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(name); err != nil {
		name = "/usr/sbin/" + name // which only root has on PATH
	}
	cmd := command(name, args...)
	cmd.Env = append(cmd.Env, "KRB5_CONFIG="+k.Config(), "KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"))
	return cmd
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// Config returns the path of a krb5.conf for clients.
func (k *KDC) Config() string { return filepath.Join(k.dir, "krb5.conf") }

// Keytab returns the path of the keytab of "alice", "bob" or "hdfs".
func (k *KDC) Keytab(user string) string { return filepath.Join(k.dir, user+".keytab") }

// Kinit puts a ticket of alice or bob, which lasts for life, in a cache such as FILE:/path.
func (k *KDC) Kinit(user, cache string, life time.Duration) error {
	principal := map[string]string{"alice": "alice@" + Realm, "bob": "bob@" + TrustedRealm}[user]
	seconds := fmt.Sprint(life.Seconds(), "s")
	return run(k.command("kinit", "-k", "-t", k.Keytab(user), "-c", cache, "-l", seconds, principal))
}

// Close stops the KDC.
func (k *KDC) Close() { kill(k.process) }
