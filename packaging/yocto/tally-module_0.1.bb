SUMMARY = "Tally's sampler for kernels without perf_events"

require tally.inc
inherit module

B = "${S}/daemon/kmod"
EXTRA_OEMAKE += "KDIR=${STAGING_KERNEL_DIR}"

RPROVIDES:${PN} += "kernel-module-tally"
