"""For each number on standard input, does that much work below 20 frames, and prints the seconds."""
import sys
import time


def work(rounds):
    total = 0
    for number in range(rounds):
        total += len(str(number * number))
    return total


callee = work
for depth in range(18):
    names = {"callee": callee}
    source = "def layer_{0}(rounds):\n    return callee(rounds) + {0}\n".format(depth)
    exec(compile(source, "/srv/application/layers/layer_{}.py".format(depth), "exec"), names)
    callee = names["layer_{}".format(depth)]

for line in sys.stdin:
    began = time.perf_counter()
    callee(int(line))
    print(time.perf_counter() - began, flush=True)
