AM_CPPFLAGS = -include config.h -I$(top_srcdir) $(FORMAT_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) \
	$(JSON_CFLAGS) $(PROTOBUF_CFLAGS) $(DEBUGINFOD_CFLAGS) $(CAPSTONE_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -ftree-vectorize -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-missing-field-initializers $(WERROR)
ARFLAGS = cr

format_libs = libformat.a $(FORMAT_LIBS) -lm
record_libs = librecord.a $(PFM_LIBS) $(format_libs)
convert_libs = libconvert.a $(DW_LIBS) $(ELF_LIBS) $(IBERTY_LIBS) $(DEFLATE_LIBS) $(format_libs)
report_libs = libreport.a $(JSON_LIBS) $(PROTOBUF_LIBS) $(CAPSTONE_LIBS) $(format_libs)

bin_PROGRAMS = rec
noinst_LIBRARIES = libformat.a librecord.a
if !RECORDER_ONLY
bin_PROGRAMS += conv rpt
noinst_LIBRARIES += libconvert.a libreport.a
endif
CLEANFILES =
EXTRA_DIST = README.md dev doc

## format/

libformat_a_SOURCES = \
	format/bundle.c format/bundle.h \
	format/chunk.c format/chunk.h \
	format/chunk_index.c \
	format/content_hash.c format/content_hash.h \
	format/file_kind.c \
	format/generic_event.c format/generic_event.h \
	format/input_file.c format/input_file.h \
	format/kernel_record.c format/kernel_record.h \
	format/profile.c format/profile.h \
	format/profile_file.h \
	format/profile_reader.c \
	format/profile_tables.c \
	format/profile_validate.c \
	format/profile_writer.c \
	format/sample_block.c \
	format/sample_decoder.c format/sample_delta.h format/sample_encoder.c format/sample_model.h \
	format/tape.c format/tape.h \
	format/unwrap.c format/unwrap.h \
	format/wire.c format/wire.h \
	format/support/array.h \
	format/support/buffer.c format/support/buffer.h \
	format/support/console.c format/support/console.h \
	format/support/cursor.h \
	format/support/error.c format/support/error.h \
	format/support/file.c format/support/file.h \
	format/support/hash.c format/support/hash.h \
	format/support/memory.c format/support/memory.h \
	format/support/options.c format/support/options.h \
	format/support/parallel.c format/support/parallel.h \
	format/support/sort.h \
	format/support/text.c format/support/text.h \
	format/support/units.c format/support/units.h

## record/

rec_SOURCES = record/main.c
rec_LDADD = $(record_libs)
rec_LDFLAGS = $(REC_LDFLAGS)
librecord_a_SOURCES = \
	record/descriptor_limit.c record/descriptor_limit.h \
	record/host.c record/host.h \
	record/messages.c record/messages.h \
	record/recorder.c record/recorder.h \
	record/relay.c record/relay.h \
	record/settings.c record/settings.h \
	record/signals.c record/signals.h \
	record/watch.c record/watch.h \
	record/attach/attachment.c record/attach/attachment.h \
	record/attach/cpu_rings.c record/attach/cpu_rings.h \
	record/attach/plan.c record/attach/plan.h \
	record/attach/refusal.c record/attach/refusal.h \
	record/attach/sampler.c record/attach/sampler.h \
	record/bundle/bundler.c record/bundle/bundler.h \
	record/bundle/desk.h \
	record/bundle/inbox.c record/bundle/inbox.h \
	record/bundle/outbox.c record/bundle/outbox.h \
	record/bundle/access/child.c record/bundle/access/child.h \
	record/bundle/access/courier.c record/bundle/access/courier.h \
	record/bundle/access/errand.c record/bundle/access/errand.h \
	record/bundle/access/locate.c record/bundle/access/locate.h \
	record/bundle/access/root_path.c record/bundle/access/root_path.h \
	record/bundle/binary/binaries.c record/bundle/binary/binaries.h \
	record/bundle/binary/misses.c record/bundle/binary/misses.h \
	record/bundle/binary/pack.c record/bundle/binary/pack.h \
	record/bundle/binary/vdso.c record/bundle/binary/vdso.h \
	record/bundle/binary/views.c record/bundle/binary/views.h \
	record/bundle/elf/elf_file.c record/bundle/elf/elf_file.h \
	record/bundle/elf/held_elf.c record/bundle/elf/held_elf.h \
	record/bundle/elf/reduce.c record/bundle/elf/reduce.h \
	record/bundle/jit/jit_file.c record/bundle/jit/jit_file.h \
	record/bundle/jit/owner.c record/bundle/jit/owner.h \
	record/bundle/jit/runtime.c record/bundle/jit/runtime.h \
	record/bundle/jit/runtimes.c record/bundle/jit/runtimes.h \
	record/bundle/kernel/kallsyms.c record/bundle/kernel/kallsyms.h \
	record/bundle/kernel/kernel_names.c record/bundle/kernel/kernel_names.h \
	record/bundle/kernel/name_pool.c record/bundle/kernel/name_pool.h \
	record/count/count.c record/count/count.h \
	record/count/counters.c record/count/counters.h \
	record/count/overlap.c record/count/overlap.h \
	record/count/print.c record/count/print.h \
	record/count/request.c \
	record/count/totals.c record/count/totals.h \
	record/events/catalog.c record/events/catalog.h \
	record/events/event_host.c record/events/event_host.h \
	record/events/events.c record/events/events.h \
	record/events/generic.c record/events/generic.h \
	record/events/lookup.c record/events/lookup.h \
	record/events/native.c record/events/native.h \
	record/events/pmu.c record/events/pmu.h \
	record/events/query.c record/events/query.h \
	record/events/spec.c record/events/spec.h \
	record/events/tracepoint.c record/events/tracepoint.h \
	record/jvm/attach.c record/jvm/attach.h \
	record/jvm/conversation.c record/jvm/conversation.h \
	record/jvm/jvm.c record/jvm/jvm.h \
	record/output/bundle_store.c record/output/bundle_store.h \
	record/output/carry.c record/output/carry.h \
	record/output/chunker.c record/output/chunker.h \
	record/output/dated_files.c record/output/dated_files.h \
	record/output/destination.c record/output/destination.h \
	record/output/draft.c record/output/draft.h \
	record/output/draft_pool.c record/output/draft_pool.h \
	record/output/flight.c record/output/flight.h \
	record/output/queue.c record/output/queue.h \
	record/output/sink.c record/output/sink.h \
	record/output/syncer.c record/output/syncer.h \
	record/output/tally.c record/output/tally.h \
	record/output/tape_file.c record/output/tape_file.h \
	record/output/writer.c record/output/writer.h \
	record/pump/pid_filter.c record/pump/pid_filter.h \
	record/pump/pump.c record/pump/pump.h \
	record/pump/record_copy.c record/pump/record_copy.h \
	record/pump/ring.h \
	record/survey/build_ids.c record/survey/build_ids.h \
	record/survey/family.c record/survey/family.h \
	record/survey/newcomers.c record/survey/newcomers.h \
	record/survey/surveyor.c record/survey/surveyor.h \
	record/target/cgroup.c record/target/cgroup.h \
	record/target/command.c record/target/command.h \
	record/target/pid_set.h \
	record/target/proc.c record/target/proc.h \
	record/target/process_table.c record/target/process_table.h \
	record/target/target.c record/target/target.h

# The agent runs inside a JVM, so it takes no sanitizer; rec carries a copy of it.
jvmti_sources = record/jvm/agent/agent.c record/jvm/agent/dump.c record/jvm/agent/dump.h
EXTRA_DIST += $(jvmti_sources)
if HAVE_JVMTI
jvmtidir = $(pkglibdir)
jvmti_DATA = libringtape-jvmti.so
CLEANFILES += libringtape-jvmti.so
libringtape-jvmti.so: $(jvmti_sources)
	$(AM_V_CCLD)$(CC) -D_GNU_SOURCE -I$(top_srcdir) $(JVMTI_CFLAGS) $(CPPFLAGS) $(AM_CFLAGS) \
		$(CFLAGS) -fno-sanitize=all -fPIC -fvisibility=hidden -shared -Wl,-z,relro,-z,now \
		-o $@ $(srcdir)/record/jvm/agent/agent.c $(srcdir)/record/jvm/agent/dump.c
record/jvm/conversation.$(OBJEXT): libringtape-jvmti.so
endif

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = ringtape.service
CLEANFILES += ringtape.service
ringtape.service: record/ringtape.service.in Makefile
	$(AM_V_GEN)$(SED) 's|@''REC@|$(bindir)/$(REC_NAME)|' $(srcdir)/record/ringtape.service.in >$@
EXTRA_DIST += record/ringtape.service.in

## convert/

conv_SOURCES = convert/main.c
conv_LDADD = $(convert_libs)
libconvert_a_SOURCES = \
	convert/check.c convert/check.h \
	convert/conversion.c convert/conversion.h \
	convert/dump.c convert/dump.h \
	convert/run.c convert/run.h \
	convert/settings.c convert/settings.h \
	convert/summary.c convert/summary.h \
	convert/assemble/assembly.c convert/assemble/assembly.h \
	convert/assemble/code_tables.c convert/assemble/code_tables.h \
	convert/assemble/describe.c convert/assemble/describe.h \
	convert/assemble/second_pass.c convert/assemble/second_pass.h \
	convert/assemble/sorter.c convert/assemble/sorter.h \
	convert/assemble/thread_table.c convert/assemble/thread_table.h \
	convert/assemble/waits.c convert/assemble/waits.h \
	convert/bundle/bundle.c convert/bundle/bundle.h \
	convert/bundle/shelf.c convert/bundle/shelf.h \
	convert/input/batch.c convert/input/batch.h \
	convert/input/inputs.c convert/input/inputs.h \
	convert/input/perf_source.c convert/input/perf_source.h \
	convert/input/recording.c convert/input/recording.h \
	convert/input/budget.c convert/input/budget.h \
	convert/input/ring_times.c convert/input/ring_times.h \
	convert/input/segment.c convert/input/segment.h \
	convert/input/segment_reader.c convert/input/segment_reader.h \
	convert/input/tape_source.c convert/input/tape_source.h \
	convert/input/perf/batcher.c convert/input/perf/batcher.h \
	convert/input/perf/build_ids.c convert/input/perf/build_ids.h \
	convert/input/perf/event_table.c convert/input/perf/event_table.h \
	convert/input/perf/features.c convert/input/perf/features.h \
	convert/input/perf/layout.c convert/input/perf/layout.h \
	convert/input/perf/origin.c convert/input/perf/origin.h \
	convert/input/perf/side_band.c convert/input/perf/side_band.h \
	convert/input/perf/stream.c convert/input/perf/stream.h \
	convert/input/perf/target.c convert/input/perf/target.h \
	convert/jit/atlas.c convert/jit/atlas.h \
	convert/jit/code.h \
	convert/jit/java_name.c convert/jit/java_name.h \
	convert/jit/jit.c convert/jit/jit.h \
	convert/jit/jitdump.c \
	convert/jit/line_table.c convert/jit/line_table.h \
	convert/jit/load.c convert/jit/load.h \
	convert/jit/perf_map.c \
	convert/jit/source.h \
	convert/names/advice.c \
	convert/names/code_name.h \
	convert/names/demangle.c convert/names/demangle.h \
	convert/names/image.c convert/names/image.h \
	convert/names/image_files.c convert/names/image_files.h \
	convert/names/image_private.h \
	convert/names/image_store.c \
	convert/names/kernel.c convert/names/kernel.h \
	convert/names/kernel_chain.c convert/names/kernel_chain.h \
	convert/names/once.h \
	convert/names/dwarf/debug_info.c convert/names/dwarf/debug_info.h \
	convert/names/dwarf/line_table.c convert/names/dwarf/line_table.h \
	convert/names/dwarf/qualified_name.c convert/names/dwarf/qualified_name.h \
	convert/names/dwarf/range_map.c convert/names/dwarf/range_map.h \
	convert/names/dwarf/reader.c convert/names/dwarf/reader.h \
	convert/names/dwarf/scopes.c convert/names/dwarf/scopes.h \
	convert/names/dwarf/source_path.c convert/names/dwarf/source_path.h \
	convert/names/dwarf/split_unit.c convert/names/dwarf/split_unit.h \
	convert/names/elf/elf_file.c convert/names/elf/elf_file.h \
	convert/names/elf/elf_symbols.c convert/names/elf/elf_symbols.h \
	convert/names/elf/function_index.c convert/names/elf/function_index.h \
	convert/names/elf/links.c convert/names/elf/links.h \
	convert/names/elf/plt.c convert/names/elf/plt.h \
	convert/names/elf/relocations.c convert/names/elf/relocations.h \
	convert/names/elf/unpack.c convert/names/elf/unpack.h \
	convert/names/elf/vdso.c convert/names/elf/vdso.h \
	convert/names/go/go_module.c convert/names/go/go_module.h \
	convert/names/go/go_table.c convert/names/go/go_table.h \
	convert/names/search/download.c convert/names/search/download.h \
	convert/names/search/folder_index.c convert/names/search/folder_index.h \
	convert/names/search/proof.c convert/names/search/proof.h \
	convert/names/search/search.c convert/names/search/search.h \
	convert/names/symbols/image_symbols.c convert/names/symbols/image_symbols.h \
	convert/names/symbols/kernel_symbols.c convert/names/symbols/kernel_symbols.h \
	convert/names/symbols/name_cache.c convert/names/symbols/name_cache.h \
	convert/names/symbols/symbol_table.c convert/names/symbols/symbol_table.h \
	convert/resolve/double_coverage.c convert/resolve/double_coverage.h \
	convert/resolve/module.c convert/resolve/module.h \
	convert/resolve/resolver.c convert/resolve/resolver.h \
	convert/resolve/sample_stack.c convert/resolve/sample_stack.h \
	convert/resolve/sampled_thread.h \
	convert/resolve/scene.c convert/resolve/scene.h \
	convert/resolve/sites.c convert/resolve/sites.h \
	convert/resolve/stack_tree.c convert/resolve/stack_tree.h \
	convert/timeline/history.c convert/timeline/history.h \
	convert/timeline/program_name.c convert/timeline/program_name.h \
	convert/timeline/range_tree.c convert/timeline/range_tree.h \
	convert/timeline/replay.c convert/timeline/replay.h \
	convert/timeline/spaces.c convert/timeline/spaces.h \
	convert/timeline/timeline.c convert/timeline/timeline.h \
	convert/unwind/chain_walk.c \
	convert/unwind/generated_code.c convert/unwind/generated_code.h \
	convert/unwind/known_code.c convert/unwind/known_code.h \
	convert/unwind/machine.c convert/unwind/machine.h \
	convert/unwind/rule.c convert/unwind/rule.h \
	convert/unwind/stack_walk.c \
	convert/unwind/tables.c convert/unwind/tables.h \
	convert/unwind/unwind.h \
	convert/unwind/unwinder.c convert/unwind/unwinder.h \
	convert/unwind/cfi/expression.c convert/unwind/cfi/expression.h \
	convert/unwind/cfi/row.c convert/unwind/cfi/row.h \
	convert/unwind/cfi/table.c convert/unwind/cfi/table.h

## report/

rpt_SOURCES = report/main.c
rpt_LDADD = $(report_libs)
libreport_a_SOURCES = \
	report/aggregate/call_tree.c report/aggregate/call_tree.h \
	report/aggregate/field.c report/aggregate/field.h \
	report/aggregate/groups.c report/aggregate/groups.h \
	report/aggregate/inclusive.c report/aggregate/inclusive.h \
	report/annotate/disassemble.c report/annotate/disassemble.h \
	report/annotate/list_instructions.c \
	report/annotate/list_source.c \
	report/annotate/listing.c report/annotate/listing.h \
	report/annotate/md5.c report/annotate/md5.h \
	report/annotate/source.c report/annotate/source.h \
	report/annotate/spots.c report/annotate/spots.h \
	report/command/choose.c report/command/choose.h \
	report/command/oprofile.c report/command/oprofile.h \
	report/command/run.c report/command/run.h \
	report/command/settings.c report/command/settings.h \
	report/command/specification.c report/command/specification.h \
	report/diff/diff.c report/diff/diff.h \
	report/diff/gate.c report/diff/gate.h \
	report/diff/names.c report/diff/names.h \
	report/export/callgrind.c \
	report/export/deflater.c report/export/deflater.h \
	report/export/export.c report/export/export.h \
	report/export/firefox.c \
	report/export/folded.c \
	report/export/json_stream.c report/export/json_stream.h \
	report/export/names.c report/export/names.h \
	report/export/numbering.h \
	report/export/pprof.c \
	report/export/samples.c \
	report/export/speedscope.c \
	report/export/stack_tree.c report/export/stack_tree.h \
	report/export/tracks.c report/export/tracks.h \
	report/health/causes.c \
	report/health/health.c report/health/health.h \
	report/health/summary.c report/health/summary.h \
	report/health/warnings.c report/health/warnings.h \
	report/page/page.c report/page/page.h \
	report/page/rows.c report/page/rows.h \
	report/page/tables.c report/page/tables.h \
	report/page/template.h \
	report/print/csv.c \
	report/print/formats.h \
	report/print/guides.c report/print/guides.h \
	report/print/header.c report/print/header.h \
	report/print/json.c \
	report/print/number.c report/print/number.h \
	report/print/output.c report/print/output.h \
	report/print/quote.c report/print/quote.h \
	report/print/shorten.c report/print/shorten.h \
	report/print/table.c report/print/table.h \
	report/print/terminal.c report/print/terminal.h \
	report/print/text.c \
	report/select/filter.c report/select/filter.h \
	report/select/filter_match.c \
	report/select/inputs.c report/select/inputs.h \
	report/select/merge.c report/select/merge.h \
	report/select/no_match.c report/select/no_match.h \
	report/select/row_sums.c report/select/row_sums.h \
	report/select/scan.c report/select/scan.h \
	report/select/selection.c report/select/selection.h \
	report/select/sieve.c report/select/sieve.h \
	report/select/stack.c report/select/stack.h \
	report/view/annotate.c \
	report/view/callgraph.c \
	report/view/figures.c report/view/figures.h \
	report/view/flat.c \
	report/view/info.c \
	report/view/layout.c report/view/layout.h \
	report/view/tree.c \
	report/view/view.h

report_generated = report/export/pprof.pb-c.c report/export/pprof.pb-c.h report/page/template.c
nodist_libreport_a_SOURCES = $(report_generated)
CLEANFILES += $(report_generated)
EXTRA_DIST += report/export/pprof.proto

report/export/pprof.pb-c.c: report/export/pprof.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) -I$(top_srcdir) --c_out=. $(top_srcdir)/report/export/pprof.proto
report/export/pprof.pb-c.h: report/export/pprof.pb-c.c
	@test -f $@ || { rm -f report/export/pprof.pb-c.c && $(MAKE) $(AM_MAKEFLAGS) report/export/pprof.pb-c.c; }
