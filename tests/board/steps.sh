# shellcheck shell=dash
# What the guests do.  The tests in this folder judge the results on the host.

# supply DRIVER: puts it where the collector looks.
supply()
{
	mkdir -p "/lib/modules/$(uname -r)"
	cp "/spare/$1.ko" "/lib/modules/$(uname -r)/"
}

# QEMU's x86 has counters that never count.
timer_mode()
{
	insmod /spare/oprofile.ko timer=1
}

collector()
{
	cat "$TALLY_SESSION_DIR/lock"
}

refused()
{
	! "$@"
}

check()
{
	tallyctl --check
}

# Beside the collector, where modprobe does not look.
compressed()
{
	gzip </spare/tally.ko >/bin/tally.ko.gz
	refused tallyctl --sampler=module --start
	refused su nobody -c 'tallyctl --session-dir=/tmp/theirs --sampler=module --start'
	rm /bin/tally.ko.gz
}

# With no sampler named, as a user's script would do it.
whole()
{
	tallyctl --setup --separate=cpu
	tallyctl --start
	/opt/one 300
	tallyctl --reset
	/opt/split 5000
	tallyctl --dump
}

one_command()
{
	/opt/one 1000 &
	tallyctl --sampler="$1" --run -- sh -c '(/opt/two 300 &); /opt/split 5000'
	wait
}

one_process()
{
	/opt/one 1500 &
	/opt/two 1500 &
	tallyctl --sampler="$1" --pid=$! --duration=1
	wait
}

# A service that has a child already, another that starts later, and a process of another name.
by_name()
{
	sh -c '/opt/one 1000; :' &
	parent=$!
	/opt/two 1000 &
	tallyctl --start --sampler="$1" --pid=$parent --children
	wait
	tallyctl --shutdown --save=children
	tallyctl --start --sampler="$1" --process='tw?' --context=all
	/opt/one 300
	/opt/two 500
}

# in_cgroup PATH COMMAND...
in_cgroup()
{
	mkdir -p "$1"
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$@"
}

# cgroups SAMPLER.TYPE: a unit with a group below it, beside one whose name starts alike.
cgroups()
{
	root=/tmp/${1#*.}
	mkdir -p "$root"
	case $1 in
	*2) mount -t cgroup2 none "$root" ;;
	*) mount -t cgroup -o cpu none "$root" ;;
	esac
	in_cgroup "$root/system.slice/db.service" /opt/one 1500 &
	until grep -q . "$root/system.slice/db.service/cgroup.procs"; do sleep 0.1; done
	tallyctl --start --sampler="${1%.*}" --cgroup="$root/system.slice/db.service/"
	in_cgroup "$root/system.slice/db.service2" /opt/split 300
	in_cgroup "$root/system.slice/db.service/worker" /opt/two 800
	wait
	tallyctl --shutdown --save=unit
	tallyctl --start --sampler=perf
	in_cgroup "$root/system.slice/db.service2" /opt/split 300
	in_cgroup "$root/system.slice/db.service/worker" /opt/two 300
	tallyctl --shutdown
	umount "$root"
}

# waits WAY
waits()
{
	cd /out || return # where fsync has something to wait for
	tallyctl --sampler=module --off-cpu --callgraph=32 --frequency=250 --run -- /opt/waits "$1" 4000
}

deadlock()
{
	/opt/waits deadlocks 1 &
	sleep 1
	tallyctl --sampler="$1" --off-cpu --callgraph=32 --pid=$! --duration=2
	kill $!
}

tracepoints()
{
	refused tallyctl --event=syscalls:sys_enter_fsync --run -- true
	mount -t tracefs none /sys/kernel/tracing
	refused tallyctl --event=syscalls:sys_enter_nothing --run -- true
	cd /tmp || return
	tallyctl --event=syscalls:sys_enter_clock_nanosleep --event=sched:sched_switch --callgraph=32 \
		--run -- /opt/waits sleeps 800
}

whole_system_waits()
{
	tallyctl --start --off-cpu --callgraph=32 --frequency=100 --context=all
	/opt/waits pipes 4000
}

