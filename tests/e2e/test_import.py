# SPDX-License-Identifier: GPL-2.0-or-later
"""tallyctl --import, held against what perf itself reads in the same file."""
import collections
import os
import re
import shutil
import subprocess
import time

import perfdata
from harness import (PROGRAMS, UNNAMED, Case, by, compiled, file_offset, need, output,
                     program, symbol_addresses, total)
from perfdata import IN_KERNEL, IN_USER, KERNEL, Recording

BASE = 0x100000


def build_id(path):
    return re.search(r"Build ID: (\w+)", output("readelf", "-n", path))[1]


class Importing(Case):
    ungrouping = ["--no-group"]

    def setUp(self):
        super().setUp()
        need("perf")
        self.data = self.dir / "perf.data"

    def perf(self, *args, **options):
        done = subprocess.run(["perf", *map(str, args)], stdin=subprocess.DEVNULL, timeout=300,
                              **self.popen_options(options))
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def record(self, *args, event="cpu-clock", **options):
        self.need_perf()
        self.perf("record", "--no-bpf-event", "-e", event, "-o", self.data, *args, **options)

    def perf_report(self, keys):
        """For each event that has samples, their number by the values of the keys."""
        text = self.perf("report", "-i", self.data, "--stdio", "--no-children", *self.ungrouping,
                         "-g", "none", "--max-stack=0", "-t", "\t", "-F", f"sample,{keys}")
        events = []
        for line in text.splitlines():
            if line.startswith("# Samples:"):
                events.append(collections.Counter())
            elif line.strip() and not line.startswith("#"):
                count, *values = (re.sub(r"^\[.\] ", "", part.strip()) for part in line.split("\t"))
                events[-1][tuple(values)] += int(count)
        return [counts for counts in events if counts]

    def assertAsPerfSays(self, binary, *events):
        """The whole, each image, and each function of one binary, for each event."""
        reported, addresses = self.perf_report("dso,sym"), symbol_addresses(binary)
        self.assertEqual(len(reported), max(len(events), 1))
        for counts, event in zip(reported, events or ["*"]):
            rows = self.rows("-l", *[f"event:{event}"] * bool(events))
            images = collections.Counter()
            for (image, _), count in counts.items():
                images[image.replace("[kernel.kallsyms]", "vmlinux")] += count
            ours = collections.Counter()
            for image, count in by(rows, "image").items():
                ours[os.path.basename(image)] += count
            self.assertEqual(ours, images)
            # The two may choose differently among the names of one function.
            wanted, found = collections.Counter(), collections.Counter()
            for (image, name), count in counts.items():
                wanted[addresses.get(name)] += count * (image == binary.name)
            for row in rows:
                if os.path.basename(row["image"]) == binary.name:
                    found[addresses.get(row["symbol"])] += int(row["samples"])
            self.assertEqual(found, wanted)
        self.assertTrue(any(image == binary.name for image, _ in reported[0]))
        self.assertEqual(self.status()["samples"]["unattributed"],
                         sum(count for counts in reported for (image, _), count in counts.items()
                             if image == "[unknown]"))

    def load(self, *args, **options):
        return self.ctl(f"--import={self.data}", *args, **options)


