#!/bin/sh
# embed.sh HTML CSS MODULE...: prints the page, up to its data, as the C array page_template.
# The modules become one, so each comes after those that it imports, and no two share a top-level name.
set -eu

html=$1 css=$2
shift 2

# The content security policy names the one script and the one style that may run.
policy_hash() {
    for byte in $(printf '%s' "$1" | sha256sum | cut -c 1-64 | sed 's/../& /g'); do
        printf '%b' "\\0$(printf '%o' "0x$byte")"
    done | base64
}

style=$(cat "$css")
script=$(sed -e '/^import .*;$/d' -e '/^import /,/;$/d' -e 's/^export //' "$@")
markup=$(sed -e "s|@STYLE_HASH@|$(policy_hash "$style")|" -e "s|@SCRIPT_HASH@|$(policy_hash "$script")|" "$html")

echo '#include "report/writer/page/template.h"'
echo 'const unsigned char page_template[] = {'
printf '%s\n' "$markup" | while IFS= read -r line; do
    case $line in
    @STYLE@) printf '<style>%s</style>\n' "$style" ;;
    @SCRIPT@) printf '<script type="module">%s</script>\n' "$script" ;;
    *) printf '%s\n' "$line" ;;
    esac
done | od -A n -v -t u1 | sed 's/ *\([0-9][0-9]*\)/\1,/g'
echo '0};'
