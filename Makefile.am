# SPDX-License-Identifier: GPL-2.0-or-later

AM_CPPFLAGS = -I$(top_srcdir) -include config.h -include libutil/base/base.h
AM_CFLAGS = -std=gnu11 $(WARNINGS) -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--gc-sections
ARFLAGS = cr
CLEANFILES =
EXTRA_DIST =

bin_PROGRAMS = tallyctl
dist_man_MANS = doc/man/tallyctl.1 doc/man/tallyd.8 doc/man/tally-daemonrc.5 \
	doc/man/tally-session.5 doc/man/tallyreport.1 doc/man/tallyannotate.1
nobase_dist_doc_DATA = README.md doc/always-on.md doc/architecture.md doc/boards.md doc/oprofile.md \
	doc/support.md \
	doc/page.png doc/performance.md doc/profiles.md doc/security.md doc/servers.md doc/tutorial.md doc/viewers.md \
	doc/fleet.md doc/import.md doc/optimisers.md doc/page.md doc/scripts.md doc/waits.md
noinst_LIBRARIES = libutil.a libdb.a libdaemon.a
BASE_LIBS = libdb.a libutil.a

libutil_a_SOURCES = \
	libutil/base/array.c libutil/base/array.h \
	libutil/base/base.h \
	libutil/base/bits.c libutil/base/bits.h \
	libutil/base/buf.c libutil/base/buf.h \
	libutil/base/cursor.c libutil/base/cursor.h \
	libutil/base/endian.h \
	libutil/base/errmsg.c libutil/base/errmsg.h \
	libutil/base/hash.c libutil/base/hash.h \
	libutil/base/htable.c libutil/base/htable.h \
	libutil/base/intern.c libutil/base/intern.h \
	libutil/base/intmap.c libutil/base/intmap.h \
	libutil/base/list.h \
	libutil/base/macros.h \
	libutil/base/number.c libutil/base/number.h \
	libutil/base/spelling.c libutil/base/spelling.h \
	libutil/base/strlist.c libutil/base/strlist.h \
	libutil/base/text.c libutil/base/text.h \
	libutil/config/config.c libutil/config/config.h \
	libutil/config/daemonrc.c libutil/config/daemonrc.h \
	libutil/config/eventspec.c libutil/config/eventspec.h \
	libutil/config/options.h \
	libutil/config/settings.c libutil/config/settings.h \
	libutil/elf/elfid.c libutil/elf/elfid.h \
	libutil/elf/gopclntab.c libutil/elf/gopclntab.h \
	libutil/elf/modname.c libutil/elf/modname.h \
	libutil/elf/naming.c libutil/elf/naming.h \
	libutil/elf/rawelf.c libutil/elf/rawelf.h \
	libutil/elf/symlist.c libutil/elf/symlist.h \
	libutil/elf/symtables.c libutil/elf/symtables.h \
	libutil/ipc/control.c libutil/ipc/control.h \
	libutil/ipc/stats.c libutil/ipc/stats.h \
	libutil/os/cgroup.c libutil/os/cgroup.h \
	libutil/os/clock.h \
	libutil/os/dynlib.c libutil/os/dynlib.h \
	libutil/os/file.c libutil/os/file.h \
	libutil/os/lines.c libutil/os/lines.h \
	libutil/os/log.c libutil/os/log.h \
	libutil/os/mounts.c libutil/os/mounts.h \
	libutil/os/path.c libutil/os/path.h \
	libutil/os/procfs.c libutil/os/procfs.h \
	libutil/os/selection.c libutil/os/selection.h \
	libutil/os/trust.c libutil/os/trust.h

libdb_a_SOURCES = \
	libdb/aggregate/rows.c libdb/aggregate/rows.h \
	libdb/aggregate/stack_tree.h \
	libdb/aggregate/stacks.c libdb/aggregate/stacks.h \
	libdb/cache/kept.c libdb/cache/kept.h \
	libdb/cache/owned.c libdb/cache/owned.h \
	libdb/cache/quota.c \
	libdb/cache/sweep.c \
	libdb/cache/symfile.c libdb/cache/symfile.h \
	libdb/compact/history.c libdb/compact/history.h \
	libdb/compact/merger.c libdb/compact/merger.h \
	libdb/compact/rewrite.c libdb/compact/rewrite.h \
	libdb/format/block.c libdb/format/block.h \
	libdb/format/calls.c libdb/format/calls.h \
	libdb/format/commit.c libdb/format/commit.h \
	libdb/format/context.c libdb/format/context.h \
	libdb/format/counts.c libdb/format/counts.h \
	libdb/format/layout.h \
	libdb/format/live.c libdb/format/live.h \
	libdb/format/pushed.c libdb/format/pushed.h \
	libdb/format/record.c libdb/format/record.h \
	libdb/format/timeline.c libdb/format/timeline.h \
	libdb/session/client.c libdb/session/client.h \
	libdb/session/folder.c libdb/session/folder.h \
	libdb/session/reader.c libdb/session/reader.h \
	libdb/session/session.c libdb/session/session.h \
	libdb/session/writer.c libdb/session/writer.h

