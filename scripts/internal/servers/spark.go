package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// SparkJob prepares a run of PipeJob.java, with Spark on loopback and its files in dir. Project is the path of
// scripts/spark. The tasks inherit this process's environment, but no settings of Spark's.
func SparkJob(project, dir string, args ...string) (*exec.Cmd, error) {
	classPath, err := resolveClassPath(project, dir)
	if err != nil {
		return nil, err
	}
	// Workers start their executors from an installation, of which they need only the jars.
	jars := filepath.Join(dir, "jars")
	if err := os.Mkdir(jars, 0o755); err != nil {
		return nil, err
	}
	for _, jar := range filepath.SplitList(classPath) {
		if err := os.Symlink(jar, filepath.Join(jars, filepath.Base(jar))); err != nil {
			return nil, err
		}
	}
	job := exec.Command("java", append([]string{
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=" + dir,
		"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "-cp", classPath, filepath.Join(project, "PipeJob.java"),
	}, args...)...)
	job.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SPARK_") })
	job.Env = append(job.Env, "SPARK_HOME="+dir, "SPARK_SCALA_VERSION=2.12",
		"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1")
	return job, nil
}
