# shellcheck shell=bash disable=SC2154
# An Apache Kafka broker with an authorizer, and a listener for each way of logging in.
# shellcheck source=testbed/kafka/lib.sh
source "$TESTBED_HOME/kafka/lib.sh"

jvm+=("-Djava.security.krb5.conf=${TESTBED_DIR:-}/kdc/krb5.conf")

needs() { echo kdc; }

install() { install_package openssl openssl; install_kafka; }

configure() {
  local password modules=org.apache.kafka.common.security
  password=$(openssl rand -hex 12)
  publish TESTBED_KAFKA_PASSWORD "$password"
  publish TESTBED_KAFKA_KEYS "$dir/keys"
  keys "$password" &>>"$dir/setup.log"
  in_service kdc action_kadmin &>>"$dir/setup.log" <<COMMANDS
addprinc -randkey kafka/localhost
ktadd -k $dir/kafka.keytab kafka/localhost
COMMANDS

  listener SSL SSL TESTBED_KAFKA_SSL
  listener SASL_SSL SASL_SSL TESTBED_KAFKA_SASL_SSL
  listener SASL_PLAINTEXT SASL_PLAINTEXT TESTBED_KAFKA_GSSAPI
  setting ssl.client.auth=required ssl.{key,trust}store.type=PEM \
    ssl.keystore.location="$dir/keys/broker.pem" ssl.truststore.location="$dir/keys/authority.pem"
  setting listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512 \
    listener.name.sasl_ssl.scram-sha-{256,512}.sasl.jaas.config="$modules.scram.ScramLoginModule required;" \
    listener.name.sasl_ssl.plain.sasl.jaas.config="$modules.plain.PlainLoginModule required user_millrace=\"$password\" user_restricted=\"$password\";"
  setting sasl.kerberos.service.name=kafka \
    listener.name.sasl_plaintext.gssapi.sasl.jaas.config="com.sun.security.auth.module.Krb5LoginModule required isInitiator=false \
      useKeyTab=true storeKey=true keyTab=\"$dir/kafka.keytab\" principal=\"kafka/localhost@TESTBED.TEST\";"
  setting authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer \
    allow.everyone.if.no.acl.found=true super.users=User:ANONYMOUS
  broker TESTBED_KAFKA_SECURE --add-scram={SCRAM-SHA-256,SCRAM-SHA-512}"=[name=millrace,password=$password]"
}

# keys PASSWORD makes an authority, and identities for the broker and a client, in every format that a client may use.
keys() (
  mkdir "$dir/keys"
  cd "$dir/keys" || exit
  local name new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
  "${new[@]}" -subj /CN=authority -keyout authority.key -out authority.pem
  for name in broker client; do
    "${new[@]}" -subj "/CN=$name" -keyout $name.key -out $name.crt -CA authority.pem -CAkey authority.key \
      -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
    cat $name.key $name.crt >$name.pem
  done
  openssl pkcs8 -topk8 -in client.key -out client-encrypted.key -passout "pass:$1"
  openssl pkcs12 -export -in client.pem -out client.p12 -passout "pass:$1"
  local keytool=(keytool -J-XX:TieredStopAtLevel=1 -noprompt)
  "${keytool[@]}" -importkeystore -srckeystore client.p12 -srcstorepass "$1" -destkeystore client.jks -deststoretype JKS -deststorepass "$1"
  "${keytool[@]}" -importcert -file authority.pem -keystore authority.jks -storetype JKS -storepass "$1"
  "${keytool[@]}" -importcert -file authority.pem -keystore authority.p12 -storetype PKCS12 -storepass "$1"
)

settle() { client restrict restricted; client settle; }
