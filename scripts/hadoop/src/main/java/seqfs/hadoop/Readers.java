package seqfs.hadoop;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.MapFile;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.util.ToolRunner;

/** The ways in which Hadoop's users read an archive. */
record Readers(Configuration conf, PrintStream out) {
  void text(List<String> archives) throws Exception {
    List<String> args = new ArrayList<>(archives);
    args.add(0, "-text");
    if (ToolRunner.run(new FsShell(conf), args.toArray(String[]::new)) != 0) {
      throw new IOException("hadoop fs -text failed");
    }
  }

  /** Compares bytes and never asks for a value, which is the fastest way that Hadoop has to find a key. */
  void scanKeys(Path archive, String wanted) throws IOException {
    byte[] suffix = ('\t' + wanted).getBytes(StandardCharsets.UTF_8);
    Text key = new Text();
    try (var reader = new SequenceFile.Reader(conf, SequenceFile.Reader.file(archive))) {
      while (reader.next(key)) {
        int start = key.getLength() - suffix.length;
        if (start >= 0 && Arrays.equals(key.getBytes(), start, key.getLength(), suffix, 0, suffix.length)) {
          out.println(Text.decode(key.getBytes(), 0, start));
        }
      }
    }
  }

  /** Reads each split with a reader of its own, as the tasks of a job do. */
  void splits(long splitSize, List<String> archives) throws IOException, InterruptedException {
    var format = new SequenceFileInputFormat<Writable, Writable>();
    Job job = Job.getInstance(conf);
    SequenceFileInputFormat.setMaxInputSplitSize(job, splitSize);
    for (String archive : archives) {
      SequenceFileInputFormat.setInputPaths(job, new Path(archive));
      var task = new TaskAttemptContextImpl(job.getConfiguration(), new TaskAttemptID());
      for (InputSplit split : format.getSplits(job)) {
        try (var reader = format.createRecordReader(split, task)) {
          reader.initialize(split, task);
          while (reader.nextKeyValue()) {
            out.println(reader.getCurrentKey() + "\t" + reader.getCurrentValue());
          }
        }
      }
    }
  }

  /** Prints "key TAB value" for each key that is found. */
  void get(Path mapFile, List<String> keys) throws IOException {
    try (var reader = new MapFile.Reader(mapFile, conf)) {
      Writable value = (Writable) ReflectionUtils.newInstance(reader.getValueClass(), conf);
      for (String key : keys) {
        if (reader.get(parse(reader.getKeyClass(), key), value) != null) {
          out.println(key + "\t" + value);
        }
      }
    }
  }

  private static WritableComparable<?> parse(Class<?> keyClass, String key) {
    return switch (keyClass.getSimpleName()) {
      case "IntWritable" -> new IntWritable(Integer.parseInt(key));
      case "LongWritable" -> new LongWritable(Long.parseLong(key));
      default -> new Text(key);
    };
  }
}
