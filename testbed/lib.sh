# shellcheck shell=bash disable=SC2030,SC2031
# What run, ctl and the service files share.

TESTBED_HOME=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
TESTBED_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/millrace/testbed

die() { echo "testbed: $*" >&2; exit 1; }

# in_service SERVICE FUNCTION... calls a function with the service's file
# loaded, $service set to its name and $dir to its folder.
in_service() (
  service=$1 dir=${TESTBED_DIR:-}/$1
  # shellcheck source=/dev/null
  source "$TESTBED_HOME/services/$1.sh"
  "${@:2}"
)

# A service file defines configure, and may replace these.
needs() { :; }   # prints the services to start first
install() { :; } # fetches what is missing into $TESTBED_CACHE
settle() { :; }  # brings the running daemons into their normal state

# install_package PROGRAM PACKAGE installs a Debian package unless its program is there.
install_package() {
  PATH=$PATH:/usr/sbin command -v "$1" >/dev/null && return
  command -v apt-get >/dev/null || die "$1 is missing; install it (on Debian: $2)"
  echo "testbed: installing $2"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "$2" >/dev/null
}

# publish NAME VALUE exports a variable to the command.
publish() { printf 'export %s=%q\n' "$1" "$2" >>"$TESTBED_DIR/env"; }

# free_port prints a port below the range for outgoing connections, so that it
# is still free when a daemon restarts. A link reserves it against other runs.
free_port() {
  local first_outgoing port
  read -r first_outgoing _ < <(cat /proc/sys/net/ipv4/ip_local_port_range)
  ((first_outgoing > 12000)) || first_outgoing=32768
  while :; do
    port=$((10000 + RANDOM % (first_outgoing - 10000)))
    if ! listening "$port" && ln -sT "$TESTBED_DIR" "$TESTBED_CACHE/ports/$port" 2>/dev/null; then
      echo "$port"
      return
    fi
  done
}

listening() { [[ $(ss -Hltn "sport = :$1" 2>/dev/null) ]]; }

running() { [[ $(cut -d' ' -f3 "/proc/$1/stat" 2>/dev/null) == [^Z] ]]; }

# await WHAT COMMAND... repeats a command until it succeeds.
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}"; do
    ((SECONDS < deadline)) || die "$service: gave up waiting for $1"
    sleep 0.2
  done
}

# daemon NAME PORT COMMAND... declares a process that is up once it listens on PORT.
daemon() {
  mkdir -p "$dir/$1"
  echo "$2" >"$dir/$1/port"
  echo "exec $(printf '%q ' "${@:3}")" >"$dir/$1/command"
}

daemons() { local file; for file in "$dir"/*/command; do basename "${file%/command}"; done; }

# A daemon holds a lock for as long as it lives, so a reused pid is never signalled.
alive() { ! flock --shared --nonblock "$dir/$1/lock" true; }
signal() { if alive "$2"; then kill -"$1" "$(<"$dir/$2/pid")" 2>/dev/null || true; fi; }
await_exit() { flock --shared --wait "$2" "$dir/$1/lock" true; }

launch() {
  if alive "$1"; then return; fi
  (
    cd "$dir/$1" || exit
    flock 9
    setsid bash command </dev/null &>>log &
    echo $! >pid
  ) 9>"$dir/$1/lock"
}

launch_all() { local name; for name in $(daemons); do launch "$name"; done; }

up() {
  alive "$1" || { tail -n 40 "$dir/$1/log" >&2; die "$service: $1 has exited"; }
  listening "$(<"$dir/$1/port")"
}

# restore undoes whatever was done to the service's daemons.
restore() {
  local name
  launch_all
  for name in $(daemons); do signal CONT "$name"; done
  for name in $(daemons); do await "$name" up "$name"; done
  settle
}

# act ACTION... runs one of ctl's actions. A service file may add its own.
act() {
  declare -F "action_$1" >/dev/null ||
    die "$service has no action $1; use one of: $(compgen -A function action_ | sed s/action_// | xargs)"
  "action_$1" "${@:2}"
}

known() { [[ -f $dir/${1:-}/command ]] || die "$service: name one of its daemons: $(daemons | xargs)"; }

action_start() { known "$@"; launch "$1"; await "$1" up "$1"; }
action_stop() { known "$@"; signal TERM "$1"; signal CONT "$1"; await_exit "$1" 20 || action_kill "$1"; }
action_kill() { known "$@"; signal KILL "$1"; await_exit "$1" 20; }
action_restart() { action_stop "$@"; action_start "$@"; }
action_freeze() { known "$@"; signal STOP "$1"; }
action_thaw() { known "$@"; signal CONT "$1"; }
action_log() { known "$@"; cat "$dir/$1/log"; }
action_restore() { restore; }

assert_loopback() {
  local pids open
  pids=$(find "$TESTBED_DIR" -mindepth 3 -maxdepth 3 -name pid -exec cat {} + | paste -sd'|')
  open=$(ss -Hltunp 2>/dev/null | awk -v ours="pid=($pids)," '$0 ~ ours && $5 !~ /^(\[::ffff:)?127\.0\.0\.1/')
  [[ -z $open ]] || die "a daemon listens beyond loopback: $open"
}

tear_down() {
  local file name dir
  for file in "$TESTBED_DIR"/*/*/pid; do
    [[ -f $file ]] || continue
    dir=${file%/*/pid} name=$(basename "${file%/pid}")
    action_kill "$name" || true
  done
  # A service lists in its file "litter" what its daemons leave outside its folder.
  cat "$TESTBED_DIR"/*/litter 2>/dev/null | xargs -r rm -f || true
  rm -rf "$TESTBED_DIR"
  find "$TESTBED_CACHE/ports" -lname "$TESTBED_DIR" -delete
}
