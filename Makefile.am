# SPDX-License-Identifier: GPL-2.0-or-later

AM_CPPFLAGS = -I$(top_srcdir) -include config.h
AM_CFLAGS = -std=gnu11 $(WARNINGS) -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--gc-sections
ARFLAGS = cr

bin_PROGRAMS = tallyd tallyctl
dist_man_MANS = doc/man/tallyctl.1 doc/man/tallyd.8 doc/man/tally-daemonrc.5 \
	doc/man/tally-session.5 doc/man/tallyreport.1 doc/man/tallyannotate.1
nobase_dist_doc_DATA = README.md doc/always-on.md doc/architecture.md doc/boards.md doc/oprofile.md \
	doc/page.png doc/performance.md doc/profiles.md doc/security.md doc/tutorial.md doc/viewers.md
noinst_LIBRARIES = libutil.a libdb.a libdaemon.a
BASE_LIBS = libdb.a libutil.a

libutil_a_SOURCES = \
	libutil/array.c libutil/array.h \
	libutil/bits.c libutil/bits.h \
	libutil/buf.c libutil/buf.h \
	libutil/clock.h \
	libutil/config.c libutil/config.h \
	libutil/control.c libutil/control.h \
	libutil/cursor.c libutil/cursor.h \
	libutil/daemonrc.c libutil/daemonrc.h \
	libutil/dynlib.c libutil/dynlib.h \
	libutil/elfid.c libutil/elfid.h \
	libutil/endian.h \
	libutil/errmsg.c libutil/errmsg.h \
	libutil/eventspec.c libutil/eventspec.h \
	libutil/file.c libutil/file.h \
	libutil/hash.c libutil/hash.h \
	libutil/htable.c libutil/htable.h \
	libutil/lines.c libutil/lines.h \
	libutil/list.h \
	libutil/macros.h \
	libutil/modname.c libutil/modname.h \
	libutil/number.c libutil/number.h \
	libutil/options.h \
	libutil/path.c libutil/path.h \
	libutil/rawelf.c libutil/rawelf.h \
	libutil/say.c libutil/say.h \
	libutil/settings.c libutil/settings.h \
	libutil/spelling.c libutil/spelling.h \
	libutil/stats.c libutil/stats.h \
	libutil/strlist.c libutil/strlist.h \
	libutil/symlist.c libutil/symlist.h \
	libutil/text.c libutil/text.h \
	libutil/trust.c libutil/trust.h

libdb_a_SOURCES = \
	libdb/block.c libdb/block.h \
	libdb/calls.c libdb/calls.h \
	libdb/client.c libdb/client.h \
	libdb/commit.c libdb/commit.h \
	libdb/counts.c libdb/counts.h \
	libdb/folder.c libdb/folder.h \
	libdb/kept.c libdb/kept.h \
	libdb/live.c libdb/live.h \
	libdb/moments.c libdb/moments.h \
	libdb/owned.c libdb/owned.h \
	libdb/quota.c \
	libdb/reader.c libdb/reader.h \
	libdb/record.c libdb/record.h \
	libdb/session.c libdb/session.h \
	libdb/stacks.c libdb/stacks.h \
	libdb/sweep.c \
	libdb/symfile.c libdb/symfile.h \
	libdb/writer.c libdb/writer.h

