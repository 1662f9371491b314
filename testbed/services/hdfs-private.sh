# shellcheck shell=bash
# Kerberos and HTTPS, with a NameNode that demands encrypted RPC.
# shellcheck source=testbed/hadoop/secure.sh
source "$TESTBED_HOME/hadoop/secure.sh"

configure() {
  secure_cluster PRIVATE
  site core hadoop.rpc.protection=privacy
  site hdfs dfs.data.transfer.protection=authentication
}
