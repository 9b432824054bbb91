AM_CPPFLAGS = -include config.h -I$(top_srcdir) $(FORMAT_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) \
	$(JSON_CFLAGS) $(PROTOBUF_CFLAGS) $(DEBUGINFOD_CFLAGS) $(CAPSTONE_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -ftree-vectorize -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-missing-field-initializers $(WERROR)
ARFLAGS = cr

format_libs = libformat.a $(FORMAT_LIBS) -lm
record_libs = librecord.a $(PFM_LIBS) $(format_libs)
convert_libs = libconvert.a $(DW_LIBS) $(ELF_LIBS) $(IBERTY_LIBS)  $(format_libs)
report_libs = libreport.a $(JSON_LIBS) $(PROTOBUF_LIBS) $(CAPSTONE_LIBS) $(format_libs)

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES = libformat.a librecord.a
libformat_a_SOURCES =
librecord_a_SOURCES =
libconvert_a_SOURCES =
libreport_a_SOURCES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md dev doc tests/scenarios tests/workloads

unit_tests =
if HAVE_CHECK
unit_tests += tests/unit-format tests/unit-record
if !RECORDER_ONLY
unit_tests += tests/unit-convert tests/unit-report
endif
endif
unit_sources = tests/unit/test.h tests/unit/runner.c
check_PROGRAMS = $(unit_tests)
tests_unit_format_SOURCES = $(unit_sources)
tests_unit_format_LDADD = $(format_libs) $(CHECK_LIBS)
tests_unit_record_SOURCES = $(unit_sources)
tests_unit_record_LDADD = $(record_libs) $(CHECK_LIBS)
tests_unit_convert_SOURCES = $(unit_sources)
tests_unit_convert_LDADD = $(convert_libs) $(CHECK_LIBS)
tests_unit_report_SOURCES = $(unit_sources)
tests_unit_report_LDADD = $(report_libs) $(CHECK_LIBS)

scenarios =
TESTS = $(unit_tests)
if !RECORDER_ONLY
TESTS += $(scenarios)
noinst_LIBRARIES += libconvert.a libreport.a
endif
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/.build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export RINGTAPE_BUILD='$(abs_builddir)' RINGTAPE_SOURCE='$(abs_srcdir)';

include am/lead.am
include am/pump.am
include am/writer.am
include am/bundle.am
if !RECORDER_ONLY
include am/names.am
include am/unwind.am
include am/report.am
include am/page.am
endif
include am/events.am

.PHONY: print-lint-flags
print-lint-flags:
	@echo -std=gnu11 -I$(abs_builddir) -I$(abs_srcdir) $(AM_CPPFLAGS) $(JVMTI_CFLAGS)
