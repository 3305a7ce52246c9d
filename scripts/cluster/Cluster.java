import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.crypto.key.kms.server.MiniKMS;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.hdfs.server.namenode.ha.HATestUtil;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ThreadUtil;
import org.apache.hadoop.util.ToolRunner;

/**
 * A real HDFS cluster on loopback, driven by scripts/internal/servers.
 *
 * <p>Arguments: DIR NAMESERVICE DATANODE_HOST KEYTAB [NAME=VALUE]... With an empty KEYTAB there is no Kerberos. DIR
 * must be on the class path. Each line of standard input is a command of {@link #run}, with TABs between its words.
 * Each is answered with "ok ANSWER" or "failed CAUSE". The cluster ends with its input.
 */
public final class Cluster {
  private static final String LOOPBACK = "127.0.0.1";
  private static final String REALM = "HADOOP.TEST";
  private static final String ERASURE_CODE = "XOR-2-1-1024k";
  private static final String PASSWORD = "for-tests";

  private final File dir;
  private final File clientDir;
  private final String nameservice;
  /** The settings that servers and clients share. */
  private final Configuration site = new Configuration(false);
  private final Configuration conf = new Configuration();
  private final Map<String, FSDataOutputStream> openFiles = new HashMap<>();
  private final Map<String, MiniDFSCluster.DataNodeProperties> stopped = new HashMap<>();
  private MiniDFSCluster cluster;
  private DistributedFileSystem fs;
  private int active;

  private Cluster(File dir, String nameservice) {
    this.dir = dir;
    this.clientDir = new File(dir, "conf");
    this.nameservice = nameservice;
  }

