# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual says what the programs do."""
import itertools
import os
import re
import shutil
from pathlib import Path

from harness import SOURCE, Case, need, output
from pyroscope import Pyroscope

PAGES = {"tallyctl": "tallyctl.1", "tallyreport": "tallyreport.1",
         "tallyannotate": "tallyannotate.1", "tallyd": "tallyd.8"}

MANUAL = {path.name: path.read_text() for path in
          [SOURCE / "README.md", *SOURCE.glob("doc/*.md"), *SOURCE.glob("doc/man/*.[1-8]")]}


def documented(page):
    text = (SOURCE / "doc/man" / page).read_text()
    return set(re.findall(r"(?:Fl|,) -([a-z][a-z-]+)", text))


class Pages(Case):
    def offered_by(self, tool):
        listed = self.tool(tool, "--help").stdout
        return set(re.findall(r"^  (?:-., | {4})--([a-z-]+)", listed, re.M))

    def test_they_agree_with_help(self):
        offered = {tool: self.offered_by(tool) for tool in PAGES}
        for tool, page in PAGES.items():
            refers_to = {"tallyd": "tallyctl.1", "tallyannotate": "tallyreport.1"}.get(tool, page)
            self.assertEqual(offered[tool] - documented(page) - documented(refers_to), set(), tool)
            self.assertEqual(documented(page) - set.union(*offered.values()), set(), tool)

    def test_an_option_of_another_program_is_pointed_to(self):
        tools = "tallyreport", "tallyannotate", "tallyctl"
        offered = {tool: self.offered_by(tool) for tool in tools}
        for tool in tools[:2]:
            for option in set.union(*offered.values()) - offered[tool]:
                owner = next(other for other in tools if option in offered[other])
                self.assertRefused(self.tool(tool, f"--{option}", status=1), f"option of {owner}")
        self.assertRefused(self.tool("tallyannotate", "-l", status=1), "option of tallyreport")

    def test_the_habits_of_perf_are_answered(self):
        for option, remedy in (("-g", "--callgraph=127"), ("--call-graph=dwarf", "--callgraph=127"),
                               ("-F99", "--frequency"), ("--save=x", "once that has ended")):
            self.assertRefused(self.ctl(option, "--run", "--", "true", status=1), remedy)

    def test_options_in_the_prose_exist(self):
        offered = {tool: self.offered_by(tool) for tool in PAGES}
        for page, text in MANUAL.items():
            for tool, words in re.findall(rf"`({'|'.join(PAGES)}) ([^`]*)`", text):
                named = set(re.findall(r"(?<!\S)--([a-z-]+)", words.split(" -- ")[0]))
                self.assertEqual(named - offered[tool], set(), f"{page}: {tool} {words}")

    def test_links_lead_somewhere(self):
        for page, text in MANUAL.items():
            folder = SOURCE if page == "README.md" else SOURCE / "doc"
            for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
                target = folder / (name or page)
                self.assertTrue(target.exists(), f"{page}: {name}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                    anchors = [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]
                    self.assertIn(anchor, anchors, f"{page}: {name}")

    def complete(self, *words):
        script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_tally "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"')
        return output("bash", "-c", script, SOURCE / "packaging/completion.bash",
                      self.bin / words[0], *words[1:]).split()

    def test_completion(self):
        self.assertEqual(self.complete("tallyctl", "--sta"),
                         ["--start", "--start-daemon", "--status"])
        self.assertEqual(self.complete("tallyctl", "--sampler", "=", "pt"), ["ptrace"])
        self.assertIn("bash", self.complete("tallyctl", "--run", "--", "bas"))
        self.assertEqual(self.complete("tallyreport", "--format", "=", ""), re.findall(
            r"(?!or\b)\b[a-z-]+", re.search(r"--format=NAME(.*?)\n  -",
                                            self.report("--help").stdout, re.S)[1]))


def need_postgresql():
    need(str(max(Path("/usr/lib/postgresql").glob("*/bin/pgbench"), default="pgbench")))


class Tutorial(Case):
    """Runs the blocks that are fenced as "sh", which make their own inputs."""
    FOLLOWED = {"tutorial.md", "servers.md", "waits.md"}

    def test_no_other_page_has_fenced_blocks(self):
        for page, text in MANUAL.items():
            fences = set(re.findall(r"^ *(?:```|~~~).*\n(?s:.*?)^ *(?:```|~~~)", text, re.M))
            self.assertEqual({fence.split("\n")[0] for fence in fences},
                             {"```sh"} if page in self.FOLLOWED else set(), page)

    def follow(self, page, path):
        """Runs its commands as an ordinary user, and prints a form feed at each heading."""
        text = (SOURCE / "doc" / page).read_text()
        text = re.sub("(?m)^## .*", "```sh\nprintf '\f'\n```", text)
        self.drop_privileges()
        del self.env["TALLY_SESSION_DIR"]
        self.env.update(PATH=f"{self.bin}:{path}", LC_ALL="C")
        script = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.S))
        return self.tool(shutil.which("sh"), "-ec", script).stdout

    def test_as_an_ordinary_user(self):
        self.need_perf()
        printed = self.follow("tutorial.md", self.env["PATH"])
        self.assertRegex(printed, r"\n\d+ +[89]\d\.\d+ .*is_prime\n")
        self.assertRegex(printed, r"\d+ +[\d.]+ +:.*n % divisor")
        self.assertRegex(printed, r"main .*\n.*count_primes .*\n.*is_prime ")
        self.assertNotIn("ptrace", printed)
        self.assertRegex(printed, r"--- .*is_prime\n(?s:.*)\+\+\+ .*sieve\n")
        self.assertIn("is_prime", (self.dir / "primes.html").read_text())

    def test_the_jobs_on_a_server(self):
        self.need_perf()
        need("make", "g++")
        need_postgresql()
        printed = self.follow("servers.md", path="/usr/bin:/bin")
        build, database, spike, gate = printed.split("\f")[1:]
        self.assertRegex(build, r"process\n *\d+ +[\d.]+ +cc1plus\n")
        self.assertRegex(build, r"command\n *\d+ .*cc1plus .*parser\.cc")
        self.assertRegex(database, r"command\n *\d+ +[\d.]+ +postgres: \w+ postgres \[local\]")
        self.assertBetween(len(re.findall(r"\+\d\.\d+s .*crc32", spike)), 2, 4, spike)
        self.assertBetween(gate.count("status 3"), 1, 1, gate)
        self.assertRegex(gate, r"(?s)\[the whole\]\n.*crc32")

    def test_a_convoy_and_a_slow_commit(self):
        self.need_perf()
        need_postgresql()
        printed = self.follow("waits.md", path="/usr/bin:/bin")
        self.assertRegex(printed, r"state\n.* sleeping\n")
        self.assertRegex(printed, r"(?s)XactLockTableWait\n.*CommitTransactionCommand .*XLogFlush ")


