import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/**
 * The Spark recipe of docs/cluster.md, on two executors that are processes of their own, with one task killed.
 *
 * <p>Arguments: PROGRAM LINES ARG... It ships PROGRAM, and pipes each line of the file LINES through "./PROGRAM ARG..."
 * as a task. At the end it prints how many executors ran tasks, and how many tasks died of SIGKILL.
 */
public final class PipeJob extends SparkListener {
  private final Set<String> executors = ConcurrentHashMap.newKeySet();
  private final AtomicInteger killed = new AtomicInteger();
  private final CountDownLatch firstSuccess = new CountDownLatch(1);
  private final CountDownLatch firstDeath = new CountDownLatch(1);

  public static void main(String[] args) throws Exception {
    File program = new File(args[0]);
    List<String> lines = Files.readAllLines(Path.of(args[1]));
    args[1] = "./" + program.getName();
    List<String> command = List.of(Arrays.copyOfRange(args, 1, args.length));

    SparkConf conf = new SparkConf().setAppName("index").setMaster("local-cluster[2,1,512]")
        .set("spark.ui.enabled", "false")
        .set("spark.executor.memory", "512m")
        .set("spark.executor.extraJavaOptions", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1")
        .set("spark.cores.max", "2") // with the next two: start when both executors are there
        .set("spark.scheduler.minRegisteredResourcesRatio", "1")
        .set("spark.scheduler.maxRegisteredResourcesWaitingTime", "5min");
    PipeJob job = new PipeJob();
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      spark.sc().addSparkListener(job);
      spark.addFile(program.getPath());
      Thread killer = new Thread(() -> job.killOneTask(program.getName()));
      killer.setDaemon(true);
      killer.start();
      spark.parallelize(lines, lines.size()).pipe(command).count();
    }
    System.out.println(job.executors.size() + " executors, " + job.killed + " killed");
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    executors.add(end.taskInfo().executorId());
    if (end.taskInfo().successful()) {
      firstSuccess.countDown();
    } else if (end.reason().toString().contains("exited with status 137")) {
      killed.incrementAndGet();
      firstDeath.countDown();
    }
  }

  /** Once the job is under way, kills a program that has been running for a moment, until a task has died of that. */
  private void killOneTask(String name) {
    try {
      firstSuccess.await();
      while (firstDeath.getCount() > 0) {
        ProcessHandle victim = ProcessHandle.current().descendants()
            .filter(process -> process.info().command().orElse("").endsWith("/" + name))
            .findAny().orElse(null);
        Thread.sleep(50);
        if (victim != null && victim.destroyForcibly()) {
          firstDeath.await(2, TimeUnit.SECONDS);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