# Automake would drop its own rule for an object that a rule here names literally.
pprof_object = report/export/pprof.$(OBJEXT)
$(pprof_object): report/export/pprof.pb-c.h

# Each module comes after those that it imports.
page_assets = \
	report/page/page.html \
	report/page/page.css \
	report/page/model/data.js \
	report/page/model/amounts.js \
	report/page/model/select.js \
	report/page/model/tracks.js \
	report/page/model/tree.js \
	report/page/model/search.js \
	report/page/model/boxes.js \
	report/page/model/state.js \
	report/page/model/model.js \
	report/page/model/change.js \
	report/page/ui/format.js \
	report/page/ui/dom.js \
	report/page/ui/palette.js \
	report/page/ui/list.js \
	report/page/ui/table.js \
	report/page/ui/amount_table.js \
	report/page/views/flame_paint.js \
	report/page/views/flame.js \
	report/page/views/track_graph.js \
	report/page/views/time_range.js \
	report/page/views/timeline.js \
	report/page/views/tree.js \
	report/page/views/functions.js \
	report/page/views/diff.js \
	report/page/views/health.js \
	report/page/views/controls.js \
	report/page/main.js
EXTRA_DIST += report/page/embed.sh $(page_assets)

report/page/template.c: report/page/embed.sh $(page_assets)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && (cd $(top_srcdir) && $(SHELL) report/page/embed.sh $(page_assets)) >$@.new && mv $@.new $@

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
	$(INSTALL_DATA) $(srcdir)/doc/*.md '$(DESTDIR)$(docdir)'
	tools='$(documented_tools)'; for tool in $$tools; do \
		name=`echo $$tool | $(SED) '$(transform)'`; \
		$(INSTALL_DATA) $$tool.bash "$(DESTDIR)$(bashcompletiondir)/$$name" && \
		$(INSTALL_DATA) $$tool.zsh "$(DESTDIR)$(zshcompletiondir)/_$$name" || exit; \
	done

uninstall-local:
	for page in $(srcdir)/doc/*.md; do rm -f "$(DESTDIR)$(docdir)/$${page##*/}"; done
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
test_tools += tests/describe tests/make-profile
scenarios += \
	tests/scenarios/always_on.sh \
	tests/scenarios/attach.sh \
	tests/scenarios/bundle.sh \
	tests/scenarios/containers.sh \
	tests/scenarios/conv.sh \
	tests/scenarios/count.sh \
	tests/scenarios/debug_files.sh \
	tests/scenarios/debuginfod.sh \
	tests/scenarios/events.sh \
	tests/scenarios/every_failure.sh \
	tests/scenarios/exports.sh \
	tests/scenarios/faults.sh \
	tests/scenarios/formats.sh \
	tests/scenarios/generated_code.sh \
	tests/scenarios/help.sh \
	tests/scenarios/java.sh \
	tests/scenarios/manual.sh \
	tests/scenarios/names.sh \
	tests/scenarios/page.sh \
	tests/scenarios/perf_data.sh \
	tests/scenarios/processes.sh \
	tests/scenarios/rec_overload.sh \
	tests/scenarios/rec_refusals.sh \
	tests/scenarios/rec_signals.sh \
	tests/scenarios/rec_targets.sh \
	tests/scenarios/report.sh \
	tests/scenarios/servers.sh \
	tests/scenarios/stacks.sh \
	tests/scenarios/symbolizer.sh \
	tests/scenarios/waiting.sh
