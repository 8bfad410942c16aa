"""The board's half and tally.ko as built for other targets."""
import subprocess

from guest import CLEAN_ENV, JOBS, board_half, cross, modules
from harness import SOURCE, Case, compiled, hits, mapped, need, output


class Builds(Case):
    def test_a_big_endian_session_reads_on_the_host(self):
        need("qemu-ppc")
        split = compiled("split.c", "-Wl,--build-id=none", cc="powerpc-linux-gnu-gcc")
        counts = {"hot_sixty": 4000000000, "hot_ten": 7}
        self.feed(["exec 1 split", mapped(1, split), *hits(1, split, counts) * 2])
        subprocess.run(["qemu-ppc", "-0", "tallyd", cross("powerpc-linux-gnu"), "--foreground",
                        "--replay=stream", "--duration=0.1", "--separate=all"],
                       check=True, **self.popen_options({}))
        self.assertEqual(self.symbols(), {name: 2 * count for name, count in counts.items()})

    def test_the_one_file_is_no_report_tool(self):
        need("qemu-ppc")
        for name, status, said in (("opreport", 1, "use tallyctl --report"),
                                   ("tally-noreport", 0, "--start")):
            done = subprocess.run(["qemu-ppc", "-0", name, cross("powerpc-linux-gnu"), "--help"],
                                  capture_output=True, text=True)
            self.assertEqual(done.returncode, status)
            self.assertIn(said, done.stdout + done.stderr)

    def test_one_small_static_file(self):
        for triple, limit in ("arm-linux-gnueabi", 350000), ("mipsel-linux-gnu", 450000):
            size = cross(triple).stat().st_size
            print(f"     {triple}, static against musl and stripped: {size} bytes")
            self.assertLess(size, limit)
            self.assertNotIn("INTERP", output("readelf", "-l", cross(triple)))
        self.assertRegex(output("readelf", "-A", cross("arm-linux-gnueabi")), "CPU_arch: v5")

    def test_hardening(self):
        for target in ("armel", False), ("amd64",), ("arm64",), ("armel",):
            listing = output("readelf", "-Whlds", board_half(*target) / "tallyctl")
            self.assertRegex(listing, "(?s)GNU_RELRO.*__stack_chk_fail")
            self.assertRegex(listing, r"GNU_STACK.* RW +0x")
            if target != ("armel",):  # whose C library has no start-up code for a static PIE
                self.assertRegex(listing, r"(?s)Type: +DYN.*\bNOW\b")

    def test_configure_speaks_of_the_target(self):
        need("arm-linux-gnueabi-gcc")
        command = [SOURCE / "configure", "-q", "--host=arm-linux-gnueabi", "--disable-report"]
        self.assertRegex(self.tool(*command, "ac_cv_header_popt_h=no", status=1).stderr,
                         "libpopt-dev for arm-linux-gnueabi, .*CPPFLAGS")

    def test_unit_tests_on_big_endian_mips_and_risc_v(self):
        tests = [f"tests/unit/{name}_test"
                 for name in ("util", "store", "attribution", "encoding")]
        for target in "mips", "riscv64":
            need(f"qemu-{target}")
            folder = board_half(target)
            output("make", "-s", JOBS, *tests, cwd=folder, env=CLEAN_ENV)
            for test in tests:
                self.assertRegex(output(f"qemu-{target}", folder / test), r"^(ok \w+\n)+$")

    def test_the_module_compiles_against_6_12(self):
        self.assertIn(b"vermagic=6.12",
                      (modules("amd64-6.12", "daemon/kmod") / "tally.ko").read_bytes())
