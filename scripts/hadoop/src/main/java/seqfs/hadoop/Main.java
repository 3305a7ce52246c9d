package seqfs.hadoop;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Runs one command and reports its time, leaving out the start of the JVM and of Hadoop itself. */
public final class Main {
  private static final String USAGE = """
      usage: scripts/hadoop/run COMMAND ...

        pack-lines DIR ARCHIVE TYPE CODEC  a record per line: Text "path<TAB>key", Text value
        pack-files DIR ARCHIVE TYPE CODEC  a record per file: Text path, BytesWritable content
        merge DIR ARCHIVE                  the raw records of every part, in blocks of gzip
        text ARCHIVE...                    hadoop fs -text
        raw SOURCE...                      for each, the count and the SHA-256 of its raw records
        scan-keys ARCHIVE KEY              the paths that hold KEY in a pack-lines archive; reads no value
        splits BYTES ARCHIVE...            every record, read by SequenceFileInputFormat in splits of BYTES
        get MAPFILE KEY...                 MapFile.Reader.get, for Text, IntWritable and LongWritable keys

      TYPE is none, record or block. CODEC is default, gzip, bzip2, snappy, lz4 or zstd.
      The last line on standard error is "seconds N".
      """;

  public static void main(String[] argv) throws Exception {
    List<String> args = List.of(argv);
    if (args.size() < 2) {
      usage();
    }
    Configuration conf = new Configuration();
    FileSystem.getLocal(conf);
    PrintStream out = new PrintStream(
        new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16), false, StandardCharsets.UTF_8);
    System.setOut(out);
    Packer packer = new Packer(conf);
    Readers readers = new Readers(conf, out);

    long start = System.nanoTime();
    switch (args.get(0)) {
      case "pack-lines" -> packer.lines(args.get(1), new Path(args.get(2)), args.get(3), args.get(4));
      case "pack-files" -> packer.files(args.get(1), new Path(args.get(2)), args.get(3), args.get(4));
      case "merge" -> packer.merge(args.get(1), new Path(args.get(2)));
      case "text" -> readers.text(args.subList(1, args.size()));
      case "raw" -> {
        for (String source : args.subList(1, args.size())) {
          out.println(RawRecords.describe(new Path(source)));
        }
      }
      case "scan-keys" -> readers.scanKeys(new Path(args.get(1)), args.get(2));
      case "splits" -> readers.splits(Long.parseLong(args.get(1)), args.subList(2, args.size()));
      case "get" -> readers.get(new Path(args.get(1)), args.subList(2, args.size()));
      default -> usage();
    }
    out.flush();
    System.err.printf(Locale.ROOT, "seconds %.6f%n", (System.nanoTime() - start) / 1e9);
  }

  private static void usage() {
    System.err.print(USAGE);
    System.exit(2);
  }
}
