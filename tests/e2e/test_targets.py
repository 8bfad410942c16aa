# SPDX-License-Identifier: GPL-2.0-or-later
"""Aiming at running processes: by number, by descent and by name.  Cgroups are tried in guests."""
import os
import shutil
import signal

from harness import RATE, Case, by, compiled

SPELL = RATE // 5
WORKERS = "in_master", "in_old_worker", "in_new_worker"


class Targets(Case):
    sampler = "perf"

    def setUp(self):
        super().setUp()
        self.need_perf()
        self.name = f"svc{os.getpid()}"

    def pool(self, name=None):
        """Under a name that no other process has, so that no test samples another's."""
        path = self.dir / (name or self.name)
        if not path.exists():
            shutil.copy(compiled("service.c", "-pthread"), path)
        child = self.spawn(path, "pool")
        child.stdout.readline()
        return child

    def finish(self, *pools):
        for child in pools:
            child.communicate("\n\n")

    def aim(self, *args):
        self.ctl("--start", f"--sampler={self.sampler}", *args)

    def assertWorked(self, *spells):
        self.ctl("--shutdown")
        symbols = self.symbols()
        for name, count in zip(WORKERS, spells):
            self.assertWithin(symbols[name], count * SPELL, count * SPELL / 3, symbols)

    def test_a_list_and_a_repeated_option(self):
        pools = [self.pool() for _ in range(4)]
        self.aim(f"--pid={pools[0].pid},{pools[1].pid}", f"--pid={pools[2].pid}\n")
        self.finish(*pools)
        self.assertWorked(3, 0, 3)

    def test_children_that_exist_already(self):
        wanted, other = self.pool(), self.pool()
        self.aim(f"--pid={wanted.pid}", "--children")
        self.finish(wanted, other)
        self.assertWorked(1, 1, 1)

    def test_names_now_and_later(self):
        early, other = self.pool(), self.pool(f"not{self.name}")
        self.aim(f"--process=nothing,{self.name}*")
        late = self.pool(f"{self.name}-whose-name-is-long")
        self.finish(early, other, late)
        self.assertWorked(2, 2, 2)
        self.assertEqual(set(by(self.rows("--by=process"), "process")),
                         {self.name, f"{self.name}-whose-name-is-long"[:15]})

    def test_a_name_longer_than_the_kernel_keeps(self):
        wanted = self.pool(f"{self.name}-with-a-long-name")
        self.aim(f"--process={self.name}-with-a-long-name")
        self.finish(wanted)
        self.assertWorked(1, 1, 1)
        self.assertEqual(self.symbols(f"process:{self.name}-with-a-long-name"), self.symbols())


class Unprivileged(Targets):
    def setUp(self):
        super().setUp()
        self.drop_privileges()


class Ptrace(Targets):
    sampler = "ptrace"


class InTheForeground(Case):
    def test_it_ends_with_the_last_process_or_the_time_or_a_signal(self):
        self.need_perf()
        service = compiled("service.c", "-pthread")
        short, long = (self.spawn(service, "works", *ms) for ms in ((200, 0), (600, 300)))
        self.ctl(f"--pid={short.pid} {long.pid}")
        self.assertNear(self.symbols()["second_job"], 0.3 * RATE)
        name = f"svc{os.getpid()}"
        busy = self.spawn(shutil.copy(service, self.dir / name), "works", 60000, 0)
        self.ctl(f"--process={name}", "--duration=1")
        self.assertBetween(self.symbols()["first_job"], 0.1 * RATE, 1.2 * RATE)
        tool = self.spawn(self.bin / "tallyctl", f"--process={name}", "--separate=thread")
        self.wait_until(lambda: self.ctl("--dump", status=None).returncode == 0
                        and self.status()["samples"]["recorded"])
        tool.send_signal(signal.SIGINT)
        self.assertEqual(tool.wait(), 0)
        self.assertEqual(set(by(self.rows("--by=tgid"), "tgid")), {str(busy.pid)})

    def test_refusals(self):
        me = f"--pid={os.getpid()}"
        for args, phrase in [([f"{me},4194305"], "4194305"), ([f"{me},x"], "'x'"),
                             (["--pid="], "pid"), (["--children"], "--pid"),
                             ([me, "--process=x"], "--process"), (["--process="], "--process"),
                             (["--repeat=2"], "--run"), (["--repeat=0", "--run", "true"], "0"),
                             (["--process=x", "--run", "true"], "alone")]:
            self.assertRefused(self.ctl(*args, status=1), phrase)
