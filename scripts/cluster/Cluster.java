import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.ha.HATestUtil;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.minikdc.MiniKdc;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;
import org.apache.kerby.kerberos.kerb.client.KrbClient;

/**
 * A real HDFS cluster on loopback, driven by scripts/internal/servers.
 *
 * <p>Arguments: DIR NAMESERVICE DATANODE_HOST simple|kerberos KDC_PORT. Each line of standard input is a command of
 * {@link #run}, with TABs between its words. Each is answered with "ok ANSWER" or "failed CAUSE". The cluster ends with
 * its input.
 */
public final class Cluster {
  private static final String LOOPBACK = "127.0.0.1";
  private static final String ERASURE_CODE = "XOR-2-1-1024k";

  private final File dir;
  private final File clientDir;
  private final String nameservice;
  /** The settings that servers and clients share. */
  private final Configuration site = new Configuration(false);
  private final Configuration conf = new Configuration();
  private final Map<String, FSDataOutputStream> openFiles = new HashMap<>();
  private MiniDFSCluster cluster;
  private DistributedFileSystem fs;
  private int active;

  private Cluster(File dir, String nameservice) throws Exception {
    this.dir = dir;
    this.clientDir = Files.createDirectory(dir.toPath().resolve("conf")).toFile();
    this.nameservice = nameservice;
  }

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    try {
      Cluster cluster = new Cluster(new File(args[0]), args[1]);
      if (args[3].equals("kerberos")) {
        cluster.startKdc(args[4]);
      }
      cluster.startHdfs(args[2]);
      BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line; (line = commands.readLine()) != null; ) {
        try {
          replies.println("ok " + cluster.run(line.split("\t")));
        } catch (Exception e) {
          replies.println("failed " + e.toString().replace('\n', ' '));
        }
      }
    } catch (Throwable e) {
      e.printStackTrace();
    } finally {
      Runtime.getRuntime().halt(0); // the nodes' threads would keep the JVM alive
    }
  }

  private String run(String[] words) throws Exception {
    switch (words[0]) {
      case "namenode-ports" -> {
        return cluster.getNameNodePort(0) + " " + cluster.getNameNodePort(1);
      }
      case "datanode-ports" -> {
        return dataNodePorts(DataNode::getXferPort);
      }
      case "datanode-ipc-ports" -> {
        return dataNodePorts(DataNode::getIpcPort);
      }
      case "active-namenode" -> {
        return Integer.toString(active);
      }
      case "write-client-conf" -> writeClientConf(words[1], words[2]);
      case "write-job" -> writeJob(words[1]);
      case "fs" -> shell(words[1], Arrays.copyOfRange(words, 2, words.length));
      case "flush" -> flush(words[1], words[2]);
      case "erasure-code" -> {
        fs.enableErasureCodingPolicy(ERASURE_CODE);
        fs.setErasureCodingPolicy(new Path(words[1]), ERASURE_CODE);
      }
      case "fail-over" -> {
        cluster.transitionToStandby(active);
        active = 1 - active;
        cluster.transitionToActive(active);
      }
      case "stop-datanode" -> cluster.stopDataNode(Integer.parseInt(words[1]));
      default -> throw new IllegalArgumentException("unknown command");
    }
    return "";
  }

  /** Starts a KDC, turns security on, and leaves a krb5.conf and a ticket cache for the user alice. */
  private void startKdc(String port) throws Exception {
    Properties properties = MiniKdc.createConf();
    properties.setProperty(MiniKdc.KDC_BIND_ADDRESS, LOOPBACK);
    properties.setProperty(MiniKdc.KDC_PORT, port);
    MiniKdc kdc = new MiniKdc(properties, new File(dir, "kdc"));
    kdc.start();
    File keytab = new File(dir, "keytab");
    kdc.createPrincipal(keytab, "hdfs/localhost", "HTTP/localhost", "alice");
    Files.copy(kdc.getKrb5conf().toPath(), new File(clientDir, "krb5.conf").toPath());

    KrbClient kinit = new KrbClient(kdc.getKrb5conf().getParentFile());
    kinit.setKdcHost(LOOPBACK);
    kinit.setKdcTcpPort(kdc.getPort());
    kinit.setAllowUdp(false);
    kinit.init();
    kinit.storeTicket(kinit.requestTgt("alice@" + kdc.getRealm(), keytab), new File(clientDir, "tickets"));

    site.set("hadoop.security.authentication", "kerberos");
    site.set("hadoop.rpc.protection", "privacy");
    site.set("dfs.data.transfer.protection", "privacy");
    site.set("dfs.encrypt.data.transfer.cipher.suites", "AES/CTR/NoPadding");
    for (String node : List.of("namenode", "datanode")) {
      site.set("dfs." + node + ".kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
      conf.set("dfs." + node + ".keytab.file", keytab.getPath());
    }
    conf.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@" + kdc.getRealm());
    conf.setBoolean("dfs.block.access.token.enable", true);
    conf.setBoolean("ignore.secure.ports.for.testing", true);
  }

  private void startHdfs(String dataNodeHost) throws Exception {
    site.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    conf.setLong("dfs.blocksize", 1 << 20);
    conf.setInt("dfs.heartbeat.interval", 1);
    conf.setBoolean("dfs.namenode.redundancy.considerLoad", false);
    UserGroupInformation.setConfiguration(conf);
    MiniDFSNNTopology topology = new MiniDFSNNTopology().addNameservice(new MiniDFSNNTopology.NSConf(nameservice)
        .addNN(new MiniDFSNNTopology.NNConf("nn0"))
        .addNN(new MiniDFSNNTopology.NNConf("nn1")));
    cluster = new MiniDFSCluster.Builder(conf, new File(dir, "hdfs"))
        .nnTopology(topology)
        .numDataNodes(3)
        .hosts(new String[] {dataNodeHost, dataNodeHost, dataNodeHost})
        .build();
    cluster.transitionToActive(active);
    cluster.waitActive();
    HATestUtil.setFailoverConfigurations(cluster, conf, nameservice);
    conf.setBoolean("fs.hdfs.impl.disable.cache", true); // so that each shell sees its own -D settings
    fs = (DistributedFileSystem) FileSystem.get(conf);
    fs.mkdirs(new Path("/user/alice"));
    fs.setOwner(new Path("/user/alice"), "alice", null);
  }

  private String dataNodePorts(ToIntFunction<DataNode> port) {
    return cluster.getDataNodes().stream().map(node -> "" + port.applyAsInt(node)).collect(Collectors.joining(" "));
  }

  private void writeClientConf(String firstNameNode, String secondNameNode) throws Exception {
    site.set("fs.defaultFS", "hdfs://" + nameservice);
    site.set("dfs.nameservices", nameservice);
    site.set("dfs.ha.namenodes." + nameservice, "nn0,nn1");
    site.set("dfs.namenode.rpc-address." + nameservice + ".nn0", firstNameNode);
    site.set("dfs.namenode.rpc-address." + nameservice + ".nn1", secondNameNode);
    site.setBoolean("dfs.client.use.datanode.hostname", true);
    try (OutputStream out = new FileOutputStream(new File(clientDir, "core-site.xml"))) {
      site.writeXml(out);
    }
  }

  /** Writes a job's output to a local directory: three parts of over 5 MB, each with 100 log files, line by line. */
  private void writeJob(String local) throws Exception {
    Path job = new Path("file", null, local);
    Random random = new Random(1);
    byte[] noise = new byte[100];
    for (int part = 0; part < 3; part++) {
      try (SequenceFile.Writer writer = SequenceFile.createWriter(conf,
          SequenceFile.Writer.file(new Path(job, "part-r-0000" + part)),
          SequenceFile.Writer.keyClass(Text.class),
          SequenceFile.Writer.valueClass(Text.class),
          SequenceFile.Writer.compression(SequenceFile.CompressionType.BLOCK, new DefaultCodec()))) {
        for (int line = 0; line < 50_000; line++) {
          random.nextBytes(noise);
          String key = String.format("logs/host%d/%03d.log\t%d", part, line / 500, line % 500);
          writer.append(new Text(key), new Text(HexFormat.of().formatHex(noise)));
        }
      }
    }
    job.getFileSystem(conf).create(new Path(job, "_SUCCESS")).close();
  }

  /** Runs `hadoop fs ARGS > OUTPUT`. */
  private void shell(String output, String[] args) throws Exception {
    try (PrintStream out = new PrintStream(output, StandardCharsets.UTF_8)) {
      System.setOut(out);
      if (ToolRunner.run(new FsShell(new Configuration(conf)), args) != 0) {
        throw new IllegalStateException("see cluster.log");
      }
    } finally {
      System.setOut(System.err);
    }
  }

  /** Adds a local file's bytes to a file that is never closed, and makes them visible with hflush. */
  private void flush(String path, String local) throws Exception {
    if (!openFiles.containsKey(path)) {
      openFiles.put(path, fs.create(new Path(path)));
    }
    Files.copy(new File(local).toPath(), openFiles.get(path));
    openFiles.get(path).hflush();
  }
}
