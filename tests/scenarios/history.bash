# For the tests of folders and stores. Made fleets start at noon on 1 May 2024, UTC.
# shellcheck disable=SC2154 # lib.bash sets them

export TZ=UTC
unset RINGTAPE_CACHE_SIZE CLICKHOUSE_USER CLICKHOUSE_PASSWORD NETRC
export no_proxy='*'
day=2024-05-01

# Each test has a cache of its own, and no .netrc.
own_home() {
    export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
}

# make_fleet FOLDER [OPTION...]: see tests/tools/make_fleet.c. A file is 10 minutes and 6,000 samples.
make_fleet() {
    own_home
    mkdir -p "$1"
    "$build_dir/tests/make-fleet" "$@"
}

# samples_of RPT_ARGUMENT...: with the idle ones, so that a made file has just what it was given.
samples_of() {
    report .info.selected_samples -q --idle "$@"
}

# draw WORD...: sets $drawn to one of them. A subshell would have random numbers of its own.
draw() {
    local words=("$@")
    # shellcheck disable=SC2034 # for the scenarios
    drawn=${words[RANDOM % $#]}
}

# answer RPT_ARGUMENT...: the rows, and the figures of the header that the selection decides.
answer() {
    case " $* " in
    *" callgrind "*) rpt -q "$@" 2>err | grep '^[0-9]' | sort ;; # its names are numbered in any order
    *" --export "*) rpt -q "$@" 2>err | sort ;;
    *) rpt -q --format json "$@" 2>err |
        jq -c '(.info, .base // {} | [.event, .selected_samples, .selected_weight, .unnamed]), .total, .rows[]' ;;
    esac || fail "rpt $*: $(cat err)"
}

# expect_same_answer ONE_SOURCE OTHER_SOURCE RPT_ARGUMENT...: a source is words in one string.
expect_same_answer() {
    # shellcheck disable=SC2086 # they are words
    answer "${@:3}" $1 >one && answer "${@:3}" $2 >other
    diff one other >difference || fail "for rpt ${*:3}, $1 and $2 differ: $(head -n 12 difference)"
}

# expect_seeded_answers ONE_SOURCE OTHER_SOURCE SEED COUNT, of make_fleet with 3 hosts, 3 files and waits.
expect_seeded_answers() {
    local question rows=0
    RANDOM=$3
    for _ in $(seq "$4"); do
        draw --images --symbols '--symbols --inclusive' --lines --tree '--tree --invert' --callgraph \
            --processes --cgroups --hosts '--timeline --step 1m' --cores '--export folded'
        question=$drawn
        draw '' '' '--host web1,web3' '--label zone=east' '--label version=2'
        question+=" $drawn"
        draw '' '' '--comm work*' '--comm server' '--pid 200' '--cgroup /system/web' --idle
        question+=" $drawn"
        draw '' '' '--focus part[12]_' '--ignore sys_call1' --hide-kernel '--image [kernel]' '-e checksum,part3*'
        question+=" $drawn"
        draw '' '' "--time ${day}T12:07,12:23" "--time ${day}T12:19," "--time ,${day}T12:01"
        question+=" $drawn"
        draw '' '' '' '--event off-cpu' '--event wall' --global-percent
        question+=" $drawn"
        read -r -a question <<<"$question"
        expect_same_answer "$1" "$2" "${question[@]}"
        [ "$(wc -l <one)" -le 3 ] || rows=$((rows + 1))
    done
    expect_between "questions whose answer has rows" "$rows" $(($4 / 2)) "$4"
}
