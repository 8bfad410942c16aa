"""Builds the board's half for a target, and runs a script with it under a real kernel in QEMU."""
import base64
import fcntl
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, SCRATCH, SOURCE, Case, OutOfTolerance, compiled, need, output

HERE = Path(__file__).resolve().parent
JOBS = f"-j{os.cpu_count()}"
CLEAN_ENV = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}

TRIPLETS = {"armel": "arm-linux-gnueabi", "amd64": "x86_64-linux-gnu", "i386": "i686-linux-gnu",
            "arm64": "aarch64-linux-gnu", "mipsel": "mipsel-linux-gnu",
            "powerpc": "powerpc-linux-gnu", "mips": "mips-linux-gnu",
            "riscv64": "riscv64-linux-gnu"}

# For each kind of kernel: its user space, its console, QEMU's arguments and the kind of virtio.
MACHINES = {
    "arm": ("armel", "ttyAMA0", "qemu-system-arm -M virt -cpu cortex-a15 -m 128", "device"),
    "amd64": ("amd64", "ttyS0", "qemu-system-x86_64 -m 512", "pci"),
    "arm64": ("arm64", "ttyAMA0", "qemu-system-aarch64 -M virt -cpu cortex-a53 -m 512", "pci"),
    "mipsel": ("mipsel", "ttyS0", "qemu-system-mipsel -M malta -m 256 -vga none", "pci"),
    "mips": ("mips", "ttyS0", "qemu-system-mips -M malta -m 64 -vga none", None),
    "powerpc": ("powerpc", "ttyS0", "qemu-system-ppc -M mpc8544ds,dt-compatible=fsl,,qemu-e500 "
                "-cpu e500mc -m 128", None),
    "riscv64": ("riscv64", "ttyS0", "qemu-system-riscv64 -M virt -m 128", None),
}

# A kernel that the user has built, as "./build.sh check-board --kernel=..." describes it.
OWN = {name[len("TALLY_OWN_"):].lower(): value for name, value in os.environ.items()
       if name.startswith("TALLY_OWN_")}
if OWN:
    TRIPLETS["own"] = OWN["triple"]
    MACHINES["own"] = ("own", OWN.get("console", "ttyAMA0" if "arm" in OWN["triple"] else "ttyS0"),
                       OWN["qemu"], None)

# Debian 12 has no packages for these, so all their programs are built against musl.
ONLY_MUSL = {"mips", "powerpc", "riscv64", "own"}

# The kernel's name for an architecture, by the start of its triple.
ARCHITECTURES = {"arm": "arm", "aarch64": "arm64", "mips": "mips", "powerpc": "powerpc",
                 "riscv": "riscv", "i686": "x86", "x86_64": "x86"}

# What Debian's kernels need for the shared folder, in order.
SHARING = ("virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci "
           "virtio_mmio netfs fscache 9pnet 9pnet_virtio 9p").split()


@functools.lru_cache(maxsize=None)
def part(name):
    if name == "own":
        folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        (folder / "build").symlink_to(OWN["kernel"])
        (folder / "image").symlink_to(OWN["image"])
        return folder
    return Path(output(HERE / "prepare.sh", name).strip()) / name


@functools.lru_cache(maxsize=None)
def cross(triple):
    """The one file that "./build.sh cross" makes."""
    with open(BUILD / f"{triple}.lock", "w") as lock:  # against another runner
        fcntl.flock(lock, fcntl.LOCK_EX)
        return SOURCE / output(SOURCE / "build.sh", "cross", triple, "--enable-werror",
                               env=CLEAN_ENV).splitlines()[-1]


@functools.lru_cache(maxsize=None)
def compiler(target):
    if target in ONLY_MUSL:
        return output(SOURCE / "packaging/musl-toolchain.sh", TRIPLETS[target]).strip()
    return f"{TRIPLETS[target]}-gcc"