endif

check_PROGRAMS = $(unit_tests) $(test_tools)
TESTS = $(unit_tests) $(scenarios)
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/.build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export RINGTAPE_BUILD='$(abs_builddir)' RINGTAPE_SOURCE='$(abs_srcdir)';

unit_sources = tests/unit/runner.c tests/unit/test.h

tests_unit_format_LDADD = $(format_libs) $(CHECK_LIBS)
tests_unit_format_SOURCES = $(unit_sources) \
	tests/unit/format/content_hash_test.c \
	tests/unit/format/framing_test.c \
	tests/unit/format/profile_tables_test.c \
	tests/unit/format/sample_delta_test.c \
	tests/unit/format/support_test.c

tests_unit_record_LDADD = $(record_libs) $(CHECK_LIBS)
tests_unit_record_SOURCES = $(unit_sources) \
	tests/unit/record/count_test.c \
	tests/unit/record/events_test.c \
	tests/unit/record/family_test.c \
	tests/unit/record/inbox_test.c \
	tests/unit/record/kallsyms_test.c \
	tests/unit/record/newcomers_test.c \
	tests/unit/record/pid_filter_test.c \
	tests/unit/record/plan_test.c \
	tests/unit/record/proc_test.c \
	tests/unit/record/pump_test.c \
	tests/unit/record/reduce_test.c \
	tests/unit/record/reduced_copy.h \
	tests/unit/record/root_path_test.c \
	tests/unit/record/settings_test.c \
	tests/unit/record/simulated_rings.h \
	tests/unit/record/writer_test.c

