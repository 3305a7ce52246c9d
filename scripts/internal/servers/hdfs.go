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
	"strconv"
	"strings"
	"sync"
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

// HDFS is a Hadoop MiniDFSCluster: two NameNodes, of which the first starts active, and three DataNodes.
// Blocks hold 1 MiB and have three replicas. Clients that use Settings reach every node through a Proxy.
type HDFS struct {
	NameNodes []*Proxy
	DataNodes []*Proxy

	dataNodeCalls []*Proxy // the DataNodes' IPC ports
	dir           string
	process       *exec.Cmd

	mu       sync.Mutex
	commands io.Writer
	replies  *bufio.Reader
}

// StartHDFS starts a cluster that keeps its files in dir. Project is the path of scripts/cluster.
func StartHDFS(project, dir string, security Security) (*HDFS, error) {
	classPath, err := resolveClassPath(project, dir)
	if err != nil {
		return nil, err
	}
	kdc, err := freeAddress()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "cluster.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	h := &HDFS{dir: dir}
	h.process = command("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Djava.net.preferIPv4Stack=true", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED", "-cp", classPath,
		filepath.Join(project, "Cluster.java"), dir, Nameservice, dataNodeHost, string(security), strconv.Itoa(kdc.Port))
	h.process.Stderr = log
	if h.commands, err = h.process.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := h.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	h.replies = bufio.NewReader(replies)
	if err := h.process.Start(); err != nil {
		return nil, err
	}
	if err := h.connect(); err != nil {
		h.Close()
		output, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("start HDFS: %w\n%s", err, output)
	}
	return h, nil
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
	samePort := func(port string) string { return net.JoinHostPort(dataNodeHost, port) }
	if h.NameNodes, err = h.startProxies("namenode-ports", func(string) string { return anyPort }); err != nil {
		return err
	}
	if h.DataNodes, err = h.startProxies("datanode-ports", samePort); err != nil {
		return err
	}
	if h.dataNodeCalls, err = h.startProxies("datanode-ipc-ports", samePort); err != nil {
		return err
	}
	_, err = h.Do("write-client-conf", h.NameNodes[0].Addr(), h.NameNodes[1].Addr())
	return err
}

func (h *HDFS) startProxies(portsCommand string, address func(port string) string) (proxies []*Proxy, _ error) {
	ports, err := h.Do(portsCommand)
	if err != nil {
		return nil, err
	}
	for port := range strings.FieldsSeq(ports) {
		proxy, err := startProxy(address(port), net.JoinHostPort("127.0.0.1", port))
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
		"HADOOP_CONF_DIR=" + filepath.Join(h.dir, "conf"),
		"HADOOP_USER_NAME=alice",
		"KRB5_CONFIG=" + filepath.Join(h.dir, "conf", "krb5.conf"),
		"KRB5CCNAME=FILE:" + h.TicketCache(),
	}
}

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
	for _, proxy := range slices.Concat(h.NameNodes, h.DataNodes, h.dataNodeCalls) {
		proxy.Close()
	}
	kill(h.process)
}
