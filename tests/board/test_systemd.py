# SPDX-License-Identifier: GPL-2.0-or-later
"""The unit, under the host's own systemd as a guest's first process."""
import re
from pathlib import Path

from guest import Guest
from harness import SOURCE, by, need, output

SYSTEMD = "/lib/systemd/systemd"

UNITS = {
    "sysinit.target": "[Unit]\n",  # an empty file would mask it
    "basic.target": "[Unit]\n",
    "multi-user.target": "[Unit]\nWants=steps.service\n",
    "steps.service": "[Service]\nType=oneshot\nExecStart=/init steps\n",
}


class Systemd(Guest):
    kernel, steps = "amd64-6.1", "unit"
    burn_steps, cpus = 200000, "-smp 1"  # counting instructions would make its boot take minutes

    @classmethod
    def install_programs(cls):
        need(SYSTEMD, "systemctl")
        super().install_programs()
        for program in SYSTEMD, "/bin/systemctl":
            for path in [program, *re.findall(r"(/\S+) \(", output("ldd", program))]:
                cls.install(path, path[1:])
        unit = (SOURCE / "packaging/tally.service.in").read_text().replace("@bindir@", "/bin")
        files = {f"etc/systemd/system/{name}": text
                 for name, text in {**UNITS, "tally.service": unit}.items()}
        files["root/.config/tally/daemonrc"] = "FREQUENCY=250\nIMAGE_FILTER=/opt/one\n"
        for name, text in files.items():
            Path(cls.root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(cls.root, name).write_text(text)

    def test_it_samples_by_roots_settings_and_stops_cleanly(self):
        printed = self.use("unit")
        self.assertRegex(printed, r"NoNewPrivs:\s+1")
        self.assertIn("Result=success", printed)
        self.assertEqual(by(self.rows(), "image").keys() - {"[vdso]"}, {"/opt/one"})
        self.assertIn("of 250 asked", self.report().stdout)
        self.assertAbove(self.symbols()["brief_one"], 100)
