# SPDX-License-Identifier: GPL-2.0-or-later

libreport_a_SOURCES += report/output/html/html.c
EXTRA_DIST += $(PAGE)

# The page is one file, with its style and script in it, as the bytes of a C array.
PAGE = report/output/html/page.html report/output/html/page.css report/output/html/page.js
CLEANFILES += report/output/html/page.inc

report/output/html/html.$(OBJEXT): report/output/html/page.inc
report/output/html/page.inc: $(PAGE)
	$(AM_V_GEN)$(MKDIR_P) report/output/html && from='$(srcdir)/report/output/html' && \
	$(SED) -e "/^@STYLE@$$/r $$from/page.css" -e "/^@SCRIPT@$$/r $$from/page.js" \
		-e '/^@S[A-Z]*@$$/d' "$$from/page.html" | \
	od -An -v -tu1 | $(SED) 's/[0-9][0-9]*/&,/g' >$@.new && mv $@.new $@
