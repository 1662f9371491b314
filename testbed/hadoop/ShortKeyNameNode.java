import org.apache.hadoop.hdfs.server.namenode.NameNode;

/** A NameNode whose data keys expire within 20 seconds. Hadoop's settings count in minutes. */
public class ShortKeyNameNode {
  public static void main(String[] args) throws Exception {
    NameNode node = NameNode.createNameNode(args, null);
    var keys = node.getNamesystem().getBlockManager().getBlockTokenSecretManager();
    keys.setKeyUpdateIntervalForTesting(4000);
    keys.setTokenLifetime(5000);
    node.join();
  }
}
