# shellcheck shell=bash disable=SC2154
# Debian's PostgreSQL, with the database test. The user postgres needs no password; any other does.

programs() { printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1; }

install() { install_package "$(programs)/initdb" postgresql; }

configure() {
  local port owner=()
  port=$(free_port)
  mkdir "$dir/data"
  if [[ $EUID == 0 ]]; then # the server refuses to run as root
    owner=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    chmod o+x "$TESTBED_DIR"
    chown nobody "$dir/data"
  fi
  (
    cd "$dir" &&
      "${owner[@]}" "$(programs)/initdb" --pgdata=data --username=postgres --encoding=UTF8 --locale=C --no-sync &&
      "${owner[@]}" "$(programs)/postgres" --single -F -D data postgres <<<'CREATE DATABASE test'
  ) &>"$dir/setup.log" || die "postgres: $(tail -n 20 "$dir/setup.log")"
  printf 'host all %s 127.0.0.1/32 %s\n' postgres trust all scram-sha-256 >"$dir/data/pg_hba.conf"
  daemon postgres "$port" "${owner[@]}" "$(programs)/postgres" -D "$dir/data" -h 127.0.0.1 -p "$port" -k '' -F
  publish TESTBED_POSTGRES "postgres://postgres@127.0.0.1:$port/test"
}

settle() { await "an answer" action_sql 'SELECT 1' &>/dev/null; }

# SIGTERM would wait for every client to leave.
action_stop() { known "$@"; signal INT "$1"; signal CONT "$1"; await_exit "$1" 20 || action_kill "$1"; }

action_sql() {
  PGCLIENTENCODING=UTF8 "$(programs)/psql" --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 \
    --host=127.0.0.1 --port="$(<"$dir/postgres/port")" --username=postgres test --command="$1"
}
