package servers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A Gateway is Hadoop's HttpFS server.
type Gateway struct {
	Addr string

	process *exec.Cmd
}

// StartGateway puts a gateway, with its files in dir, before a cluster that has no Kerberos.
func (h *HDFS) StartGateway(dir string) (*Gateway, error) {
	classPath, err := os.ReadFile(filepath.Join(h.dir, "classpath"))
	if err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	if err := h.configureGateway(dir, address); err != nil {
		return nil, err
	}
	args := []string{"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"--add-opens=java.base/java.lang=ALL-UNNAMED"}
	for _, kind := range []string{"home", "config", "log", "temp"} {
		args = append(args, "-Dhttpfs."+kind+".dir="+dir)
	}
	g := &Gateway{Addr: address.String(), process: command("java", append(args, "-cp", dir+":"+string(classPath),
		"org.apache.hadoop.fs.http.server.HttpFSServerWebServer")...)}
	g.process.Env = append(g.process.Env, "HADOOP_USER_NAME=httpfs")
	var log bytes.Buffer
	g.process.Stdout, g.process.Stderr = &log, &log
	if err := g.process.Start(); err != nil {
		return nil, err
	}
	ask := func() (*http.Response, error) { return http.Get("http://" + g.Addr + "/webhdfs/v1/") }
	reply, err := backoff.Retry(context.Background(), ask,
		backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
	if err != nil {
		g.Close()
		return nil, fmt.Errorf("start HttpFS: %w\n%s", err, &log)
	}
	return g, reply.Body.Close()
}

func (h *HDFS) configureGateway(dir string, address *net.TCPAddr) error {
	write := func(file string, settings map[string]any) error {
		site := "<configuration>"
		for name, value := range settings {
			site += fmt.Sprintf("<property><name>%s</name><value>%v</value></property>", name, value)
		}
		return os.WriteFile(filepath.Join(dir, file), []byte(site+"</configuration>"), 0o644)
	}
	const failover = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
	return errors.Join(
		os.Symlink(filepath.Join(h.ConfDir(), "core-site.xml"), filepath.Join(dir, "core-site.xml")),
		write("hdfs-site.xml", map[string]any{"dfs.client.failover.proxy.provider." + Nameservice: failover}),
		write("httpfs-site.xml", map[string]any{
			"httpfs.http.hostname": address.IP, "httpfs.http.port": address.Port, "hadoop.http.temp.dir": dir + "/web",
		}))
}

// Close stops the gateway.
func (g *Gateway) Close() { kill(g.process) }
