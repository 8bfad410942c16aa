"""Names for binaries as they are really built and shipped.  Samples are replayed into them."""
import itertools
import os
import re
import shutil
import socket
import struct
from pathlib import Path

from harness import (UNNAMED, Case, compiled, file_offset, mapped, need, output, symbol_addresses,
                     total)

BASE = 0x100000
FUNCTIONS = ["exported", "hidden_after_export", "bare_assembly", "hidden_after_assembly", "moved"]
IN_ORDER = "-fno-toplevel-reorder"
ALL = {name: name for name in FUNCTIONS}
EXPORTS = {**ALL, "hidden_after_export": UNNAMED, "hidden_after_assembly": UNNAMED}


def shared(*flags):
    return compiled("shapes.c", "-shared", "-fPIC", IN_ORDER, *flags, name="shapes.so")


class Probing(Case):
    def sample(self, path, offsets):
        """Each offset gets a count of its own, by which names() knows it."""
        (self.dir / "stream").unlink(missing_ok=True)
        self.keys = list(offsets)
        self.replay(["exec 1 x", mapped(1, path, BASE),
                     *(f"user 1 1 {BASE + offset} {n + 1}"
                       for n, offset in enumerate(offsets.values()))], "--reset")
        self.ctl("--shutdown")

    def probe(self, path, built, names=FUNCTIONS):
        """Samples in each function of path, which is built or a stripped copy of it."""
        addresses = symbol_addresses(built)
        self.sample(path, {name: file_offset(built, (addresses[name] & ~1) + 2) for name in names})

    def names(self, *args):
        return {self.keys[int(row["samples"]) - 1]: row["symbol"] for row in self.rows("-d", *args)}

    def stripped(self, built, *flags):
        path = self.dir / "lib/shapes.so"
        path.parent.mkdir(exist_ok=True)
        output("objcopy", "--strip-all", *flags, built, path)
        return path

    def debug_file(self, built, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        output("objcopy", "--only-keep-debug", built, path)
        return path


class Layouts(Probing):
    def test_linkers_and_layouts(self):
        layouts = [["-pie", "-fPIE"], ["-no-pie"], ["-static"], ["-Wl,-z,max-page-size=0x200000"],
                   ["-no-pie", "-Wl,--section-start=elsewhere=0x3000000"]]
        for linker in "bfd", "gold", "lld", "mold":
            for layout in layouts:
                with self.subTest(linker=linker, layout=layout):
                    need(f"ld.{linker}")
                    path = compiled("shapes.c", "-DHOSTED", IN_ORDER, f"-fuse-ld={linker}", *layout)
                    self.probe(path, path)
                    self.assertEqual(self.names(), ALL)

    def test_prelinked_away_from_its_debug_file(self):
        same_id = "-Wl,--build-id=0x1234567890abcdef"
        debug = self.debug_file(shared(same_id), self.dir / "lib/shapes.debug")
        moved = shared(same_id, "-Wl,-Ttext-segment=0x40000000")
        self.probe(self.stripped(moved, f"--add-gnu-debuglink={debug}"), moved)
        self.assertEqual(self.names(), ALL)
        self.assertEqual({Path(row["file"]).name for row in self.rows("-dg", "-i", "moved")},
                         {"shapes.c"})

    def test_stripped_code_is_not_charged_to_its_neighbour(self):
        self.probe(self.stripped(shared()), shared())
        self.assertEqual(self.names(), EXPORTS)
        self.probe(self.stripped(shared("-fno-asynchronous-unwind-tables")),
                   shared("-fno-asynchronous-unwind-tables"))
        self.assertEqual(self.names(), {**EXPORTS, "bare_assembly": UNNAMED})

    def test_no_section_headers(self):
        for style in "gnu", "sysv":
            built = shared(f"-Wl,--hash-style={style}")
            path = self.stripped(built)
            data = bytearray(path.read_bytes())
            struct.pack_into("Q", data, 0x28, 0)
            struct.pack_into("HH", data, 0x3c, 0, 0)
            path.write_bytes(data)
            self.probe(path, built)
            self.assertEqual(self.names(), {**EXPORTS, "bare_assembly": UNNAMED})

    def test_plt_stubs(self):
        for flags in (["-fuse-ld=bfd"], ["-fuse-ld=gold"], ["-fuse-ld=lld"], ["-fuse-ld=mold"],
                      ["-fcf-protection", "-Wl,-z,ibtplt"], ["-Wl,-z,now"]):
            with self.subTest(flags):
                need("ld.lld", "ld.mold")
                code = output("objdump", "-d", "--disassemble=calls_out", shared(*flags))
                stub = int(re.search(r"call +([0-9a-f]+)", code)[1], 16)
                self.sample(self.stripped(shared(*flags)), {0: file_offset(shared(*flags), stub)})
                self.assertEqual(self.names(), {0: "imported@plt"})

    def test_other_architectures(self):
        need("ld.lld")
        for target, mnemonic in [("armv7a-linux-gnueabi", "str|push|sub"), ("aarch64-linux", "sub"),
                                 ("mips-linux-gnu", "addiu"), ("mipsel-linux-gnu", "addiu"),
                                 ("powerpc-linux-gnu", "stwu"), ("riscv64-linux", "add"),
                                 ("i386-linux-gnu", "push")]:
            with self.subTest(target):
                path = compiled("shapes.c", f"--target={target}", "-nostdlib", "-shared", "-fPIC",
                                "-fuse-ld=lld", *["-mno-relax"] * ("riscv" in target), cc="clang")
                names = FUNCTIONS + ["in_thumb"] * target.startswith("arm")
                self.probe(path, path, names)
                self.assertEqual(self.names(), {name: name for name in names})
                listing = self.tool("tallyannotate", "-a", "-i", "exported").stdout
                self.assertRegex(listing, rf":\t({mnemonic})")
                self.assertNotRegex(listing, r"\(bad\)|undefined|UNDEF")

    def test_function_descriptors_of_big_endian_powerpc_64(self):
        path = compiled("shapes.c", "-m64", "-nostdlib", "-shared", "-fPIC",
                        cc="powerpc-linux-gnu-gcc")
        starts = re.findall(r"([0-9a-f]+) <\.(\w+)>:",
                            output("powerpc-linux-gnu-objdump", "-d", path))
        self.sample(path, {name: file_offset(path, int(start, 16) + 4) for start, name in starts
                           if name in FUNCTIONS})
        self.assertEqual(self.names(), {name: name for name in set(FUNCTIONS) - {"bare_assembly"}})

    def test_unnamed_code_is_split_by_function_when_asked(self):
        self.probe(self.stripped(shared()), shared())
        addresses, merged = symbol_addresses(shared()), self.names()
        self.assertIn(UNNAMED, merged.values())
        self.assertEqual(self.names("--unnamed=split"),
                         {name: f"shapes.so+{addresses[name]:#x}" if row == UNNAMED else row
                          for name, row in merged.items()})
        self.assertRefused(self.report("--unnamed=apart", status=1), "merge", "split")

    def test_arm_and_thumb_mixed(self):
        path = compiled("shapes.c", "-march=armv7-a", "-shared", "-fPIC",
                        cc="arm-linux-gnueabi-gcc")
        self.probe(path, path, ["exported", "in_thumb"])
        ours = re.findall(r": +([0-9a-f]+):\t(\S+)", self.tool("tallyannotate", "-a").stdout)
        theirs = dict(re.findall(r"([0-9a-f]+):\t(\S+)", output(
            "arm-linux-gnueabi-objdump", "-d", "--no-show-raw-insn", path)))
        self.assertGreater(len(ours), 20)
        self.assertEqual(ours, [(address, theirs[address]) for address, _ in ours])
        stub = re.search(r"([0-9a-f]+) <imported@plt>:",
                         output("arm-linux-gnueabi-objdump", "-d", path))
        self.sample(path, {0: int(stub[1], 16) + 4})
        self.assertEqual(self.names(), {0: "imported@plt"})


class DebugFiles(Probing):
    def test_every_usual_place(self):
        built = shared()
        build_id = re.search("Build ID: (.*)", output("readelf", "-n", built))[1]
        debug = self.debug_file(built, self.dir / "shapes.debug")
        path = self.stripped(built, f"--add-gnu-debuglink={debug}")
        self.probe(path, built)
        root = self.dir / "root"
        inside = root / path.parent.relative_to("/")
        shutil.copytree(path.parent, inside)
        system = root / "usr/lib/debug"
        for place in (inside / "shapes.debug", inside / ".debug/shapes.debug",
                      system / path.parent.relative_to("/") / "shapes.debug",
                      system / f".build-id/{build_id[:2]}/{build_id[2:]}.debug"):
            self.assertIn(f"trying {place} ", self.report("-l", "-V", f"--root={root}").stderr)
            self.debug_file(built, place)
            self.assertEqual(self.names(f"--root={root}"), ALL)
            place.unlink()
        self.assertEqual(self.names("-p", self.dir), ALL)

    def test_a_root_beside_a_stripped_copy(self):
        built = shared()
        path = self.stripped(built)
        self.probe(path, built)
        self.report("--archive=made")
        inside = self.dir / "root" / path.relative_to("/")
        inside.parent.mkdir(parents=True)
        shutil.copy(built, inside)
        self.assertEqual(self.names("archive:made"), EXPORTS)
        self.assertEqual(self.names("archive:made", "--root=root"), ALL)
        shutil.copy(shared("-O0"), inside)
        self.assertRegex(self.report("-l", "archive:made", "--root=root").stderr,
                         "only a stripped copy .*another build")

    def test_another_build_is_refused_and_checksums_are_cached(self):
        for flags in [], ["-Wl,--build-id=none"]:
            debug = self.debug_file(shared(*flags), self.dir / "lib/shapes.debug")
            self.probe(self.stripped(shared(*flags), f"--add-gnu-debuglink={debug}"),
                       shared(*flags))
            said = [self.report("-l", "--verbose").stderr for _ in range(2)]
            if flags:
                self.assertIn("worked out", said[0])
                self.assertIn("from the cache", said[1])
            self.assertEqual(self.names(), ALL)
            self.debug_file(shared("-O0", *flags), debug)
            self.assertEqual(self.names(), EXPORTS)
            self.assertIn("another build", self.report("-l").stderr)

    def test_a_debug_file_by_its_name_on_the_image_path(self):
        path = self.stripped(shared())
        self.debug_file(shared(), self.dir / f"debug/deep/{path.name}.debug")
        self.probe(path, shared())
        self.assertEqual(self.names("-p", "debug"), ALL)
        self.assertRegex(self.report("-p", "nowhere,debug").stderr, "^.*warning.*nowhere.*\n$")

    def test_a_report_overwrites_no_binary(self):
        path = self.stripped(shared())
        whole = path.read_bytes()
        self.probe(path, shared())
        self.assertRefused(self.report("-l", "-o", path, status=1), "binary")
        self.assertEqual(path.read_bytes(), whole)

    def test_names_with_commas_choose_functions(self):
        names = {"_Z2ovdi": "ov(double, int)", "_Zlt1AS_": "operator<(A, A)", "plain": "plain",
                 "_Z1fSt4pairIiiE": "f(std::pair<int, int>)",
                 "_Z11my_operatorIicEvv": "void my_operator<int, char>()"}
        path = self.dir / "names.so"
        output("cc", "-shared", "-xc", "-o", path, "-",
               input="".join(f"int {name}(void) {{ return 1; }}\n" for name in names))
        self.probe(path, path, names)
        for chosen in itertools.permutations(names.values(), 2):
            self.assertEqual(set(self.symbols("-i", ",".join(chosen))), set(chosen))
        self.assertEqual(set(self.symbols("-e", r"f(pair<int, int>),ov(double\, int)")),
                         {"operator<(A, A)", "plain", "void my_operator<int, char>()"})

    def test_minidebuginfo(self):
        mini = self.debug_file(shared(), self.dir / "mini")
        output("objcopy", "-S", "-K", "hidden_after_export", "-K", "hidden_after_assembly", mini)
        output("xz", mini)
        self.probe(self.stripped(shared(), "--add-section", f".gnu_debugdata={mini}.xz"), shared())
        self.assertEqual(self.names(), ALL)

    def test_debuginfod_only_where_it_is_configured(self):
        need("debuginfod")
        self.debug_file(shared(), self.dir / "served/shapes.debug")
        self.probe(self.stripped(shared()), shared())
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        self.spawn("debuginfod", "-d", ":memory:", "-p", port, "-F", self.dir / "served")
        self.assertEqual(self.names(), EXPORTS)
        self.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{port}", no_proxy="*")

        def served():
            shutil.rmtree(self.dir / ".cache", ignore_errors=True)
            return self.names() == ALL

        self.wait_until(served)

    def test_a_damaged_binary_costs_only_its_names(self):
        path = self.dir / "shapes.so"
        whole = shared().read_bytes()
        path.write_bytes(whole)
        self.probe(path, shared())
        for size in 0, 10, 100, 1000, 4200:
            path.write_bytes(whole[:size])
            self.assertEqual(total(self.rows("-dg"), symbol=UNNAMED), 15)
            self.assertIn("warning: no names", self.report("-l").stderr)
        for start in range(os.path.getsize(shared()) - 6000, os.path.getsize(shared()), 300):
            path.write_bytes(whole[:start] + b"\xff" * 40 + whole[start + 40:])
            self.assertEqual(total(self.rows("-dg", "--inline")), 15)