# lua SAMPLER
lua()
{
	local version

	for version in 5.1 5.3 5.4; do
		tallyctl --sampler="$1" --callgraph=64 --frequency=500 --run -- \
			"lua$version" /opt/work.lua splits 4 1009
		# At that rate, a board that falls behind as a program starts needs seconds to catch up.
		tallyctl --sampler="$1" --callgraph=64 --frequency=200 --append --run -- \
			"lua$version" /opt/work.lua resumes 2 4001
		tallyctl --save="$version"
	done
}

in_kernel()
{
	TALLY_BPF_CHECK=yes tallyctl --unwind=bpf --callgraph=127 --frequency=250 --run -- /opt/plain 300
}

whole_system_in_kernel()
{
	tallyctl --start --callgraph=127 --frequency=250 --off-cpu --context=all
	tallyctl --status
	warm_up each_build 20
	each_build 300
	/opt/waits pipes 2000
	lua5.4 /opt/work.lua resumes 2 4001
}

on_the_board()
{
	tallyctl --sampler=module --run -- /opt/named 1000
	tallyctl --report
}

brief()
{
	tallyctl --start --separate=thread
	for _ in $(seq 100); do
		/opt/one 5
		/opt/two 5
	done
}

awkward()
{
	tallyctl --frequency=500 --run -- /opt/awkward "$1" 3000
}

blocking()
{
	tallyctl --sampler=ptrace --run -- /opt/blocking all 1500
}

overflow()
{
	tallyctl --start --cpu-buffer-size=64 --frequency=1000
	kill -STOP "$(collector)"
	/opt/one 2000
	kill -CONT "$(collector)"
}

# Whatever has been sampled by the time of the dump must be in it.
complete()
{
	tallyctl --start
	for _ in 1 2 3 4 5; do
		/opt/one 130
		tallyctl --dump
	done
	/opt/two 80
	tallyctl --dump
	kill -KILL "$(collector)"
}

run_driver()
{
	echo "$2" >"/sys/module/$1/parameters/run"
}

drivers()
{
	tallyctl --start --sampler="$1"
	# Lets the kernel reclaim the memory of earlier modules, so that ours get the same.
	insmod /opt/drivers/hot_two.ko
	rmmod hot_two
	sleep 1
	insmod /opt/drivers/hot-one.ko init_ms=1000
	run_driver hot_one 2000
	grep hot_ /proc/modules
	rmmod hot_one
	insmod /opt/drivers/hot_two.ko init_ms=500
	run_driver hot_two 2000
	grep hot_ /proc/modules
	rmmod hot_two
}

# The second session gets its names from the cache, as kallsyms is hidden from it.
two_drivers()
{
	export XDG_CACHE_HOME=/tmp/cache
	insmod /opt/drivers/hot-one.ko
	insmod /opt/drivers/hot_two.ko
	for session in "$TALLY_SESSION_DIR-first" "$TALLY_SESSION_DIR"; do
		tallyctl --session-dir="$session" --start --sampler="$1" --image=hot_one,hot_two
		[ "$session" != "$TALLY_SESSION_DIR" ] || mount --bind /dev/null /proc/kallsyms
		run_driver hot_one 300
		run_driver hot_two 300
		tallyctl --session-dir="$session" --shutdown
	done
	umount /proc/kallsyms
	rmmod hot_one hot_two
}

old_driver()
{
	insmod /opt/drivers/hot-one.ko
	tallyctl --start --sampler="$1" --image=/opt/drivers/hot-one.ko
	run_driver hot_one 1000
	tallyctl --shutdown
	rmmod hot_one
}

kernel_work()
{
	tallyctl --start --sampler="$1"
	timeout 3 dd if=/dev/zero of=/dev/null bs=1M || true
	tallyctl --dump
	tallyctl --report
}

killed()
{
	tallyctl --start
	refused rmmod tally
	refused tallyctl --session-dir=/tmp/second --sampler=module --start
	/opt/one 300 &
	usleep 100000
	kill -KILL "$(collector)"
	wait
	rmmod tally
	tallyctl --run -- /opt/two 300
	refused su nobody -c 'tallyctl --session-dir=/tmp/theirs --sampler=module --run -- /opt/one'
	tallyctl --deinit
	refused grep tally /proc/modules
}

