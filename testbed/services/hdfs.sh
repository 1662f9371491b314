# shellcheck shell=bash
# One NameNode and one DataNode, with simple authentication.
# shellcheck source=testbed/hadoop/lib.sh
source "$TESTBED_HOME/hadoop/lib.sh"

configure() {
  local rpc web
  rpc=$(free_port) web=$(free_port)
  cluster TESTBED_HDFS "hdfs://127.0.0.1:$rpc" 1
  publish TESTBED_WEBHDFS "http://127.0.0.1:$web"
  site core "hadoop.proxyuser.millrace."{hosts=127.0.0.1,users=alice}
  site hdfs dfs.namenode.http-address="127.0.0.1:$web"
  namenode nn "$rpc"
  datanode dn
}
