#!/bin/bash
# Each export, in the program that is meant to read it, against rpt's own tables.
. "$(dirname "$0")/lib.bash"

page_tests=$source_dir/tests/page
PATH=$PATH:$tools_dir/go/bin:$tools_dir/duckdb/bin:$page_tests/node_modules/.bin
formats=(folded pprof speedscope firefox callgrind samples)
firefox_loads=0

# The test's profile has no lost samples, so that rpt has nothing to warn of.
make_server_profile() {
    awk -f "$page_tests/server.awk" | sed '1s/ 500$/ 0/' | "$build_dir/tests/make-profile" data.profile
}

record_split() {
    need_sampling
    build split split.c
    rec -q ./split 250
    conv -q
}

# Lines of "SELF TOTAL NAME", for the functions with plain names. The program and the dynamic loader
# each have a _start, and some formats have no images, so rows of one name are added up.
plain_rows() {
    grep -E '^[0-9]+ [0-9]+ [a-z_]+$' | awk '{ self[$3] += $1; total[$3] += $2 }
        END { for (name in self) print self[name], total[name], name }' | sort
}

# expect_counts FILE [FILTER...]: FILE has the rows of rpt --symbols, in that form.
expect_counts() {
    local file=$1
    shift
    report '.rows[] | "\(.samples) \(.total_samples) \(.symbol | sub("\n"; "-"))"' --symbols --inlines --inclusive "$@" | plain_rows >expected
    [ -s expected ] || fail "rpt selects nothing with: $*"
    plain_rows <"$file" | diff expected - || fail "$file differs from rpt's table, with: $*"
}

# Reads lines of "root;...;leaf COUNT".
rows_of_stacks() {
    awk '{
        count = $NF
        sub(/ [^ ]*$/, "")
        depth = split($0, names, ";")
        self[names[depth]] += count
        for (i = 1; i <= depth; i++)
            if (seen[names[i]] != NR) { seen[names[i]] = NR; total[names[i]] += count }
    } END { for (name in total) print self[name] + 0, total[name], name }'
}

# Each rows_from_FORMAT reads the file `exported`.
rows_from_folded() {
    cut -d ';' -f 2- exported | rows_of_stacks
}

rows_from_speedscope() {
    jq -r '.shared.frames as $frames | .profiles[] | [.samples, .weights] | transpose[] |
        "\(.[0] | map($frames[.].name) | join(";")) \(.[1])"' exported | rows_of_stacks
}

rows_from_samples() {
    jq -r '"\(.stack | join(";") | sub("\n"; "-")) 1"' exported | rows_of_stacks
}

pprof() {
    go tool pprof -nodefraction=0 -unit=ms "$@" exported
}

rows_from_pprof() {
    pprof -top -sample_index=samples -unit=minimum | sed 's/ (\(partial-\)\?inline)$//' | awk 'NF == 6 { print $1, $4, $6 }'
}

# callgrind_annotate's rows as "COUNT NAME".
annotate() {
    callgrind_annotate --auto=no --threshold=100 --show=Samples --show-percs=no "$@" exported |
        sed -n -E 's/,//g; s/^ *([0-9]+|\.) +[^ ]*:([a-z_]+) \[.*/\1 \2/p'
}

rows_from_callgrind() {
    annotate >self
    annotate --inclusive=yes | awk 'NR == FNR { self[$2] += $1; next } { print self[$2] + 0, $1, $2 }' self -
}

# The Firefox Profiler's own loader. Its session ends with the test, and it asks no server for names.
load_in_firefox_profiler() {
    export PROFILER_CLI_NO_SYMBOLICATE=1 PROFILER_CLI_SESSION_DIR=$PWD/sessions
    at_exit profiler-cli stop --all
    # It waits only half a second for its server, which goes on starting.
    profiler-cli load exported --session "$1" >&2 || true
}

list_firefox_functions() {
    profiler-cli thread functions --session "$1" --limit 0 --json \
        --thread "$(jq -r '[.threads | keys[] | "t-\(.)"] | join(",")' exported)" >listing
}

rows_from_firefox() {
    local session=load-$((++firefox_loads))
    load_in_firefox_profiler "$session"
    wait_until list_firefox_functions "$session"
    jq -r '.functions[] | "\(.selfSamples) \(.totalSamples) \(.name)"' listing
}

# expect_same_counts FORMAT [FILTER...]
expect_same_counts() {
    local format=$1 options=()
    shift
    [ "$format" != samples ] || options=(--format json)
    rpt --export "$format" "${options[@]}" "$@" -o exported
    "rows_from_$format" >rows
    expect_counts rows "$@"
}