tests_unit_convert_LDADD = $(convert_libs) $(record_libs) $(CHECK_LIBS)
tests_unit_convert_SOURCES = $(unit_sources) \
	tests/unit/convert/bundle_test.c \
	tests/unit/convert/cfi_test.c \
	tests/unit/convert/conversion_test.c \
	tests/unit/convert/converted.c tests/unit/convert/converted.h \
	tests/unit/convert/damage_test.c \
	tests/unit/convert/history_property_test.c \
	tests/unit/convert/jit_data_test.c \
	tests/unit/convert/jit_test.c \
	tests/unit/convert/kernel_chain_test.c \
	tests/unit/convert/kernel_names_test.c \
	tests/unit/convert/limits_test.c \
	tests/unit/convert/made_tape.c tests/unit/convert/made_tape.h \
	tests/unit/convert/made_up_walk.h \
	tests/unit/convert/names_test.c \
	tests/unit/convert/parts_test.c \
	tests/unit/convert/perf_source_test.c \
	tests/unit/convert/unwind_test.c

tests_unit_report_LDADD = $(report_libs) $(CHECK_LIBS)
tests_unit_report_SOURCES = $(unit_sources) \
	tests/tools/write_profile.c tests/tools/write_profile.h \
	tests/unit/report/annotate_test.c \
	tests/unit/report/command_test.c \
	tests/unit/report/diff_test.c \
	tests/unit/report/filter_test.c \
	tests/unit/report/health_test.c \
	tests/unit/report/made_up.c tests/unit/report/made_up.h \
	tests/unit/report/page_rows_test.c \
	tests/unit/report/print_test.c \
	tests/unit/report/select_test.c \
	tests/unit/report/tree_test.c \
	tests/unit/report/views_test.c

