include $(top_srcdir)/sources.am

AM_CPPFLAGS = -include config.h -I$(top_srcdir) $(FORMAT_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) \
	$(SECCOMP_CFLAGS) $(JSON_CFLAGS) $(PROTOBUF_CFLAGS) $(MD_CFLAGS) $(DEBUGINFOD_CFLAGS) \
	$(CAPSTONE_CFLAGS) $(BPF_CFLAGS) $(CURSES_CFLAGS) $(CURL_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -ftree-vectorize -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-missing-field-initializers $(WERROR)
ARFLAGS = cr

format_libs = libformat.a $(FORMAT_LIBS) -lm
elf_libs = libformat-elf.a $(ELF_LIBS)
record_libs = librecord.a $(BPF_LIBS) $(PFM_LIBS) $(SECCOMP_LIBS) $(elf_libs) $(format_libs)
demangle_libs = libformat-demangle.a $(IBERTY_LIBS)
convert_libs = libconvert.a $(DW_LIBS) $(elf_libs) $(demangle_libs) $(DEFLATE_LIBS) $(format_libs)
report_libs = libreport.a $(JSON_LIBS) $(PROTOBUF_LIBS) $(CAPSTONE_LIBS) $(MD_LIBS) \
	$(CURSES_LIBS) $(demangle_libs) $(format_libs)

bin_PROGRAMS = rec
noinst_LIBRARIES = libformat.a libformat-elf.a librecord.a
if !RECORDER_ONLY
bin_PROGRAMS += conv rpt
noinst_LIBRARIES += libformat-demangle.a libconvert.a libreport.a
endif
CLEANFILES =
EXTRA_DIST = README.md CHANGELOG.md dev doc

## format/

libformat_a_SOURCES = $(format_sources)
# Apart, so that rpt does without libelf, and rec without libiberty.
libformat_elf_a_SOURCES = $(format_elf_sources)
libformat_demangle_a_SOURCES = $(format_demangle_sources)

## record/

rec_SOURCES = record/main.c
rec_LDADD = $(record_libs)
rec_LDFLAGS = $(REC_LDFLAGS)
librecord_a_SOURCES = $(record_sources)

# A BPF program is compiled for no particular processor's kernel headers, and rec carries a copy.
bpf_sources =
bpf_objects = $(bpf_sources:.c=.o)
bpf_headers =
EXTRA_DIST += $(bpf_sources) $(bpf_headers)
CLEANFILES += $(bpf_objects)
if HAVE_BPF
record_sources += record/bpf/carried.c record/bpf/carried.h
BUILT_SOURCES = $(bpf_objects)
$(bpf_objects): $(bpf_sources) $(bpf_headers)
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CLANG) -target bpf -O2 -g -Wall $(WERROR) $(BPF_PROGRAM_FLAGS) \
		-fdebug-prefix-map=$(top_srcdir)=. -fdebug-compilation-dir=. -I$(top_srcdir) \
		-c $(top_srcdir)/$(@:.o=.c) -o $@
endif

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = ringtape.service
CLEANFILES += ringtape.service
ringtape.service: record/ringtape.service.in Makefile
	$(AM_V_GEN)$(SED) -e 's|@''REC@|$(bindir)/$(REC_NAME)|' -e 's|@''DATA@|$(pkgdatadir)|' \
		$(srcdir)/record/ringtape.service.in >$@
EXTRA_DIST += record/ringtape.service.in
dist_pkgdata_DATA = record/runtimes.conf

## convert/

conv_SOURCES = convert/main.c
conv_LDADD = $(convert_libs)
libconvert_a_SOURCES = $(convert_sources)

## report/

rpt_SOURCES = report/main.c
rpt_LDADD = $(report_libs)
libreport_a_SOURCES = $(report_sources)

report_generated = report/writer/export/pprof.pb-c.c report/writer/export/pprof.pb-c.h report/writer/page/template.c
nodist_libreport_a_SOURCES = $(report_generated)
CLEANFILES += $(report_generated)
EXTRA_DIST += report/writer/export/pprof.proto