@functools.lru_cache(maxsize=None)
def board_half(target, static=True, bpf=False):
    """The folder in which it has been built."""
    need(compiler(target))
    folder = BUILD / "board" / (target + "-dynamic" * (not static) + "-bpf" * bpf)
    flags = [f"CC={compiler(target)}", "--without-libpfm", f"--host={TRIPLETS[target]}"]
    if target in ONLY_MUSL:
        flags.append("LDFLAGS=-static")
    else:
        usr = part(f"user-{target}") / "usr"
        flags += [f"CPPFLAGS=-I{usr}/include",
                  f"LDFLAGS={'-static' * static} -L{next(usr.glob('lib/**/libpopt.a')).parent}"]
    if bpf:
        flags += ["--with-libbpf", "CFLAGS=-O0"]  # which builds sooner
    if target in ("mips", "riscv64"):
        flags.append("CFLAGS=-O1")  # each of their unit tests would be optimised as a whole
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:  # against another runner
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "Makefile").exists():
            output(SOURCE / "configure", "-q", "--disable-report", "--enable-werror", *flags,
                   cwd=folder, env=CLEAN_ENV)
        output("make", "-s", JOBS, cwd=folder, env=CLEAN_ENV)
    return folder


@functools.lru_cache(maxsize=None)
def modules(kernel, source):
    """Builds a folder of modules in a copy, with warnings as errors."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH)) / "modules"
    shutil.copytree(SOURCE / source, folder)
    triple = TRIPLETS[MACHINES[kernel.split("-")[0]][0]]
    arch = next(name for start, name in ARCHITECTURES.items() if triple.startswith(start))
    flags = [f"ARCH={arch}", f"CROSS_COMPILE={triple}-", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    if kernel.startswith("amd64"):
        flags.append("CC=gcc")  # not the version that Debian built it with
    build = (part(kernel) / "build").resolve()
    where = [f"KDIR={build}"] if (folder / "Makefile").exists() else ["-C", build, f"M={folder}"]
    output("make", "-s", JOBS, *where, *flags, "KCFLAGS=-Werror -g", cwd=folder, env=CLEAN_ENV)
    return folder


class Guest(Case):
    """Boots once for all the tests of a class, and runs the shell functions named in "steps".

    They are in steps.sh.  Each leaves its session and its output in a folder by its name.  The
    guest has stripped programs with no build-id; the unstripped ones are in the sysroot.
    """
    takes_real_samples = True
    kernel = None
    user = None  # the architecture of all programs, if not the machine's
    target = None  # of Tally's own programs, if not that
    musl = False  # whether those are the one file of "./build.sh cross"
    steps = ""
    burn_steps = 20000  # between the system calls of the programs that burn time
    cpus = "-icount shift=3,sleep=off"  # one, whose time is counted in instructions
    complaints = r"BUG:|WARNING: (CPU|possible|incons|susp)|Oops|Call [Tt]race|INFO: |turning off"

    @classmethod
    def install(cls, source, path, strip=None):
        for root in cls.root, cls.sysroot:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / path)
        if strip:
            output(f"{TRIPLETS[cls.user]}-strip", strip, cls.root / path)

    @classmethod
    def install_programs(cls):
        def build(name, source, *flags):
            path = compiled(source, "-Wl,--build-id=none", "-static", "-pthread", *flags,
                            cc=compiler(cls.user))
            cls.install(path, f"opt/{name}", "-s")
            return path

        slow = f"-DBURN_STEPS={cls.burn_steps}"
        thumb = ["-mthumb", "-march=armv7-a"] * (cls.user == "armel")
        cls.install(build("split", "split.c", slow, *thumb), "opt/named", "-g")
        build("blocking", "blocking.c")
        build("awkward", "awkward.c")
        for name in "one", "two":
            build(name, "plugin.c", slow, "-DPROGRAM", f"-DNAME=brief_{name}")
        cls.install_tools()

    @classmethod
    def install_tools(cls):
        cls.install(cross(TRIPLETS[cls.user]) if cls.musl or cls.user in ONLY_MUSL else
                    board_half(cls.target or cls.user) / "tallyctl", "bin/tallyctl")
        (cls.root / "bin/tallyd").symlink_to("tallyctl")

    @classmethod
    def install_lua(cls):
        """Debian's own interpreters, with the shared libraries that they and the collector need."""
        source = part(f"libraries-{cls.user}")
        for path in [*source.glob("**/*-linux-*/*.so.*"), *source.glob("lib*/ld*.so.*"),
                     *source.glob("usr/bin/lua5.?")]:
            found = path.resolve() if path.resolve().is_relative_to(source) else next(
                each for each in source.glob(f"lib/*/{path.name}"))
            cls.install(found, path.relative_to(source))
        cls.install(SOURCE / "tests/programs/scripts/work.lua", "opt/work.lua")

    @classmethod
    def install_modules(cls):
        kernel = part(cls.kernel)
        if not (kernel / "build").exists():
            return
        cls.install(modules(cls.kernel, "daemon/kmod") / "tally.ko", "spare/tally.ko", "-g")
        for path in modules(cls.kernel, "tests/board/modules").glob("*.ko"):
            cls.install(path, f"opt/drivers/{path.name}", "-g")
        for path in [*kernel.glob("build/arch/*/oprofile/oprofile.ko"),
                     *kernel.glob("lib/modules/*/kernel/arch/x86/oprofile/oprofile.ko")]:
            cls.install(path, "spare/oprofile.ko")

    @classmethod
    def prepare(cls, with_modules=True):
        """Returns the command that boots it."""
        native, console, qemu, bus = MACHINES[cls.kernel.split("-")[0]]
        cls.user = cls.user or native
        need(qemu.split()[0], "cpio")
        part(cls.kernel)
        work = Path(tempfile.mkdtemp(dir=SCRATCH))
        cls.root, cls.sysroot, cls.out = work / "root", work / "sysroot", work / "out"
        cls.out.mkdir()
        busybox = f"busybox-{TRIPLETS[cls.user]}" if cls.user in ONLY_MUSL else f"user-{cls.user}"
        cls.install(part(busybox) / "bin/busybox", "bin/busybox")
        cls.install(HERE / "init.sh", "init")
        cls.install(HERE / "steps.sh", "steps.sh")
        cls.install(SOURCE / "packaging/tally.init", "etc/init.d/S90tally")
        cls.install_programs()
        for n, name in enumerate(SHARING):
            for path in part(cls.kernel).glob(f"lib/modules/*/kernel/**/{name}.ko"):
                cls.install(path, f"sharing/{n:02}.ko")
        if with_modules:
            cls.install_modules()
        (cls.root / "steps").write_text(cls.steps.replace(" ", "\n") + "\n")
        subprocess.run(f"find . | cpio --quiet -o -H newc -R 0:0 >{work}/initrd", shell=True,
                       check=True, cwd=cls.root)
        return [
            "timeout", "--foreground", "-sKILL", os.environ.get("TALLY_GUEST_SECONDS", "900"),
            *shlex.split(qemu), *cls.cpus.split(), "-accel", "tcg", "-nographic",
            "-monitor", "none", "-nic", "none",
            "-no-reboot", "-kernel", part(cls.kernel) / "image", "-initrd", work / "initrd",
            "-append", f"console={console} quiet panic=-1",
            *["-fsdev", f"local,id=out,path={cls.out},security_model=none",
              "-device", f"virtio-9p-{bus},fsdev=out,mount_tag=out"] * bool(bus)]

    @classmethod
    def setUpClass(cls):
        cls.console = subprocess.run(cls.prepare(), stdin=subprocess.DEVNULL, errors="replace",
                                     stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
        if printed := re.search(r"== results(.*)== end", cls.console, re.S):
            subprocess.run(["tar", "-xzmC", cls.out], input=base64.b64decode(printed[1]),
                           check=True)
        if not (cls.out / "dmesg").exists():
            raise AssertionError(f"the guest did not finish:\n{cls.console}")
        if re.search(cls.complaints, said := (cls.out / "dmesg").read_text(errors="replace")):
            raise AssertionError(f"the guest's kernel complained:\n{said}")

    @property
    def release(self):
        return tuple(map(int, re.findall(r"\d+", (self.out / "release").read_text())[:2]))

    def use(self, step):
        """Turns the report tools to a step's session, and returns what the step printed."""
        self.env["TALLY_SESSION_DIR"] = str(self.out / step / "session")
        printed = (self.out / step / "log").read_text(errors="replace")
        if "icount" not in self.cpus and "has not answered" in printed:
            raise OutOfTolerance(f"a busy host may have starved the guest:\n{printed}")
        self.assertEqual((self.out / step / "status").read_text(), "0\n", printed)
        return printed

    def rows(self, *args):
        return super().rows(*args, *[f"--root={self.sysroot}"] * ("--root=/" not in args))

    def figure(self, printed, name):
        return int(re.search(rf"^{name}:?\s+(\d+)", printed, re.M)[1])

    def facts(self):
        facts = json.loads(self.report("--format=json").stdout)
        stats = facts["samples"]
        self.assertEqual(stats["taken"], facts["total"] + stats["filtered"] + stats["lost"])
        return facts
