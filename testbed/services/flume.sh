# shellcheck shell=bash disable=SC2154
# Apache Flume, from Maven Central or else from FLUME_HOME. It has no daemon of
# its own: each test starts the agents that it needs with $TESTBED_FLUME.

flume_sources=$TESTBED_HOME/flume
flume=$TESTBED_CACHE/flume-$(cat "$flume_sources"/* | cksum | cut -d' ' -f1)

daemons() { :; }

install() {
  install_package javac default-jdk-headless
  [[ ! -f $flume/installed ]] || return 0
  install_package mvn maven
  echo "testbed: installing Flume into $flume"
  rm -rf "$flume"
  if mvn --batch-mode --quiet --file "$flume_sources/pom.xml" dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$flume/lib"; then
    touch "$flume/installed"
  elif [[ ! -d ${FLUME_HOME:-/nonexistent}/lib ]]; then
    die "Maven cannot fetch Flume; set FLUME_HOME to an unpacked release that has Hadoop's client jars in lib"
  fi
}

configure() {
  local lib=$flume/lib
  [[ -f $flume/installed ]] || lib=$FLUME_HOME/lib
  # Start-up time counts for more here than peak speed.
  local jvm=(java -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
    -Djava.net.preferIPv4Stack=true -Dfile.encoding=UTF-8 -cp "$lib/*")
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${jvm[@]}")" >"$dir/java"
  chmod +x "$dir/java"
  publish TESTBED_FLUME "$dir/java"
}

action_port() { free_port; }