# The whole profile, a part of it, and a real recording.
expect_same_counts_everywhere() {
    make_server_profile
    expect_same_counts "$1"
    expect_same_counts "$1" --pid 100 --time 29.5,31 --ignore peek
    record_split
    expect_same_counts "$1"
}

test_folded_has_the_counts_of_the_tables() {
    expect_same_counts_everywhere folded
}

test_speedscope_has_the_counts_of_the_tables() {
    expect_same_counts_everywhere speedscope
}

test_samples_have_the_counts_of_the_tables() {
    expect_same_counts_everywhere samples
}

test_pprof_reads_the_counts_of_the_tables() {
    need go
    expect_same_counts_everywhere pprof
}

test_callgrind_annotate_reads_the_counts_of_the_tables() {
    need callgrind_annotate
    expect_same_counts_everywhere callgrind
}

test_firefox_profiler_reads_the_counts_of_the_tables() {
    need node profiler-cli
    expect_same_counts_everywhere firefox
}

test_folded_lines_are_sorted_and_top_keeps_the_heaviest() {
    make_server_profile
    expect_equal "the top" "$(rpt --export folded --top 2)" \
        "worker-1;main;serve;parse 1800"$'\n'"worker-2;main;serve;write;ksys_write 950"
    expect_equal "the lines over 10%" "$(rpt --export folded --threshold 10 | wc -l)" 4
}

test_pprof_shows_lines_inlines_labels_and_build_ids() {
    need go
    make_server_profile
    rpt --export pprof -o exported
    pprof -top -lines >out
    expect_match out '^Build ID: 01313233'
    expect_match out '^ +1850ms .* parse src/server.c:31$'
    expect_match out '^ +600ms .* peek src/server.c:60 \(inline\)$'
    expect_match out ' std::vector<int>::push_back\(int const&\)$'
    expect_match out ' </script><script>alert\(1\)</script>$'
    pprof -top -tagfocus=thread=worker-2 >out
    expect_match out 'accounting for 1450ms'
    rpt --export pprof --event off-cpu -o exported
    pprof -top -tagfocus=state=preempted >out
    expect_match out '^ +60(.00)?ms .* parse$'
}

test_callgrind_annotate_puts_counts_on_source_lines() {
    need callgrind_annotate
    make_server_profile
    mkdir src
    seq -f 'line %g' 100 >src/server.c
    rpt --export callgrind -o exported
    callgrind_annotate --threshold=100 --show=Samples --show-percs=no exported >out 2>err
    expect_match out '^ *1,850 +line 31$'
    expect_match out '^ *600 +=> src/server.c:next_token '
    expect_match out '^ *19 +\?\?\?:\(7\) calls=1 '
    expect_equal "what it complains of" "$(cat err)" ""
}

test_speedscope_opens_the_export_and_its_schema_accepts_it() {
    need node chromium speedscope
    make_server_profile
    rpt --export speedscope -o export.json
    node "$page_tests/speedscope.js" export.json >out
    expect_match out '^./server --port 80 - speedscope'
    expect_match out $'^2,400 .*\t1,800 .*\tparse$'
}

test_firefox_has_threads_lines_inlines_and_build_ids() {
    make_server_profile
    rpt --export firefox -o exported
    expect_equal "the threads" "$(jq -c '[.threads[:3][] | [.name, .tid, .isMainThread]]' exported)" \
        '[["worker-1","101",false],["worker-2","102",false],["server","100",true]]'
    expect_equal "peek's frame" "$(jq -c '.shared | (.stringArray | index("peek")) as $name |
        (.funcTable.name | index($name)) as $function | (.frameTable.func | index($function)) as $frame |
        [.frameTable.line[$frame], .frameTable.inlineDepth[$frame],
         .stringArray[.sources.filename[.funcTable.source[$function]]],
         .stringArray[.nativeSymbols.name[.frameTable.nativeSymbol[$frame]]]]' exported)" '[60,2,"src/server.c","parse"]'
    expect_equal "the ids" "$(jq -r '.libs[] | select(.name == "server") | "\(.codeId) \(.breakpadId)"' exported)" \
        "013132333435363738396162636465666768696a 333231013534373638396162636465660"
}

# documented_query N: the Nth block of SQL in the manual.
documented_query() {
    awk -v wanted="$1" '/^```/ { inside = $0 == "```sql" && ++count == wanted; next } inside' "$source_dir/doc/exports.md"
}

