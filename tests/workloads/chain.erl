%% Burns time in leaf, which outer calls.
-module(chain).
-export([main/0]).

leaf(0, Sum) -> Sum;
leaf(N, Sum) -> leaf(N - 1, (Sum + N) band 65535).

outer(0) -> 0;
outer(Rounds) -> leaf(10000000, 0) + outer(Rounds - 1).

main() ->
    outer(8),
    halt().
