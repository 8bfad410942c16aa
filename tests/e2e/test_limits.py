# SPDX-License-Identifier: GPL-2.0-or-later
"""Under any resource limit, a tool does its work or refuses at once."""
import re
import resource
import subprocess

from harness import BUILD, Case, output, program

LOADER = 127  # the status when a program's libraries do not fit


class Limits(Case):
    def sweep(self, limit, values, name, *args):
        """Yields each run that worked.  The lowest value must fail, and the highest must work."""
        statuses = []
        self.env["LSAN_OPTIONS"] = "detect_leaks=0"  # its check needs descriptors and a thread
        for value in values:
            options = dict(preexec_fn=lambda: resource.setrlimit(limit, (value, value)))
            done = subprocess.run([self.bin / name, *map(str, args)], timeout=30,
                                  **self.popen_options(options))
            statuses.append(done.returncode)
            with self.subTest(value=value):
                self.assertNotRegex(done.stderr, "damaged|not an ELF|no such|Sanitizer")
                if done.returncode == 0:
                    yield done
                elif done.returncode != LOADER and not re.search("TLS data|loading shared",
                                                                 done.stderr):
                    self.assertEqual(done.returncode, 1, done.stderr)
                    self.assertRegex(done.stderr, "ulimit|memory")
        self.assertTrue(statuses[0] and not statuses[-1], statuses)

    def sweep_run(self, limit, values, *settings):
        self.need_perf()
        command = *settings, "--run", program("one", "-static"), 60
        for _ in self.sweep(limit, values, "tallyctl", *command):
            self.assertAbove(self.symbols()["one"], 30)

    def sweep_report(self, limit, values):
        self.profile(program("one"), 100)
        whole = self.report("-l", "-g").stdout
        for done in self.sweep(limit, values, "tallyreport", "-l", "-g"):
            if done.stdout != whole:
                self.assertRegex(done.stderr, "ulimit|memory|many open")

    def sizes(self, low, high):
        if "__asan_init" in output("nm", "-D", BUILD / "tallyd"):
            self.skipTest("a sanitizer needs terabytes of addresses")
        return [int(low * (high / low) ** (step / 23)) << 10 for step in range(24)]

    def test_descriptors_of_a_run(self):
        self.sweep_run(resource.RLIMIT_NOFILE, [*range(5, 40), 1024])

    def test_descriptors_of_a_report(self):
        self.sweep_report(resource.RLIMIT_NOFILE, [*range(4, 16), 64])

    def test_memory_of_a_run(self):
        self.sweep_run(resource.RLIMIT_AS, self.sizes(2000, 100000))

    def test_memory_of_a_report(self):
        self.sweep_report(resource.RLIMIT_DATA, self.sizes(1000, 100000))

    def test_file_size(self):
        self.sweep_run(resource.RLIMIT_FSIZE, [0, 512, 4096, 32 << 10, 1 << 20, 64 << 20])

    def test_stack(self):
        self.sweep_run(resource.RLIMIT_STACK, [size << 10 for size in (48, 64, 128, 256)],
                       "--callgraph=32")

    def test_processes(self):
        self.drop_privileges()
        self.sweep_run(resource.RLIMIT_NPROC, [1, 2, 3, 4, 1000])
