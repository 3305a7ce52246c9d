package seqfs.tables;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.util.Locale;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;

/** Runs one command and reports its time, leaving out the start of the JVM and of Hadoop itself. */
public final class Main {
  private static final String USAGE = """
      usage: scripts/tables/run hbase|sqoop COMMAND ...

        write DIR ROWS  invented rows, as HBase's Export or a Sqoop import stores them
        print DIR       a JSON object with the key and the value of each

      The last line on standard error is "seconds N".
      """;

  /** One producer's rows. They lie in DIR/part-m-00000. */
  interface Table {
    void write(String dir, int rows) throws Exception;

    void print(String dir, JsonGenerator json) throws Exception;
  }

  static Path part(String dir) {
    return new Path(dir, "part-m-00000");
  }

  static SequenceFile.Reader open(Configuration conf, String dir) throws Exception {
    return new SequenceFile.Reader(conf, SequenceFile.Reader.file(part(dir)));
  }

  public static void main(String[] args) throws Exception {
    boolean writes = args.length == 4 && args[1].equals("write");
    if (!writes && !(args.length == 3 && args[1].equals("print")) || !args[0].matches("hbase|sqoop")) {
      System.err.print(USAGE);
      System.exit(2);
    }
    Configuration conf = new Configuration();
    FileSystem.getLocal(conf);
    Table table = args[0].equals("hbase") ? new HBaseTable(conf) : new SqoopTable(conf);

    long start = System.nanoTime();
    if (writes) {
      table.write(args[2], Integer.parseInt(args[3]));
    } else {
      var out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
      try (JsonGenerator json = new JsonFactory().setRootValueSeparator(null).createGenerator(out)) {
        table.print(args[2], json);
      }
    }
    System.err.printf(Locale.ROOT, "seconds %.6f%n", (System.nanoTime() - start) / 1e9);
  }
}
