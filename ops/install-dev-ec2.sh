#!/bin/sh
# Takes a development host from a checkout to a ticking dispatcher, or back.
set -eu

usage() {
  cat <<'END'
Usage: ops/install-dev-ec2.sh install|remove [options]

  --env FILE         the env file (default: /etc/coupler-api/dev-cron.env)
  --manifest FILE    the manifest (default: manifests/development.yaml)
  --runtime-dir DIR  the runtime directory (default: the manifest's)
  --base-url URL     the API, for an env file that is created (default: http://127.0.0.1:3002)
  --systemd          install: a systemd unit in place of the crontab line
  --replace          install: comment out the crontab lines that call the same paths
  --restore          remove: revive those lines

It uses the crontab or the systemd of the user who runs it, and sudo only to create the env file.
END
}

die() {
  printf 'install-dev-ec2: %s\n' "$1" >&2
  exit "${2:-1}"
}

has() { command -v "$1" >/dev/null; }

root=$(cd "$(dirname "$0")/.." && pwd -P)
env_file=/etc/coupler-api/dev-cron.env
manifest=$root/manifests/development.yaml
base_url=http://127.0.0.1:3002
runtime_dir=
action=
flag=

while [ $# -gt 0 ]; do
  case $1 in
    install | remove) action=$1 ;;
    --replace | --restore | --systemd) flag=$flag$1 ;;
    --env | --manifest | --runtime-dir | --base-url)
      [ $# -gt 1 ] || die "$1 needs a value" 2
      case $1 in
        --env) env_file=$2 ;;
        --manifest) manifest=$2 ;;
        --runtime-dir) runtime_dir=$2 ;;
        --base-url) base_url=$2 ;;
      esac
      shift
      ;;
    -h | --help) usage && exit 0 ;;
    *) die "unknown argument $1; see --help" 2 ;;
  esac
  shift
done
case $action$flag in
  install | install--replace | install--systemd | remove | remove--systemd | remove--restore) ;;
  *) usage >&2 && exit 2 ;;
esac

dispatch() {
  node "$root/bin/dispatch" --manifest "$manifest" --env "$env_file" ${runtime_dir:+--runtime-dir "$runtime_dir"} "$@"
}

can_compile() { has python3 && has make && g++ -std=c++20 -fsyntax-only -x c++ /dev/null 2>/dev/null; }

check_host() {
  if has apt-get; then
    get='sudo apt-get install' cron_package=cron cron_service=cron compiler=g++
  else
    get='sudo yum install' cron_package=cronie cron_service=crond compiler=gcc-c++
  fi
  has node || die 'Node is missing. Install the latest Node 22 or 24 for this user.'
  fault=$(node "$root/bin/check-node.js" 2>&1) || die "$fault"
  case $(node --version) in
    v20.*) can_compile || die "SQLite must be compiled for Node 20, with g++ 10 or later. Run: $get python3 make $compiler" ;;
  esac
  has flock || die "flock is missing. Run: $get util-linux"
  if [ "$flag" = --systemd ]; then return; fi
  if has systemctl; then or=' To do without cron, run this again with --systemd.'; else or=; fi
  has crontab || die "cron is missing.$or To get it, run: $get $cron_package && sudo systemctl enable --now $cron_service"
  grep -qsxE 'crond?' /proc/[0-9]*/comm || die "cron is not running.$or To start it, run: sudo systemctl enable --now $cron_service"
}

# The token goes through a pipe into a file that is private from the start, never through an argument.
ensure_env_file() {
  if [ ! -e "$env_file" ]; then
    dir=$(dirname "$env_file")
    as_owner='env'
    { mkdir -p "$dir" 2>/dev/null && [ -w "$dir" ]; } || as_owner='sudo'
    has "$as_owner" || die "Cannot write to $dir. Run this as root, or name another file with --env."
    $as_owner mkdir -p "$dir"
    # shellcheck disable=SC2016 # the inner shell expands these
    printf 'DEV_CRON_BASE_URL=%s\n' "$base_url" |
      $as_owner sh -c 'umask 077 && set -C && cat >"$1" && chown "$2" "$1"' sh "$env_file" "$(id -u):$(id -g)"
    echo "Created $env_file."
  fi
  [ -r "$env_file" ] || die "Cannot read $env_file. Run this as its owner."
  if ! grep -qE 'DEV_CRON_TOKEN[[:space:]]*[=:]' "$env_file"; then
    chmod 600 "$env_file"
    [ -z "$(tail -c 1 "$env_file")" ] || echo >>"$env_file"
    node -p '"DEV_CRON_TOKEN=" + crypto.randomBytes(32).toString("hex")' >>"$env_file"
    echo "Wrote a fresh token to $env_file. The API must read the same file."
  fi
}

if [ "$action" = remove ]; then
  [ -f "$root/dist/cli/main.js" ] || sh "$root/ops/setup.sh"
  dispatch uninstall ${flag:+"$flag"}
  echo "The env file and the runtime directory are kept."
  exit 0
fi

check_host
sh "$root/ops/setup.sh"
ensure_env_file
dispatch install ${flag:+"$flag"}
dispatch doctor || die 'It is installed, and doctor found the faults above. Mend them, and run this again.'
