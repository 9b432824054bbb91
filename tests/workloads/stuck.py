"""One thread keeps another waiting for a lock, again and again, and two more are in a deadlock."""
import threading
import time

order_lock, first, second = threading.Lock(), threading.Lock(), threading.Lock()


def flush():
    with order_lock:
        time.sleep(0.02)


def take_order():
    with order_lock:
        pass


def repeat(work):
    while True:
        work()
        time.sleep(0.001)


def lock_both(one, other):
    with one:
        time.sleep(0.05)
        with other:
            pass


def forwards():
    lock_both(first, second)


def backwards():
    lock_both(second, first)


for target, arguments in (forwards, ()), (backwards, ()), (repeat, (flush,)), (repeat, (take_order,)):
    threading.Thread(target=target, args=arguments).start()
time.sleep(0.1)
print("ready", flush=True)
