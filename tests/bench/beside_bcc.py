#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What each profiler of the whole system takes off pgbench's throughput, and its memory.

BCC's tools attach to every process, so all of this runs in an x86-64 guest that borrows the host's
programs.  Its one CPU counts time in instructions, so the figures leave out the costs of
caches and of virtual timers.
"""
import glob
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = str(HERE / "../board"), str(HERE / "../support")
from guest import Guest, part  # noqa: E402
from harness import BUILD, SCRATCH, output  # noqa: E402

TARGET = 5
BIN = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
USER = "setpriv --reuid=65534 --regid=65534 --clear-groups"
TALLY = f"{BUILD}/tallyd --foreground --session-dir=/run/session --event=TIMER --callgraph=127"
TOOLS = {
    "Tally --off-cpu": f"{TALLY} --off-cpu",
    "offcputime": "/usr/bin/python3 /usr/sbin/offcputime-bpfcc -f",
    "perf context-switches":
        "perf record -a -e context-switches -c 1 --call-graph dwarf -o /dev/null",
    "Tally": TALLY,
    "profile": "/usr/bin/python3 /usr/sbin/profile-bpfcc -F 997 -f",
}

# A tool is ready once it has used no CPU time to speak of for half a second.
SCRIPT = f"""export PATH={BIN}:/usr/bin:/usr/sbin HOME=/run
export PGDATA=/run/db PGHOST=/run PGDATABASE=postgres
cd /run
tar -xf /run/db.tar && chown -R 65534 db
{USER} pg_ctl -s -l /run/log -o "-k /run -h '' -c shared_buffers=32MB" start
bench() {{ {USER} pgbench -n -S -c 4 -T 2 | sed -n 's/^tps = \\([0-9]*\\).*/\\1/p'; }}
used() {{ awk '{{ printf "%d", $1 / 1e6 }}' /proc/$1/schedstat; }}
measure() {{
    $2 >/dev/null &
    for before in $(yes 0 | head -200); do
        before=$(used $!); sleep 0.5
        [ $(($(used $!) - before)) -gt 100 ] || break
    done
    echo "$1: $(bench) a second, $(cat /proc/$!/status /proc/$!/fdinfo/* | awk '
        /^Vm(RSS|Pin)/ {{ kb += $2 }} /^memlock/ {{ kb += $2 / 1024 }}
        END {{ printf "%d", kb }}') kB"
    kill -9 $!
    wait
    echo "alone $(bench)"
}}
bench >/dev/null
echo "alone $(bench)"
""" + "".join(f"measure '{name}' '{command}'\n" for name, command in TOOLS.items())

STEP = """
compare()
{
    mkdir /host
    mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 host /host
    for folder in proc sys dev; do mount -o bind /$folder /host/$folder; done
    mount -t debugfs none /host/sys/kernel/debug
    mkdir -p /dev/shm
    for folder in run dev/shm; do mount -t tmpfs none /host/$folder; done
    cp /opt/* /host/run/
    chroot /host /bin/sh /run/script
}
"""


class Borrowing(Guest):
    kernel, steps, cpus = "amd64-6.1", "compare", "-icount shift=0,sleep=off -m 2048"
    complaints = "BUG:|Oops"

    @classmethod
    def install_programs(cls):
        folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        folder.chmod(0o777)
        user = USER if os.geteuid() == 0 else ""
        subprocess.run(f"""{user} initdb -U nobody -A trust --no-locale --no-sync db &&
                           {user} pg_ctl -D db -l log -o "-k $PWD -h ''" start &&
                           {user} pgbench -h $PWD -U nobody -i postgres 2>&1 &&
                           {user} pg_ctl -D db stop && tar -cf db.tar db""",
                       shell=True, check=True, cwd=folder,
                       stdout=subprocess.DEVNULL, env={"PATH": f"{BIN}:/usr/bin"})
        # BCC compiles against one tree of headers, which Debian has in two.
        for tree in part(cls.kernel).glob("usr/src/linux-headers-*"):
            output("cp", "-rsf", tree / "include", tree / "arch", folder)
        (folder / "script").write_text(f"export BCC_KERNEL_SOURCE={folder}\n{SCRIPT}")
        for name in "db.tar", "script":
            cls.install(folder / name, f"opt/{name}")
        with open(cls.root / "steps.sh", "a") as steps:
            steps.write(STEP)

    @classmethod
    def prepare(cls):
        return [*super().prepare(with_modules=False), "-fsdev",
                "local,id=host,path=/,security_model=none,readonly=on,multidevs=remap",
                "-device", "virtio-9p-pci,fsdev=host,mount_tag=host"]


def main():
    Borrowing.setUpClass()
    printed = (Borrowing.out / "compare/log").read_text(errors="replace")
    found = {name: (int(rate), int(kb))
             for name, rate, kb in re.findall(r"(?m)^(.*): (\d+) a second, (\d+) kB", printed)}
    alone = list(map(int, re.findall(r"alone (\d+)", printed)))
    if len(alone) <= len(TOOLS) or sum(kb > 0 for _, kb in found.values()) < len(TOOLS):
        sys.exit(f"some tool did not run:\n{printed}")
    losses = {name: 100 * (1 - 2 * rate / (before + after))
              for (name, (rate, _)), before, after in zip(found.items(), alone, alone[1:])}
    print(f"alone: {min(alone)} to {max(alone)} transactions a second")
    for name, (_, kb) in found.items():
        print(f"{name}: {losses[name]:.1f}% less, in {kb / 1024:.1f} MiB")
    return losses["Tally --off-cpu"] > TARGET


if __name__ == "__main__":
    sys.exit(main())
