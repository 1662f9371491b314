# shellcheck shell=bash disable=SC2154
# What the HDFS services share. Each keeps the settings that a client needs in
# $dir/conf, and gives a daemon its own addresses and folders as -D options.

# A daemon that a test restarts must not take on the test's identity.
unset HADOOP_USER_NAME HADOOP_PROXY_USER KRB5CCNAME

hadoop_sources=$TESTBED_HOME/hadoop
hadoop=$TESTBED_CACHE/hadoop-$(cat "$hadoop_sources"/{pom.xml,*.java} | cksum | cut -d' ' -f1)

# Start-up time counts for more here than peak speed.
jvm=(java -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
  -Djava.net.preferIPv4Stack=true "-Dlog4j.configuration=file:$hadoop_sources/log4j.properties"
  --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED
  -cp "$hadoop/lib/*:$hadoop/classes:$dir/conf")

install() {
  install_package javac default-jdk-headless
  install_package curl curl
  [[ ! -f $hadoop/installed ]] || return 0
  install_package mvn maven
  echo "testbed: installing Hadoop into $hadoop"
  rm -rf "$hadoop"
  mvn --batch-mode --quiet --file "$hadoop_sources/pom.xml" dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$hadoop/lib"
  javac -proc:none -cp "$hadoop/lib/*" -d "$hadoop/classes" "$hadoop_sources"/*.java
  # The jars come without web pages, but the HTTP servers insist on their folders.
  mkdir -p "$hadoop"/classes/webapps/{hdfs,datanode,static}
  "${jvm[@]}" org.apache.hadoop.hdfs.server.namenode.NameNode \
    -Ddfs.namenode.name.dir="file://$hadoop/formatted" -format &>"$hadoop/format.log" ||
    die "cannot format a NameNode; see $hadoop/format.log"
  touch "$hadoop/installed"
}

# site NAME KEY=VALUE... adds settings to NAME-site.xml.
site() {
  local pair
  mkdir -p "$dir/conf"
  for pair in "${@:2}"; do
    echo "  <property><name>${pair%%=*}</name><value>${pair#*=}</value></property>"
  done >>"$dir/$1.properties"
  { echo '<configuration>'; cat "$dir/$1.properties"; echo '</configuration>'; } >"$dir/conf/$1-site.xml"
}

# cluster VARIABLE URL REPLICATION writes the settings that every cluster has.
cluster() {
  publish "$1" "$2"
  publish "$1_CONF" "$dir/conf"
  site core fs.defaultFS="$2" hadoop.tmp.dir="$dir/tmp" \
    ipc.client.connect.max.retries=2 ipc.client.connect.retry.interval=200
  site hdfs dfs.replication="$3" dfs.heartbeat.interval=1 \
    dfs.namenode.safemode.extension=0 dfs.namenode.redundancy.considerLoad=false \
    dfs.namenode.resource.du.reserved=0 dfs.datanode.hostname=localhost
  echo '*.periodMillis=100' >"$dir/conf/hadoop-metrics2.properties" # how stale /jmx may be
}

namenode_class=org.apache.hadoop.hdfs.server.namenode.NameNode

# namenode NAME RPC_PORT OPTION...
namenode() {
  daemon "$1" "$2" "${jvm[@]}" "$namenode_class" \
    -Ddfs.namenode.name.dir="file://$dir/$1/data" "${@:3}"
  cp -r "$hadoop/formatted" "$dir/$1/data"
}

# datanode NAME
datanode() {
  local ipc web
  ipc=$(free_port) web=$(free_port)
  daemon "$1" "$ipc" "${jvm[@]}" org.apache.hadoop.hdfs.server.datanode.DataNode \
    -Ddfs.datanode.data.dir="file://$dir/$1/data" \
    -Ddfs.datanode.address="127.0.0.1:$(free_port)" -Ddfs.datanode.ipc.address="127.0.0.1:$ipc" \
    -Ddfs.datanode.http.address="127.0.0.1:$web" -Ddfs.datanode.https.address="127.0.0.1:$web"
}

# Hadoop's own commands, as the superuser. Client.java lists them.
client=("${jvm[@]}" -Dtestbed.log=ERROR)
action_fs() { "${client[@]}" Client fs "$@"; }
action_dfsadmin() { "${client[@]}" Client dfsadmin "$@"; }
action_ec() { "${client[@]}" Client ec "$@"; }
action_serve() { exec "${client[@]}" Client serve; }

settle() { "${client[@]}" Client settle "$(daemons | grep -c ^dn)"; }
