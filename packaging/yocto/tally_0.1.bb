# UNTRIED: this has never been built.  Put the tarball from "make dist" in files/ beside it.

SUMMARY = "Collector of the Tally profiler"
LICENSE = "GPL-2.0-or-later"
LIC_FILES_CHKSUM = "file://COPYING;md5=b234ee4d69f5fce4486a80fdaf4a4263"
SRC_URI = "file://tally-${PV}.tar.gz"
DEPENDS = "popt"

inherit autotools update-rc.d

EXTRA_OECONF = "--disable-report --without-libpfm"
INITSCRIPT_NAME = "tally"

do_install:append() {
    install -D -m 0755 ${S}/packaging/tally.init ${D}${sysconfdir}/init.d/tally
    rm -r ${D}${prefix}/lib/systemd ${D}${datadir}/bash-completion
}
