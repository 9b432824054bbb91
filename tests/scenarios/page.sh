#!/bin/bash
# The page, in Chromium.
. "$(dirname "$0")/page.bash"

need chromium
RINGTAPE_BROWSER=chromium run_page_tests browser.test.js "$@"
