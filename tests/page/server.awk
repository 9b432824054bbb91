# Input for make-profile: a minute of a made-up server, with a spike from 30.0 s to 30.2 s.
# With -v slower=1, `parse` takes half as long again, and `compress` is gone.

function stack(caller, frames) {
    print "stack", caller, frames
    return ++stacks
}

# COUNT samples, evenly from FROM_MS to TO_MS.
function spread(count, from_ms, to_ms, thread, leaf, state, weight_ns,    i) {
    for (i = 0; i < count; i++)
        printf "sample %.0f %.0f %d %d %d\n", 1e6 * (from_ms + (to_ms - from_ms) * (i + 0.5) / count),
            weight_ns ? weight_ns : 1e6, state, thread, leaf
}

BEGIN {
    print "recording web-1 ./server%20--port%2080 60000000000 1000 500"
    print "thread 100 server 100 server"
    print "thread 100 server 101 worker-1"
    print "thread 100 server 102 server"
    print "thread 100 server 102 worker-2"
    print "thread 200 </title><b>odd 200 =1;%20two%0a%1b[31m%c3%203"

    main = stack(0, "server main 10")
    serve = stack(main, "server serve 20")
    parse = stack(serve, "server parse 31")
    spread(slower ? 2700 : 1800, 0, 60000, 2, parse)
    spread(600, 0, 60000, 2, stack(serve, "server parse 35 next_token 50 peek 60"))
    spread(50, 0, 1000, 3, parse)
    spread(950, 1000, 60000, 4, stack(stack(serve, "libc.so.6 write 0"), "[kernel] ksys_write 0"))
    spread(400, 0, 60000, 1, stack(main, "server%20[jit] script 0"))
    spread(slower ? 0 : 300, 0, 60000, 1, stack(main, "server compress 70"))
    spread(200, 30000, 30200, 1, stack(main, "server rebuild_index 80"))

    walk = serve
    for (depth = 0; depth < 10; depth++)
        walk = stack(walk, "server walk 90")
    spread(500, 0, 60000, 4, stack(walk, "server visit 95"))

    count = split("</script><script>alert(1)</script> <img%20src=x%20onerror=alert(1)><!-- " \
        "=HYPERLINK(\"a\",\"b\") it's%20\"quoted\",%20\\too clear%1b[2J%07%c2%9b two%0alines%0d " \
        "[u8;%204]::len half%e2%82 (7)%20calls=1 std::vector<int>::push_back(int%20const&)", odd, " ")
    for (i = 1; i <= count; i++)
        spread(10 + i, 40000, 50000, 5, stack(0, "odd " odd[i] " 0"))

    spread(100, 0, 60000, 2, stack(serve, "libc.so.6 read 0"), 1, 250000123)
    spread(40, 0, 59000, 4, parse, 2, 1500001)
    print "sample 10000000000 15000000000 1 1", stack(main, "libc.so.6 nanosleep 0")
}
