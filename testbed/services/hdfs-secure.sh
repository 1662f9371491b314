# shellcheck shell=bash
# Kerberos, HTTPS and encrypted data transfer, with keys that last seconds.
# shellcheck source=testbed/hadoop/secure.sh
source "$TESTBED_HOME/hadoop/secure.sh"

namenode_class=ShortKeyNameNode

configure() {
  secure_cluster SECURE
  site hdfs dfs.encrypt.data.transfer=true dfs.encrypt.data.transfer.cipher.suites=AES/CTR/NoPadding \
    dfs.data.transfer.protection=privacy
}