libdaemon_a_SOURCES = \
	daemon/advice.c daemon/advice.h \
	daemon/flush.c daemon/flush.h \
	daemon/imported.c daemon/imported.h \
	daemon/privilege.c daemon/privilege.h \
	daemon/requests.c daemon/requests.h \
	daemon/server.c daemon/server.h \
	daemon/service.c daemon/service.h \
	daemon/state.c daemon/state.h \
	daemon/validate.c daemon/validate.h \
	daemon/attrib/binary.c daemon/attrib/binary.h \
	daemon/attrib/jitmaps.c daemon/attrib/jitmaps.h \
	daemon/attrib/maps.c daemon/attrib/maps.h \
	daemon/attrib/procfs.c daemon/attrib/procfs.h \
	daemon/attrib/reach.c daemon/attrib/reach.h \
	daemon/attrib/remote.c daemon/attrib/remote.h \
	daemon/attrib/survey.c daemon/attrib/survey.h \
	daemon/attrib/tasks.c daemon/attrib/tasks.h \
	daemon/attrib/vdso.c daemon/attrib/vdso.h \
	daemon/budget/budget.c daemon/budget/budget.h \
	daemon/budget/history.c daemon/budget/history.h \
	daemon/budget/merger.c daemon/budget/merger.h \
	daemon/budget/rewrite.c daemon/budget/rewrite.h \
	daemon/calls/counter.c daemon/calls/counter.h \
	daemon/calls/tracefs.c daemon/calls/tracefs.h \
	daemon/collect/callgraph.c daemon/collect/callgraph.h \
	daemon/collect/collector.c daemon/collect/collector.h \
	daemon/collect/watchers.c daemon/collect/watchers.h \
	daemon/count/hasher.c daemon/count/hasher.h \
	daemon/count/image.c daemon/count/image.h \
	daemon/count/order.c daemon/count/order.h \
	daemon/count/owners.c daemon/count/owners.h \
	daemon/count/rows.c daemon/count/rows.h \
	daemon/count/spill.c daemon/count/spill.h \
	daemon/count/stacks.c daemon/count/stacks.h \
	daemon/count/store.c daemon/count/store.h \
	daemon/host/machine.c daemon/host/machine.h \
	daemon/host/process.c daemon/host/process.h \
	daemon/keep/binaries.c daemon/keep/binaries.h \
	daemon/keep/jitcopy.c daemon/keep/jitcopy.h \
	daemon/kernel/cache.c daemon/kernel/cache.h \
	daemon/kernel/kernel.c daemon/kernel/kernel.h \
	daemon/kernel/module_facts.c daemon/kernel/module_facts.h \
	daemon/kernel/module_image.c daemon/kernel/module_image.h \
	daemon/kernel/modules.c daemon/kernel/modules.h \
	daemon/kernel/running.c daemon/kernel/running.h \
	daemon/kernel/symbols.c \
	daemon/kernel/vmlinux.c daemon/kernel/vmlinux.h \
	daemon/sampler/driver.c daemon/sampler/driver.h \
	daemon/sampler/events.c daemon/sampler/events.h \
	daemon/sampler/module.c \
	daemon/sampler/profile.c \
	daemon/sampler/replay.c \
	daemon/sampler/sampler.c daemon/sampler/sampler.h \
	daemon/sampler/oprofile/cookies.c daemon/sampler/oprofile/cookies.h \
	daemon/sampler/oprofile/counters.c daemon/sampler/oprofile/counters.h \
	daemon/sampler/oprofile/oprofile.c \
	daemon/sampler/oprofile/tree.c daemon/sampler/oprofile/tree.h \
	daemon/sampler/oprofile/words.c daemon/sampler/oprofile/words.h \
	daemon/sampler/perf/callers.c daemon/sampler/perf/callers.h \
	daemon/sampler/perf/family.c daemon/sampler/perf/family.h \
	daemon/sampler/perf/news.c daemon/sampler/perf/news.h \
	daemon/sampler/perf/open.c daemon/sampler/perf/open.h \
	daemon/sampler/perf/perf.c \
	daemon/sampler/perf/pfm.c daemon/sampler/perf/pfm.h \
	daemon/sampler/perf/plan.c daemon/sampler/perf/plan.h \
	daemon/sampler/perf/rings.c daemon/sampler/perf/rings.h \
	daemon/sampler/perf/stream.c daemon/sampler/perf/stream.h \
	daemon/sampler/perf/unclone.c daemon/sampler/perf/unclone.h \
	daemon/sampler/perf/unseen.c daemon/sampler/perf/unseen.h \
	daemon/sampler/ptrace/mend.c daemon/sampler/ptrace/mend.h \
	daemon/sampler/ptrace/ptrace.c \
	daemon/sampler/ptrace/regs.c daemon/sampler/ptrace/regs.h \
	daemon/sampler/ptrace/tracee.c daemon/sampler/ptrace/tracee.h \
	daemon/sampler/ptrace/abi/aarch64.h \
	daemon/sampler/ptrace/abi/abi.h \
	daemon/sampler/ptrace/abi/arm.h \
	daemon/sampler/ptrace/abi/mips.h \
	daemon/sampler/ptrace/abi/powerpc.h \
	daemon/sampler/ptrace/abi/riscv.h \
	daemon/sampler/ptrace/abi/unknown.h \
	daemon/sampler/ptrace/abi/x86.h \
	daemon/unwind/aarch64.c \
	daemon/unwind/arch.c daemon/unwind/arch.h \
	daemon/unwind/cfi.c daemon/unwind/cfi.h \
	daemon/unwind/cfi_row.c daemon/unwind/cfi_row.h \
	daemon/unwind/code.c daemon/unwind/code.h \
	daemon/unwind/fde.c daemon/unwind/fde.h \
	daemon/unwind/rule.h \
	daemon/unwind/rules.c daemon/unwind/rules.h \
	daemon/unwind/walk.c daemon/unwind/walk.h \
	daemon/unwind/x86.c \
	daemon/unwind/arm/arm.c \
	daemon/unwind/arm/decode.c daemon/unwind/arm/decode.h \
	daemon/unwind/arm/exidx.c daemon/unwind/arm/exidx.h \
	daemon/unwind/arm/model.c daemon/unwind/arm/model.h \
	daemon/unwind/arm/trace.c daemon/unwind/arm/trace.h

