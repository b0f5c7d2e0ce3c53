# shellcheck shell=bash
# What the scripts that take screenshots share. They source it, and set `arguments` to the window's command line.
# It runs the calling script again on a virtual screen, so it needs Xvfb, xdotool and ImageMagick.

screenshots=$(realpath "$(dirname "$0")")
if [ -z "${PASSLENS_SCREEN:-}" ]; then
  if [ -z "${PASSLENS:-}" ]; then
    (cd "$screenshots/.." && cargo build --release)
    PASSLENS=$(cd "$screenshots/.." && realpath -e "${CARGO_TARGET_DIR:-target}/release/passlens")
  fi
  PASSLENS=$(realpath -e "$(command -v "$PASSLENS")")
  export PASSLENS PASSLENS_SCREEN=1
  exec xvfb-run --auto-servernum --server-args='-screen 0 1500x940x24' "$0" "$@"
fi

# The window's preferences go here too, so that yours neither show nor change.
scratch=$(mktemp -d)
export XDG_CONFIG_HOME=$scratch
window=
trap '[ -z "$window" ] || close; rm -rf "$scratch"' EXIT

# open XDOTOOL-COMMAND..., on the window that `arguments` ask for
open() {
  "$PASSLENS" "${arguments[@]}" &
  window=$!
  timeout 60 xdotool search --sync --onlyvisible --name ' passlens$' sleep 1 windowfocus --sync mousemove 700 0 sleep 1
  act "$@"
}

# act XDOTOOL-COMMAND..., and let the window come to rest with the pointer out of the way
act() {
  xdotool "$@"
  xdotool mousemove 700 0 sleep 1.5
}

close() {
  kill "$window" || true
  wait "$window" || true
  window=
}
