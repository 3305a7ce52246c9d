package servers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Nameservice is the name of a cluster, and the authority of its fs.defaultFS.
const Nameservice = "archives"

// dataNodeHost is the host name that DataNodes advertise. They listen on 127.0.0.1, which leaves the same ports of
// this address free for their proxies.
const dataNodeHost = "127.0.0.2"

// Security is how a cluster knows its users.
type Security string

// The kinds of Security.
const (
	Simple   Security = "simple"
	Kerberos Security = "kerberos" // with a KDC, and encrypted traffic to NameNodes and DataNodes
)

// HDFS is a Hadoop MiniDFSCluster: two NameNodes, of which the first starts active, four DataNodes and a key server.
// Blocks hold 1 MiB and have three replicas. Clients that use Settings reach every node through a Proxy.
type HDFS struct {
	NameNodes, DataNodes       []*Proxy
	WebNameNodes, WebDataNodes []*Proxy // WebHDFS
	TLSNameNodes, TLSDataNodes []*Proxy // WebHDFS over TLS, with Certificate
	DataNodeCalls              []*Proxy // the DataNodes' IPC ports
	KDC                        *KDC     // nil without Kerberos

	dir     string
	process *exec.Cmd

	mu       sync.Mutex
	commands io.Writer
	replies  *bufio.Reader
}

// StartHDFS starts a cluster that keeps its files in dir. Project is the path of scripts/cluster. Each of site is a
// NAME=VALUE that servers and clients share.
func StartHDFS(project, dir string, security Security, site ...string) (*HDFS, error) {
	h := &HDFS{dir: dir}
	if err := h.start(project, security, site); err != nil {
		h.Close()
		output, _ := os.ReadFile(filepath.Join(dir, "cluster.log"))
		return nil, fmt.Errorf("start HDFS: %w\n%s", err, output)
	}
	return h, nil
}

func (h *HDFS) start(project string, security Security, site []string) error {
	classPath, err := resolveClassPath(project, h.dir)
	if err != nil {
		return err
	}
	if err := os.Mkdir(h.ConfDir(), 0o755); err != nil {
		return err
	}
	keytab := ""
	if security == Kerberos {
		if h.KDC, err = StartKDC(filepath.Join(h.dir, "kdc")); err != nil {
			return err
		}
		if err := h.KDC.Kinit("alice", "FILE:"+h.TicketCache(), 10*time.Hour); err != nil {
			return err
		}
		keytab = h.KDC.Keytab("hdfs")
	}
	log, err := os.Create(filepath.Join(h.dir, "cluster.log"))
	if err != nil {
		return err
	}
	defer log.Close()

	h.process = command("java", append([]string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Djava.net.preferIPv4Stack=true", "-Djava.security.krb5.conf=" + h.krb5Conf(),
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
		"-cp", h.dir + ":" + classPath, filepath.Join(project, "Cluster.java"), h.dir, Nameservice, dataNodeHost, keytab,
	}, site...)...)
	h.process.Stderr = log
	if h.commands, err = h.process.StdinPipe(); err != nil {
		return err
	}
	replies, err := h.process.StdoutPipe()
	if err != nil {
		return err
	}
	h.replies = bufio.NewReader(replies)
	if err := h.process.Start(); err != nil {
		return err
	}
	return h.connect()
}

func resolveClassPath(project, dir string) (string, error) {
	file := filepath.Join(dir, "classpath")
	maven := exec.Command("mvn", "-q", "-B", "-f", project, "dependency:build-classpath", "-Dmdep.outputFile="+file)
	if output, err := maven.CombinedOutput(); err != nil {
		return "", fmt.Errorf("mvn: %w\n%s", err, output)
	}
	classPath, err := os.ReadFile(file)
	return string(classPath), err
}

// connect puts a proxy before each node, and has the cluster write a client configuration that names the proxies.
func (h *HDFS) connect() (err error) {
	for kind, proxies := range h.proxies() {
		if *proxies, err = h.startProxies(kind); err != nil {
			return err
		}
	}
	words := []string{"write-client-conf"}
	for _, proxy := range slices.Concat(h.NameNodes, h.WebNameNodes, h.TLSNameNodes) {
		words = append(words, proxy.Addr())
	}
	_, err = h.Do(words...)
	return err
}

// proxies maps the kinds of port that Cluster.java knows to their proxies.
func (h *HDFS) proxies() map[string]*[]*Proxy {
	return map[string]*[]*Proxy{
		"namenode": &h.NameNodes, "namenode-http": &h.WebNameNodes, "namenode-https": &h.TLSNameNodes,
		"datanode": &h.DataNodes, "datanode-http": &h.WebDataNodes, "datanode-https": &h.TLSDataNodes,
		"datanode-ipc": &h.DataNodeCalls,
	}
}

func (h *HDFS) startProxies(kind string) (proxies []*Proxy, _ error) {
	ports, err := h.Do("ports", kind)
	if err != nil {
		return nil, err
	}
	for port := range strings.FieldsSeq(ports) {
		address := anyPort
		if strings.HasPrefix(kind, "datanode") {
			address = net.JoinHostPort(dataNodeHost, port)
		}
		proxy, err := startProxy(address, net.JoinHostPort("127.0.0.1", port))
		if err != nil {
			return proxies, err
		}
		proxies = append(proxies, proxy)
	}
	return proxies, nil
}

// Settings returns the environment variables, for Isolate, that make a client the user "alice" of this cluster.
func (h *HDFS) Settings() []string {
	return []string{
		"HADOOP_CONF_DIR=" + h.ConfDir(),
		"HADOOP_USER_NAME=alice",
		"KRB5_CONFIG=" + h.krb5Conf(),
		"KRB5CCNAME=FILE:" + h.TicketCache(),
	}
}

func (h *HDFS) krb5Conf() string { return filepath.Join(h.dir, "kdc", "krb5.conf") }

// ConfDir returns the directory that holds the clients' core-site.xml.
func (h *HDFS) ConfDir() string { return filepath.Join(h.dir, "conf") }

// Certificate returns the path of the PEM file that clients must trust to use TLS.
func (h *HDFS) Certificate() string { return filepath.Join(h.ConfDir(), "certificate.pem") }

// TicketCache returns the path of the file that holds alice's ticket in a Kerberos cluster.
func (h *HDFS) TicketCache() string { return filepath.Join(h.dir, "conf", "tickets") }

// Do runs one of the commands that Cluster.java lists, and returns its answer.
func (h *HDFS) Do(words ...string) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, err := fmt.Fprintln(h.commands, strings.Join(words, "\t")); err != nil {
		return "", err
	}
	reply, err := h.replies.ReadString('\n')
	if err != nil {
		return "", errors.New("the cluster has exited")
	}
	answer, ok := strings.CutPrefix(strings.TrimSuffix(reply, "\n"), "ok ")
	if !ok {
		return "", fmt.Errorf("%s: %s", strings.Join(words, " "), answer)
	}
	return answer, nil
}

// Close stops the cluster and its proxies.
func (h *HDFS) Close() {
	for _, proxies := range h.proxies() {
		for _, proxy := range *proxies {
			proxy.Close()
		}
	}
	if h.process != nil && h.process.Process != nil {
		kill(h.process)
	}
	if h.KDC != nil {
		h.KDC.Close()
	}
}
