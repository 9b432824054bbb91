#!/bin/bash
# The unit for always-on recording, under a real systemd and so with all of its restrictions.
. "$(dirname "$0")/guest.bash"

# The guest's files are read-only, so systemd gets namespaces and folders of its own. It gets
# none of Debian's units, one of which would empty /tmp.
boot_systemd() {
    mkdir units state
    cp -r /etc etc
    sed "s|@REC@|/run/rec|" "$source_dir/record/ringtape.service.in" >units/ringtape.service
    printf '[Unit]\n' | tee units/sysinit.target >units/basic.target
    printf '[Service]\nStandardOutput=append:%s\n' "$PWD/rec.log" >>units/ringtape.service
    start unshare --pid --fork --kill-child --mount-proc sh -e -c "
        mount -t tmpfs tmpfs /run
        mount --bind etc /etc
        mount --bind state /var/lib
        cp -r units $(command -v rec) /run
        container=test SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/nonexistent \
            exec /lib/systemd/systemd --unit=basic.target"
    wait_until pgrep -P "$started" -x systemd
    systemd_pid=$(pgrep -P "$started" -x systemd)
    wait_until inside systemctl -q is-active basic.target
}

inside() {
    nsenter --target "$systemd_pid" --pid --mount --wd="$PWD" "$@"
}

# Converts without privileges, so that all names must come from the tape.
has_names() {
    install -m 644 "$1" data.zst
    "${as_user[@]}" conv -q 2>conv.log && rpt --export folded >stacks 2>rpt.log &&
        grep -q '^split;.*;main;sixty ' stacks && grep -q '^dd;.*;vfs_read;' stacks
}

test_the_service_records_other_users_and_closes_its_file_on_reload_and_stop() {
    local tapes=state/private/ringtape first
    boot_systemd
    inside systemctl start ringtape
    wait_until grep -q -s '^rec: recording' rec.log
    first=$(echo "$tapes"/*.zst)

    mkdir -m 700 private
    build private/split split.c
    chown -R 65533 private
    inside setpriv --reuid=65533 private/split 3000
    inside "${as_user[@]}" timeout 3 dd if=/dev/zero of=/dev/null bs=1M || true
    wait_until has_names "$first"

    inside systemctl reload ringtape
    wait_until has_files 2 "$tapes/*.zst"
    inside systemctl stop ringtape
    expect_equal "how it ended" "$(inside systemctl show --value -p Result ringtape)" success
    expect_no_match rec.log 'only user code|lowered'
    conv -q --check --strict "$tapes"/*.zst
}

run_tests "$@"
