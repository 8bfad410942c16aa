# SPDX-License-Identifier: GPL-2.0-or-later
"""tallyreport --push, against a stand-in for Pyroscope on this machine."""
import base64
import collections
import os
import socket
import ssl
import subprocess
import time

from harness import Case, compiled, hits, mapped, output, total
from perfdata import Recording
from pyroscope import Pyroscope
from replayed import Replayed, hostile_session


class Pushing(Case):
    def setUp(self):
        super().setUp()
        self.server = Pyroscope(self)
        self.env["no_proxy"] = "*"

    def push(self, *args, **options):
        return self.report(f"--push={self.server.url}", *args, **options)

    def flush(self, addresses=1, *settings):
        """One more window, with a sample at each of so many addresses."""
        lines = [f"kernel 1 1 {0x1000 + 200 * n:#x}" for n in range(addresses)]
        if (self.dir / "stream").exists():
            time.sleep(0.01)
            self.feed(lines)
            self.ctl("--dump")
        else:
            self.replay(lines, *settings)


class Contents(Pushing, Replayed):
    def test_stacks_and_labels(self):
        self.record("--separate=all", "--context=process", "--label=firmware.x=1.4",
                    "--label=service_name=boards")
        self.assertIn("sent 1 window in 1 request", self.push("--label=9-lives=yes").stderr)
        stacks = collections.Counter()
        for sample in self.server.query():
            stacks[sample.stack] += sample.value
            self.assertLessEqual({"service_name": "boards", "firmware_x": "1.4", "x9_lives": "yes",
                                  "process": "stacks", "pid": "1",
                                  "host": socket.gethostname()}.items(), sample.labels.items())
        self.assertEqual(stacks.total(), 100)
        self.assertEqual(stacks["_start", "main", "through_edges", "saves_registers"], 30)
        seconds = sum(sample.value for sample in
                      self.server.query("process_cpu:cpu:nanoseconds:cpu:nanoseconds")) / 1e9
        self.assertAlmostEqual(seconds, 100 / 997, 6)


class Limits(Pushing):
    def test_hostile_names_and_too_many_labels(self):
        count = hostile_session(self)
        said = self.push(*(f"--label=key{n}={os.fsdecode(bytes([255]) * 100)}" for n in range(16)))
        self.assertIn("room for only 14 labels", said.stderr)
        self.assertEqual(self.server.received(), count)

    def test_each_event_is_a_profile_with_a_name_that_fits(self):
        split = compiled("split.c")
        self.replay(["exec 1 split", mapped(1, split), *hits(1, split, {"hot_ten": 3}),
                     *hits(1, split, {"hot_sixty": 5}, event=1)],
                    "--event=cpu-clock:1000000", "--event=page-faults:10")
        self.push()
        self.assertEqual([(s.stack, s.value) for s in self.server.query()], [(("hot_ten",), 3)])
        self.assertEqual([(s.stack, s.value) for s in
                          self.server.query("page_faults:samples:count:page_faults:count")],
                         [(("hot_sixty",), 5)])

    def test_waits(self):
        self.profile("sleep", "0.3", settings=["--off-cpu"])
        self.push("--time=off-cpu")
        waits = self.server.query("off_cpu:off_cpu:nanoseconds:off_cpu:nanoseconds")
        self.assertAlmostEqual(sum(s.value for s in waits) / 1e9, self.waited().total(), 3)
        self.assertIn("sleeping", {sample.labels["state"] for sample in waits})

    def test_a_large_window_goes_in_parts_and_none_of_them_twice(self):
        self.flush(40000, "--no-vmlinux")
        self.server.fault = lambda number: 403 if number == 2 else None
        self.assertRefused(self.push(status=1), "403")
        self.assertIn("in 2 requests", self.push().stderr)
        self.assertEqual((self.server.received(), len(self.server.query())), (40000, 40000))

    def test_long_names_make_more_parts(self):
        names = [f"f{n}_{'x' * 3000}" for n in range(1000)]
        (self.dir / "long.s").write_text("".join(
            f".type {name},%function\n{name}: .long 0\n.size {name},4\n" for name in names))
        output("cc", "-shared", "-nostdlib", "-o", self.dir / "long.so", self.dir / "long.s")
        start = int(hits(1, self.dir / "long.so", {names[0]: 1})[0].split()[3], 16)
        self.replay(["exec 1 long", mapped(1, self.dir / "long.so"),
                     *(f"user 1 1 {start + 4 * n}" for n in range(1000))])
        self.push()
        self.assertGreater(len(self.server.profiles), 2)
        self.assertEqual({sample.stack[0] for sample in self.server.query()}, set(names))

    def test_what_is_too_old_is_named_once_and_not_tried_window_by_window(self):
        r = Recording()
        for minutes in 0, 10, 10, 130, 20:
            r.time += minutes * 60 * 10 ** 9
            r.sample(1, 0x1000)
        (self.dir / "perf.data").write_bytes(r.file())
        self.ctl("--import=perf.data")
        self.assertRegex(self.push().stderr, r"from .* to .* are too old.*\n.*sent 2 windows")
        self.assertEqual((self.server.received(), len(self.server.headers)), (2, 3))
        self.assertEqual(self.push().stderr, "tallyreport: nothing new to send\n")

    def test_a_clock_that_is_ahead_loses_nothing(self):
        r = Recording()
        r.sample(1, 0x1000)
        (self.dir / "perf.data").write_bytes(r.file())
        os.utime(self.dir / "perf.data", (time.time() + 3600,) * 2)
        self.ctl("--import=perf.data")
        for _ in range(2):
            self.assertRefused(self.push(status=1), "set this machine's clock")


