package seqfs.hadoop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Paths;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Reader;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

/** Packs a directory with Hadoop's writer at its default settings, in order of the files' paths. */
record Packer(Configuration conf) {
  /** Every line must be "key TAB value". */
  void lines(String dir, Path archive, String type, String codec) throws IOException {
    Text key = new Text();
    Text value = new Text();
    try (Writer writer = create(archive, Text.class, Text.class, type, codec)) {
      for (String name : list(dir)) {
        try (var reader = Files.newBufferedReader(Paths.get(dir, name))) {
          for (String line; (line = reader.readLine()) != null; ) {
            int tab = line.indexOf('\t');
            key.set(name + '\t' + line.substring(0, tab));
            value.set(line.substring(tab + 1));
            writer.append(key, value);
          }
        }
      }
    }
  }

  void files(String dir, Path archive, String type, String codec) throws IOException {
    try (Writer writer = create(archive, Text.class, BytesWritable.class, type, codec)) {
      for (String name : list(dir)) {
        writer.append(new Text(name), new BytesWritable(Files.readAllBytes(Paths.get(dir, name))));
      }
    }
  }

  /** Copies records without deserializing them, which is the fastest way that Hadoop has. All files must be parts. */
  void merge(String dir, Path archive) throws IOException {
    List<String> parts = list(dir);
    DataOutputBuffer key = new DataOutputBuffer();
    try (Reader first = open(dir, parts.get(0));
        Writer writer = create(archive, first.getKeyClass(), first.getValueClass(), "block", "gzip")) {
      for (String name : parts) {
        try (Reader reader = open(dir, name)) {
          for (var value = reader.createValueBytes(); reader.nextRaw(key, value) >= 0; key.reset()) {
            writer.appendRaw(key.getData(), 0, key.getLength(), value);
          }
        }
      }
    }
  }

  private Reader open(String dir, String name) throws IOException {
    return new Reader(conf, Reader.file(new Path(dir, name)));
  }

  private Writer create(Path archive, Class<?> keyClass, Class<?> valueClass, String type, String codecName)
      throws IOException {
    CompressionCodec codec =
        new CompressionCodecFactory(conf).getCodecByName(codecName.equals("zstd") ? "zstandard" : codecName);
    return SequenceFile.createWriter(
        conf,
        Writer.file(archive),
        Writer.keyClass(keyClass),
        Writer.valueClass(valueClass),
        Writer.compression(
            CompressionType.valueOf(type.toUpperCase(Locale.ROOT)),
            Objects.requireNonNull(codec, "unknown codec " + codecName)));
  }

  private static List<String> list(String dir) throws IOException {
    var root = Paths.get(dir).toRealPath();
    try (var paths = Files.walk(root)) {
      return paths
          .filter(path -> Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS))
          .map(path -> root.relativize(path).toString())
          .sorted()
          .toList();
    }
  }
}
