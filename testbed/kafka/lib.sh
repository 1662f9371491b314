# shellcheck shell=bash disable=SC2154
# What the Kafka services share: one process that is both broker and controller.

kafka_sources=$TESTBED_HOME/kafka
kafka=$TESTBED_CACHE/kafka-$(cat "$kafka_sources"/{pom.xml,*.java} | cksum | cut -d' ' -f1)

# Start-up time counts for more here than peak speed.
jvm=(java -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
  -Djava.net.preferIPv4Stack=true -Dorg.slf4j.simpleLogger.{showDateTime=true,dateTimeFormat=HH:mm:ss.SSS}
  -cp "$kafka/lib/*:$kafka/classes")

install() { install_kafka; }

install_kafka() {
  install_package javac default-jdk-headless
  [[ ! -f $kafka/installed ]] || return 0
  install_package mvn maven
  echo "testbed: installing Kafka into $kafka"
  rm -rf "$kafka"
  mvn --batch-mode --quiet --file "$kafka_sources/pom.xml" dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$kafka/lib"
  javac -proc:none -cp "$kafka/lib/*" -d "$kafka/classes" "$kafka_sources"/*.java
  touch "$kafka/installed"
}

# setting KEY=VALUE... adds to the broker's settings.
setting() { printf '%s\n' "$@" >>"$dir/server.properties"; }

listeners=() protocols=()

# listener NAME PROTOCOL [VARIABLE] adds a port, and exports its address.
listener() {
  local address
  address=127.0.0.1:$(free_port)
  listeners+=("$1://$address") protocols+=("$1:$2")
  [[ -z ${3:-} ]] || publish "$3" "$address"
}

# broker VARIABLE FORMAT_OPTION... declares the daemon, with a listener in plain text besides those added.
broker() {
  listener CONTROLLER PLAINTEXT
  listener PLAINTEXT PLAINTEXT "$1"
  local plain=${listeners[-1]#*//} controller=${listeners[-2]#*//}
  setting process.roles=broker,controller node.id=1 log.dirs="$dir/data" \
    listeners="$(IFS=,; echo "${listeners[*]}")" listener.security.protocol.map="$(IFS=,; echo "${protocols[*]}")" \
    controller.listener.names=CONTROLLER controller.quorum.voters="1@$controller" \
    num.partitions=4 num.network.threads=2 num.io.threads=4 log.cleaner.dedupe.buffer.size=4194304 \
    offsets.topic.{num.partitions=2,replication.factor=1} \
    transaction.state.log.{num.partitions=2,replication.factor=1,min.isr=1} \
    transaction.abort.timed.out.transaction.cleanup.interval.ms=1000 \
    group.initial.rebalance.delay.ms=0 group.min.session.timeout.ms=1000 \
    broker.heartbeat.interval.ms=500 broker.session.timeout.ms=3000
  # Tests write records of any date, and none may expire or be refused for it.
  setting log.retention.ms=-1 log.message.timestamp.after.max.ms=9223372036854775807
  "${jvm[@]}" kafka.tools.StorageTool format --config "$dir/server.properties" \
    --cluster-id millrace-testbed-kafkA "${@:2}" &>>"$dir/setup.log" || die "cannot format the broker: $(<"$dir/setup.log")"
  daemon broker "${plain#*:}" "${jvm[@]}" kafka.Kafka "$dir/server.properties"
}

# Kafka's own client. Client.java lists its commands.
client() { "${jvm[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=error Client "127.0.0.1:$(<"$dir/broker/port")" "$@"; }
action_serve() { client serve; }

settle() { client settle; }
