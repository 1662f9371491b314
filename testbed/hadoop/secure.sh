# shellcheck shell=bash disable=SC2154
# What the clusters with Kerberos share.
# shellcheck source=testbed/hadoop/lib.sh
source "$TESTBED_HOME/hadoop/lib.sh"

kdc=${TESTBED_DIR:-}/kdc
jvm+=("-Djava.security.krb5.conf=$kdc/krb5.conf")
client+=("-Djava.security.krb5.conf=$kdc/krb5.conf" "-Dtestbed.keytab=$kdc/hdfs.keytab")

needs() { echo kdc; }

# secure_cluster SUFFIX declares one NameNode and one DataNode, with HTTPS only.
secure_cluster() {
  local rpc web
  rpc=$(free_port) web=$(free_port)
  cluster "TESTBED_HDFS_$1" "hdfs://localhost:$rpc" 1
  publish "TESTBED_WEBHDFS_$1" "https://localhost:$web"
  publish TESTBED_CA "$kdc/certificate.pem"
  certificate
  site core hadoop.security.authentication=kerberos hadoop.security.authorization=true \
    hadoop.http.authentication.{type=kerberos,kerberos.principal=HTTP/localhost@TESTBED.TEST} \
    hadoop.http.authentication.kerberos.keytab="$kdc/hdfs.keytab" \
    hadoop.http.filter.initializers=org.apache.hadoop.hdfs.web.AuthFilterInitializer \
    hadoop.proxyuser.millrace.{hosts=127.0.0.1,users=alice}
  site hdfs dfs.block.access.token.enable=true dfs.http.policy=HTTPS_ONLY \
    dfs.namenode.https-address="localhost:$web" \
    dfs.{namenode,datanode}.kerberos.principal=hdfs/_HOST@TESTBED.TEST \
    dfs.{namenode,datanode}.keytab.file="$kdc/hdfs.keytab" \
    dfs.web.authentication.kerberos.{principal=HTTP/localhost@TESTBED.TEST,keytab="$kdc/hdfs.keytab"}
  site ssl ssl.server.keystore.{location="$kdc/keystore.p12",type=pkcs12,password=testbed,keypassword=testbed}
  mv "$dir/conf/ssl-site.xml" "$dir/conf/ssl-server.xml"
  namenode nn "$rpc"
  datanode dn
}

# One certificate serves every cluster, because a Go process loads its roots once.
certificate() {
  [[ ! -f $kdc/keystore.p12 ]] || return 0
  local store=(-keystore "$kdc/keystore.p12" -storepass testbed -alias localhost)
  {
    keytool -genkeypair "${store[@]}" -keyalg EC -dname CN=localhost -ext san=dns:localhost,ip:127.0.0.1
    keytool -exportcert "${store[@]}" -rfc -file "$kdc/certificate.pem"
  } &>>"$kdc/setup.log"
}