include daemon/Makefile.inc

if REPORT
libdaemon_a_SOURCES += \
	daemon/import/decode.c daemon/import/decode.h \
	daemon/import/deliver.c daemon/import/deliver.h \
	daemon/import/files.c daemon/import/files.h \
	daemon/import/header.c daemon/import/header.h \
	daemon/import/import.c daemon/import/import.h \
	daemon/import/kernel.c daemon/import/kernel.h \
	daemon/import/queue.c daemon/import/queue.h \
	daemon/import/recording.c daemon/import/recording.h \
	daemon/import/run.c daemon/import/run.h \
	daemon/import/stacks.c daemon/import/stacks.h \
	daemon/import/stream.c daemon/import/stream.h
endif

tallyd_SOURCES = daemon/main.c daemon/tallyd.c daemon/tallyd.h
tallyd_LDADD = libdaemon.a $(BASE_LIBS) $(POPT_LIBS)

CONTROL = \
	control/actions.c control/actions.h \
	control/follow.c control/follow.h \
	control/hot.c control/hot.h \
	control/launch.c control/launch.h \
	control/names.c control/names.h \
	control/program.c control/program.h \
	control/relay.c control/relay.h \
	control/report.c control/report.h \
	control/status.c control/status.h \
	control/tallyctl.c control/tallyctl.h \
	control/top.c control/top.h

# Alone, the board's half is one program, and tallyd is a link to it.
if REPORT
bin_PROGRAMS += tallyd
tallyctl_SOURCES = control/main.c $(CONTROL)
tallyctl_LDADD = $(BASE_LIBS) $(POPT_LIBS)
else
LINKS = tallyd
tallyctl_SOURCES = multicall/main.c daemon/tallyd.c $(CONTROL)
tallyctl_LDADD = $(tallyd_LDADD)
endif

