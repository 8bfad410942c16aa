"""The samplers on a kernel that the user has built; see doc/boards.md."""
import re
import unittest

import test_guests
from guest import OWN, part


class Own:
    """All programs are built against musl, which runs on old kernels."""
    kernel = "own"
    needs = ""  # options of the kernel's configuration
    samples_at_the_tick = False

    @classmethod
    def setUpClass(cls):
        config = dict(re.findall(r"(?m)^CONFIG_(\w+)=(.*)",
                                 (part("own") / "build/.config").read_text()))
        if missing := [name for name in cls.needs.split() if name not in config]:
            raise unittest.SkipTest(f"the kernel was built without {', '.join(missing)}")
        if cls.samples_at_the_tick:
            cls.rate = int(config["HZ"])
        release = (part("own") / "build/include/config/kernel.release").read_text()
        cls.left_out = {}
        if "OVERLAY_FS" not in config:
            cls.left_out["overlay_on_flash"] = "the kernel was built without OVERLAY_FS"
        if tuple(map(int, re.findall(r"\d+", release)[:2])) < (3, 17) and "64BIT" not in config:
            cls.left_out["clock"] = "a kernel of this age may hang when its clock passes 2038"
        cls.steps = " ".join(step for step in cls.steps.split() if step not in cls.left_out)
        if "-icount" in OWN["qemu"] or "-smp" in OWN["qemu"]:
            cls.cpus = ""
        super().setUpClass()

    def use(self, step):
        if step in self.left_out:
            self.skipTest(self.left_out[step])
        return super().use(step)


if OWN:
    class OwnKernelModule(Own, test_guests.Module):
        needs = "MODULE_UNLOAD HIGH_RES_TIMERS KALLSYMS"

    class OwnKernelNoDriver(Own, test_guests.NoDriver):
        needs = "PROFILING KALLSYMS"

    class OwnKernelLegacy(Own, test_guests.Legacy):
        needs, samples_at_the_tick = "OPROFILE", True
