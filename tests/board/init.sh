#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: runs each step that /steps names, and leaves the results in /out.
# Without a shared folder, it prints them.
# Where the guest has systemd, that takes over first, and runs this again with an argument.

busybox=/bin/busybox
export PATH=/bin:/sbin:/usr/bin:/usr/sbin
if [ $# = 0 ] && [ -e /lib/systemd/systemd ]; then
	# A unit's sandbox needs a root that can be a mount point.
	$busybox mkdir /new
	$busybox mount -t tmpfs -o mode=755 root /new
	$busybox cp -a /bin /etc /init /lib* /opt /root /sharing /steps* /usr /new
	$busybox mkdir -p /new/proc /new/sys /new/dev /new/run /new/var/lib
	exec $busybox switch_root /new /lib/systemd/systemd --unit=multi-user.target
fi
$busybox mkdir -p /proc /sys /dev /tmp /out /etc /flash /sbin /usr/bin /usr/sbin
if [ $# = 0 ]; then
	$busybox mount -t proc proc /proc
	$busybox mount -t sysfs sysfs /sys
	$busybox mount -t devtmpfs dev /dev
fi
$busybox --install -s
unset HOME
chmod 755 /
chmod 1777 /tmp
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/tmp:/bin/sh >/etc/passwd
for module in /sharing/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done
mount -t 9p -o trans=virtio,version=9p2000.L out /out || unshared=yes

# shellcheck source=tests/board/steps.sh
. /steps.sh

# A step is FUNCTION or FUNCTION-ARGUMENT.
while read -r step; do
	echo "== $step"
	mkdir "/tmp/$step"
	export TALLY_SESSION_DIR="/tmp/$step/session"
	(
		set -e
		"${step%%-*}" "${step#*-}"
	) </dev/null >"/tmp/$step/log" 2>&1
	echo $? >"/tmp/$step/status"
	tallyctl --shutdown 2>/dev/null
	cp -r "/tmp/$step" /out/
done </steps

uname -r >/out/release
dmesg >/out/dmesg
if [ -n "${unshared:-}" ]; then
	dmesg -n 1
	echo "== results"
	tar -cf - -C /out . | gzip | base64
	echo "== end"
	sleep 1
fi
sync
reboot -f
