#!/bin/bash
# The patterns and verdicts of the page, against those of rpt.
. "$(dirname "$0")/page.bash"

run_page_tests model.test.js "$@"
