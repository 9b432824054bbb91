# Input for make-profile: -v samples=N samples of 64 threads, in a random tree of 200,000 stacks and
# 20,000 functions. Low numbers are drawn more often, so that some paths are hot.

function skewed(count) {
    return 1 + int(count * rand() ^ 3)
}

BEGIN {
    srand(1)
    threads = 64
    stacks = 200000
    printf "recording large ./large %.0f 1000 0\n", samples / 16 * 1e6
    for (i = 1; i <= threads; i++)
        print "thread", 1000 + int(i / 16), "large", 2000 + i, "worker-" i
    for (i = 1; i <= stacks; i++) {
        name = skewed(20000)
        print "stack", int(i * rand() ^ 0.3), "lib" name % 20 ".so", "space::Class" name "<int>::method(long)",
            (i % 3 ? 10 : "10 helper" name % 500 " 20")
    }
    for (i = 0; i < samples; i++)
        printf "sample %.0f 1000000 0 %d %d\n", (i + rand()) / 16 * 1e6, skewed(threads), skewed(stacks)
}