hotplug()
{
	online=/sys/devices/system/cpu/cpu1/online

	echo 0 >$online
	tallyctl --start --sampler="$1" --separate=cpu
	for state in 1 0 1 0 1; do
		echo $state >$online
		/opt/one 50
	done
	sleep 1
	taskset 2 /opt/two 3000
}

deinit()
{
	tallyctl --init
	test -e /dev/oprofile/cpu_type
	tallyctl --deinit
	refused grep oprofile /proc/modules /proc/mounts
}

# A read-only root with our program and the one that is sampled; no shell, /dev or /sys.
bare_root()
{
	mkdir /bare
	mount -t tmpfs bare /bare
	mkdir /bare/bin /bare/opt /bare/proc /bare/flash
	cp /bin/tallyctl "/spare/$1.ko" /bare/bin
	cp /opt/split /bare/opt
	mount -t proc proc /bare/proc
	mount -t jffs2 mtd0 /bare/flash
	mount -o remount,ro /bare
	ctl="env -i /usr/sbin/chroot /bare /bin/tallyctl --session-dir=/flash/tally"

	$ctl --setup --frequency=1000 --separate=lib
	$ctl --start
	pid=$(cat /bare/flash/tally/lock)
	chroot /bare /opt/split 1000
	$ctl --dump
	echo "first_cpu_us $(/opt/awkward cpu_of "$pid")"
	for _ in 1 2; do
		before=$(/opt/awkward cpu_of "$pid")
		chroot /bare /opt/split 20000
		$ctl --dump
		echo "cpu_us $(($(/opt/awkward cpu_of "$pid") - before))"
	done
	grep VmPeak "/proc/$pid/status"
	$ctl --deinit
	echo "flash_kb $(df -k /bare/flash | awk 'END { print $3 }')"
	cp -r /bare/flash/tally "$TALLY_SESSION_DIR"
}

# OpenWrt's root is such an overlay.  Elsewhere, a flush would come within ten seconds.
overlay_on_flash()
{
	mkdir /lower /merged
	mount -t jffs2 mtd0 /flash
	rm -rf /flash/*
	mkdir /flash/upper /flash/work
	mount -t overlay -o lowerdir=/lower,upperdir=/flash/upper,workdir=/flash/work overlay /merged
	tallyctl --session-dir=/merged/tally --start
	tallyctl --session-dir=/merged/tally --dump
	echo "before: $(cat /merged/tally/samples/current/* | wc -c)"
	/opt/one 12000
	echo "after: $(cat /merged/tally/samples/current/* | wc -c)"
	tallyctl --session-dir=/merged/tally --shutdown
	umount /merged /flash
}

# each_build ARGUMENT...
each_build()
{
	for build in arm thumb thumb2 plain x86; do
		[ ! -e /opt/$build ] || /opt/$build "$@"
	done
}

# Reading the kernel's symbols takes an emulated collector seconds, in which stacks are dropped.
warm_up()
{
	"$@"
	tallyctl --dump
	tallyctl --reset
}

stacks()
{
	tallyctl --start --sampler="$1" --callgraph=127 --frequency=250
	warm_up each_build 20
	each_build 300
}

traced_stacks()
{
	tallyctl --sampler=ptrace --callgraph=127 --run -- \
		sh -c '. /steps.sh; each_build 200 libc edges recursion signals'
}

legacy_stacks()
{
	tallyctl --sampler=oprofile --callgraph=16 --run -- /opt/arm 1000 kernel large_frames
}

driver_stacks()
{
	insmod /opt/drivers/hot-one.ko
	tallyctl --start --callgraph=127 --frequency=250
	warm_up run_driver hot_one 100
	run_driver hot_one 600
	tallyctl --shutdown
	rmmod hot_one
}

tracing=/sys/kernel/tracing

tracing_state()
{
	grep -q tracefs /proc/mounts || mount -t tracefs tracefs $tracing
	grep -q counted /proc/modules || insmod /opt/drivers/counted.ko
	(cd $tracing && ls instances && cat current_tracer function_profile_enabled set_ftrace_filter)
}

calls()
{
	before=$(tracing_state)
	umount $tracing
	tallyctl --count-calls='counted_*' --start
	run_driver counted "99 99"
	tallyctl --reset
	run_driver counted "1000 500"
	tallyctl --dump
	run_driver counted "234 67"
	tallyctl --save=first
	run_driver counted "10 20"
	tallyctl --stop
	run_driver counted "99 99"
	tallyctl --start
	run_driver counted "1 2"
	tallyctl --shutdown
	refused grep tracefs /proc/mounts
	[ "$(tracing_state)" = "$before" ]
	echo as before
}

all_calls()
{
	tallyctl --count-calls --run -- sh -c '. /steps.sh; run_driver counted "5 7"'
}

reloaded_calls()
{
	tallyctl --count-calls=':mod:counted' --start
	run_driver counted "5 7"
	tallyctl --dump
	rmmod counted
	tallyctl --dump
	insmod /opt/drivers/counted.ko
	tallyctl --dump
}

dropped_calls()
{
	tallyctl --count-calls='counted_function*' --start
	kill -STOP "$(collector)"
	run_driver counted "200000 0"
	kill -CONT "$(collector)"
}

borrowed_tracer()
{
	before=$(tracing_state)
	refused tallyctl --count-calls=absent --run true
	echo counted_first >$tracing/set_ftrace_filter
	echo function >$tracing/current_tracer
	refused tallyctl --count-calls --run true
	grep -q function $tracing/current_tracer
	echo nop >$tracing/current_tracer
	echo >$tracing/set_ftrace_filter
	tallyctl --count-calls='counted_*' --start
	refused tallyctl --session-dir=/tmp/other --sampler=ptrace --count-calls --run true
	kill -KILL "$(collector)"
	sleep 1
	tallyctl --count-calls=none --start
	[ "$(tracing_state)" = "$before" ]
}

# Hands over what the last power cut left, and dumps until the next.
until_cut()
{
	mount -t ext4 /dev/vda /flash
	export TALLY_SESSION_DIR=/flash/session
	rm -rf /out/found
	[ ! -d /flash/session ] || cp -r /flash/session /out/found
	# Addresses this far apart take ten bytes each, so that few dumps fill the session.
	seq 3000 | sed 's/.*/kernel 1 1 0x&0000000000/' >/tmp/batch
	: >/tmp/stream
	tallyctl --start --replay=/tmp/stream --max-size=256K
	while cat /tmp/batch >>/tmp/stream && tallyctl --dump; do
		echo acknowledged >/dev/console
		# The line has left the serial port before the next dump begins.
		stty -F /dev/console -echo
	done
}