# The indented blocks that hold no commands, by how they start.
NOT_COMMANDS = r"sampler -> sink|total +% +self|samples +% +diff|01 00 e8 07"

# The commands that Examples does not run, and why.
NOT_RUN = {
    r"\./build\.sh (check|check-board)( +#.*)?$": ".ci/run runs them, and they run this test",
    r"\./build\.sh demo": "it installs packages, and builds the whole tree",
    r"sudo make -C build install": "it changes the host; tests/install installs under a DESTDIR",
    r"\./build\.sh bench": "it takes long, and needs an idle machine",
    r"\./build\.sh check-board --kernel": "it needs a kernel that the user has built",
    r"\./build\.sh cross|autoreconf|mkdir build-arm|\.\./configure --host|make install-strip"
    r"|make -C daemon/kmod": "they cross-compile; tests/board makes builds like them",
    r"tallyctl --count-calls|tallyreport --calls": "ftrace is global, so only guests use it",
    r"tallyctl --event=block:": "tracepoints are global, so only guests use them",
}

# How commands are changed to run unprivileged, on the test's own processes and files.  $BUSY is the
# pid of a process that keeps a CPU busy, and $BUSY_NAME is its name.
ADAPTED = {
    # Whole-system runs are narrowed to that process.  They get time to take samples.
    r"^(tallyctl (?!.*--pid).*--start\b.*)": r"\1 --pid=$BUSY; sleep 0.3",
    r"^tallyd (?!.*--replay)(.*)": r"tallyd \1 --pid=$BUSY --duration=0.3",
    r"--pid=\d+ --start": "--pid=$BUSY --start; sleep 0.3",
    r"--process=postgres --duration=30": "--process=$BUSY_NAME --duration=0.3",
    r"^\./tallyctl --sampler=module": "tallyctl --sampler=ptrace",
    r"^\./tallyctl": "tallyctl",
    # By default, perf would also watch the host's BPF programs, and write to our pipe.
    r"^perf record": "perf record --no-bpf-event -o perf.data",
    # A shorter loop saves time.
    r"1\.\.[12]e7": "1..3e6",
    # These would run until the user ends them.
    r"^tallyreport --top$": "(sleep 1; echo q) | TERM=vt100 script -qec 'tallyreport --top' log",
    r"^(tallyreport .*--follow)": r"tallyctl --dump; timeout 1 \1 || test $? = 124",
    # Placeholders.
    r"=/(tmp|flash|data)/tally": "=$PWD/tally",
    r"http://pyroscope:4040": "$PYROSCOPE_URL",
    r"\bGROUP\b": "$(id -g)",
    r"\bDIR\b": "$TALLY_SESSION_DIR",
    r"--since=03:05 --until=03:15":
        "--since=$(date -d '1 minute ago' +%H:%M) --until=$(date -d '2 minutes' +%H:%M)",
    r"--vmlinux=vmlinux": "--vmlinux=System.map",
    r"\b(NAME|drivers/eth)\.ko": "prog",  # a program stands in for a module
    r"\brx_poll\b": "hot_sixty",
    r"^llvm-bolt": "llvm-bolt-16",
}


