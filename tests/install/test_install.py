# SPDX-License-Identifier: GPL-2.0-or-later
"""Each way of installing gives programs that do the main job, away from the checkout."""
import os
import shutil
import subprocess

from harness import BUILD, SOURCE, Case, compiled, need, output

ENV = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
JOBS = f"-j{os.cpu_count()}"


def make(*args, cwd):
    done = subprocess.run(["make", "-s", JOBS, *args], cwd=cwd, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, env={**ENV, "DEB_CFLAGS_APPEND": "-O0"})
    assert done.returncode == 0, done.stdout[-3000:].decode(errors="replace")


class Install(Case):
    def assertProfiles(self, folder):
        self.bin, split = folder, compiled("split.c")
        self.profile(split, 2000, 5)
        self.assertSplit(self.symbols(split))
        self.assertIn("BURNER(hot_sixty", self.tool("tallyannotate", "--source", split).stdout)
        self.bin = BUILD

    def test_a_clone_with_every_optional_library_left_out(self):
        if not (SOURCE / ".git").exists():
            self.skipTest("this is no git checkout")
        clone, stage, prefix = self.dir / "clone", self.dir / "stage", "/opt/my tools"
        output("git", "-c", "safe.directory=*", "clone", "-q", f"file://{SOURCE}", clone)
        output("autoreconf", "-fi", cwd=clone, stderr=subprocess.STDOUT)
        without = [f"--without-{name}" for name in "libpfm ncurses lzma zstd".split()]
        summary = output(clone / "configure", f"--prefix={prefix}", "--enable-werror", "CFLAGS=-O0",
                         *without, cwd=clone, env=ENV)
        self.assertEqual(summary.count("left out"), len(without), summary)
        make("install", f"DESTDIR={stage}", cwd=clone)
        moved = shutil.copytree(f"{stage}{prefix}", self.dir / "moved", symlinks=True)
        make("uninstall", f"DESTDIR={stage}", cwd=clone)
        self.assertEqual([path for path in stage.rglob("*") if not path.is_dir()], [])
        shutil.rmtree(clone)
        self.assertProfiles(moved / "bin")
        self.assertIn("hot_sixty", self.tool(moved / "libexec/tally/compat/opreport", "-l").stdout)
        self.assertRefused(self.tool(moved / "bin/tallyreport", "--top", status=1), "ncurses")

    def test_the_tarball(self):
        """Its own check is the tutorial, with the programs that it builds."""
        make("distcheck", "DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0", "TESTFLAGS=-k Tutorial",
             cwd=BUILD)
        self.assertTrue(list(BUILD.glob("tally-*.tar.gz")))

    def test_debian_packages(self):
        need("dh", "dh_dkms")
        make("deb", cwd=BUILD)
        root = self.dir / "root"
        for name in "collector", "report", "dkms":
            (package,) = BUILD.glob(f"tally-{name}_*.deb")
            output("dpkg", "-x", package, root)
            if name == "collector":
                self.assertRegex(output("dpkg-deb", "-f", package, "Depends"),
                                 r"^libc6 [^,]*, libpopt0 [^,]*$")
        self.assertProfiles(root / "usr/bin")
        (module,) = root.glob("usr/src/tally-*")
        self.assertEqual({path.name for path in module.iterdir()},
                         {"dkms.conf", *os.listdir(SOURCE / "daemon/kmod")})

    def test_the_systemd_unit(self):
        need("systemd-analyze")
        unit = self.dir / "tally.service"
        unit.write_text((SOURCE / "packaging/tally.service.in").read_text()
                        .replace("@bindir@", str(BUILD)))
        self.assertEqual(output("systemd-analyze", "verify", "--man=no", unit,
                                stderr=subprocess.STDOUT), "")
