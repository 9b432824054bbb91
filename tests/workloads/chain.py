"""chain.py SECONDS: spends that much CPU time in outer, middle and inner."""
import sys
import time


def inner():
    total = 0
    for i in range(100000):
        total += i % 7
    return total


def middle(_):
    return inner()


def outer():
    return sorted([0], key=middle)


while time.process_time() < float(sys.argv[1]):
    outer()