tallyd_SOURCES = daemon/main.c
tallyd_LDADD = libdaemon.a $(BASE_LIBS) $(POPT_LIBS)

tallyctl_SOURCES = \
	control/actions.c control/actions.h \
	control/follow.c control/follow.h \
	control/launch.c control/launch.h \
	control/main.c \
	control/program.c control/program.h \
	control/relay.c control/relay.h \
	control/status.c control/status.h \
	control/top.c control/top.h
tallyctl_LDADD = $(BASE_LIBS) $(POPT_LIBS)

# Two of OProfile's commands are programs of their own.  The board does without.
operf_SOURCES = control/operf.c control/follow.c control/launch.c control/program.c control/relay.c
operf_LDADD = $(tallyctl_LDADD)
ophelp_SOURCES = daemon/ophelp.c
ophelp_LDADD = $(tallyd_LDADD)

# The other names that OProfile's scripts use, as NAME:PROGRAM.
COMPAT = ctl:tallyctl opcontrol:tallyctl 

if REPORT
bin_PROGRAMS += tallyreport tallyannotate
compat_PROGRAMS = operf ophelp
noinst_LIBRARIES += libreport.a
COMPAT += report:tallyreport opreport:tallyreport oparchive:tallyreport opgprof:tallyreport \
	opannotate:tallyannotate
endif

libreport_a_SOURCES = \
	report/archive.c report/archive.h \
	report/cmdline.c report/cmdline.h \
	report/misplaced.c report/misplaced.h \
	report/request.c report/request.h \
	report/sessions.c report/sessions.h \
	report/verify.c report/verify.h \
	report/annotate/annotate.h \
	report/annotate/assembly.c \
	report/annotate/disassembler.c report/annotate/disassembler.h \
	report/annotate/excerpt.c report/annotate/excerpt.h \
	report/annotate/margin.c report/annotate/margin.h \
	report/annotate/source.c \
	report/annotate/sources.c report/annotate/sources.h \
	report/base/memory.c report/base/memory.h \
	report/base/output.c report/base/output.h \
	report/base/sort.c report/base/sort.h \
	report/export/callgrind.c \
	report/export/folded.c \
	report/export/gmon.c \
	report/export/numbering.c report/export/numbering.h \
	report/export/pprof.c \
	report/export/speedscope.c \
	report/export/svg.c \
	report/format/callgraph.c report/format/callgraph.h \
	report/format/calls.c report/format/calls.h \
	report/format/csv.c \
	report/format/facts.c report/format/facts.h \
	report/format/format.c report/format/format.h \
	report/format/header.c report/format/header.h \
	report/format/json.c \
	report/format/records.c report/format/records.h \
	report/format/table.c report/format/table.h \
	report/format/text.c \
	report/format/timeline.c report/format/timeline.h \
	report/format/xml.c \
	report/html/html.c \
	report/model/builds.c report/model/builds.h \
	report/model/calls.c report/model/calls.h \
	report/model/diff.c report/model/diff.h \
	report/model/leaves.c report/model/leaves.h \
	report/model/profile.c report/model/profile.h \
	report/model/resolve.c report/model/resolve.h \
	report/model/rows.c report/model/rows.h \
	report/select/empty.c report/select/empty.h \
	report/select/load.c report/select/load.h \
	report/select/loader.h \
	report/select/query.c report/select/query.h \
	report/select/saved.c report/select/saved.h \
	report/select/spec.c report/select/spec.h \
	report/select/stacks.c \
	report/select/when.c report/select/when.h \
	report/select/windows.c \
	report/stack/arcs.c report/stack/arcs.h \
	report/stack/neighbours.c report/stack/neighbours.h \
	report/stack/stack.c report/stack/stack.h \
	report/stack/tree.c report/stack/tree.h \
	report/symbols/checksum.c report/symbols/checksum.h \
	report/symbols/debugfile.c report/symbols/debugfile.h \
	report/symbols/debuginfod.c report/symbols/debuginfod.h \
	report/symbols/demangle.c report/symbols/demangle.h \
	report/symbols/dwarf.h \
	report/symbols/dynamic.c report/symbols/dynamic.h \
	report/symbols/elfsyms.c report/symbols/elfsyms.h \
	report/symbols/folding.c report/symbols/folding.h \
	report/symbols/image.c report/symbols/image.h \
	report/symbols/index.c report/symbols/index.h \
	report/symbols/inlining.c \
	report/symbols/jit.c report/symbols/jit.h \
	report/symbols/kernel.c report/symbols/kernel.h \
	report/symbols/lineprog.c report/symbols/lineprog.h \
	report/symbols/lines.c \
	report/symbols/listed.c report/symbols/listed.h \
	report/symbols/locate.c report/symbols/locate.h \
	report/symbols/module.c report/symbols/module.h \
	report/symbols/object.c report/symbols/object.h \
	report/symbols/plt.c report/symbols/plt.h \
	report/symbols/symtab.c report/symbols/symtab.h \
	report/symbols/units.c report/symbols/units.h \
	report/symbols/unpack.c report/symbols/unpack.h \
	report/top/top.h

