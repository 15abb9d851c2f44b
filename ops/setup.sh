#!/bin/sh
# Installs this checkout's packages if they are missing or stale, and builds it.
# With --system it also gets the real programs that the tests run against.
set -eu
cd "$(dirname "$0")/.."

parts=
finish_parts() {
  [ -z "$parts" ] || wait "$parts"
  parts=
}

node bin/check-node.js
if [ "${1:-}" = --system ]; then
  # Side by side with compiling SQLite, unless the compiler is one of the missing parts.
  sh ops/test-parts.sh &
  parts=$!
  for tool in g++ make python3; do command -v $tool >/dev/null || finish_parts; done
fi

# SQLite's binding is tied to one Node major, and one compiled for a later minor can abort under an earlier.
stamp="$(node -p 'process.versions.node.split(".", 2).join(".")') $(cksum <package-lock.json)"
if [ "$(cat node_modules/.installed 2>/dev/null)" != "$stamp" ]; then
  echo 'Installing packages. SQLite takes up to a minute where it has to be compiled.'
  # Compile against this Node's own headers, which spares a download that a closed network would refuse.
  prefix=$(node -p 'path.resolve(process.execPath, "../..")')
  if [ -f "$prefix/include/node/node.h" ]; then export npm_config_nodedir="$prefix"; fi
  # -O1 compiles in a third of the time of the binding's -O3, and a tick waits on the disk. `prepare` builds too.
  CFLAGS="${CFLAGS:--O1}" npm ci --include=dev --no-audit --no-fund
  echo "$stamp" >node_modules/.installed
else
  npm run --silent build
fi
finish_parts
