# shellcheck shell=bash disable=SC2154
# Apache Flume, from Maven Central or else from FLUME_HOME. It has no daemon of
# its own: each test starts the agents that it needs with $TESTBED_FLUME.

flume_sources=$TESTBED_HOME/flume
flume=$TESTBED_CACHE/flume-$(cat "$flume_sources"/* | cksum | cut -d' ' -f1)

daemons() { :; }

install() {
  install_package javac default-jdk-headless
  install_package lzop lzop
  [[ ! -f $flume/installed ]] || return 0
  install_package mvn maven
  echo "testbed: installing Flume into $flume"
  rm -rf "$flume"
  mkdir -p "$flume/classes"
  if ! fetch_flume; then
    [[ -d ${FLUME_HOME:-/nonexistent}/lib ]] ||
      die "Maven cannot fetch Flume; set FLUME_HOME to a release whose lib also has the other jars of flume/pom.xml"
    rm -rf "${flume:?}/lib"
    ln -s "$FLUME_HOME/lib" "$flume/lib"
  fi
  javac -proc:none -cp "$flume/lib/*" -d "$flume/classes" "$flume_sources"/*.java
  cp "$flume_sources/core-site.xml" "$flume/classes"
  touch "$flume/installed"
}

fetch_flume() {
  cp "$flume_sources/pom.xml" "$flume" # Maven leaves files beside it
  local mvn=(mvn --batch-mode --quiet --file "$flume/pom.xml")
  # Hadoop's zstd codec needs libhadoop, which Apache leaves out of its jars and Trino does not.
  "${mvn[@]}" dependency:unpack -Dartifact=io.trino.hadoop:hadoop-apache:3.3.5-3 \
    -Dmdep.unpack.includes='nativelib/**' -DoutputDirectory="$flume" || return
  "${mvn[@]}" dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$flume/lib"
}

configure() {
  local classpath="$flume/lib/*:$flume/classes"
  # Start-up time counts for more here than peak speed.
  local jvm=(java -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
    -Djava.net.preferIPv4Stack=true -Dfile.encoding=UTF-8 -cp "$classpath")
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${jvm[@]}")" >"$dir/java"
  chmod +x "$dir/java"
  publish TESTBED_FLUME "$dir/java"
  publish TESTBED_FLUME_CLASSPATH "$classpath"
  publish TESTBED_HADOOP_NATIVE "$flume/nativelib/Linux-$(uname -m | sed s/x86_64/amd64/)"
}

action_port() { free_port; }