class FromPerf(Importing):
    def test_flat(self):
        split, began = compiled("split.c"), time.time()
        self.record("-F", 997, split, 500)
        self.assertRegex(self.load().stderr, r"^tallyctl: \d+ samples recorded, 0 filtered")
        self.assertAsPerfSays(split)
        self.assertEqual(self.rows("--by=process")[0]["process"], "split")
        steps = self.rows("--timeline", "--interval=100ms")
        self.assertGreater(len(steps), 3)
        self.assertEqual(total(steps), self.symbols().total())
        self.assertIn("hot_sixty", self.tool("tallyannotate", "--source").stdout)
        self.assertEqual(self.report("--verify").stderr, "")
        self.assertGreater(self.symbols(f"--since={int(time.time() - began) + 2}s").total(), 0)

    def test_a_frequency_shows_as_the_period_that_it_gave(self):
        self.record("-F", 1000, compiled("split.c"), 50)
        self.load()
        self.assertRegex(self.report().stdout, r"(?s) count 1000000\n.*cpu-clock:1000000\|")
        self.assertIn('setupcount="1000000"', self.report("--xml").stdout)
        for count in 0, 1000000:
            self.assertEqual(self.rows(f"count:{count}"), self.rows())

    def test_the_kernel_has_the_names_that_perf_gives_it(self):
        self.need_root()
        self.record("-F", 4000, "dd", "if=/dev/urandom", "of=/dev/null", "bs=4k", "count=30000")
        self.load()
        ours = by([row for row in self.rows("-l") if row["image"] == "vmlinux"], "symbol")
        theirs = {name: count for (image, name), count in self.perf_report("dso,sym")[0].items()
                  if image == "[kernel.kallsyms]"}
        # The two may choose differently among the names of one function.
        self.assertEqual(sorted(ours.values()), sorted(theirs.values()))
        self.assertGreater(sum(ours[name] for name in theirs), ours.total() / 2)

    def test_frame_pointers(self):
        stacks = compiled("stacks.c", "-pthread", "-O0", "-fno-omit-frame-pointer")
        self.record("-g", stacks, 200, "recursion", event="cpu-clock:u")
        self.load()
        self.assertAsPerfSays(stacks)
        own = set(symbol_addresses(stacks))
        theirs, ours = collections.Counter(), collections.Counter()
        for block in self.perf("script", "-i", self.data, "-F", "ip,sym").strip().split("\n\n"):
            names = [line.split()[1] for line in block.strip().splitlines()][::-1]
            if "main" in names and names[-1] in own:
                theirs[tuple(names[names.index("main"):])] += 1
        for names, count in self.stacks().items():
            if "main" in names and names[-1] in own:
                ours[names[names.index("main"):]] += count
        self.assertIn("recurses", max(ours, key=ours.get))
        self.assertEqual(ours, theirs)

    def test_copies_of_the_stack(self):
        stacks = compiled("stacks.c", "-pthread", "-O2", "-fomit-frame-pointer")
        self.record("--call-graph=dwarf,32768", "-F", 997, stacks, 150, "libc", "alloca")
        self.load()
        self.assertAsPerfSays(stacks)
        found = self.stacks()
        for way in "through_libc", "through_alloca":
            through = {names: count for names, count in found.items() if way in names}
            self.assertGreater(sum(through.values()), 50)
            self.assertEqual([names for names in through if "_start" not in names], [])
        self.load("--callgraph=0")
        self.assertRefused(self.report("-c", status=1), "needs call stacks")

    def test_several_events(self):
        split = compiled("split.c")
        self.record(split, 200, event="cpu-clock/period=1000000/,task-clock:u,page-faults")
        self.load()
        self.assertAsPerfSays(split, "cpu-clock", "task-clock", "page-faults")
        faults = re.search(r"page-faults'\n# Event count \(approx.\): (\d+)",
                           self.perf("report", "-i", self.data, "--stdio"))[1]
        self.assertEqual(sum(int(row["value"]) for row in self.rows("event:page-faults")),
                         int(faults))

    def test_one_event_in_two_modes(self):
        self.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500000",
                    event="cpu-clock:u,cpu-clock:k")
        self.load()
        for mode in "u", "k":
            stacks = self.report("--format=folded", f"event:cpu-clock.{mode}").stdout
            self.assertEqual("vmlinux;" in stacks, mode == "k", stacks)

    def test_a_group_that_its_leader_reads(self):
        split = compiled("split.c")
        self.record("--per-thread", split, 200, event="{cpu-clock,task-clock}:S")
        self.load()
        self.assertAsPerfSays(split, "cpu-clock", "task-clock")

    def test_compressed(self):
        split = compiled("split.c")
        self.record("-z", "--call-graph=dwarf", split, 300)
        self.load()
        self.assertAsPerfSays(split)

    def test_a_folder_of_files(self):
        split = compiled("split.c")
        self.record("--threads", "sh", "-c", f"{split} 200 & {split} 200; wait")
        self.load()
        self.assertAsPerfSays(split)
        self.assertRefused(self.ctl(f"--import={self.data}/data", status=1), "give the folder")

    def test_piped(self):
        self.ungrouping = []  # with it, perf 6.1 crashes on about one piped file in fifty
        self.need_perf()
        split = compiled("split.c")
        with open(self.data, "wb") as file:
            self.perf("record", "--no-bpf-event", "-e", "cpu-clock,task-clock", "-o", "-", split,
                      200, stdout=file)
        self.load()
        self.assertAsPerfSays(split, "cpu-clock", "task-clock")
        self.ctl("--import=-", stdin=self.spawn("cat", self.data).stdout)
        self.assertAsPerfSays(split, "cpu-clock", "task-clock")

    def test_a_process_that_ran_already(self):
        split = compiled("split.c")
        running = self.spawn(split, 60000, 6000)
        self.record("-p", running.pid, "--buildid-mmap", "--", "sleep", 0.5)
        running.kill()
        self.load("--separate=lib")
        self.assertAsPerfSays(split)
        self.assertEqual(set(by(self.rows(), "app")) - {"vmlinux"}, {str(split)})

    def test_a_rebuilt_program_never_lends_its_names(self):
        path = self.dir / "program"
        for options, cache, name in (([], ".debug", "first"), (["-N"], "none", UNNAMED),
                                     (["-B", "-N"], "none", UNNAMED)):
            shutil.copy(program("first"), path)
            self.record(*options, path, 100)
            time.sleep(0.02)
            path.unlink()
            shutil.copy(program("second"), path)
            self.env["PERF_BUILDID_DIR"] = str(self.dir / cache)
            self.load()
            shutil.rmtree(self.dir / ".debug", ignore_errors=True)
            self.assertEqual(self.symbols(f"image:{path}").most_common(1)[0][0], name)
            shutil.rmtree(self.session)