tests_describe_SOURCES = tests/tools/describe.c
tests_describe_LDADD = $(convert_libs)
tests_make_profile_SOURCES = tests/tools/make_profile.c \
	tests/tools/write_profile.c tests/tools/write_profile.h
tests_make_profile_LDADD = $(format_libs)

# The benchmarks build these.
EXTRA_PROGRAMS = tests/make-tape tests/many-cpus tests/slowdown
CLEANFILES += $(EXTRA_PROGRAMS)
tests_make_tape_SOURCES = tests/bench/make_tape.c tests/unit/convert/made_tape.c
tests_make_tape_LDADD = $(format_libs)
tests_many_cpus_SOURCES = tests/bench/many_cpus.c
tests_many_cpus_LDADD = $(record_libs)
tests_slowdown_SOURCES = tests/bench/slowdown.c
tests_slowdown_LDADD = $(format_libs)

EXTRA_DIST += tests/bench tests/fuzz tests/guests tests/samples tests/scenarios tests/workloads \
	tests/demo.sh tests/soak.sh
# One by one, to leave out node_modules.
EXTRA_DIST += \
	tests/page/.npmrc \
	tests/page/browser.js \
	tests/page/driver.js \
	tests/page/eslint.config.js \
	tests/page/large.awk \
	tests/page/lint.sh \
	tests/page/package-lock.json \
	tests/page/package.json \
	tests/page/page.test.js \
	tests/page/server.awk \
	tests/page/speedscope.js \
	tests/page/timing.js \
	tests/page/tsconfig.json

# Automake packs a folder together with what was built in it.
dist-hook:
	find '$(distdir)/tests' \( -name '*.log' -o -name '*.trs' -o -name '*.$(OBJEXT)' -o -name .deps \
		-o -name .dirstamp \) -prune -exec rm -r -f {} +

.PHONY: print-lint-flags
print-lint-flags:
	@echo -std=gnu11 -I$(abs_builddir) -I$(abs_srcdir) $(AM_CPPFLAGS) $(JVMTI_CFLAGS)
