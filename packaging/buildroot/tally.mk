# SPDX-License-Identifier: GPL-2.0-or-later
#
# UNTRIED: this has never been built.  Copy the folder to package/tally, put the tarball from
# "make dist" in it, and source its Config.in from package/Config.in.

TALLY_VERSION = 0.1
TALLY_SITE = $(TOPDIR)/package/tally
TALLY_SITE_METHOD = file
TALLY_LICENSE = GPL-2.0+
TALLY_LICENSE_FILES = COPYING
TALLY_DEPENDENCIES = popt
TALLY_CONF_OPTS = --disable-report --without-libpfm
TALLY_MODULE_SUBDIRS = daemon/kmod

define TALLY_INSTALL_INIT_SYSV
	$(INSTALL) -D -m 0755 $(@D)/packaging/tally.init $(TARGET_DIR)/etc/init.d/S90tally
endef

ifeq ($(BR2_LINUX_KERNEL),y)
$(eval $(kernel-module))
endif
$(eval $(autotools-package))