class OtherMachines(Importing):
    def check(self, emulator, cc, machine, order, width, numbers):
        """Real stacks of an emulated program.  "numbers" picks perf's registers from its own."""
        need(emulator, cc)
        stacks = compiled("stacks.c", "-pthread", PROGRAMS / "snapshots.c", "-static",
                          "-DBURN_STEPS=20000", "-Wl,--build-id", cc=cc)
        base = int(re.search(r"LOAD +0x0+ (\S+)", output("readelf", "-lW", stacks))[1], 16)
        r = Recording(machine, order, width, registers=2 ** len(numbers) - 1)
        r.execute(1, "stacks")
        r.map(1, base, 0x1000000, 0, stacks, build_id(stacks))
        for line in output(emulator, stacks, "100", "recursion").splitlines():
            verb, *words = line.split()
            words = list(map(int, words))
            if verb == "registers":
                registers, memory = [words[1 + number] for number in numbers], []
            elif verb == "memory":
                memory += words
            else:
                r.sample(1, words[2], registers=registers, stack=memory)
        self.data.write_bytes(r.file())
        self.load()
        self.assertAsPerfSays(stacks)
        deep = [names for names in self.stacks() if "recurses" in names]
        self.assertTrue(deep, self.stacks())
        self.assertEqual([names for names in deep if "main" not in names], [])
        self.assertIn(machine, self.report().stdout + self.report("--format=json").stdout)

    def test_aarch64(self):
        self.check("qemu-aarch64", "aarch64-linux-gnu-gcc", "aarch64", "<", 8, range(33))

    def test_arm(self):
        self.check("qemu-arm", "arm-linux-gnueabi-gcc", "armv7l", "<", 4, range(16))

    def test_big_endian_mips(self):
        self.check("qemu-mips", "mips-linux-gnu-gcc", "mips", ">", 4, [32, *range(1, 32)])

    def test_binaries_and_a_kernel_that_are_not_here(self):
        """Its offsets count from _text, which on AArch64 is not _stext."""
        split, text = compiled("split.c"), 0xffff800008000000
        at = {name: BASE + file_offset(split, address) + 4
              for name, address in symbol_addresses(split).items() if name[:4] in ("hot_", "main")}
        r = Recording("aarch64", chains=True)
        r.map(0, text, 1 << 24, text, "[kernel.kallsyms]_text", "ab" * 20, KERNEL,
              "[kernel.kallsyms]")
        r.map(0, text - 0x9000, 0x1000, 0, "/lib/modules/6.1.0/snd-pcm.ko.xz", "cd" * 20, KERNEL)
        r.execute(1, "split")
        r.map(1, BASE, 1 << 20, 0, "/opt/split", build_id(split))
        r.sample(1, at["hot_ten"], chain=[IN_USER, at["hot_ten"], at["main"]])
        r.sample(0, text + 0x10010, KERNEL, chain=[IN_KERNEL, text + 0x10010, text + 0x10110])
        r.sample(0, text - 0x8ff0, KERNEL, chain=[IN_KERNEL, text - 0x8ff0])
        self.data.write_bytes(r.file())
        self.load()
        self.assertEqual(by(self.rows(), "image"), {"/opt/split": 1, "vmlinux": 1, "/snd_pcm": 1})
        self.assertEqual(self.symbols(), {UNNAMED: 3})
        (self.dir / "System.map").write_text("".join(
            f"{0xffff000010000000 + offset:x} T {name}\n" for offset, name in
            [(0, "_text"), (0x10000, "_stext"), (0x10008, "inner"), (0x10100, "outer"),
             (0x30000, "_etext")]))
        ends = {names[-2:] for names in self.stacks(f"--image-path={split.parent}",
                                                    "--vmlinux=System.map")}
        self.assertLessEqual({("main", "hot_ten"), ("outer", "inner")}, ends)


