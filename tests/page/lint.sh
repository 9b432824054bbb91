#!/bin/bash
# lint.sh [--fix]: checks the layout, the style and the types of the page's and its tests' code.
set -eu
cd "$(dirname "$0")/../.."
tools=tests/page/node_modules/.bin
[ -d "$tools" ] || { echo "lint.sh: first run: npm ci --prefix tests/page" >&2 && exit 1; }

mode=--check
[ "${1-}" != --fix ] || mode=--write
"$tools/prettier" "$mode" --log-level warn --print-width 100 --tab-width 4 --single-quote \
    'report/writer/page/**/*.{js,css}' 'tests/page/*.js'
"$tools/eslint" --config tests/page/eslint.config.js report/writer/page tests/page
"$tools/tsc" --project tests/page
