# shellcheck shell=bash disable=SC2154
# Spark, with Hive's metastore and readers, and DuckDB, from PyPI. There is no
# daemon: each test starts the engine that it needs with the action sql.

spark_sources=$TESTBED_HOME/spark
spark=$TESTBED_CACHE/spark-$(cksum <"$spark_sources/requirements.txt" | cut -d' ' -f1)

daemons() { :; }
configure() { :; }

install() {
  install_package javac default-jdk-headless
  [[ ! -f $spark/installed ]] || return 0
  install_package python3 python3
  python3 -c 'import ensurepip' 2>/dev/null || install_package python3-venv python3-venv
  echo "testbed: installing Spark and DuckDB into $spark"
  python3 -m venv --clear "$spark"
  "$spark/bin/pip" install --quiet --disable-pip-version-check --requirement "$spark_sources/requirements.txt"
  touch "$spark/installed"
}

# sql ENGINE speaks the protocol of sql.py.
action_sql() {
  cd "$(mktemp -d -p "$dir")" || exit
  exec env -u HADOOP_CONF_DIR -u SPARK_HOME SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost SPARK_LOCAL_DIRS="$PWD" TZ=UTC \
    PATH="$spark/bin:$PATH" python "$spark_sources/sql.py" "$1"
}