def blocks_of(page):
    """Yields the lines of each indented block of Markdown, or of each example in a man page."""
    text = MANUAL[page]
    if page.endswith(".md"):
        text = re.sub(r"(?ms)^```.*?^```", "", text)
        for block in re.findall(r"(?<=\n\n)(?:\n* {4}.*\n)+", text):
            yield [line[4:] for line in block.replace("\\\n", "").splitlines() if line]
    else:
        text = text.partition(".Sh EXAMPLES\n")[2].replace("\\&", "").replace("\\e", "\\")
        for block, line in re.findall(r"(?ms)^\.Bd[^\n]*\n(.*?)^\.Ed|^\.D[l1] ([^\n]*)", text):
            yield (block or line).splitlines()


def commands_of(page):
    """In a block with prompts, the other lines are output.  Otherwise every line is a command."""
    commands = []
    for lines in blocks_of(page):
        if not re.match(NOT_COMMANDS, lines[0]):
            commands += [line[2:] for line in lines if line[:2] in ("$ ", "# ")] or lines
    # The README's table of tasks has the arguments of tallyctl, and then a report.
    for arguments, report in re.findall(r"^\|[^|]*\| `(--[^`]*)`[^|]*\| ([^|]*) \|$",
                                        MANUAL[page] if page == "README.md" else "", re.M):
        commands += [f"tallyctl {arguments}", *["tallyctl --dump"] * ("--start" in arguments),
                     *re.findall("`(.*)`", report)]
        commands += ["tallyctl --shutdown"] * ("--start" in arguments)
    return commands


def runnable(page):
    commands = [command for command in commands_of(page)
                if not any(re.match(pattern, command) for pattern in NOT_RUN)]
    for pattern, replacement in ADAPTED.items():
        commands = [re.sub(pattern, replacement, command) for command in commands]
    return commands


PROG = """cat >prog.c <<'END'
static volatile unsigned sum;
__attribute__((noinline)) void hot_sixty(int n) { for (int i = 1; i < n; i++) sum += n % i; }
int main(void) { hot_sixty(20000000); }
END
cc -O1 -g -o prog prog.c"""
JOB = r"""printf 'def hot60():\n for i in range(3000000): i * i\nhot60()\n' >job.py"""
RECORDED = f"{PROG}; tallyctl --callgraph=127 --run -- ./prog"
PERL = "tallyctl --run -- perl -e '$x += $_ for 1..3e6'"
HOT_PERL = r"\n\d+ +[\d.]+ .*Perl_pp_"  # a row of "tallyreport -l"


