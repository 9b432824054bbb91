#!/bin/bash
# The page, in Firefox.
. "$(dirname "$0")/page.bash"

need firefox-esr
RINGTAPE_BROWSER=firefox run_page_tests browser.test.js "$@"
