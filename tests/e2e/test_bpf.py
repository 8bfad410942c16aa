# SPDX-License-Identifier: GPL-2.0-or-later
"""Unwinding in the kernel.  Here it is attached only to the tests' own processes."""
from harness import PROGRAMS, Case, compiled, need, program
from stackcheck import CUT, compared_walks, having, whole_share

BPF = "--callgraph=127", "--unwind=bpf", "--frequency=2000"


class InKernel(Case):
    def setUp(self):
        super().setUp()
        self.need_bpf()

    def test_the_same_stacks_as_the_copy_gives(self):
        need("node")
        self.env["TALLY_BPF_CHECK"] = "yes"
        for command in [(compiled("stacks.c", "-O2", "-pthread"), 60),
                        (compiled("stacks.c", "-O2", "-pthread", "-fuse-ld=lld", cc="clang"), 60),
                        ("/usr/bin/python3", PROGRAMS / "scripts/work.py", "awaits", 0.3),
                        ("node", "-e", "for (const t = Date.now(); Date.now() - t < 600;) "
                         "JSON.parse(JSON.stringify([...Array(99).keys()]))"),
                        ("gcc", "-O2", "-D_GNU_SOURCE", "-S", *[PROGRAMS / "lives.c"] * 5)]:
            said = self.profile(*command, settings=BPF).stderr
            self.assertAbove(compared_walks(self, said), 20, command)

    def test_frames_of_any_size(self):
        self.profile(compiled("huge_frames.c", "-O2", "-fno-stack-clash-protection"), 800,
                     settings=BPF)
        stacks = having(self.stacks(), "leaf")
        self.assertAbove(having(stacks, "_start", "main", "first", "second", "third").total(),
                         0.8 * stacks.total(), stacks)

    def test_the_first_copy_of_a_stack_goes_past_untouched_pages(self):
        brief = compiled("huge_frames.c", "-O2", "-fno-stack-clash-protection",
                         "-DFRAME_SIZE=13000")
        self.profile("sh", "-c", f"for n in $(seq 60); do {brief} 5 || :; done", settings=BPF)
        stacks = having(self.stacks(), "leaf")
        self.assertAbove(stacks.total(), 100)
        self.assertAbove(whole_share(stacks), 95, having(stacks, CUT))

    def test_processes_that_live_five_milliseconds(self):
        one, two = program("one"), program("two")
        self.profile("sh", "-c", f"for n in $(seq 40); do {one} 5; {two} 5; done", settings=BPF)
        for name in "one", "two":
            stacks = having(self.stacks(), name)
            self.assertAbove(stacks.total(), 200)
            self.assertAbove(whole_share(stacks), 98, having(stacks, CUT))

    def test_status_says_which_way_and_why(self):
        child = self.spawn(program("one"), 20000)
        for settings, said in [((), "bpf, as it is allowed"), (["--unwind=copy"], "copy, as asked"),
                               (["--unwind=auto", "-e", "page-faults", "-e", "cpu-clock"],
                                "copy, as BPF serves only one event"),
                               (["--event=default", "--sampler=ptrace"], "copy, as this sampler")]:
            self.ctl("--start", f"--pid={child.pid}", "--callgraph=8", *settings)
            self.assertIn(f"Unwinder: {said}", self.ctl("--status").stdout)
            self.assertIn(said, self.status()["unwinder"])
            self.ctl("--shutdown")
        self.assertRefused(self.ctl(*BPF, "--run", "true", status=1), "ptrace", "--unwind=auto")

    def test_without_the_rights(self):
        self.drop_privileges()
        self.assertRefused(self.profile("true", settings=BPF, status=1), "CAP_BPF", "--unwind=auto")
        self.profile(program("one"), 100, settings=["--callgraph=8", "--unwind=auto"])
        self.assertAbove(whole_share(having(self.stacks(), "one")), 95)
