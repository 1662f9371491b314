# shellcheck shell=bash disable=SC2154
# Debian's MariaDB, with the database test. root has no password.

export PATH=$PATH:/usr/sbin

# The -core packages hold the programs without starting a system service.
install() {
  install_package mariadbd mariadb-server-core
  install_package mariadb mariadb-client-core
}

configure() {
  local port options=(--no-defaults --datadir="$dir/data" --user="$(id -un)"
    --innodb-log-file-size=8M --innodb-buffer-pool-size=32M --innodb-flush-method=nosync)
  port=$(free_port)
  mariadb-install-db "${options[@]}" --auth-root-authentication-method=normal --skip-test-db --force &>"$dir/setup.log" ||
    die "mysql: $(tail -n 20 "$dir/setup.log")"
  mkdir "$dir/data/test"
  daemon mysql "$port" "$(command -v mariadbd)" "${options[@]}" --bind-address=127.0.0.1 --port="$port" \
    --socket="$dir/socket" --skip-name-resolve --character-set-server=utf8mb4
  publish TESTBED_MYSQL "mysql://root@127.0.0.1:$port/test"
}

settle() { await "an answer" action_sql 'SELECT 1' >/dev/null; }

action_sql() { mariadb --no-defaults --socket="$dir/socket" --user=root --default-character-set=utf8mb4 --batch --skip-column-names test --execute="$1"; }
