package seqfs.tables;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.io.ImmutableBytesWritable;
import org.apache.hadoop.hbase.protobuf.ProtobufUtil;
import org.apache.hadoop.hbase.protobuf.generated.ClientProtos;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.serializer.Deserializer;
import org.apache.hadoop.io.serializer.Serialization;
import org.apache.hadoop.io.serializer.Serializer;
import org.apache.hadoop.io.serializer.WritableSerialization;

/** Rows of four cells of text. */
final class HBaseTable implements Main.Table {
  private final Configuration conf;

  HBaseTable(Configuration conf) {
    this.conf = conf;
    conf.setStrings("io.serializations", WritableSerialization.class.getName(), Results.class.getName());
  }

  @Override
  public void write(String dir, int rows) throws IOException {
    Random random = new Random(1);
    try (var writer = SequenceFile.createWriter(conf, SequenceFile.Writer.file(Main.part(dir)),
        SequenceFile.Writer.keyClass(ImmutableBytesWritable.class), SequenceFile.Writer.valueClass(Result.class),
        SequenceFile.Writer.compression(SequenceFile.CompressionType.NONE))) {
      for (int i = 0; i < rows; i++) {
        byte[] row = Bytes.toBytes("user#" + (10_000_000 + i));
        long time = 1_500_000_000_000L + random.nextInt(1 << 30);
        writer.append(new ImmutableBytesWritable(row), Result.create(new Cell[] {
            cell(row, "d", "city", time, "Town " + random.nextInt(5000)),
            cell(row, "d", "email", time, Long.toHexString(random.nextLong()) + "@example.com"),
            cell(row, "d", "name", time, "Zoë " + random.nextInt(1 << 20)),
            cell(row, "m", "visits", time, Integer.toString(random.nextInt(1000)))}));
      }
    }
  }

  private static Cell cell(byte[] row, String family, String qualifier, long time, String value) {
    return new KeyValue(row, Bytes.toBytes(family), Bytes.toBytes(qualifier), time, Bytes.toBytes(value));
  }

  @Override
  public void print(String dir, JsonGenerator json) throws Exception {
    try (var reader = Main.open(conf, dir)) {
      for (var key = new ImmutableBytesWritable(); reader.next((Object) key) != null;) {
        json.writeStartObject();
        writeText(json, "key", key.get(), key.getOffset(), key.getLength());
        json.writeArrayFieldStart("value");
        for (Cell c : ((Result) reader.getCurrentValue((Object) null)).rawCells()) {
          json.writeStartObject();
          writeText(json, "row", c.getRowArray(), c.getRowOffset(), c.getRowLength());
          writeText(json, "family", c.getFamilyArray(), c.getFamilyOffset(), c.getFamilyLength());
          writeText(json, "qualifier", c.getQualifierArray(), c.getQualifierOffset(), c.getQualifierLength());
          json.writeNumberField("timestamp", c.getTimestamp());
          json.writeNumberField("type", c.getType().getCode());
          writeText(json, "value", c.getValueArray(), c.getValueOffset(), c.getValueLength());
          json.writeEndObject();
        }
        json.writeEndArray();
        json.writeEndObject();
        json.writeRaw('\n');
      }
    }
  }

  private static void writeText(JsonGenerator json, String name, byte[] b, int offset, int size) throws IOException {
    json.writeFieldName(name);
    json.writeUTF8String(b, offset, size);
  }

  /** Makes the calls of HBase's ResultSerialization, which would bring all of a server with it. */
  public static final class Results implements Serialization<Result>, Serializer<Result>, Deserializer<Result> {
    private InputStream in;
    private OutputStream out;

    @Override
    public boolean accept(Class<?> c) {
      return c == Result.class;
    }

    @Override
    public Serializer<Result> getSerializer(Class<Result> c) {
      return new Results();
    }

    @Override
    public Deserializer<Result> getDeserializer(Class<Result> c) {
      return new Results();
    }

    @Override
    public void open(InputStream in) {
      this.in = in;
    }

    @Override
    public void open(OutputStream out) {
      this.out = out;
    }

    @Override
    public void serialize(Result result) throws IOException {
      ProtobufUtil.toResult(result).writeDelimitedTo(out);
    }

    @Override
    public Result deserialize(Result unused) throws IOException {
      return ProtobufUtil.toResult(ClientProtos.Result.parseDelimitedFrom(in));
    }

    @Override
    public void close() {}
  }
}
