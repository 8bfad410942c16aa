SUMMARY = "Collector of the Tally profiler"
DEPENDS = "popt"

require tally.inc
inherit autotools bash-completion systemd update-rc.d

EXTRA_OECONF = "--disable-report --without-libpfm --with-systemdsystemunitdir=${systemd_system_unitdir}"

INITSCRIPT_NAME = "tally"
SYSTEMD_SERVICE:${PN} = "tally.service"

do_install:append() {
    install -D -m 0755 ${S}/packaging/tally.init ${D}${sysconfdir}/init.d/tally
}