# Two of OProfile's commands are programs of their own.  The board does without.
operf_SOURCES = control/compat/operf.c control/follow.c control/launch.c control/program.c control/relay.c
operf_LDADD = $(BASE_LIBS) $(POPT_LIBS)
ophelp_SOURCES = daemon/setup/ophelp.c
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
	report/base/glob.c report/base/glob.h \
	report/base/memory.c report/base/memory.h \
	report/base/output.c report/base/output.h \
	report/base/sort.c report/base/sort.h \
	report/cli/cmdline.c report/cli/cmdline.h \
	report/cli/misplaced.c report/cli/misplaced.h \
	report/commands/archive.c report/commands/archive.h \
	report/commands/gate.c report/commands/gate.h \
	report/commands/request.c report/commands/request.h \
	report/commands/task.c report/commands/task.h \
	report/commands/sessions.c report/commands/sessions.h \
	report/commands/verify.c report/commands/verify.h \
	report/commands/push/http.c report/commands/push/http.h \
	report/commands/push/ledger.c report/commands/push/ledger.h \
	report/commands/push/push.c report/commands/push/push.h \
	report/commands/push/pyroscope.c report/commands/push/pyroscope.h \
	report/commands/push/worker.c report/commands/push/worker.h \
	report/commands/top/top.h \
	report/model/arcs.c report/model/arcs.h \
	report/model/builds.c report/model/builds.h \
	report/model/calls.c report/model/calls.h \
	report/model/diff.c report/model/diff.h \
	report/model/paths.c report/model/paths.h \
	report/model/estimate.c report/model/estimate.h \
	report/model/frames.c report/model/frames.h \
	report/model/neighbours.c report/model/neighbours.h \
	report/model/profile.c report/model/profile.h \
	report/model/resolve.c report/model/resolve.h \
	report/model/rows.c report/model/rows.h \
	report/model/stack.c report/model/stack.h \
	report/model/timediff.c report/model/timediff.h \
	report/model/tree.c report/model/tree.h \
	report/model/select/empty.c report/model/select/empty.h \
	report/model/select/load.c report/model/select/load.h \
	report/model/select/loader.h \
	report/model/select/query.c report/model/select/query.h \
	report/model/select/saved.c report/model/select/saved.h \
	report/model/select/spec.c report/model/select/spec.h \
	report/model/select/stacks.c \
	report/model/select/when.c report/model/select/when.h \
	report/model/select/waits.c \
	report/model/select/windows.c \
	report/output/by.c \
	report/output/callgraph.c \
	report/output/callgrind.c \
	report/output/calls.c \
	report/output/changes.c \
	report/output/csv.c \
	report/output/folded.c \
	report/output/format.c report/output/format.h \
	report/output/gmon.c \
	report/output/axis.c report/output/axis.h \
	report/output/header.c report/output/header.h \
	report/output/json.c \
	report/output/layouts.h \
	report/output/metadata.c report/output/metadata.h \
	report/output/pprof.c report/output/pprof.h \
	report/output/protobuf.h \
	report/output/records.c report/output/records.h \
	report/output/speedscope.c \
	report/output/svg.c \
	report/output/table.c report/output/table.h \
	report/output/text.c \
	report/output/timeline.c \
	report/output/xml.c \
	report/output/annotate/annotate.h \
	report/output/annotate/assembly.c \
	report/output/annotate/disassembler.c report/output/annotate/disassembler.h \
	report/output/annotate/excerpt.c report/output/annotate/excerpt.h \
	report/output/annotate/margin.c report/output/annotate/margin.h \
	report/output/annotate/source.c \
	report/output/annotate/sources.c report/output/annotate/sources.h \
	report/output/feedback/blocks.c report/output/feedback/blocks.h \
	report/output/feedback/bolt.c \
	report/output/feedback/gcc.c \
	report/output/feedback/hits.c report/output/feedback/hits.h \
	report/output/feedback/instances.c report/output/feedback/instances.h \
	report/output/feedback/llvm.c \
	report/symbols/checksum.c report/symbols/checksum.h \
	report/symbols/debugfile.c report/symbols/debugfile.h \
	report/symbols/debuginfod.c report/symbols/debuginfod.h \
	report/symbols/demangle.c report/symbols/demangle.h \
	report/symbols/dwarf.h \
	report/symbols/dynamic.c report/symbols/dynamic.h \
	report/symbols/elfsyms.c report/symbols/elfsyms.h \
	report/symbols/folding.c report/symbols/folding.h \
	report/symbols/golang.c report/symbols/golang.h \
	report/symbols/image.c report/symbols/image.h \
	report/symbols/index.c report/symbols/index.h \
	report/symbols/inlining.c \
	report/symbols/jit.c report/symbols/jit.h \
	report/symbols/jitcode.c report/symbols/jitcode.h \
	report/symbols/kernel.c report/symbols/kernel.h \
	report/symbols/lineprog.c report/symbols/lineprog.h \
	report/symbols/lines.c \
	report/symbols/listed.c report/symbols/listed.h \
	report/symbols/loading.c report/symbols/loading.h \
	report/symbols/locate.c report/symbols/locate.h \
	report/symbols/module.c report/symbols/module.h \
	report/symbols/object.c report/symbols/object.h \
	report/symbols/package.c report/symbols/package.h \
	report/symbols/plt.c report/symbols/plt.h \
	report/symbols/symtab.c report/symbols/symtab.h \
	report/symbols/units.c report/symbols/units.h \
	report/symbols/unpack.c report/symbols/unpack.h

if TOP
libreport_a_SOURCES += \
	report/commands/top/calls.c report/commands/top/calls.h \
	report/commands/top/recent.c report/commands/top/recent.h \
	report/commands/top/terminal.c report/commands/top/terminal.h \
	report/commands/top/top.c
endif

include report/output/html/Makefile.inc

REPORT_LDADD = libreport.a $(BASE_LIBS) $(REPORT_LIBS) $(POPT_LIBS)
tallyreport_SOURCES = report/cli/tallyreport.c
tallyreport_LDADD = $(REPORT_LDADD) $(OPCODES_LIBS) $(CURSES_LIBS)
tallyannotate_SOURCES = report/cli/tallyannotate.c
tallyannotate_LDADD = $(REPORT_LDADD) $(OPCODES_LIBS)

compatdir = $(libexecdir)/tally/compat

