# SPDX-License-Identifier: GPL-2.0-or-later

libreport_a_SOURCES += \
	report/output/html/contexts.c report/output/html/contexts.h \
	report/output/html/functions.c report/output/html/functions.h \
	report/output/html/html.c \
	report/output/html/listings.c report/output/html/listings.h \
	report/output/html/literal.c report/output/html/literal.h \
	report/output/html/samples.c report/output/html/samples.h \
	report/output/html/source.c report/output/html/source.h

PAGE = \
	report/output/html/bundle.sh \
	report/output/html/page.css \
	report/output/html/page.html \
	report/output/html/script/about.js \
	report/output/html/script/code.js \
	report/output/html/script/controls.js \
	report/output/html/script/dom.js \
	report/output/html/script/estimate.js \
	report/output/html/script/flame.js \
	report/output/html/script/graph.js \
	report/output/html/script/grid.js \
	report/output/html/script/labels.js \
	report/output/html/script/main.js \
	report/output/html/script/measure.js \
	report/output/html/script/memo.js \
	report/output/html/script/neighbours.js \
	report/output/html/script/rows.js \
	report/output/html/script/samples.js \
	report/output/html/script/selection.js \
	report/output/html/script/slices.js \
	report/output/html/script/sort.js \
	report/output/html/script/stored.js \
	report/output/html/script/table.js \
	report/output/html/script/timeline.js \
	report/output/html/script/totals.js \
	report/output/html/script/tracks.js \
	report/output/html/script/tree.js \
	report/output/html/script/view.js \
	report/output/html/script/weights.js
EXTRA_DIST += $(PAGE)
CLEANFILES += report/output/html/page.inc report/output/html/page.js

# The page is one file, with its style and script in it, as the bytes of a C array.
report/output/html/html.$(OBJEXT): report/output/html/page.inc
report/output/html/page.inc: $(PAGE)
	$(AM_V_GEN)$(MKDIR_P) report/output/html && from='$(srcdir)/report/output/html' && \
	$(SHELL) "$$from/bundle.sh" >report/output/html/page.js && \
	$(SED) -e "/^@STYLE@$$/r $$from/page.css" -e "/^@SCRIPT@$$/r report/output/html/page.js" \
		-e '/^@S[A-Z]*@$$/d' "$$from/page.html" | \
	od -An -v -tu1 | $(SED) 's/[0-9][0-9]*/&,/g' >$@.new && mv $@.new $@
