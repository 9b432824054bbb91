# What the scenarios that run only in a guest share.

# shellcheck source-path=SCRIPTDIR/../scenarios source=rec.bash
. "$(dirname "${BASH_SOURCE[0]}")/../scenarios/rec.bash"

if ! grep -q -w ringtape.guest /proc/cmdline; then
    echo "1..0 # SKIP it changes the kernel's settings; tests/guests/run.sh runs it in a guest"
    exit 0
fi

# set_kernel NAME VALUE: until the test ends.
set_kernel() {
    at_exit sysctl -q "kernel.$1=$(sysctl -n "kernel.$1")"
    sysctl -q "kernel.$1=$2"
}
