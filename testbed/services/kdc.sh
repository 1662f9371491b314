# shellcheck shell=bash disable=SC2154
# An MIT Kerberos KDC for the realm TESTBED.TEST, with a keytab per principal.

export PATH=$PATH:/usr/sbin KRB5_CONFIG=$dir/krb5.conf KRB5_KDC_PROFILE=$dir/krb5.conf

install() {
  install_package krb5kdc krb5-kdc
  install_package kadmin.local krb5-admin-server
  install_package kinit krb5-user
}

configure() {
  local port
  port=$(free_port)
  cat >"$dir/krb5.conf" <<CONF
[libdefaults]
  default_realm = TESTBED.TEST
  dns_lookup_kdc = false
  dns_canonicalize_hostname = false
  udp_preference_limit = 1
[kdcdefaults]
  kdc_listen = 127.0.0.1:$port
  kdc_tcp_listen = 127.0.0.1:$port
[realms]
  TESTBED.TEST = {
    kdc = 127.0.0.1:$port
    database_name = $dir/principals
    key_stash_file = $dir/stash
    max_life = 1d
    max_renewable_life = 7d
    default_principal_flags = +preauth
  }
[logging]
  default = STDERR
CONF
  kdb5_util create -s -P "$RANDOM$RANDOM$RANDOM" &>"$dir/setup.log"
  kadmin.local &>>"$dir/setup.log" <<COMMANDS
addprinc -randkey hdfs/localhost
addprinc -randkey HTTP/localhost
ktadd -k $dir/hdfs.keytab hdfs/localhost HTTP/localhost
addprinc -randkey -maxlife 5s -maxrenewlife 10s millrace
addprinc -randkey millrace/${HOSTNAME,,}
ktadd -k $dir/millrace.keytab millrace millrace/${HOSTNAME,,}
COMMANDS
  daemon kdc "$port" env KRB5_CONFIG="$KRB5_CONFIG" KRB5_KDC_PROFILE="$KRB5_CONFIG" "$(command -v krb5kdc)" -n
  publish TESTBED_KRB5_CONFIG "$KRB5_CONFIG"
  publish TESTBED_PRINCIPAL millrace@TESTBED.TEST
  publish TESTBED_KEYTAB "$dir/millrace.keytab"
}

action_kadmin() { kadmin.local "$@"; }
action_kinit() { kinit "$@"; }
