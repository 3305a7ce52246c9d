package seqfs.hadoop;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.StringJoiner;
import org.apache.hadoop.io.Writable;

/** A custom Writable of six writeUTF strings and three floats, to read what "seqfs import" wrote for it. */
public final class Listing implements Writable {
  private final String[] strings = new String[6];
  private final float[] floats = new float[3];

  @Override
  public void readFields(DataInput in) throws IOException {
    for (int i = 0; i < strings.length; i++) {
      strings[i] = in.readUTF();
    }
    for (int i = 0; i < floats.length; i++) {
      floats[i] = in.readFloat();
    }
  }

  @Override
  public void write(DataOutput out) throws IOException {
    for (String field : strings) {
      out.writeUTF(field);
    }
    for (float field : floats) {
      out.writeFloat(field);
    }
  }

  @Override
  public String toString() {
    StringJoiner fields = new StringJoiner("|");
    for (String field : strings) {
      fields.add(field);
    }
    for (float field : floats) {
      fields.add(Float.toString(field));
    }
    return fields.toString();
  }
}
