#!/bin/bash
# Runs in a guest, as its first process: each line of /mnt/results/jobs, and then the power goes off.
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/tmp
export RINGTAPE_SOURCE=/mnt/source RINGTAPE_BUILD=/mnt/build RINGTAPE_GUEST_RESULTS=/mnt/results

# Eight CPUs share a billion instructions a second, and an attach takes seconds to emulate.
export RINGTAPE_SLOWNESS=30 RINGTAPE_ATTACHES=20

# Debian's own level, 3, would skip every test of an ordinary user.
sysctl -q kernel.perf_event_paranoid=2
# Under emulation a sample takes so long that the kernel would lower its highest rate, in mid-test.
sysctl -q kernel.perf_cpu_time_max_percent=0
busybox ip link set lo up
modprobe overlay

cd /mnt/results || exit
uname -r >release
while read -r -a job; do
    # As systemd would. kernel.sh tests what happens without it.
    [[ ${job[0]} = */kernel.sh ]] || echo +pids >/sys/fs/cgroup/cgroup.subtree_control
    "/mnt/source/${job[0]}" "${job[@]:1}" >"$(basename "${job[0]}" .sh).tap" 2>&1 </dev/null
done <./jobs
touch finished
busybox poweroff -f