test_duckdb_runs_the_documented_queries() {
    need duckdb
    make_server_profile
    awk -f "$page_tests/server.awk" | sed '1s/web-1/web-2/; s/^thread /&7/' | "$build_dir/tests/make-profile" second.profile
    rpt data.profile second.profile --export samples -o samples.csv
    rpt data.profile --export samples --format json -o samples.jsonl
    documented_query 1 | duckdb -csv >out
    expect_match out '^parse,4900,4.9,2$'
    expect_match out '^"it.s ""quoted"", \\too",28,'
    documented_query 2 | duckdb -csv >out
    expect_match out '^30,27[0-9]$'
    duckdb -csv -c "SET TimeZone = 'UTC'; SELECT typeof(time), min(time) FROM 'samples.csv' WHERE symbol = 'rebuild_index' GROUP BY 1" >out
    expect_match out '^TIMESTAMP.*,"?2023-11-14 22:13:50.0005'
}

test_waits_have_the_same_length_in_every_export() {
    local waits=(--event off-cpu --time '12.4,20') us
    make_server_profile
    us=$(report '.info.selected_weight / 1000 | round' "${waits[@]}")
    expect_between "microseconds" "$us" 10000000 12000000
    expect_between folded "$(rpt --export folded "${waits[@]}" | awk '{ sum += $NF } END { print sum }')" $((us - 2)) $((us + 2))
    expect_equal speedscope "$(rpt --export speedscope "${waits[@]}" | jq '[.profiles[].weights[]] | add | round')" "$us"
    expect_equal firefox "$(rpt --export firefox "${waits[@]}" | jq '[.threads[].samples.weight[]] | add * 1000 | round')" "$us"
    expect_equal samples "$(rpt --export samples --format json "${waits[@]}" | jq -s 'map(.weight) | add / 1000 | round')" "$us"
    expect_equal callgrind "$(rpt --export callgrind "${waits[@]}" | awk '/^summary:/ { printf "%.0f", $3 / 1000 }')" "$us"
}

test_profiles_of_different_rates_merge_by_time() {
    local name
    for name in 1 10; do
        printf '%s\n' "recording host-$name p 1000000000 $((1000 / name)) 0" "thread 1 p 1 p" "stack 0 p every_$name 0" "sample 0 ${name}000000 0 1 1" |
            "$build_dir/tests/make-profile" "$name.profile"
    done
    expect_equal folded "$(rpt ./*.profile --export folded | tr '\n' ' ')" "p;every_1 1 p;every_10 10 "
    expect_equal speedscope "$(rpt ./*.profile --export speedscope | jq -c '[.profiles[] | [.name, .weights[]]]')" \
        '[["p 1 (p 1 on host-10)",10],["p 1 (p 1 on host-1)",1]]'
    expect_equal firefox "$(rpt ./*.profile --export firefox | jq -c '[.threads[] | [.pid, .tid, .samples.weight[]]]')" '[["1","1",10],["1.1","1.1",1]]'
}

test_odd_names_stay_text_in_every_export() {
    local format
    make_server_profile
    for format in "${formats[@]}"; do
        rpt --export "$format" --pid 200 -o "$format"
        [ "$format" != pprof ] || continue
        iconv -f UTF-8 -t UTF-8 "$format" >/dev/null
        expect_no_match "$format" '[[:cntrl:]]'
        expect_match "$format" 'clear\\+x1b'
    done
    gzip -dc <pprof | grep -a -q -F 'clear\x1b[2J\x07\u009b'
    expect_equal "the lines and frames of folded" "$(awk -F ';' 'NF == 2' folded | wc -l)" 10
    expect_equal "the lines of CSV" "$(wc -l <samples)" 156
    expect_no_match samples '(^|,)"?='
    expect_match samples ",\"'=HYPERLINK"
    rpt --export samples --format json --pid 200 >lines
    expect_no_match lines '[[:cntrl:]]'
    expect_equal "the rows that keep a newline" "$(jq -s 'map(select(.symbol == "two\nlines\r")) | length' lines)" 16
}

test_an_export_holds_no_name_that_was_filtered_out() {
    local format
    make_server_profile
    for format in "${formats[@]}"; do
        rpt --export "$format" --tid 101 -o exported
        gzip -dcf <exported >plain
        expect_match plain next_token
        expect_no_match plain 'rebuild_index|worker-2|HYPERLINK|libc'
    done
}

test_an_empty_selection_gives_a_valid_export() {
    local format
    make_server_profile
    for format in "${formats[@]}"; do
        rpt --export "$format" --pid 9 -o "$format" 2>err
    done
    gzip -t <pprof
    expect_equal "the threads" "$(jq '.profiles // .threads | length' speedscope firefox | tr -d '\n')" 00
    expect_equal "the lines" "$(cat folded samples | wc -l)" 1
    expect_match callgrind '^summary: 0 0$'
}

run_tests "$@"
