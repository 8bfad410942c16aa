# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual says what the programs do."""
import re
import shutil
from pathlib import Path

from harness import SOURCE, Case, need, output

PAGES = {"tallyctl": "tallyctl.1", "tallyreport": "tallyreport.1",
         "tallyannotate": "tallyannotate.1", "tallyd": "tallyd.8"}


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
