# SPDX-License-Identifier: GPL-2.0-or-later
#
# Copy the folder to package/devel/tally, and put the tarball from "make dist" in dl/.
# doc/support.md says how far this has been tried.

include $(TOPDIR)/rules.mk
include $(INCLUDE_DIR)/kernel.mk

PKG_NAME:=tally
PKG_VERSION:=0.1
PKG_RELEASE:=1
PKG_SOURCE:=$(PKG_NAME)-$(PKG_VERSION).tar.gz
PKG_HASH:=skip
PKG_LICENSE:=GPL-2.0-or-later
PKG_LICENSE_FILES:=COPYING
PKG_BUILD_FLAGS:=gc-sections lto no-mips16
PKG_BUILD_PARALLEL:=1
PKG_EXTMOD_SUBDIRS:=daemon/kmod

include $(INCLUDE_DIR)/package.mk

define Package/tally
  SECTION:=devel
  CATEGORY:=Development
  TITLE:=Collector of the Tally profiler
  DEPENDS:=+libpopt
endef

define Package/tally/conffiles
/etc/config/tally
endef

define KernelPackage/tally
  SUBMENU:=Other modules
  TITLE:=Tally's sampler for kernels without perf_events
  FILES:=$(PKG_BUILD_DIR)/daemon/kmod/tally.ko
endef

CONFIGURE_ARGS += --disable-report --without-libpfm

define Build/Compile
	$(call Build/Compile/Default)
	$(if $(CONFIG_PACKAGE_kmod-tally),$(KERNEL_MAKE) M=$(PKG_BUILD_DIR)/daemon/kmod modules)
endef

define Package/tally/install
	$(INSTALL_DIR) $(1)/usr/bin $(1)/etc/init.d $(1)/etc/config
	$(INSTALL_BIN) $(PKG_BUILD_DIR)/tallyctl $(1)/usr/bin/
	$(LN) tallyctl $(1)/usr/bin/tallyd
	$(INSTALL_BIN) ./files/tally.init $(1)/etc/init.d/tally
	$(INSTALL_CONF) ./files/tally.config $(1)/etc/config/tally
endef

$(eval $(call BuildPackage,tally))
$(eval $(call KernelPackage,tally))
