# shellcheck shell=bash
# One Apache Kafka broker, without security.
# shellcheck source=testbed/kafka/lib.sh
source "$TESTBED_HOME/kafka/lib.sh"

configure() { broker TESTBED_KAFKA; }
