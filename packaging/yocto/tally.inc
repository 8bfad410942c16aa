# Put the tarball from "make dist" in files/ beside the recipes.  doc/support.md says how far they
# have been tried.

LICENSE = "GPL-2.0-or-later"
LIC_FILES_CHKSUM = "file://COPYING;md5=b234ee4d69f5fce4486a80fdaf4a4263"

# S follows from this, wherever a release of Yocto unpacks.
BP = "tally-${PV}"
SRC_URI = "file://${BP}.tar.gz"
