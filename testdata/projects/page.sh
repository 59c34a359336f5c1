#!/bin/sh
# page.sh PAGE HEADING runs, with sh -e, the sh blocks under a heading of docs/PAGE.
set -e
commands=$(awk -v heading="$2" '
	/^```/ { running = here && $0 == "```sh"; fenced = !fenced; next }
	!fenced && sub(/^#+ /, "") { here = $0 == heading }
	running' "$(dirname "$0")/../../docs/$1")
: "${commands:?docs/$1 has no commands under $2}"
eval "$commands"
