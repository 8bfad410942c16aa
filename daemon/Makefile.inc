# SPDX-License-Identifier: GPL-2.0-or-later

libdaemon_a_SOURCES = \
	daemon/collect/batch.c daemon/collect/batch.h \
	daemon/collect/callgraph.c daemon/collect/callgraph.h \
	daemon/collect/contexts.c daemon/collect/contexts.h \
	daemon/collect/grain.c daemon/collect/grain.h \
	daemon/collect/holes.c daemon/collect/holes.h \
	daemon/collect/collector.c daemon/collect/collector.h \
	daemon/collect/deliver.c \
	daemon/collect/sideband.c \
	daemon/collect/sink.h \
	daemon/collect/site.c daemon/collect/site.h \
	daemon/collect/store.c daemon/collect/store.h \
	daemon/collect/watchers.c daemon/collect/watchers.h \
	daemon/ftrace/counter.c daemon/ftrace/counter.h \
	daemon/ftrace/tracefs.c daemon/ftrace/tracefs.h \
	daemon/host/machine.c daemon/host/machine.h \
	daemon/host/process.c daemon/host/process.h \
	daemon/images/binary.c daemon/images/binary.h \
	daemon/images/buildid_cache.c daemon/images/buildid_cache.h \
	daemon/images/hasher.c daemon/images/hasher.h \
	daemon/images/image.c daemon/images/image.h \
	daemon/images/jitcopy.c daemon/images/jitcopy.h \
	daemon/images/jitdump.c daemon/images/jitdump.h \
	daemon/images/mapped_file.c daemon/images/mapped_file.h \
	daemon/images/remote.c daemon/images/remote.h \
	daemon/images/vdso.c daemon/images/vdso.h \
	daemon/images/zip.c daemon/images/zip.h \
	daemon/images/kernel/cache.c daemon/images/kernel/cache.h \
	daemon/images/kernel/kernel.c daemon/images/kernel/kernel.h \
	daemon/images/kernel/module_image.c daemon/images/kernel/module_image.h \
	daemon/images/kernel/module_sysfs.c daemon/images/kernel/module_sysfs.h \
	daemon/images/kernel/modules.c daemon/images/kernel/modules.h \
	daemon/images/kernel/running.c daemon/images/kernel/running.h \
	daemon/images/kernel/symbols.c \
	daemon/images/kernel/vmlinux.c daemon/images/kernel/vmlinux.h \
	daemon/sampler/driver.c daemon/sampler/driver.h \
	daemon/sampler/events.c daemon/sampler/events.h \
	daemon/sampler/module.c \
	daemon/sampler/profile.c \
	daemon/sampler/replay.c \
	daemon/sampler/sampler.c daemon/sampler/sampler.h \
	daemon/sampler/oprofile/cookies.c daemon/sampler/oprofile/cookies.h \
	daemon/sampler/oprofile/counters.c daemon/sampler/oprofile/counters.h \
	daemon/sampler/oprofile/value.c daemon/sampler/oprofile/value.h \
	daemon/sampler/oprofile/oprofile.c \
	daemon/sampler/oprofile/tree.c daemon/sampler/oprofile/tree.h \
	daemon/sampler/oprofile/words.c daemon/sampler/oprofile/words.h \
	daemon/sampler/perf/callers.c daemon/sampler/perf/callers.h \
	daemon/sampler/perf/descendants.c daemon/sampler/perf/descendants.h \
	daemon/sampler/perf/open.c daemon/sampler/perf/open.h \
	daemon/sampler/perf/perf.c \
	daemon/sampler/perf/pfm.c daemon/sampler/perf/pfm.h \
	daemon/sampler/perf/plan.c daemon/sampler/perf/plan.h \
	daemon/sampler/perf/pmus.c daemon/sampler/perf/pmus.h \
	daemon/sampler/perf/rings.c daemon/sampler/perf/rings.h \
	daemon/sampler/perf/sideband.c daemon/sampler/perf/sideband.h \
	daemon/sampler/perf/stream.c daemon/sampler/perf/stream.h \
	daemon/sampler/perf/switches.c daemon/sampler/perf/switches.h \
	daemon/sampler/waits/glance.c daemon/sampler/waits/glance.h \
	daemon/sampler/waits/waiter.c daemon/sampler/waits/waiter.h \
	daemon/sampler/waits/waits.c daemon/sampler/waits/waits.h \
	daemon/sampler/perf/unclone.c daemon/sampler/perf/unclone.h \
	daemon/sampler/perf/unseen.c daemon/sampler/perf/unseen.h \
	daemon/sampler/ptrace/ptrace.c \
	daemon/sampler/ptrace/regs.c daemon/sampler/ptrace/regs.h \
	daemon/sampler/ptrace/restart.c daemon/sampler/ptrace/restart.h \
	daemon/sampler/ptrace/tracee.c daemon/sampler/ptrace/tracee.h \
	daemon/sampler/ptrace/abi/aarch64.h \
	daemon/sampler/ptrace/abi/abi.h \
	daemon/sampler/ptrace/abi/arm.h \
	daemon/sampler/ptrace/abi/mips.h \
	daemon/sampler/ptrace/abi/powerpc.h \
	daemon/sampler/ptrace/abi/riscv.h \
	daemon/sampler/ptrace/abi/unknown.h \
	daemon/sampler/ptrace/abi/x86.h \
	daemon/script/capture.h \
	daemon/script/edges.c daemon/script/edges.h \
	daemon/script/functions.c daemon/script/functions.h \
	daemon/script/language.c daemon/script/language.h \
	daemon/script/lua_function.c daemon/script/lua_function.h \
	daemon/script/lua_landmarks.c daemon/script/lua_landmarks.h \
	daemon/script/lua_name.c daemon/script/lua_name.h \
	daemon/script/memory.c daemon/script/memory.h \
	daemon/script/probe.c daemon/script/probe.h \
	daemon/script/python_code.c daemon/script/python_code.h \
	daemon/script/script.c daemon/script/script.h \
	daemon/script/weave.c daemon/script/weave.h \
	daemon/script/lua.c daemon/script/lua_layout.h \
	daemon/script/perl.c \
	daemon/script/python.c \
	daemon/service/flush.c daemon/service/flush.h \
	daemon/service/privilege.c daemon/service/privilege.h \
	daemon/service/requests.c daemon/service/requests.h \
	daemon/service/retention.c daemon/service/retention.h \
	daemon/service/server.c daemon/service/server.h \
	daemon/service/service.c daemon/service/service.h \
	daemon/service/state.c daemon/service/state.h \
	daemon/setup/advice.c daemon/setup/advice.h \
	daemon/setup/imported.c daemon/setup/imported.h \
	daemon/setup/rotate.c daemon/setup/rotate.h \
	daemon/setup/validate.c daemon/setup/validate.h \
	daemon/tasks/about.c daemon/tasks/about.h \
	daemon/tasks/activity.c daemon/tasks/activity.h \
	daemon/tasks/jitmaps.c daemon/tasks/jitmaps.h \
	daemon/tasks/runtimes.c daemon/tasks/runtimes.h \
	daemon/tasks/moved_text.c daemon/tasks/moved_text.h \
	daemon/tasks/maps.c daemon/tasks/maps.h \
	daemon/tasks/scan.c daemon/tasks/scan.h \
	daemon/tasks/tasks.c daemon/tasks/tasks.h \
	daemon/unwind/arch.c daemon/unwind/arch.h \
	daemon/unwind/cfi.c daemon/unwind/cfi.h \
	daemon/unwind/cfi_row.c daemon/unwind/cfi_row.h \
	daemon/unwind/code.c daemon/unwind/code.h \
	daemon/unwind/compile.c daemon/unwind/compile.h \
	daemon/unwind/debugfile.c daemon/unwind/debugfile.h \
	daemon/unwind/extent.c daemon/unwind/extent.h \
	daemon/unwind/fde.c daemon/unwind/fde.h \
	daemon/unwind/model.c daemon/unwind/model.h \
	daemon/unwind/rule.h \
	daemon/unwind/rules.c daemon/unwind/rules.h \
	daemon/unwind/table.c daemon/unwind/table.h \
	daemon/unwind/walk.c daemon/unwind/walk.h \
	daemon/unwind/arch/aarch64.c \
	daemon/unwind/arch/x86/decode.c daemon/unwind/arch/x86/decode.h \
	daemon/unwind/arch/x86/frame.c daemon/unwind/arch/x86/frame.h \
	daemon/unwind/arch/x86/go.c daemon/unwind/arch/x86/go.h \
	daemon/unwind/arch/x86/trace.c daemon/unwind/arch/x86/trace.h \
	daemon/unwind/arch/x86/x86.c \
	daemon/unwind/arch/arm/arm.c \
	daemon/unwind/arch/arm/decode.c daemon/unwind/arch/arm/decode.h \
	daemon/unwind/arch/arm/exidx.c daemon/unwind/arch/arm/exidx.h \
	daemon/unwind/arch/arm/registers.c daemon/unwind/arch/arm/registers.h \
	daemon/unwind/arch/arm/trace.c daemon/unwind/arch/arm/trace.h \
	daemon/unwind/arch/risc/mips.c daemon/unwind/arch/risc/mips.h \
	daemon/unwind/arch/risc/mips16.c \
	daemon/unwind/arch/risc/powerpc.c \
	daemon/unwind/arch/risc/prologue.c \
	daemon/unwind/arch/risc/risc.h \
	daemon/unwind/arch/risc/riscv.c \
	daemon/unwind/arch/risc/trace.c