if TOP
libreport_a_SOURCES += \
	report/top/recent.c report/top/recent.h \
	report/top/terminal.c report/top/terminal.h \
	report/top/top.c
endif

# The page is one file, with its style and script in it, as the bytes of a C array.
PAGE = report/html/page.html report/html/page.css report/html/page.js
CLEANFILES = report/html/page.inc

report/html/html.$(OBJEXT): report/html/page.inc
report/html/page.inc: $(PAGE)
	$(AM_V_GEN)$(MKDIR_P) report/html && from='$(srcdir)/report/html' && \
	$(SED) -e "/^@STYLE@$$/r $$from/page.css" -e "/^@SCRIPT@$$/r $$from/page.js" \
		-e '/^@S[A-Z]*@$$/d' "$$from/page.html" | \
	od -An -v -tu1 | $(SED) 's/[0-9][0-9]*/&,/g' >$@.new && mv $@.new $@

REPORT_LDADD = libreport.a $(BASE_LIBS) $(REPORT_LIBS) $(POPT_LIBS)
tallyreport_SOURCES = report/tallyreport.c
tallyreport_LDADD = $(REPORT_LDADD) $(OPCODES_LIBS) $(CURSES_LIBS)
tallyannotate_SOURCES = report/tallyannotate.c
tallyannotate_LDADD = $(REPORT_LDADD) $(OPCODES_LIBS)

compatdir = $(libexecdir)/tally/compat

# link_compat FOLDER,PROGRAMS: relative links, so that the tree can be moved.
link_compat = $(MKDIR_P) "$(1)" && for pair in $(COMPAT); do \
	$(LN_S) -rf "$(2)/$${pair\#*:}" "$(1)/$${pair%:*}" || exit; done

all-local: $(bin_PROGRAMS) $(compat_PROGRAMS)
	$(AM_V_at)$(call link_compat,compat,.)
	$(AM_V_at)for name in $(compat_PROGRAMS); do $(LN_S) -f ../$$name compat/ || exit; done

completiondir = $(datadir)/bash-completion/completions

install-data-hook:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)" "$(DESTDIR)$(unitdir)"
	for name in $(bin_PROGRAMS); do $(INSTALL_DATA) $(srcdir)/packaging/completion.bash \
		"$(DESTDIR)$(completiondir)/$$name" || exit; done
	$(SED) 's|[@]bindir@/tallyd|"$(bindir)/tallyd"|' $(srcdir)/packaging/tally.service.in \
		>"$(DESTDIR)$(unitdir)/tally.service"
	chmod 644 "$(DESTDIR)$(unitdir)/tally.service"
	$(call link_compat,$(DESTDIR)$(compatdir),$(DESTDIR)$(bindir))

uninstall-hook:
	for name in $(bin_PROGRAMS); do rm -f "$(DESTDIR)$(completiondir)/$$name"; done
	rm -f "$(DESTDIR)$(unitdir)/tally.service"
	for pair in $(COMPAT); do rm -f "$(DESTDIR)$(compatdir)/$${pair%:*}"; done
	-rmdir "$(DESTDIR)$(compatdir)" "$(DESTDIR)$(libexecdir)/tally"

