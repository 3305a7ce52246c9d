package seqfs.hadoop;

import java.io.ByteArrayInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.SequenceFile;

/** Reads serialized keys and values, of classes that need not be there. */
final class RawRecords {
  private RawRecords() {}

  /** Returns the number of records in an archive or a directory of parts, and the SHA-256 of testdata's manifest. */
  static String describe(Path source) throws IOException, NoSuchAlgorithmException {
    Configuration conf = new Configuration() {
      // The reader wants a Writable for each class in the header, although a raw read makes none.
      @Override
      public Class<?> getClassByName(String name) throws ClassNotFoundException {
        Class<?> found = getClassByNameOrNull(name);
        return found != null || name.endsWith("Codec") ? super.getClassByName(name) : BytesWritable.class;
      }
    };
    FileStatus[] parts = source.getFileSystem(conf).listStatus(source, path -> !path.getName().startsWith("_"));
    Arrays.sort(parts);
    MessageDigest sum = MessageDigest.getInstance("SHA-256");
    var out = new DataOutputStream(new DigestOutputStream(OutputStream.nullOutputStream(), sum));
    DataOutputBuffer key = new DataOutputBuffer();
    DataOutputBuffer plain = new DataOutputBuffer();
    long count = 0;
    for (FileStatus part : parts) {
      try (var reader = new SequenceFile.Reader(conf, SequenceFile.Reader.file(part.getPath()))) {
        for (var value = reader.createValueBytes(); reader.nextRaw(key.reset(), value) >= 0; count++) {
          expand(reader, value, plain.reset());
          for (DataOutputBuffer field : new DataOutputBuffer[] {key, plain}) {
            out.writeInt(field.getLength());
            field.writeTo(out);
          }
        }
      }
    }
    return count + " " + HexFormat.of().formatHex(sum.digest());
  }

  /** Gives each compressed value a stream of its own: the one that Hadoop's raw values reuse is never reset. */
  private static void expand(SequenceFile.Reader reader, SequenceFile.ValueBytes value, DataOutputBuffer plain)
      throws IOException {
    if (reader.getCompressionType() != SequenceFile.CompressionType.RECORD) {
      value.writeUncompressedBytes(plain);
      return;
    }
    DataOutputBuffer stored = new DataOutputBuffer();
    value.writeCompressedBytes(stored);
    var bytes = new ByteArrayInputStream(stored.getData(), 0, stored.getLength());
    try (var in = reader.getCompressionCodec().createInputStream(bytes)) {
      in.transferTo(plain);
    }
  }
}