class Memory(Pushing):
    def test_each_window_goes_once_to_each_server(self):
        self.flush(3)
        self.flush(4)
        self.assertIn("nothing new to send: ", self.push("process:mistyped").stderr)
        self.assertIn("sent 2 windows", self.push().stderr)
        self.flush(5)
        self.ctl("--save=old")
        self.flush(6)
        for args, received in ([], 13), (["session:old"], 18), ([], 18), (["session:old"], 18):
            self.push(*args)
            self.assertEqual(self.server.received(), received)
        self.server = Pyroscope(self)
        self.push("session:old")
        self.assertEqual(self.server.received(), 12)

    def test_an_outage_loses_nothing_though_the_session_is_compacted(self):
        for _ in range(5):
            self.flush(1000, "--max-size=256K", "--no-vmlinux")
        self.push()
        self.flush(1000)
        self.server.fault = lambda _: 503
        self.assertRefused(self.push(status=1), "503", "run this again")
        self.assertEqual(len(self.server.headers), 5 + 5)
        for _ in range(150):
            self.flush(1000)
        self.assertLess(len(self.rows("--timeline")), 100)
        self.server.fault = lambda _: None
        self.assertNotIn("left out", self.push().stderr)
        self.assertEqual(self.server.received(), total(self.rows()))

    def test_following_through_an_outage_and_a_reset(self):
        self.flush(1)
        self.server.fault = lambda number: {2: 503, 3: 429}.get(number)
        follower = self.spawn(self.bin / "tallyreport", f"--push={self.server.url}", "--follow")
        self.wait_until(lambda: self.server.received() == 1)
        self.assertRefused(self.push(status=1), "another tallyreport")
        self.flush(2)
        self.wait_until(lambda: self.server.received() == 3)
        self.ctl("--reset")
        self.flush(4)
        self.wait_until(lambda: self.server.received() == 7)
        follower.terminate()
        said = follower.communicate()[1]
        self.assertRegex(said, r"will keep trying: .*503.*\n.* takes profiles again\n")
        self.assertEqual(said.count("no names for the kernel"), 1)
        self.assertIn("nothing new", self.push().stderr)

    def test_a_damaged_mark_is_not_taken_for_none(self):
        self.flush()
        self.push()
        marks = min((self.session / "pushed").iterdir())
        marks.write_bytes(marks.read_bytes()[:-1])
        self.assertRefused(self.push(status=1), marks, "damaged")


class Connection(Pushing):
    def setUp(self):
        super().setUp()
        self.replay(["user 1 1 0x1000"])

    def test_credentials(self):
        (self.dir / "secret").write_text("12:pass:word\n")
        self.env.update(TALLY_PUSH_AUTH="token", TALLY_PUSH_TENANT="north")
        self.push()
        self.flush()
        self.env["TALLY_PUSH_AUTH_FILE"] = "secret"
        self.push()
        self.assertEqual([(h["Authorization"], h["X-Scope-OrgID"]) for h in self.server.headers],
                         [("Bearer token", "north"),
                          ("Basic " + base64.b64encode(b"12:pass:word").decode(), "north")])

    def test_tls_is_verified(self):
        output("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
               "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", self.dir / "key", "-out",
               self.dir / "certificate", stderr=subprocess.DEVNULL)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.dir / "certificate", self.dir / "key")
        self.server = Pyroscope(self, tls)
        self.assertRefused(self.push(status=1), "CURL_CA_BUNDLE")
        self.env["CURL_CA_BUNDLE"] = str(self.dir / "certificate")
        self.push()
        self.assertEqual(self.server.received(), 1)

    def test_what_is_refused_is_sent_later(self):
        url = self.server.url
        for args, phrase in ([f"--push={url}/elsewhere"], "Pyroscope's address"), \
                ([f"--push={url}?name=x"], "address alone"), (["--push=file:///x"], "address"), \
                (["--follow"], "--push"), ([f"--push={url}", "--since=1m"], "--since"), \
                ([f"--push={url}", "session:a,b"], "one session"):
            self.assertRefused(self.report(*args, status=1), phrase)
        refusal = self.report(f"--push={url.replace('//', '//me:hunter2@')}", status=1)
        self.assertRefused(refusal, "TALLY_PUSH_AUTH_FILE")
        self.assertNotIn("hunter2", refusal.stderr)
        for name, value in ("AUTH", "a\r\nX: b"), ("TENANT", "a\nX: b"), ("AUTH_FILE", "missing"):
            self.assertRefused(self.push(status=1, env={**self.env, f"TALLY_PUSH_{name}": value}))
        # A page that asks for a login may well come with a 200.
        for status in 200, 302, 400, 401:
            self.server.fault = lambda _: status
            self.assertRefused(self.push(status=1), status)
        self.server.fault = lambda _: None
        self.push()
        self.assertEqual(self.server.received(), 1)

    def test_other_reports_do_not_load_libcurl(self):
        self.assertNotIn("libcurl", self.report("-l", env={**self.env, "LD_DEBUG": "files"}).stderr)