report/writer/export/pprof.pb-c.c: report/writer/export/pprof.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) -I$(top_srcdir) --c_out=. $(top_srcdir)/report/writer/export/pprof.proto
report/writer/export/pprof.pb-c.h: report/writer/export/pprof.pb-c.c
	@test -f $@ || { rm -f report/writer/export/pprof.pb-c.c && $(MAKE) $(AM_MAKEFLAGS) report/writer/export/pprof.pb-c.c; }
# Automake would drop its own rule for an object that a rule here names literally.
pprof_object = report/writer/export/pprof.$(OBJEXT)
$(pprof_object): report/writer/export/pprof.pb-c.h

## Manual pages and completions

# They take their options from each tool's --help, so the tools must run.
help_templates = packaging/from-help.awk packaging/completion.bash.in packaging/completion.zsh.in \
	doc/man/rec.1.in doc/man/conv.1.in doc/man/rpt.1.in
EXTRA_DIST += $(help_templates) debian tests/packaging.sh
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
documented_tools =
if !CROSS_COMPILING
documented_tools += rec
if !RECORDER_ONLY
documented_tools += conv rpt
endif
endif
nodist_man1_MANS = $(documented_tools:=.1)
noinst_DATA = $(documented_tools:=.bash) $(documented_tools:=.zsh)
CLEANFILES += $(nodist_man1_MANS) $(noinst_DATA)

rec.1 rec.bash rec.zsh: rec$(EXEEXT)
conv.1 conv.bash conv.zsh: conv$(EXEEXT)
rpt.1 rpt.bash rpt.zsh: rpt$(EXEEXT)
$(nodist_man1_MANS) $(noinst_DATA): $(help_templates) Makefile
	$(AM_V_GEN)file=$@; tool=$${file%.*}; format=$${file#*.}; \
	template=packaging/completion.$$format.in; \
	if test $$format = 1; then format=man; template=doc/man/$@.in; fi; \
	./$$tool --help >$@.help && \
	$(AWK) -v format=$$format -f $(srcdir)/packaging/from-help.awk $@.help $(srcdir)/$$template | \
	$(SED) -e "s|[@]NAME@|`echo $$tool | $(SED) '$(transform)'`|g" -e "s|[@]TOOL@|$$tool|g" \
		-e 's|[@]REC_NAME@|$(REC_NAME)|g' -e 's|[@]CONV_NAME@|$(CONV_NAME)|g' \
		-e 's|[@]RPT_NAME@|$(RPT_NAME)|g' -e 's|[@]VERSION@|$(VERSION)|g' \
		-e 's|[@]docdir@|$(docdir)|g' >$@ && rm $@.help

install-data-local: $(noinst_DATA)
	$(MKDIR_P) '$(DESTDIR)$(docdir)' '$(DESTDIR)$(bashcompletiondir)' '$(DESTDIR)$(zshcompletiondir)'
	$(INSTALL_DATA) $(srcdir)/CHANGELOG.md $(srcdir)/doc/*.md '$(DESTDIR)$(docdir)'
	tools='$(documented_tools)'; for tool in $$tools; do \
		name=`echo $$tool | $(SED) '$(transform)'`; \
		$(INSTALL_DATA) $$tool.bash "$(DESTDIR)$(bashcompletiondir)/$$name" && \
		$(INSTALL_DATA) $$tool.zsh "$(DESTDIR)$(zshcompletiondir)/_$$name" || exit; \
	done

uninstall-local:
	for page in CHANGELOG.md $(srcdir)/doc/*.md; do rm -f "$(DESTDIR)$(docdir)/$${page##*/}"; done
	tools='$(documented_tools)'; for tool in $$tools; do \
		name=`echo $$tool | $(SED) '$(transform)'`; \
		rm -f "$(DESTDIR)$(bashcompletiondir)/$$name" "$(DESTDIR)$(zshcompletiondir)/_$$name"; \
	done

## tests/

