# shellcheck shell=bash disable=SC2154
# Two NameNodes that share an edits folder, and three DataNodes. Failover is by
# command only, so a test decides how long both NameNodes stay standby.
# shellcheck source=testbed/hadoop/lib.sh
source "$TESTBED_HOME/hadoop/lib.sh"

configure() {
  local name rpc
  cluster TESTBED_HDFS_HA hdfs://testbed 3
  publish TESTBED_WEBHDFS_HA http://testbed
  site hdfs dfs.nameservices=testbed dfs.ha.namenodes.testbed=nn1,nn2 \
    dfs.namenode.shared.edits.dir="file://$dir/edits" \
    dfs.client.failover.proxy.provider.testbed=org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider \
    dfs.client.failover.sleep.base.millis=100 dfs.client.failover.sleep.max.millis=1000
  site core ipc.client.rpc-timeout.ms=2000 # lets Hadoop's own client get past a frozen NameNode
  cp -r "$hadoop/formatted" "$dir/edits"
  for name in nn1 nn2; do
    rpc=$(free_port)
    site hdfs "dfs.namenode.rpc-address.testbed.$name=127.0.0.1:$rpc" \
      "dfs.namenode.http-address.testbed.$name=127.0.0.1:$(free_port)"
    namenode "$name" "$rpc" -Ddfs.ha.namenode.id="$name"
  done
  for name in dn1 dn2 dn3; do datanode "$name"; done
}

action_haadmin() { "${client[@]}" Client haadmin "$@"; }

# failover NAMENODE makes it the active one. The other must not be frozen.
action_failover() {
  known "$@"
  local other=nn1
  [[ $1 == nn2 ]] || other=nn2
  if alive "$other"; then action_haadmin -transitionToStandby "$other"; fi
  action_haadmin -transitionToActive --forceactive "$1"
}

settle() {
  action_failover nn1
  "${client[@]}" Client settle 3
}
