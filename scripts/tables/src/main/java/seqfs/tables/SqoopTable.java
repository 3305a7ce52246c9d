package seqfs.tables;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.net.URL;
import java.net.URLClassLoader;
import java.sql.Connection;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.LocalDate;
import java.util.Random;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Writable;
import org.apache.sqoop.Sqoop;

/** A real import from a database in memory. The class that Sqoop generates is kept in DIR/_classes. */
final class SqoopTable implements Main.Table {
  private static final String DATABASE = "jdbc:hsqldb:mem:shop";
  private static final String[] COLUMNS = {"ID", "NAME", "QTY", "PRICE", "RATE", "PAID", "BORN", "SEEN", "NOTE"};

  private final Configuration conf;

  SqoopTable(Configuration conf) {
    this.conf = conf;
  }

  @Override
  public void write(String dir, int rows) throws Exception {
    String target = new File(dir).getAbsolutePath();
    File work = new File(target + ".work");
    conf.set("mapreduce.framework.name", "local");
    conf.set("hadoop.tmp.dir", work + "/tmp");
    conf.set("mapreduce.jobtracker.staging.root.dir", work + "/staging");
    loadClassesFrom(new File(work, "bin"));
    try (Connection db = DriverManager.getConnection(DATABASE, "SA", "")) {
      fill(db, rows);
      String[] args = {"import", "--connect", DATABASE, "--username", "SA", "--password", "",
          "--driver", "org.hsqldb.jdbc.JDBCDriver", "--table", "ORDERS", "-m", "1", "--as-sequencefile",
          "--target-dir", target, "--outdir", work + "/src", "--bindir", work + "/bin",
          "--hadoop-mapred-home", "" + work};
      if (Sqoop.runTool(args, conf) != 0 || !new File(work, "bin").renameTo(new File(target, "_classes"))) {
        throw new IOException("the import failed");
      }
    } finally {
      FileUtils.deleteDirectory(work);
    }
  }

  private void loadClassesFrom(File dir) throws IOException {
    ClassLoader loader = new URLClassLoader(new URL[] {new URL("file:" + dir.getAbsolutePath() + "/")});
    conf.setClassLoader(loader);
    Thread.currentThread().setContextClassLoader(loader);
  }

  private static void fill(Connection db, int rows) throws SQLException {
    db.createStatement().execute("create table ORDERS(ID int primary key, NAME varchar(99), QTY bigint, "
        + "PRICE decimal(12,2), RATE double, PAID boolean, BORN date, SEEN timestamp(3), NOTE varchar(99))");
    PreparedStatement insert = db.prepareStatement("insert into ORDERS values(?,?,?,?,?,?,?,?,?)");
    Random random = new Random(1);
    for (int i = 0; i < rows; i++) {
      Object[] row = {i, "Zoë " + random.nextInt(1 << 20), (long) random.nextInt(100),
          BigDecimal.valueOf(random.nextInt(1_000_000), 2), random.nextInt(1000) / 8.0, random.nextBoolean(),
          Date.valueOf(LocalDate.ofEpochDay(random.nextInt(15_000))),
          new Timestamp(1_500_000_000_000L + random.nextInt(1 << 30)),
          i % 3 == 0 ? null : "leave at door " + random.nextInt(500)};
      for (int column = 0; column < row.length; column++) {
        insert.setObject(column + 1, row[column]);
      }
      insert.execute();
    }
  }

  @Override
  public void print(String dir, JsonGenerator json) throws Exception {
    loadClassesFrom(new File(dir, "_classes"));
    try (var reader = Main.open(conf, dir)) {
      Writable row = (Writable) reader.getValueClass().getConstructor().newInstance();
      Method[] getters = new Method[COLUMNS.length];
      for (int i = 0; i < getters.length; i++) {
        getters[i] = row.getClass().getMethod("get_" + COLUMNS[i]);
      }
      for (var key = new LongWritable(); reader.next(key, row);) {
        json.writeStartObject();
        json.writeNumberField("key", key.get());
        json.writeObjectFieldStart("value");
        for (int i = 0; i < getters.length; i++) {
          Object cell = getters[i].invoke(row);
          boolean isText = cell instanceof BigDecimal || cell instanceof java.util.Date;
          json.writeObjectField(COLUMNS[i], isText ? cell.toString() : cell);
        }
        json.writeEndObject();
        json.writeEndObject();
        json.writeRaw('\n');
      }
    }
  }
}