clean-local:
	rm -rf compat board deb tally-*.deb

# From the tarball, so that the packages hold what a release does.
deb: dist-gzip
	rm -rf deb && mkdir deb && tar -C deb -xf $(distdir).tar.gz
	cp -r deb/$(distdir)/packaging/debian deb/$(distdir)/
	printf 'tally (%s-1) unstable; urgency=medium\n\n  * Built by make deb.\n\n -- %s  %s\n' \
		'$(VERSION)' "$$($(SED) -n 's/^Maintainer: //p' $(srcdir)/packaging/debian/control)" \
		"$$(date -R)" >deb/$(distdir)/debian/changelog
	cd deb/$(distdir) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage -b -uc
	mv deb/*.deb . && rm -rf deb

# Tests and benchmarks

UNIT_TESTS = tests/unit/util_test tests/unit/store_test tests/unit/attribution_test \
	tests/unit/encoding_test tests/unit/oprofile_test tests/unit/fault_test
if REPORT
UNIT_TESTS += tests/unit/symbols_test tests/fuzz/replay_test
END_TO_END = $(srcdir)/tests/e2e
endif

BENCHMARKS = tests/bench/churn tests/bench/gaps tests/bench/ring tests/bench/year tests/bench/timed
check_PROGRAMS = $(UNIT_TESTS)
EXTRA_PROGRAMS = $(BENCHMARKS) tests/fuzz/fuzz
check_LIBRARIES = libtest.a
libtest_a_SOURCES = \
	tests/support/check.c tests/support/check.h \
	tests/support/rig.c tests/support/rig.h
LDADD = libtest.a libdaemon.a $(BASE_LIBS)
tests_unit_symbols_test_LDADD = libtest.a $(REPORT_LDADD)

FAULTS = tests/support/faults.c tests/support/faults.h
WRAP_FOR_FAULTS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=path_open
tests_unit_fault_test_SOURCES = tests/unit/fault_test.c $(FAULTS)
tests_unit_fault_test_LDFLAGS = $(WRAP_FOR_FAULTS)
tests_bench_year_SOURCES = tests/bench/year.c $(FAULTS)
tests_bench_year_LDFLAGS = $(WRAP_FOR_FAULTS)
tests_bench_year_LDADD = $(LDADD) -lm

FUZZ_TARGETS = tests/fuzz/targets.c tests/fuzz/targets.h
tests_fuzz_replay_test_SOURCES = tests/fuzz/replay_test.c $(FUZZ_TARGETS)
tests_fuzz_replay_test_LDADD = libtest.a libdaemon.a $(REPORT_LDADD)
tests_fuzz_fuzz_SOURCES = tests/fuzz/libfuzzer.c $(FUZZ_TARGETS)
tests_fuzz_fuzz_LDADD = $(tests_fuzz_replay_test_LDADD)
tests_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer

RUN_TESTS = TALLY_BUILD='$(abs_builddir)' TALLY_SOURCE='$(abs_srcdir)' $(PYTHON) $(srcdir)/tests/run.py $(TESTFLAGS)

check-local: all $(UNIT_TESTS)
	$(AM_V_at)$(RUN_TESTS) $(UNIT_TESTS) $(END_TO_END)

# Each runs, even after one has missed its target.
bench: all $(BENCHMARKS)
	$(AM_V_at)export TALLY_BUILD='$(abs_builddir)'; status=0; \
	tests/bench/churn || status=1; \
	tests/bench/ring cpus || status=1; \
	tests/bench/year || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/growth.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/beside_perf.py $(BENCH) || status=1; \
	exit $$status

check-board: all
	$(AM_V_at)$(RUN_TESTS) $(srcdir)/tests/board

check-install: all
	$(AM_V_at)$(RUN_TESTS) $(srcdir)/tests/install

.PHONY: bench check-board check-install deb

EXTRA_DIST = $(PAGE) build.sh packaging daemon/kmod tests/run.py tests/lint.sh tests/layers.sh \
	tests/support/browser.py tests/support/harness.py tests/support/replayed.py \
	tests/support/stackcheck.py tests/bench/beside_perf.py tests/bench/growth.py \
	tests/bench/measure.py tests/bench/workload.cc tests/fuzz/found tests/fuzz/run.sh \
	tests/board tests/e2e tests/fixtures tests/install tests/programs tests/web