libdaemon_a_SOURCES += daemon/bpf/sums.h daemon/bpf/unwinder.h daemon/images/kernel/namer.h \
	daemon/images/kernel/sampled.h daemon/sampler/waits/summed.h
BPF_PROGRAM = daemon/bpf/program/program.c daemon/bpf/program/capture.h daemon/bpf/program/maps.h \
	daemon/bpf/program/waits.h daemon/bpf/program/walk.h daemon/bpf/interface.h daemon/bpf/sums.h daemon/script/capture.h
EXTRA_DIST += $(BPF_PROGRAM)
CLEANFILES += daemon/bpf/program.inc

if BPF
libdaemon_a_SOURCES += \
	daemon/bpf/loader.c daemon/bpf/loader.h \
	daemon/bpf/record.c daemon/bpf/record.h \
	daemon/bpf/shorten.c daemon/bpf/shorten.h \
	daemon/bpf/tables.c daemon/bpf/tables.h \
	daemon/bpf/unwinder.c \
	daemon/images/kernel/namer.c daemon/images/kernel/sampled.c \
	daemon/sampler/waits/summed.c
endif

# The program's object file, as the bytes of a C array.  It needs the compiler's own kernel headers.
daemon/bpf/loader.$(OBJEXT): daemon/bpf/program.inc
daemon/bpf/program.inc: $(BPF_PROGRAM)
	$(AM_V_GEN)$(MKDIR_P) daemon/bpf && \
	$(CLANG) -target bpf -mcpu=v2 -O2 -g -Wall -Wextra $(findstring -Werror,$(WARNINGS)) \
		-DTARGET_$(BPF_CPU) -I$(top_srcdir) $(filter -I%,$(CPPFLAGS)) -fdebug-prefix-map=$(top_srcdir)=. \
		$$($(CC) -E -v -x c /dev/null 2>&1 | $(SED) -n 's|^ \(/[^ ]*\)$$|-idirafter \1|p') \
		-c $(top_srcdir)/daemon/bpf/program/program.c -o $@.o && \
	od -An -v -tu1 $@.o | $(SED) 's/[0-9][0-9]*/&,/g' >$@.new && rm $@.o && mv $@.new $@
