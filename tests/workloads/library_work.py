"""Has the standard library parse, print and compare its own source, until it is killed."""
import argparse
import ast
import difflib
import inspect

source = inspect.getsource(argparse)
tree = ast.parse(source)
print("ready", flush=True)
while True:
    printed = ast.unparse(tree)
    difflib.SequenceMatcher(None, source.split()[:4000], printed.split()[:4000]).ratio()
