"""busy.py SECONDS: spends that much CPU time on JSON, regular expressions, sorting and calls."""
import json
import re
import sys
import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def work():
    rows = [{"id": i, "name": f"row {i * 7919 % 1000}", "tags": [i, [i]]} for i in range(500)]
    text = json.dumps(rows)
    json.loads(text).sort(key=lambda row: row["name"])
    re.sub(r"\d+", lambda match: str(fibonacci(len(match.group()))), text)


while time.process_time() < float(sys.argv[1]):
    work()