# link_compat FOLDER,PROGRAMS: relative links, so that the tree can be moved.
link_compat = $(MKDIR_P) "$(1)" && for pair in $(COMPAT); do \
	$(LN_S) -rf "$(2)/$${pair\#*:}" "$(1)/$${pair%:*}" || exit; done

all-local: $(bin_PROGRAMS) $(compat_PROGRAMS)
	$(AM_V_at)for name in $(LINKS); do $(LN_S) -f tallyctl $$name || exit; done
	$(AM_V_at)$(call link_compat,compat,.)
	$(AM_V_at)for name in $(compat_PROGRAMS); do $(LN_S) -f ../$$name compat/ || exit; done

completiondir = $(datadir)/bash-completion/completions

install-exec-hook:
	for name in $(LINKS); do $(LN_S) -f tallyctl "$(DESTDIR)$(bindir)/$$name" || exit; done

install-data-hook:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)" "$(DESTDIR)$(unitdir)"
	for name in $(bin_PROGRAMS) $(LINKS); do $(INSTALL_DATA) $(srcdir)/packaging/completion.bash \
		"$(DESTDIR)$(completiondir)/$$name" || exit; done
	$(SED) 's|[@]bindir@/tallyd|"$(bindir)/tallyd"|' $(srcdir)/packaging/tally.service.in \
		>"$(DESTDIR)$(unitdir)/tally.service"
	chmod 644 "$(DESTDIR)$(unitdir)/tally.service"
	$(call link_compat,$(DESTDIR)$(compatdir),$(DESTDIR)$(bindir))

uninstall-hook:
	for name in $(LINKS); do rm -f "$(DESTDIR)$(bindir)/$$name"; done
	for name in $(bin_PROGRAMS) $(LINKS); do rm -f "$(DESTDIR)$(completiondir)/$$name"; done
	rm -f "$(DESTDIR)$(unitdir)/tally.service"
	for pair in $(COMPAT); do rm -f "$(DESTDIR)$(compatdir)/$${pair%:*}"; done
	-rmdir "$(DESTDIR)$(compatdir)" "$(DESTDIR)$(libexecdir)/tally"

clean-local:
	rm -rf $(LINKS) compat board deb tally-*.deb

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
ORACLES = tests/oracle/compare_rules
endif

BENCHMARKS = tests/bench/churn tests/bench/gaps tests/bench/ring tests/bench/year tests/bench/timed
check_PROGRAMS = $(UNIT_TESTS) $(ORACLES)
EXTRA_PROGRAMS = $(BENCHMARKS) tests/fuzz/fuzz
check_LIBRARIES = libtest.a
libtest_a_SOURCES = \
	tests/support/check.c tests/support/check.h \
	tests/support/rig.c tests/support/rig.h
LDADD = libtest.a libdaemon.a $(BASE_LIBS)
tests_unit_symbols_test_LDADD = libtest.a $(REPORT_LDADD) $(OPCODES_LIBS)
tests_oracle_compare_rules_LDADD = libdaemon.a $(REPORT_LDADD)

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

check-local: all $(check_PROGRAMS)
	$(AM_V_at)$(RUN_TESTS) $(UNIT_TESTS) $(END_TO_END)

# Each runs, even after one has missed its target.
bench: all $(BENCHMARKS)
	$(AM_V_at)export TALLY_BUILD='$(abs_builddir)'; status=0; \
	tests/bench/churn || status=1; \
	tests/bench/ring cpus || status=1; \
	tests/bench/year || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/growth.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/large.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/whole_stacks.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/gate.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/waits.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/page.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/beside_bcc.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/on_arm.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/scripts.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/feedback.py || status=1; \
	$(PYTHON) $(srcdir)/tests/bench/beside_perf.py $(BENCH) || status=1; \
	exit $$status

check-board: all
	$(AM_V_at)$(RUN_TESTS) $(srcdir)/tests/board

check-install: all
	$(AM_V_at)$(RUN_TESTS) $(srcdir)/tests/install

.PHONY: bench check-board check-install deb

EXTRA_DIST += build.sh packaging daemon/kmod tests/run.py tests/lint.sh tests/layers.sh \
	$(srcdir)/tests/support/*.py $(srcdir)/tests/bench/*.py tests/bench/workload.cc tests/bench/workload.lua tests/bench/http.go \
	tests/fuzz/found tests/fuzz/run.sh tests/board tests/e2e tests/fixtures tests/install tests/programs tests/web
