include sources.am

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(builddir) $(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-format-truncation $(MODE_CFLAGS)
AM_LDFLAGS = $(MODE_LDFLAGS)

noinst_LIBRARIES = libchatquota.a
libchatquota_a_SOURCES = $(library_sources)

bin_PROGRAMS = chatquota
chatquota_SOURCES = $(cli_sources)
chatquota_LDADD = libchatquota.a $(DEPS_LIBS)

# These hold the version, which comes in a flag that make does not watch.
src/cli/main.$(OBJEXT) src/cli/webhook_client.$(OBJEXT) src/store/record.$(OBJEXT): configure.ac
# Likewise whether libsystemd was found.
src/base/systemd.$(OBJEXT): Makefile

BUILT_SOURCES = migrations.inc commands.inc suites.inc
CLEANFILES = $(BUILT_SOURCES) $(systemd_DATA)

systemddir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
completionsdir = $(datadir)/bash-completion/completions
systemd_DATA = chatquota.service
dist_sysusers_DATA = packaging/sysusers.d/chatquota.conf
dist_completions_DATA = packaging/completions/chatquota
dist_pkgdata_DATA = packaging/chatquota.conf packaging/alerts.yml packaging/dashboard.json \
	packaging/haproxy.cfg
dist_man_MANS = man/chatquota.1 man/chatquota.conf.5
dist_doc_DATA = CHANGELOG.md $(manual)

# The installed changelog lies beside the pages that it links to.
install-data-hook:
	sed -i 's,](docs/,](,g' "$(DESTDIR)$(docdir)/CHANGELOG.md"

if HAVE_LIBSYSTEMD
dist_systemd_DATA = packaging/chatquota.socket
else
unit_edits = -e 's/^Type=notify/Type=exec/' -e '/[Ww]atchdog/d'
endif

chatquota.service: packaging/chatquota.service.in Makefile
	$(AM_V_GEN)sed -e 's|[@]bindir@|$(bindir)|' $(unit_edits) \
		$(srcdir)/packaging/chatquota.service.in >$@

# Each migration becomes one C string, so that the program needs no file beside it.
migrations.inc: $(migrations) Makefile
	$(AM_V_GEN)for file in $(migrations); do \
		sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $(srcdir)/$$file && echo ,; \
	done >$@

# Each src/cli/cmd_NAME.c becomes one row of the command table.
commands.inc: Makefile
	$(AM_V_GEN)printf '%s\n' $(cli_sources) | sed -n 's/.*cmd_\(.*\)\.c$$/COMMAND(\1)/p' >$@

# Likewise each tests/unit/test_NAME.c.
suites.inc: Makefile
	$(AM_V_GEN)printf '%s\n' $(unit_sources) | sed -n 's/.*test_\(.*\)\.c$$/SUITE(\1)/p' >$@

if HAVE_CMOCKA
check_PROGRAMS = unit-tests
TESTS = unit-tests
unit_tests_SOURCES = $(unit_sources)
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS) -DTEST_DATA='"$(abs_srcdir)/tests/data"'
unit_tests_LDADD = libchatquota.a $(DEPS_LIBS) $(CMOCKA_LIBS)

# For scripts/lint, which names the FILES.
tidy:
	printf '%s\n' $(FILES) | xargs -P "$$(nproc)" -I {} clang-tidy --quiet {} -- \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS) \
		-std=c11 $(DEFS) $(unit_tests_CPPFLAGS)
endif

# About 35 minutes in all; BENCHMARKS=relay runs one. See docs/performance.md.
BENCHMARKS = storms release pacing merging orders relay backlog queue_view senders history usage report resting
.PHONY: bench tidy
bench: all
	$(srcdir)/scripts/dependencies bench
	for name in $(BENCHMARKS); do \
		CHATQUOTA_PROGRAM=chatquota /usr/bin/python3 $(srcdir)/tests/bench/$$name.py || exit; \
	done

EXTRA_DIST = autogen.sh $(migrations) packaging/chatquota.service.in packaging/debian \
	scripts tests pytest.ini .clang-format .clang-tidy .flake8 .ci

# Whole directories are packed, so this takes out what running the tests leaves in them.
dist-hook:
	chmod -R u+w $(distdir)/tests
	find $(distdir)/tests \( -name node_modules -o -name __pycache__ -o -name .deps \
		-o -name .dirstamp -o -name '*.o' \) -prune -exec rm -r {} +
