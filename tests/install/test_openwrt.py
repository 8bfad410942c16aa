# SPDX-License-Identifier: GPL-2.0-or-later
"""OpenWrt's init script, with stand-ins for the functions of rc.common."""
import os
import re

from harness import SOURCE, Case, output

FILES = SOURCE / "packaging/openwrt/files"

# As in OpenWrt, an option is a variable, and a list is one for each item.
RC_COMMON = r"""
config_load() { :; }
config_get() { eval "$1=\${CONFIG_$2_$3:-\$4}"; }
config_get_bool() { config_get "$@"; }
config_list_foreach() {
    eval "item=\${CONFIG_$1_$2_ITEM1:-}"
    shift 2
    [ -z "$item" ] || { each=$1; shift; "$each" "$item" "$@"; }
}
procd_open_instance() { :; }
procd_close_instance() { :; }
procd_set_param() { [ "$1" != command ] || { shift; printf '%s\n' "$@"; }; }
procd_append_param() { procd_set_param "$@"; }
. "$0"
start_service
"""


class OpenWrt(Case):
    def command(self, **options):
        options.setdefault("session_dir", str(self.dir / "flash/tally"))
        env = {f"CONFIG_main_{name}": value for name, value in options.items()}
        return output("sh", "-c", RC_COMMON, FILES / "tally.init",
                      env={**os.environ, **env, "IPKG_INSTROOT": str(self.dir)}).splitlines()

    def test_it_starts_nothing_unasked_but_moves_the_session_out_of_ram(self):
        self.assertEqual(self.command(), [])
        self.assertEqual((self.dir / "var/lib/tally").resolve(), self.dir / "flash/tally")

    def test_each_example_setting_reaches_the_collector(self):
        examples = re.findall(r"#(option|list) (\w+) '(.*)'", (FILES / "tally.config").read_text())
        options = {name + "_ITEM1" * (kind == "list"): value for kind, name, value in examples}
        command = self.command(**{**options, "enabled": "1", "label_ITEM1": "site=a $(b) c"})
        self.assertEqual(len(command), 3 + len(examples))
        self.assertIn("--label=site=a $(b) c", command)
        self.tool("tallyd", "--validate", *command[1:])