# A machine that does nothing, with a flush due every second.
idle()
{
	tallyctl --start --flush-interval=1
	tallyctl --dump
	sleep 3
	before=$(cat "$TALLY_SESSION_DIR"/samples/current/* | wc -c)
	sleep 20
	echo "idle: $(($(cat "$TALLY_SESSION_DIR"/samples/current/* | wc -c) - before))"
	/opt/one 2000
	echo "busy: $(($(cat "$TALLY_SESSION_DIR"/samples/current/* | wc -c) - before))"
}

# With no clock battery; and then past the end of a 32-bit time_t.
clock()
{
	date -s @100000
	tallyctl --start --image=/opt/one,/opt/two
	/opt/one 1000
	tallyctl --dump
	date -s @2147483640
	sleep 20
	/opt/two 1000
	tallyctl --dump
	tallyctl --shutdown
	date -s @1800000000
	# This BusyBox cannot copy a file from after 2038.
	cd "$TALLY_SESSION_DIR" || return
	touch . samples samples/current
	touch ./* samples/current/*
}

boot_script()
{
	mkdir -p /etc/default
	echo "TALLY_SESSION_DIR=$TALLY_SESSION_DIR TALLY_OPTIONS=--image=/opt/one" >/etc/default/tally
	/etc/init.d/S90tally start
	/etc/init.d/S90tally start
	/opt/one 500
	/etc/init.d/S90tally restart
	/opt/one 500
	/etc/init.d/S90tally stop
	/etc/init.d/S90tally status
}

# Under systemd.
unit()
{
	systemctl start tally
	until tallyctl --session-dir=/var/lib/tally --dump; do
		systemctl is-active tally
		sleep 1
	done
	/opt/one 1000
	/opt/two 200
	cat "/proc/$(cat /var/lib/tally/lock)/status"
	systemctl stop tally
	systemctl show --property=Result tally
	cp -r /var/lib/tally "$TALLY_SESSION_DIR"
}
