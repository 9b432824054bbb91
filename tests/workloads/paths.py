"""paths.py [SCENE]: makes short calls along known paths until it is killed."""
import asyncio
import os
import sys
import threading


def leaf(number):
    return number + 1


def burn(rounds=3000):
    total = 0
    for number in range(rounds):
        total += leaf(number)
    return total


def plain():
    burn()


def key(_):
    return burn(30)


def by_callback():
    sorted(range(100), key=key)


def produce():
    for _ in range(100):
        yield burn(30)


def consume():
    for _ in produce():
        pass


async def helper():
    await asyncio.sleep(0)
    burn(300)


async def handler():
    for _ in range(10):
        await helper()


def in_loop(loop):
    loop.run_until_complete(handler())


class Thing:
    def __init__(self):
        burn(30)


def construct():
    for _ in range(100):
        Thing()


def größe():
    burn()


def 大小():
    größe()


MADE = {"burn": burn}
exec("def made_by_exec():\n    burn()", MADE)


def by_exec():
    MADE["made_by_exec"]()


def in_thread():
    while True:
        burn()


def in_child():
    while True:
        burn()


def main():
    if not os.fork():
        in_child()
    threading.Thread(target=in_thread).start()
    loop = asyncio.new_event_loop()
    print("ready", flush=True)
    while True:
        plain()
        by_callback()
        consume()
        in_loop(loop)
        construct()
        大小()
        by_exec()


def churn():
    """Each pair is freed before the next is made, which then gets its addresses."""
    print("ready", flush=True)
    for number in range(100000, 1000000):
        source = "\n" * (number % 7) + (
            "def inner_{0}():\n    burn(300)\ndef outer_{0}():\n    inner_{0}()\n".format(number))
        names = {"burn": burn}
        exec(compile(source, "made_{}".format(number), "exec"), names)
        names["outer_{}".format(number)]()
        names.clear()


def descend(depth):
    if depth:
        descend(depth - 1)
    while True:
        burn()


def deep():
    sys.setrecursionlimit(5000)
    print("ready", flush=True)
    descend(int(sys.argv[2]))


globals()[sys.argv[1] if sys.argv[1:] else "main"]()
