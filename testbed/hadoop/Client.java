import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.SafeModeAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.tools.DFSAdmin;
import org.apache.hadoop.hdfs.tools.DFSHAAdmin;
import org.apache.hadoop.hdfs.tools.ECAdmin;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/** Runs Hadoop's command-line tools, once or for as long as a test sends commands. */
public class Client {
  public static void main(String[] args) throws Exception {
    String keytab = System.getProperty("testbed.keytab");
    if (keytab != null) {
      UserGroupInformation.loginUserFromKeytab("hdfs/localhost", keytab);
    }
    System.exit(args[0].equals("serve") ? serve() : run(args));
  }

  static int run(String[] command) throws Exception {
    Configuration conf = new HdfsConfiguration();
    String[] args = Arrays.copyOfRange(command, 1, command.length);
    try {
      return switch (command[0]) {
        case "fs" -> ToolRunner.run(conf, new FsShell(), args);
        case "dfsadmin" -> ToolRunner.run(conf, new DFSAdmin(), args);
        case "haadmin" -> ToolRunner.run(conf, new DFSHAAdmin(), args);
        case "ec" -> ToolRunner.run(conf, new ECAdmin(conf), args);
        case "settle" -> settle(conf, Short.parseShort(args[0]));
        default -> throw new IllegalArgumentException("no such tool: " + command[0]);
      };
    } finally {
      FileSystem.closeAll(); // a cached client would remember DataNodes as dead
    }
  }

  /**
   * Spares a test one JVM start per command. A request is a line of NUL-separated words. A reply is
   * the line "STATUS OUTPUT_BYTES ERROR_BYTES", then those bytes.
   */
  static int serve() throws IOException {
    PrintStream replies = System.out;
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      var out = new ByteArrayOutputStream();
      var err = new ByteArrayOutputStream();
      System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
      System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
      int status = 1;
      try {
        status = run(line.split("\0"));
      } catch (Exception e) {
        e.printStackTrace();
      }
      replies.print(status + " " + out.size() + " " + err.size() + "\n");
      out.writeTo(replies);
      err.writeTo(replies);
      replies.flush();
    }
    return 0;
  }

  /** Waits until a block can be written to every DataNode, and opens the root to all users. */
  static int settle(Configuration conf, short dataNodes) throws Exception {
    conf.setInt("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", 50);
    long deadline = System.nanoTime() + 90_000_000_000L;
    while (true) {
      try (var fs = (DistributedFileSystem) FileSystem.newInstance(conf)) {
        fs.setSafeMode(SafeModeAction.LEAVE, true);
        fs.setPermission(new Path("/"), new FsPermission((short) 0777));
        Path probe = new Path("/.settle");
        try (var out = fs.create(probe, dataNodes)) {
          out.write(0);
        }
        int replicas = fs.getFileBlockLocations(probe, 0, 1)[0].getNames().length;
        fs.delete(probe, false);
        if (replicas < dataNodes) {
          throw new IOException("only " + replicas + " of " + dataNodes + " DataNodes took a block");
        }
        return 0;
      } catch (IOException e) {
        if (System.nanoTime() > deadline) {
          throw e;
        }
        Thread.sleep(200);
      }
    }
  }
}