class Examples(Case):
    """Runs the commands of all other blocks, a page at a time, as an ordinary user."""

    def test_every_command_is_run_or_accounted_for(self):
        for page in MANUAL:
            if runnable(page):
                name = "test_" + re.sub(r"\W", "_", page.removesuffix(".md").lower())
                self.assertTrue(hasattr(self, name), f"{page} has commands, but no {name}")
            self.assertTrue(page.endswith(".md") or runnable(page), f"{page} has no example")

    def test_no_exception_is_stale(self):
        commands = list(itertools.chain(*map(commands_of, MANUAL)))
        for pattern in [*NOT_RUN, *ADAPTED]:
            self.assertTrue(any(re.search(pattern, command) for command in commands), pattern)

    def run_page(self, page, *expected, before="", after="", may_fail=(), unprivileged=True):
        """Each command must succeed, and what they all print must match each expected pattern.

        "before" makes the inputs that the page assumes, and "after" looks at its results.
        "may_fail" has the commands that the page shows being refused.
        """
        self.need_perf()
        need("cc", "perl")
        if unprivileged:
            self.drop_privileges()
        compat = self.dir / "compat"
        compat.mkdir()
        (compat / "opreport").symlink_to(self.bin / "tallyreport")
        self.env.update(PATH=f"{self.bin}:{compat}:/usr/bin:/bin", LC_ALL="C", no_proxy="*",
                        SHELL="/bin/sh")
        self.addCleanup(self.ctl, "--shutdown", "--session-dir=tally", status=None)
        commands = [f"{command} || test $? = 1" if command in may_fail else command
                    for command in runnable(page)]
        if "$BUSY" in "".join(commands):
            name = f"busy{os.getpid()}"
            (self.dir / name).symlink_to(shutil.which("perl"))
            busy = self.spawn(self.dir / name, "-e", "$x++ while 1")
            self.env.update(BUSY=str(busy.pid), BUSY_NAME=name)
        script = "\n".join(["exec 2>&1", before, "set -x", *commands, "set +x", after])
        done = self.tool(shutil.which("sh"), "-ec", script, status=None)
        self.assertEqual(done.returncode, 0, done.stdout[-3000:])
        self.assertNotRegex(done.stdout, "Sanitizer|runtime error")
        printed = re.sub(r"(?m)^\++ .*\n", "", done.stdout)
        for pattern in expected:
            self.assertRegex(printed, pattern)

    def test_readme(self):
        need("perf", "python3")
        self.run_page("README.md", HOT_PERL, r"job\.py +hot60", r"\[the whole\]",
                      before=f"""{PROG}; {JOB}
                      perf record --no-bpf-event -q -e cpu-clock:u -o perf.data ./prog""")

    def test_always_on(self):
        self.run_page("always-on.md", r"\+0\.00s +0\.\ds +\d+ #+ +\d+ Perl_", "Hosts: north, south",
                      before=f"""for host in north south; do (
                          export TALLY_SESSION_DIR=$PWD/$host.session
                          {PERL.replace("--run", "--label=host=$host --run")}
                          tallyreport --archive=$host; cp -R $host.session/. $host
                      ) done""")

    def test_boards(self):
        need("lua")
        self.run_page("boards.md", r"samples of TIMER, and 0 lost", r"\d +:.*sum \+= n % i",
                      before=f"""{PROG}; mkdir -p sysroot SYSROOT MODULES
                      echo 'ffffffff81000000 T _stext' >System.map
                      echo 'DROP SRC=192.0.2.1' >log
                      echo 'io.read("*a"); os.execute("./prog")' >count.lua""")

    def test_fleet(self):
        server = Pyroscope(self)
        self.env["PYROSCOPE_URL"] = server.url
        self.run_page("fleet.md", r"sent \d+ windows? in \d+ request")
        self.assertLessEqual({"perl", self.env["BUSY_NAME"]},
                             {sample.labels["process"] for sample in server.query()})

    def test_import(self):
        need("perf")
        # perf 6.1 may refuse "--call-graph dwarf" to an ordinary user.  It samples only its child.
        self.run_page("import.md", r"Sampler: import \(perf\.data\)", r"Stacks: ", HOT_PERL,
                      unprivileged=False)

    def test_oprofile(self):
        self.run_page("oprofile.md", HOT_PERL, before=PERL)

    def test_optimisers(self):
        need("clang", "gcc", "llvm-bolt-16")
        self.run_page("optimisers.md", r"\nhot_sixty:\d+:\d+\n", "BOLT-INFO: pre-processing",
                      before=f"{PROG}; cp prog primes; cp prog.c mixer.c", after="./mixer.bolt")

    def test_page(self):
        self.run_page("page.md", before=f"{RECORDED}; tallyctl --save=old; {RECORDED}")
        for name in "profile.html", "change.html":
            self.assertIn("hot_sixty", (self.dir / name).read_text())

    def test_profiles(self):
        self.run_page("profiles.md", r"Sampler: perf", HOT_PERL, r"Unwinder: ",
                      before=f"""{PERL}
                      sleep 30 >/dev/null 2>&1 & trap "kill $!" EXIT
                      tallyctl --callgraph=127 --pid=$! --start""")

    def test_scripts(self):
        need("python3")
        self.run_page("scripts.md", r"job\.py +hot60", r"\d +: for i in range", before=JOB)

    def test_security(self):
        self.run_page("security.md", r"\d perl .*--password=hunter2", "was not recorded",
                      may_fail=["tallyreport --by=command"],
                      after='test -z "$(find "$TALLY_SESSION_DIR" ! -name lock ! -perm -g+r)"')
        self.assertNotIn("hunter2", (self.dir / "profile.html").read_text())

    def test_servers(self):
        need("make")
        self.run_page("servers.md", r"process\n\d+ +[\d.]+ +prog\n",
                      before=f"{PROG}; echo 'all: ; ./prog' >Makefile")

    def test_support(self):
        self.run_page("support.md", r"\nperf +works", r"\nNext: ")

    def test_tutorial(self):
        need("script")
        self.run_page("tutorial.md", r"hot_sixty total:", "samples in the last", "top function",
                      HOT_PERL, before=f"{PROG}; cp prog primes")

    def test_viewers(self):
        self.run_page("viewers.md", r"_start;.*main;hot_sixty \d+\n", before=RECORDED)

    def test_waits(self):
        self.run_page("waits.md", r"nanosleep", r"server +sleeping",
                      before=r"""echo 'int usleep(unsigned); int main() { usleep(300000); }' |
                      cc -xc -o server -""")

    def test_tallyannotate_1(self):
        need("python3")
        primes = re.search(r"(?s)cat >primes\.c.*?\ncc .*?\n", MANUAL["tutorial.md"])[0]
        self.run_page("tallyannotate.1", r"\d +:.*n % divisor", r"<is_prime>",
                      r"\d +: for i in range", r"<hot_sixty>",
                      before=f"""{primes.replace("4000000", "500000")}
                      {JOB}; {PROG}; tallyctl --session-dir=tally --run -- ./prog""")

    def test_tallyctl_1(self):
        self.run_page("tallyctl.1", r"Perl_pp_\w+ \[/usr/bin/perl\]", HOT_PERL)

    def test_tallyd_8(self):
        self.run_page("tallyd.8", r"has 5 samples recorded", r" 5 100\.000 true\n")

    def test_tallyreport_1(self):
        self.run_page("tallyreport.1", HOT_PERL, r"\[the whole\]")

    def test_tally_daemonrc_5(self):
        self.run_page("tally-daemonrc.5", "\n".join(next(blocks_of("tally-daemonrc.5"))[2:]))

    def test_tally_session_5(self):
        self.run_page("tally-session.5", "\n".join(next(blocks_of("tally-session.5"))[-2:]))