  public static void main(String[] args) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    try {
      Cluster cluster = new Cluster(new File(args[0]), args[1]);
      if (!args[3].isEmpty()) {
        cluster.secure(args[3]);
      }
      Stream.of(args).skip(4).map(setting -> setting.split("=", 2)).forEach(pair -> cluster.site.set(pair[0], pair[1]));
      cluster.makeCertificate(args[2]);
      cluster.startKeyServer(args[3]);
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
      case "ports" -> {
        return ports(words[1]);
      }
      case "active-namenode" -> {
        return Integer.toString(active);
      }
      case "write-client-conf" -> writeClientConf(List.of(words).subList(1, words.length));
      case "write-job" -> writeJob(words[1]);
      case "fs" -> shell(words[1], Arrays.copyOfRange(words, 2, words.length));
      case "flush" -> flush(words[1], words[2]);
      case "close" -> openFiles.remove(words[1]).close();
      case "replicas" -> { // the ports of the DataNodes that hold the last block of a file
        var nodes = fs.getClient().getLocatedBlocks(words[1], 0).getLastLocatedBlock().getLocations();
        return join(Stream.of(nodes), node -> node.getXferPort());
      }
      case "encryption-zone" -> { // DIR [KEY BITS]
        boolean hasKey = words.length > 2;
        makeZone(words[1], hasKey ? words[2] : "long", hasKey ? Integer.parseInt(words[3]) : 256);
      }
      case "token-file" -> writeTokens(words[1], words.length > 2 ? words[2] : "WRITABLE");
      case "cancel-token" -> {
        for (var token : Credentials.readTokenStorageFile(new File(words[1]), conf).getAllTokens()) {
          asAlice(() -> { token.cancel(conf); return null; });
        }
      }
      case "block-token-millis" -> cluster.getNamesystem(active).getBlockManager().getBlockTokenSecretManager()
          .setTokenLifetime(Long.parseLong(words[1]));
      case "hold-namespace-millis" -> holdNamespace(Long.parseLong(words[1]));
      case "setting" -> { // what Hadoop makes of the site files that follow the name
        Configuration read = new Configuration(false);
        Stream.of(words).skip(2).forEach(file -> read.addResource(new Path(file)));
        return read.getTrimmed(words[1], "");
      }
      case "erasure-code" -> {
        fs.enableErasureCodingPolicy(ERASURE_CODE);
        fs.setErasureCodingPolicy(new Path(words[1]), ERASURE_CODE);
      }
      case "fail-over" -> {
        cluster.transitionToStandby(active);
        active = 1 - active;
        cluster.transitionToActive(active);
      }
      case "stop-datanode" -> stopped.put(words[1], cluster.stopDataNode(LOOPBACK + ":" + words[1])); // by its port
      case "start-datanode" -> {
        cluster.restartDataNode(stopped.remove(words[1]), true);
        cluster.waitActive();
      }
      default -> throw new IllegalArgumentException("unknown command");
    }
    return "";
  }

  private void secure(String keytab) {
    site.set("hadoop.security.authentication", "kerberos");
    site.set("hadoop.rpc.protection", "privacy");
    site.set("dfs.data.transfer.protection", "privacy");
    site.set("dfs.encrypt.data.transfer.cipher.suites", "AES/CTR/NoPadding");
    site.set("hadoop.security.auth_to_local", "RULE:[1:$1] RULE:[2:$1]");
    for (String node : List.of("namenode", "datanode")) {
      site.set("dfs." + node + ".kerberos.principal", "hdfs/_HOST@" + REALM);
      conf.set("dfs." + node + ".keytab.file", keytab);
    }
    conf.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@" + REALM);
    conf.set("hadoop.http.authentication.type", "kerberos");
    conf.set("hadoop.http.authentication.kerberos.principal", "HTTP/localhost@" + REALM);
    conf.set("hadoop.http.authentication.kerberos.keytab", keytab);
    conf.setBoolean("dfs.block.access.token.enable", true);
    conf.setBoolean("ignore.secure.ports.for.testing", true);
  }

  /** Has the nodes serve HTTPS too, and leaves their certificate for clients. */
  private void makeCertificate(String dataNodeHost) throws Exception {
    String store = new File(dir, "keystore").getPath();
    keytool(store, "-genkeypair", "-keyalg", "EC", "-dname", "CN=localhost",
        "-ext", "SAN=dns:localhost,ip:" + LOOPBACK + ",ip:" + dataNodeHost);
    keytool(store, "-exportcert", "-rfc", "-file", new File(clientDir, "certificate.pem").getPath());
    write(new File(dir, "ssl-server.xml"), Map.of("ssl.server.keystore.location", store,
        "ssl.server.keystore.password", PASSWORD, "ssl.server.keystore.keypassword", PASSWORD));
    conf.set("dfs.http.policy", "HTTP_AND_HTTPS");
    conf.set("dfs.namenode.https-address", LOOPBACK + ":0");
    conf.set("dfs.datanode.https.address", LOOPBACK + ":0");
  }

  private static void keytool(String store, String... args) throws Exception {
    Stream<String> start = Stream.of(System.getProperty("java.home") + "/bin/keytool", "-J-XX:TieredStopAtLevel=1",
        "-keystore", store, "-storepass", PASSWORD);
    if (new ProcessBuilder(Stream.concat(start, Stream.of(args)).toList()).start().waitFor() != 0) {
      throw new IllegalStateException("keytool failed");
    }
  }

  /** Starts a KMS that lets everyone use any key, except that alice may not use the one called "denied". */
  private void startKeyServer(String keytab) throws Exception {
    File home = Files.createDirectory(dir.toPath().resolve("kms")).toFile();
    write(new File(home, "core-site.xml"), site.getPropsWithPrefix(""));
    write(new File(home, "kms-site.xml"), Map.of(
        "hadoop.kms.key.provider.uri", "jceks://file@" + new File(home, "keys"),
        "hadoop.kms.authentication.type", keytab.isEmpty() ? "simple" : "kerberos",
        "hadoop.kms.authentication.kerberos.keytab", keytab,
        "hadoop.kms.authentication.kerberos.name.rules", "RULE:[1:$1] RULE:[2:$1]",
        "hadoop.kms.proxyuser.hdfs.users", "*",
        "hadoop.kms.proxyuser.hdfs.hosts", "*"));
    write(new File(home, "kms-acls.xml"), Map.of(
        "default.key.acl.MANAGEMENT", "*", "default.key.acl.GENERATE_EEK", "*",
        "default.key.acl.DECRYPT_EEK", "*", "default.key.acl.READ", "*",
        "key.acl.denied.ALL", "hdfs," + System.getProperty("user.name")));
    MiniKMS kms = new MiniKMS.Builder().setKmsConfDir(home).build();
    kms.start();
    conf.set("hadoop.security.key.provider.path", "kms://http@localhost:" + kms.getKMSUrl().getPort() + "/kms");
  }

  private static void write(File file, Map<String, String> settings) throws Exception {
    Configuration all = new Configuration(false);
    settings.forEach(all::set);
    try (OutputStream out = new FileOutputStream(file)) {
      all.writeXml(out);
    }
  }

  private void startHdfs(String dataNodeHost) throws Exception {
    site.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    conf.set("dfs.datanode.kerberos.principal", "hdfs/localhost@" + REALM); // _HOST would be dataNodeHost
    conf.setInt("dfs.ls.limit", 100);
    conf.setLong("dfs.blocksize", 1 << 20);
    conf.setInt("dfs.heartbeat.interval", 1);
    conf.set("hadoop.proxyuser.httpfs.hosts", "*");
    conf.set("hadoop.proxyuser.httpfs.users", "*");
    conf.setBoolean("dfs.namenode.redundancy.considerLoad", false);
    UserGroupInformation.setConfiguration(conf);
    MiniDFSNNTopology topology = new MiniDFSNNTopology().addNameservice(new MiniDFSNNTopology.NSConf(nameservice)
        .addNN(new MiniDFSNNTopology.NNConf("nn0"))
        .addNN(new MiniDFSNNTopology.NNConf("nn1")));
    cluster = new MiniDFSCluster.Builder(conf, new File(dir, "hdfs"))
        .nnTopology(topology)
        .numDataNodes(4)
        .hosts(new String[] {dataNodeHost, dataNodeHost, dataNodeHost, dataNodeHost})
        .build();
    cluster.transitionToActive(active);
    cluster.waitActive();
    HATestUtil.setFailoverConfigurations(cluster, conf, nameservice);
    conf.setBoolean("fs.hdfs.impl.disable.cache", true); // so that each shell sees its own -D settings
    fs = (DistributedFileSystem) FileSystem.get(conf);
    fs.mkdirs(new Path("/user/alice"));
    fs.setOwner(new Path("/user/alice"), "alice", null);
  }

  private String ports(String kind) {
    Stream<NameNode> nameNodes = Stream.of(cluster.getNameNode(0), cluster.getNameNode(1));
    Stream<DataNode> dataNodes = cluster.getDataNodes().stream();
    return switch (kind) {
      case "namenode" -> join(nameNodes, node -> node.getNameNodeAddress().getPort());
      case "namenode-http" -> join(nameNodes, node -> node.getHttpAddress().getPort());
      case "namenode-https" -> join(nameNodes, node -> node.getHttpsAddress().getPort());
      case "datanode" -> join(dataNodes, DataNode::getXferPort);
      case "datanode-ipc" -> join(dataNodes, DataNode::getIpcPort);
      case "datanode-http" -> join(dataNodes, DataNode::getInfoPort);
      case "datanode-https" -> join(dataNodes, DataNode::getInfoSecurePort);
      default -> throw new IllegalArgumentException("unknown kind of port");
    };
  }

  private static <T> String join(Stream<T> nodes, ToIntFunction<T> port) {
    return nodes.map(node -> "" + port.applyAsInt(node)).collect(Collectors.joining(" "));
  }

  /** Takes the addresses of both NameNodes for RPC, then for HTTP, then for HTTPS. */
  private void writeClientConf(List<String> addresses) throws Exception {
    site.set("fs.defaultFS", "hdfs://" + nameservice);
    site.set("dfs.nameservices", nameservice);
    site.set("dfs.ha.namenodes." + nameservice, "nn0,nn1");
    for (int i = 0; i < addresses.size(); i++) {
      String protocol = List.of("rpc", "http", "https").get(i / 2);
      site.set("dfs.namenode." + protocol + "-address." + nameservice + ".nn" + i % 2, addresses.get(i));
    }
    site.setBoolean("dfs.client.use.datanode.hostname", true);
    write(new File(clientDir, "core-site.xml"), site.getPropsWithPrefix(""));
  }

  /** Makes an empty directory an encryption zone, and its key if that is new. */
  private void makeZone(String path, String key, int bits) throws Exception {
    KeyProvider keys = fs.getClient().getKeyProvider();
    if (!keys.getKeys().contains(key)) {
      keys.createKey(key, KeyProvider.options(conf).setBitLength(bits));
    }
    fs.createEncryptionZone(new Path(path), key);
  }

  /** Writes the tokens that YARN would give a task of alice's, in the format WRITABLE or PROTOBUF. */
  private void writeTokens(String file, String format) throws Exception {
    Credentials tokens = new Credentials();
    asAlice(() -> FileSystem.get(conf).addDelegationTokens("yarn", tokens));
    tokens.writeTokenStorageFile(new Path("file", null, file), conf, Credentials.SerializedFormat.valueOf(format));
  }

  private void asAlice(PrivilegedExceptionAction<?> action) throws Exception {
    String keytab = new File(dir, "kdc/alice.keytab").getPath();
    UserGroupInformation.loginUserFromKeytabAndReturnUGI("alice", keytab).doAs(action);
  }

  /** Makes the active NameNode slow, as a large delete does: for a while, calls that need the namespace must wait. */
  private void holdNamespace(long millis) throws Exception {
    var namespace = cluster.getNamesystem(active);
    var isHeld = new CountDownLatch(1);
    new Thread(() -> {
      namespace.writeLock();
      isHeld.countDown();
      ThreadUtil.sleepAtLeastIgnoreInterrupts(millis);
      namespace.writeUnlock();
    }).start();
    isHeld.await();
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

  /** Adds a local file's bytes to a file that stays open, and makes them visible with hflush. */
  private void flush(String path, String local) throws Exception {
    if (!openFiles.containsKey(path)) {
      openFiles.put(path, fs.create(new Path(path)));
    }
    Files.copy(new File(local).toPath(), openFiles.get(path));
    openFiles.get(path).hflush();
  }
}
