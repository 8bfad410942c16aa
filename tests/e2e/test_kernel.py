"""Names for the running kernel: from kallsyms, a System.map or a vmlinux."""
import collections
import gzip
import platform
import re
import shutil
import struct
from bisect import bisect
from pathlib import Path

from harness import UNNAMED, Case, by, lives, output

LINK_ADDRESS = 0xffffffff00200000  # not where any kernel runs, so the load offset matters


def kernel_symbols():
    words = (line.split() for line in Path("/proc/kallsyms").read_text().splitlines())
    symbols = [(int(w[0], 16), w[1], w[2]) for w in words if len(w) == 3]
    start, end = ({name: address for address, _, name in symbols}[n] for n in ("_stext", "_etext"))
    return [(address - start + LINK_ADDRESS, kind, name) for address, kind, name in symbols
            if start <= address <= end]


def kernel_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    return notes[notes.index(struct.pack("III", 4, 20, 3) + b"GNU\0") + 16:][:20].hex()


class Kernel(Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.need_perf(whole_system=True)

    def system_map(self, symbols):
        path = self.dir / "System.map"
        path.write_text("".join(f"{a:016x} {kind} {name}\n" for a, kind, name in symbols))
        return path

    def vmlinux(self, names, build_id):
        """An ELF file that lays out these functions as the running kernel does."""
        symbols = kernel_symbols()
        (self.dir / "k.c").write_text("/* a kernel */\nvoid hot(void) {}\n")
        text = [f'.file 1 "{self.dir}/k.c"', ".text", ".globl _stext", "_stext:"]
        for (address, _, name), (end, _, _) in zip(symbols, symbols[1:]):
            if name in names and end > address:
                text += [f".org {address - LINK_ADDRESS}", f'.type "elf_{name}", %function',
                         f'"elf_{name}":', ".loc 1 2", "nop",
                         f".org {end - LINK_ADDRESS}",
                         f'.size "elf_{name}", {end - address}']
                names = names - {name}
        output("as", "-o", self.dir / "k.o", input="\n".join(text) + "\n")
        output("ld", "-e0", f"-Ttext={LINK_ADDRESS:#x}", f"--build-id=0x{build_id}",
               "-o", self.dir / "vmlinux", self.dir / "k.o")
        return self.dir / "vmlinux"

    def test_kallsyms_by_default(self):
        self.profile(lives(), "calls_the_kernel")
        top = self.rows("-l")[0]
        self.assertEqual(top["image"], "vmlinux")
        self.assertRegex(top["symbol"], "zero|clear_user|stos")

    def sample_the_system(self):
        self.start([lives()], "--separate=kernel")
        output(lives(), "calls_the_kernel")
        self.ctl("--shutdown")

    def test_a_command_keeps_only_the_symbols_that_it_needs(self):
        self.need_bpf()
        if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < (5, 13):
            self.skipTest("bpf: Invalid argument, as Linux 5.13 is needed")
        self.profile(lives(), "calls_the_kernel")
        self.ctl("--save=first")
        self.profile("ls", "-R", "/usr/share", settings=["--callgraph=32"])
        kept, = self.session.glob("images/*.syms")
        self.assertLess(kept.stat().st_size, 100000)
        by_address = collections.defaultdict(set)
        for address, _, name in kernel_symbols():
            by_address[address].add(name)
        starts = sorted(by_address)
        origin, = (address for address in starts if "_stext" in by_address[address])
        text = next(int(line.split()[0], 16) for line in open("/proc/kallsyms")
                    if line.endswith(" _stext\n"))
        for session in "session:first", "session:current":
            rows = self.rows("-d", session, "vmlinux")
            self.assertTrue(rows)
            for row in rows:
                address = int(row["address"], 16) - text + origin
                if address < starts[-1]:
                    self.assertIn(row["symbol"], by_address[starts[bisect(starts, address) - 1]])
        self.report("--verify")
        self.sample_the_system()
        self.assertGreater(kept.stat().st_size, 100000)

    def test_a_damaged_or_stale_cache_is_ignored(self):
        self.sample_the_system()
        cached, = self.dir.glob(".cache/tally/kernel/*")
        whole = cached.read_bytes()
        middle = len(whole) // 2
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:]
        for name, contents in ((cached.name, whole), (cached.name, flipped),
                               (cached.name, whole[:middle]), ("00.syms", whole[:middle])):
            shutil.rmtree(self.session)
            cached.unlink()
            cached.with_name(name).write_bytes(contents)
            self.sample_the_system()
            self.assertTrue((self.session / "images" / cached.name).read_bytes() == whole)
            self.assertEqual(list(cached.parent.iterdir()), [cached])
            self.assertTrue(cached.read_bytes() == whole)

    def test_no_vmlinux(self):
        self.profile(lives(), "calls_the_kernel", settings=["--no-vmlinux"])
        top = self.rows("-l")[0]
        self.assertEqual((top["image"], top["symbol"]), ("/no-vmlinux", UNNAMED))
        self.assertRegex(self.report("-l").stdout, r"\n\d.* /no-vmlinux\n")
        named = self.rows("-l", f"--vmlinux={self.system_map(kernel_symbols())}")
        self.assertRegex(named[0]["symbol"], "zero|clear_user|stos")

    def test_system_map_with_a_load_offset(self):
        path = self.system_map(kernel_symbols())
        self.profile(lives(), "calls_the_kernel", settings=[f"--vmlinux={path}"])
        from_map = self.rows("-d", path)
        self.assertLess(int(from_map[0]["address"], 16) - LINK_ADDRESS, 1 << 28)
        path.unlink()
        self.assertIn("using the kallsyms", self.report("-l").stderr)
        self.assertEqual(self.symbols("vmlinux"), by(from_map, "symbol"))

    def test_part_of_a_map_lends_no_names(self):
        self.profile(lives(), "calls_the_kernel")
        whole = kernel_symbols()
        for part in [symbol for symbol in whole if symbol[1] == "T"], whole[:len(whole) // 2]:
            option = f"--vmlinux={self.system_map(part)}"
            self.assertRegex(self.report("-l", option).stderr, "lacks .* a whole System.map")
            self.assertEqual(self.symbols(option), self.symbols())
        self.assertEqual(self.report("-l", f"--vmlinux={self.system_map(whole)}").stderr, "")

    def test_vmlinux_with_a_load_offset(self):
        self.profile(lives(), "calls_the_kernel")
        name, count = self.symbols("vmlinux").most_common(1)[0]
        path = self.vmlinux({name}, kernel_build_id())
        self.assertEqual(self.symbols(f"--vmlinux={path}")[f"elf_{name}"], count)
        self.profile(lives(), "calls_the_kernel", settings=[f"--vmlinux={path}"])
        self.assertEqual(self.rows("-l", path)[0]["symbol"], f"elf_{name}")
        listing = self.tool("tallyannotate", "--source", path).stdout
        self.assertRegex(listing, rf"\d :void hot\(void\) {{}} /\* elf_{name} total:")

        self.vmlinux({name}, "12" * 20)
        self.assertIn("not the kernel that was sampled", self.report("-l").stderr)
        self.assertEqual(self.rows("-l", path)[0]["symbol"], name)

    def test_wrong_files_are_refused(self):
        (self.dir / "vmlinuz").write_bytes(gzip.compress(b"kernel"))
        (self.dir / "notes").write_text("\nnot a symbol\n")
        shifted = [(a + (a - LINK_ADDRESS) // 4096 * 16, k, n) for a, k, n in kernel_symbols()]
        for path, phrase in [(self.vmlinux({"schedule"}, "12" * 20), "build-id differs"),
                             (self.system_map(shifted), "does not belong"),
                             ("vmlinuz", "compressed"), ("notes", "notes:2:"),
                             ("missing", "No such file"), (self.dir, "directory")]:
            self.assertRefused(self.ctl("--setup", f"--vmlinux={path}", status=1), phrase)
        self.assertFalse((self.dir / ".config").exists())