class Written(Importing):
    def recording(self, samples=10, **kind):
        self.split = compiled("split.c")
        self.hot = BASE + file_offset(self.split, symbol_addresses(self.split)["hot_sixty"])
        r = Recording(**kind)
        r.execute(1, "split")
        r.map(1, BASE, 1 << 20, 0, self.split, build_id(self.split))
        for _ in range(samples):
            r.sample(1, self.hot)
        return r

    def test_records_are_put_in_order_across_a_round(self):
        r = self.recording(0)
        r.fork(1, 2)
        r.sample(2, self.hot)
        r.execute(2, "other")
        r.sample(2, self.hot)
        r.end_round()
        r.records[2:] = [r.records[i] for i in (4, 5, 6, 3, 2, 6)]
        self.data.write_bytes(r.file())
        self.load()
        rows = self.rows("-l", "--by=process")
        self.assertEqual({(row["process"], row["symbol"]) for row in rows},
                         {("split", "hot_sixty"), ("other", UNNAMED)})

    def test_both_kinds_of_compressed_record_and_a_big_endian_pipe(self):
        need("zstd")
        for kind in perfdata.COMPRESSED, perfdata.COMPRESSED2:
            r = self.recording(20000, order=">")
            r.compress(kind)
            self.data.write_bytes(r.piped())
            self.load()
            self.assertEqual(self.symbols(), {"hot_sixty": 20000})

    def test_a_long_recording_keeps_its_times(self):
        r = self.recording(0)
        for _ in range(3):
            r.time += 3600 * 10 ** 9
            r.sample(1, self.hot)
        self.data.write_bytes(r.file())
        os.utime(self.data, (1700000000, 1700000000))
        self.load()
        self.env["TZ"] = "UTC"
        for since, count in ("19:00", 3), ("21:13", 2), ("21:14", 1):
            self.assertEqual(self.symbols(f"--since=2023-11-14 {since}").total(), count)

    def test_every_sample_is_accounted_for(self):
        r = self.recording(events=[f"event{i}" for i in range(18)])
        for event in range(1, 19):
            r.sample(1, self.hot, event=event)
        r.lose(7)
        self.data.write_bytes(r.file())
        self.assertIn("room for 16 events", self.load().stderr)
        stats = self.status()["samples"]
        self.assertEqual((stats["recorded"], stats["filtered"], stats["lost"]), (25, 2, 8))

    def test_a_file_that_is_cut_short_gives_what_it_has(self):
        r = self.recording()
        whole = r.file()
        self.data.write_bytes(whole[:whole.index(r.records[-1]) + 20])
        self.assertRegex(self.load().stderr, r"cut short at byte \d+; only what comes before")
        self.assertEqual(total(self.rows()), 9)

    def test_a_damaged_event_in_a_pipe_ends_the_import(self):
        r = self.recording()
        r.records.insert(-3, r.record(perfdata.ATTR, 0, bytes(8)))
        self.data.write_bytes(r.piped())
        self.assertIn("only what comes before", self.load().stderr)
        self.assertEqual(total(self.rows()), 7)

    def test_sessions_are_kept_or_added_to(self):
        self.data.write_bytes(self.recording().file())
        self.ctl("--setup", "--image=/nowhere")
        self.load()
        self.load("--append", "--label=site=north")
        self.load()
        self.assertEqual((self.symbols().total(), self.symbols("session:previous").total()),
                         (10, 20))
        self.assertEqual(by(self.rows("--by=host"), "host"), {"board": 10})

    def test_what_is_refused_leaves_the_session_alone(self):
        whole = self.recording().file()
        self.data.write_bytes(whole)
        self.load()
        for contents, phrase in ((b"", "is empty"), (b"\x7fELF" * 50, "not a perf.data"),
                                 (b"PERFFILE" + whole[8:], "before 3.4"),
                                 (whole[:150], "damaged header"),
                                 (self.recording(0).file(), "no samples")):
            self.data.write_bytes(contents)
            self.assertRefused(self.load(status=1), self.data, phrase)
        self.data.write_bytes(whole)
        for args, phrase in (["--import=missing"], "No such file"), (["--import="], "no file"), \
                (["--import=."], "no recording"), (["--import=/dev/zero"], "not a perf.data"), \
                (["--import=perf.data", "--start"], "stands alone"), \
                (["--import=perf.data", "--frequency=99"], "--frequency"):
            self.assertRefused(self.ctl(*args, status=1), phrase)
        self.assertEqual(self.symbols(), {"hot_sixty": 10})
        self.assertFalse((self.session / "samples/previous").exists())
        self.replay([])
        self.assertRefused(self.load(status=1), "collector")