unit_tests =
test_tools =
scenarios =
if HAVE_CHECK
unit_tests += tests/unit-format tests/unit-record
if !RECORDER_ONLY
unit_tests += tests/unit-convert tests/unit-report
endif
endif
if !RECORDER_ONLY
test_tools += tests/describe tests/make-profile tests/mask-tape tests/python-lines
scenarios += $(scenario_files)
endif

check_PROGRAMS = $(unit_tests) $(test_tools)
TESTS = $(unit_tests) $(scenarios)
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/.build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export RINGTAPE_CACHE_SIZE=0 RINGTAPE_BUILD='$(abs_builddir)' RINGTAPE_SOURCE='$(abs_srcdir)';

unit_sources = tests/unit/runner.c tests/unit/test.h

tests_unit_format_LDADD = $(elf_libs) $(format_libs) $(CHECK_LIBS)
tests_unit_format_SOURCES = $(unit_sources) $(unit_format_sources)

tests_unit_record_LDADD = $(record_libs) $(CHECK_LIBS)
tests_unit_record_SOURCES = $(unit_sources) $(unit_record_sources)

tests_unit_convert_LDADD = $(convert_libs) $(record_libs) $(CHECK_LIBS)
tests_unit_convert_SOURCES = $(unit_sources) $(unit_convert_sources)

tests_unit_report_LDADD = $(report_libs) $(CHECK_LIBS)
tests_unit_report_SOURCES = $(unit_sources) $(unit_report_sources) \
	tests/tools/write_profile.c tests/tools/write_profile.h

tests_describe_SOURCES = tests/tools/describe.c
tests_describe_LDADD = $(convert_libs)
tests_python_lines_SOURCES = tests/tools/python_lines.c
tests_python_lines_LDADD = $(convert_libs)
tests_make_profile_SOURCES = tests/tools/make_profile.c \
	tests/tools/write_profile.c tests/tools/write_profile.h
tests_make_profile_LDADD = $(format_libs)
loaded_tape_sources = tests/tools/loaded_tape.c tests/tools/loaded_tape.h
tests_mask_tape_SOURCES = tests/tools/mask_tape.c $(loaded_tape_sources)
tests_mask_tape_LDADD = $(record_libs)

# The benchmarks build these.
EXTRA_PROGRAMS = tests/make-tape tests/many-cpus tests/slowdown
CLEANFILES += $(EXTRA_PROGRAMS)
tests_make_tape_SOURCES = tests/bench/make_tape.c tests/unit/convert/made_tape.c
tests_make_tape_LDADD = $(format_libs)
tests_many_cpus_SOURCES = tests/bench/many_cpus.c $(loaded_tape_sources)
tests_many_cpus_LDADD = $(record_libs)
tests_slowdown_SOURCES = tests/bench/slowdown.c
tests_slowdown_LDADD = $(format_libs)

EXTRA_DIST += tests/bench tests/fuzz tests/guests tests/samples tests/scenarios tests/workloads \
	tests/demo.sh tests/layers.sh tests/soak.sh
include $(top_srcdir)/record/runtime/runtimes.am
include $(top_srcdir)/record/runtime/jvm/jvm.am
include $(top_srcdir)/record/waits/waits.am
include $(top_srcdir)/report/terminal/terminal.am
include $(top_srcdir)/report/writer/page/page.am
include $(top_srcdir)/convert/store/store.am

clean-local:
	rm -r -f failed-tests

# Automake packs a folder together with what was built in it.
dist-hook:
	find '$(distdir)/tests' \( -name '*.log' -o -name '*.trs' -o -name '*.$(OBJEXT)' -o -name .deps \
		-o -name .dirstamp \) -prune -exec rm -r -f {} +

.PHONY: print-lint-flags print-bpf-lint-flags
print-bpf-lint-flags:
	@echo -target bpf -O2 -I$(abs_srcdir) $(BPF_PROGRAM_FLAGS)
print-lint-flags:
	@echo -std=gnu11 -I$(abs_builddir) -I$(abs_srcdir) $(AM_CPPFLAGS) $(JVMTI_CFLAGS)
