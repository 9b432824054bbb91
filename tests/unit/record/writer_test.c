#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/chunk.h"
#include "format/sample_delta.h"
#include "format/support/file.h"
#include "format/support/units.h"
#include "record/output/writer.h"
#include "tests/unit/test.h"

static const struct console console = {"rec", .quiet = true};
static const struct tape_header header = {.host = "host"};
static const struct tape_snapshot snapshot = {
    .processes = {&(struct tape_process){.pid = 1, .name = "init"}, 1}};

/* Stands in for the pump. Each record holds its number, and noise that does not compress. */
struct feeder {
    struct writer *writer;
    struct tape_totals totals;
    uint64_t seed, samples, side_band;
    struct writer_summary summary;
};

static void enter_new_folder(void)
{
    char name[] = "writer-XXXXXX";

    ck_assert(mkdtemp(name) && chdir(name) == 0);
}

static struct feeder start(struct output_settings settings)
{
    struct feeder feeder = {.totals.time_ns = NS_PER_S};

    ASSERT_OK(feeder.writer = writer_open(&settings, &console, &err));
    ASSERT_OK(writer_start(feeder.writer, &header, &err));
    writer_snapshot(feeder.writer, &snapshot);
    return feeder;
}

static bool offer(struct feeder *feeder, enum tape_kind kind)
{
    enum { WORDS = 16 };
    uint64_t *words = writer_reserve(feeder->writer, kind, WORDS * sizeof *words);
    bool sample = kind == TAPE_SAMPLES;
    struct perf_event_header start = {sample ? PERF_RECORD_SAMPLE : PERF_RECORD_COMM, 0,
                                      WORDS * sizeof *words};

    if (!words)
        return false;
    memcpy(words, &start, sizeof start);
    words[1] = sample ? feeder->samples++ : feeder->side_band++;
    words[2] = feeder->side_band;
    for (size_t i = 3; i < WORDS; i++)
        words[i] = random_u64(&feeder->seed);
    writer_commit(feeder->writer, kind, feeder->totals.time_ns);
    return true;
}

static void wait_for_event(const struct feeder *feeder)
{
    ck_assert_int_eq(poll(&(struct pollfd){writer_event_fd(feeder->writer), POLLIN}, 1, 60000), 1);
}

/* One made-up second, in which one more sample is lost. */
static void feed_second(struct feeder *feeder, unsigned samples)
{
    ck_assert(offer(feeder, TAPE_SIDE_BAND));
    for (unsigned i = 0; i < samples; i++)
        if (!offer(feeder, TAPE_SAMPLES))
            ck_abort_msg("the queue is full");
    feeder->totals.time_ns += NS_PER_S;
    feeder->totals.samples_lost++;
    writer_totals(feeder->writer, &feeder->totals);
}

static void wait_for(const struct feeder *feeder, enum writer_request wanted)
{
    for (enum writer_request request; (request = writer_poll(feeder->writer)) != wanted;) {
        ck_assert_int_eq(request, WRITER_GO_ON);
        wait_for_event(feeder);
    }
}

static void cut(struct feeder *feeder)
{
    writer_request_file(feeder->writer);
    wait_for(feeder, WRITER_CUT);
    ck_assert(offer(feeder, TAPE_SIDE_BAND));
    writer_cut(feeder->writer, &snapshot, &feeder->totals, &header);
}

static bool try_finish(struct feeder *feeder, struct error *err)
{
    bool ok = writer_finish(feeder->writer, &feeder->totals, &feeder->summary, err);

    writer_free(feeder->writer);
    return ok;
}

static void finish(struct feeder *feeder)
{
    ASSERT_OK(try_finish(feeder, &err));
}

/* What a file holds. Numbers are those of the feeder. */
struct content {
    uint64_t bytes, samples, first_sample, first_side_band, side_band_end;
    uint64_t kept, lost, kept_from_ns; /* by the closing totals */
    unsigned copies[TAPE_KIND_END], distinct[TAPE_KIND_END], closed_segments;
    char bundles[16]; /* the first byte of each */
};

static void read_records(const struct chunk *chunk, struct bytes payload, struct content *content)
{
    struct sample_decoder *decoder = sample_decoder_new();
    struct cursor records = cursor_over(payload);
    struct kernel_record record;
    uint64_t samples_before = content->samples;

    while (sample_decoder_next(decoder, &records, &record)) {
        uint64_t number = word_at(record.body, 0);

        if (record.type != PERF_RECORD_SAMPLE) {
            content->first_side_band = MIN(content->first_side_band, number);
            content->side_band_end = MAX(content->side_band_end, number + 1);
            continue;
        }
        if (!content->samples)
            content->first_sample = number;
        if (number != content->first_sample + content->samples++)
            ck_abort_msg("a sample is missing or doubled");
        if (word_at(record.body, 1) > content->side_band_end)
            ck_abort_msg("a sample came before its side-band");
    }
    ck_assert(!records.failed);
    ck_assert_uint_eq(chunk->header.count, content->samples - samples_before);
    sample_decoder_free(decoder);
}

static void read_totals(struct bytes payload, struct content *content)
{
    struct tape_totals totals = {0};
    size_t budget = MIB;

    ASSERT_OK(wire_decode(&tape_totals_schema, payload, &totals, &budget, &err));
    if (totals.closed) {
        content->closed_segments++;
        content->kept += totals.samples_kept;
        content->lost += totals.samples_lost;
        content->kept_from_ns = MAX(content->kept_from_ns, totals.kept_from_ns);
    }
    wire_free(&tape_totals_schema, &totals);
}

static bool is_repeat(const struct chunk_index *index, const struct chunk *chunk)
{
    for (const struct chunk *other = index->chunks.items; other < chunk; other++)
        if (other->header.recording == chunk->header.recording &&
            other->header.segment == chunk->header.segment &&
            other->header.kind == chunk->header.kind &&
            other->header.sequence == chunk->header.sequence)
            return true;
    return false;
}

static struct content read_tape(const char *path)
{
    struct content content = {.first_side_band = UINT64_MAX};
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct chunk_index index;
    struct bytes payload;
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    ASSERT_OK(chunk_index_read(fd, &index, &err));
    ck_assert_uint_eq(index.damaged_bytes, 0);
    content.bytes = index.file_bytes;
    array_each (chunk, &index.chunks) {
        unsigned kind = chunk->header.kind;

        ck_assert(chunk->offset || kind == TAPE_HEADER);
        content.copies[kind]++;
        if (is_repeat(&index, chunk))
            continue;
        ASSERT_OK(chunk_unpack(unpacker, fd, chunk, &payload, &err));
        if (kind == TAPE_SAMPLES || kind == TAPE_SIDE_BAND)
            read_records(chunk, payload, &content);
        if (kind == TAPE_TOTALS)
            read_totals(payload, &content);
        if (kind == TAPE_BUNDLE && content.distinct[kind] + 1 < sizeof content.bundles)
            content.bundles[content.distinct[kind]] = (char)payload.data[0];
        content.distinct[kind]++;
    }
    chunk_index_free(&index);
    chunk_unpacker_free(unpacker);
    close(fd);
    return content;
}

enum { MAX_FILES = 32 };

/* Oldest first. */
static size_t read_dated_tapes(struct content contents[MAX_FILES])
{
    glob_t found = {0};

    glob("data-*Z*.zst", 0, NULL, &found);

    size_t count = found.gl_pathc;

    ck_assert_uint_le(count, MAX_FILES);
    for (size_t i = 0; i < count; i++)
        contents[i] = read_tape(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static bool put_bundle(const struct feeder *feeder, uint32_t group, struct bytes payload)
{
    struct chunk_header framing = {CHUNK_FORMAT_TAPE, TAPE_BUNDLE,
                                   writer_recording_id(feeder->writer), .sequence = group};
    struct chunk_packer *packer = chunk_packer_new(1);
    struct buffer chunk = {0};

    chunk_pack(packer, &framing, payload, &chunk);

    bool ok = writer_bundle(feeder->writer, group, buffer_bytes(&chunk));

    chunk_packer_free(packer);
    buffer_free(&chunk);
    return ok;
}

static void add_bundle(const struct feeder *feeder, uint32_t group, const char *text)
{
    ck_assert(put_bundle(feeder, group, (struct bytes){(const uint8_t *)text, 1}));
}

TEST(every_sample_is_written_once_and_what_names_it_twice)
{
    enter_new_folder();

    struct feeder feeder = start((struct output_settings){0});

    for (unsigned i = 0; i < 3; i++)
        feed_second(&feeder, 20000);
    finish(&feeder);

    struct content tape = read_tape("data.zst");

    ck_assert_uint_eq(tape.samples, 60000);
    ck_assert_uint_eq(tape.kept, 60000);
    ck_assert_uint_eq(feeder.summary.samples, 60000);
    ck_assert_uint_eq(feeder.summary.bytes, tape.bytes);
    ck_assert_uint_eq(tape.copies[TAPE_SAMPLES], tape.distinct[TAPE_SAMPLES]);
    ck_assert_uint_eq(tape.copies[TAPE_HEADER], 2);
    ck_assert_uint_eq(tape.copies[TAPE_SNAPSHOT], 2);
    ck_assert_uint_eq(tape.copies[TAPE_SIDE_BAND], 6);
    ck_assert_uint_eq(tape.copies[TAPE_TOTALS], 3 + 2);
}

static void record_samples(struct output_settings settings, unsigned samples)
{
    struct feeder feeder = start(settings);

    feed_second(&feeder, samples);
    finish(&feeder);
}

TEST(an_existing_tape_moves_aside_only_once_the_run_starts)
{
    struct writer *writer;

    enter_new_folder();
    record_samples((struct output_settings){0}, 1);
    ASSERT_OK(writer = writer_open(&(struct output_settings){0}, &console, &err));
    writer_free(writer);
    ck_assert_uint_eq(read_tape("data.zst").samples, 1);
    ck_assert_int_ne(access("data.zst.old", F_OK), 0);

    record_samples((struct output_settings){0}, 2);
    ck_assert_uint_eq(read_tape("data.zst").samples, 2);
    ck_assert_uint_eq(read_tape("data.zst.old").samples, 1);
}

TEST(a_session_folder_is_left_only_by_a_run_that_started)
{
    struct output_settings settings = {.session_dir = "a/b/"};
    struct writer *writer;

    enter_new_folder();
    ASSERT_OK(writer = writer_open(&settings, &console, &err));
    writer_free(writer);
    ck_assert_int_ne(access("a", F_OK), 0);
    record_samples(settings, 3);
    ck_assert_uint_eq(read_tape("a/b/data.zst").samples, 3);
}

static const struct {
    struct output_settings settings;
    const char *message;
} refusals[] = {
    {{.rotate_ns = NS_PER_S, .keep_last_ns = NS_PER_S}, "choose one"},
    {{.rotate_ns = NS_PER_S, .append = true}, "--append"},
    {{.rotate_ns = NS_PER_S, .path = "/dev/null"}, "--rotate writes files"},
    {{.rotate_ns = NS_PER_S, .path = "absent/data.zst"}, "No such file"},
    {{.rotate_ns = 1}, "at least"},
    {{.keep_files = 2}, "needs --rotate"},
    {{.max_bytes = 100}, "at least 8"},
    {{.path = "."}, "Is a directory"},
    {{.path = "/dev/ptmx"}, "terminal"},
};

TEST_EACH(outputs_that_cannot_work_are_refused_before_the_run, COUNT_OF(refusals))
{
    ASSERT_FAILS(writer_open(&refusals[_i].settings, &console, &err), refusals[_i].message);
}

TEST(rotated_files_share_out_samples_and_totals_and_repeat_what_names_them)
{
    struct content tapes[MAX_FILES];

    enter_new_folder();

    struct feeder feeder = start((struct output_settings){.rotate_ns = 3600 * NS_PER_S});

    add_bundle(&feeder, 0, "k");
    add_bundle(&feeder, 1, "a");
    add_bundle(&feeder, 2, "b");
    feed_second(&feeder, 10);
    cut(&feeder);
    writer_bundle_forget(feeder.writer, 0);
    writer_bundle_forget(feeder.writer, 1);
    feed_second(&feeder, 20);
    feed_second(&feeder, 20);
    cut(&feeder);
    writer_bundle_forget(feeder.writer, 2);
    add_bundle(&feeder, 3, "c");
    feed_second(&feeder, 30);
    cut(&feeder);
    finish(&feeder);

    ck_assert_uint_eq(read_dated_tapes(tapes), 4);
    ck_assert_uint_eq(tapes[1].first_sample, 10);
    ck_assert_uint_eq(tapes[1].kept, 40);
    ck_assert_uint_eq(tapes[1].lost, 2);
    ck_assert_uint_eq(tapes[2].first_sample, 50);
    ck_assert_uint_eq(tapes[2].samples, 30);
    /* Records from the snapshot's time and the second before are on both sides, and none older. */
    ck_assert_uint_eq(tapes[2].first_side_band, tapes[1].side_band_end - 2);
    ck_assert_uint_eq(tapes[1].distinct[TAPE_SNAPSHOT], 2);
    ck_assert_str_eq(tapes[1].bundles, "kab");
    ck_assert_str_eq(tapes[2].bundles, "kbc");
    ck_assert_str_eq(tapes[3].bundles, "kc");
}

TEST(keep_files_deletes_the_oldest_of_its_own_name_from_any_run)
{
    struct output_settings settings = {.rotate_ns = 3600 * NS_PER_S};
    struct content tapes[MAX_FILES];

    enter_new_folder();
    record_samples((struct output_settings){.path = "data-mine.zst"}, 1);
    record_samples(settings, 1);
    settings.keep_files = 2;

    struct feeder feeder = start(settings);

    for (unsigned i = 0; i < 3; i++) {
        cut(&feeder);
        feed_second(&feeder, 10);
    }
    finish(&feeder);
    ck_assert_uint_eq(read_dated_tapes(tapes), 2);
    ck_assert_uint_eq(tapes[0].first_sample, 10);
    ck_assert_uint_eq(tapes[1].first_sample, 20);
    ck_assert_int_eq(access("data-mine.zst", F_OK), 0);
}

TEST(rotation_stays_within_max_size_and_keeps_the_newest)
{
    struct content tapes[MAX_FILES];
    uint64_t bytes = 0;

    enter_new_folder();

    struct feeder feeder =
        start((struct output_settings){.rotate_ns = 3600 * NS_PER_S, .max_bytes = 256 * KIB});

    for (unsigned i = 0; i < 20; i++) {
        feed_second(&feeder, 400);
        wait_for(&feeder, WRITER_CUT);
        writer_cut(feeder.writer, &snapshot, &feeder.totals, &header);
    }
    feed_second(&feeder, 1);
    finish(&feeder);

    size_t count = read_dated_tapes(tapes);

    for (size_t i = 0; i < count; i++)
        bytes += tapes[i].bytes;
    ck_assert_uint_le(bytes, 256 * KIB);
    ck_assert_uint_gt(bytes, 200 * KIB);
    ck_assert_uint_eq(tapes[count - 1].first_sample, 8000);
}

TEST_EACH(a_tape_never_exceeds_max_size_and_counts_what_did_not_fit, 20)
{
    uint64_t seed = (uint64_t)_i, max_bytes = 8 * KIB + random_below(&seed, 100 * KIB);

    enter_new_folder();

    struct feeder feeder = start((struct output_settings){.max_bytes = max_bytes});

    while (feeder.samples < 2000)
        feed_second(&feeder, (unsigned)random_below(&seed, 300));
    wait_for(&feeder, WRITER_FULL);
    writer_snapshot(feeder.writer, &snapshot);
    finish(&feeder);

    struct content tape = read_tape("data.zst");

    ck_assert_uint_le(tape.bytes, max_bytes);
    ck_assert_uint_gt(tape.bytes, max_bytes / 3);
    ck_assert_uint_eq(tape.kept, tape.samples);
    ck_assert_uint_eq(tape.kept + tape.lost, feeder.samples + feeder.totals.samples_lost);
}

TEST(the_bundle_gets_only_its_share_of_max_size)
{
    uint64_t seed = 1, noise[5000];

    for (size_t i = 0; i < COUNT_OF(noise); i++)
        noise[i] = random_u64(&seed);
    enter_new_folder();

    struct feeder feeder = start((struct output_settings){.max_bytes = 128 * KIB});
    struct bytes payload = {(const uint8_t *)noise, sizeof noise};

    ck_assert(put_bundle(&feeder, 1, payload));
    ck_assert_uint_lt(writer_bundle_room(feeder.writer), sizeof noise);
    ck_assert(!put_bundle(&feeder, 2, payload));
    finish(&feeder);
}

TEST(a_flight_recorder_keeps_the_last_seconds_and_counts_only_those)
{
    struct content saved[MAX_FILES];

    enter_new_folder();

    struct feeder feeder = start((struct output_settings){.keep_last_ns = 30 * NS_PER_S});

    add_bundle(&feeder, 1, "a");
    add_bundle(&feeder, 2, "b");
    for (unsigned second = 1; second <= 100; second++) {
        feed_second(&feeder, 10);
        if (second == 45)
            writer_bundle_forget(feeder.writer, 1);
        if (second == 50 || second == 60 || second == 90)
            cut(&feeder);
    }
    ck_assert_int_ne(access("data.zst", F_OK), 0);
    finish(&feeder);

    struct content last = read_tape("data.zst");

    ck_assert_uint_eq(read_dated_tapes(saved), 3);
    ck_assert_uint_eq(saved[1].first_sample, 300);
    ck_assert_uint_eq(saved[1].samples, 300);
    ck_assert_uint_eq(saved[1].first_side_band, 0);
    ck_assert_str_eq(saved[1].bundles, "ab");
    ck_assert_uint_eq(last.first_sample, 700);
    ck_assert_uint_eq(last.samples, 300);
    ck_assert_uint_eq(last.kept, 300);
    ck_assert_uint_eq(last.lost, 30);
    ck_assert_uint_eq(last.kept_from_ns, 71 * NS_PER_S);
    ck_assert_uint_eq(last.closed_segments, 2);
    ck_assert_str_eq(last.bundles, "b");
    ck_assert_uint_eq(feeder.summary.samples, 300);
}

TEST(a_file_size_limit_fails_the_run_and_leaves_whole_chunks)
{
    enter_new_folder();
    signal(SIGXFSZ, SIG_IGN);

    struct rlimit before;

    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, before.rlim_max});

    struct feeder feeder = start((struct output_settings){0});

    for (unsigned i = 0; i < 20; i++)
        feed_second(&feeder, 1000);
    wait_for(&feeder, WRITER_FAILED);
    ASSERT_FAILS(try_finish(&feeder, &err), "ulimit -f");
    ck_assert_uint_gt(feeder.summary.samples, 0);
    ck_assert_uint_eq(read_tape("data.zst").samples, feeder.summary.samples);
}

/* Fills the queue behind a pipe that no one reads, and returns the pipe. */
static int stall(struct feeder *feeder)
{
    enter_new_folder();
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);

    int fd = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    *feeder = start((struct output_settings){.path = "pipe"});
    while (offer(feeder, TAPE_SAMPLES) && feeder->samples < 1000000)
        continue;
    ck_assert_uint_lt(feeder->samples * 128, 64 * MIB);
    return fd;
}

TEST(a_stalled_output_refuses_samples_but_not_side_band_until_it_moves)
{
    struct feeder feeder;
    int fd = stall(&feeder);
    char data[1 << 16];

    ck_assert(offer(&feeder, TAPE_SIDE_BAND));
    while (writer_poll(feeder.writer) == WRITER_GO_ON && !offer(&feeder, TAPE_SAMPLES)) {
        struct pollfd fds[] = {{fd, POLLIN}, {writer_event_fd(feeder.writer), POLLIN}};

        while (poll(fds, 2, 60000) > 0 && !fds[1].revents)
            ck_assert_int_gt(read(fd, data, sizeof data), 0);
    }
    signal(SIGPIPE, SIG_IGN);
    close(fd);
    ASSERT_FAILS(try_finish(&feeder, &err), "Broken pipe");
}

static void *copy_pipe_to_tape(void *pipe_fd)
{
    int in = *(int *)pipe_fd, out = open("data.zst", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    char data[1 << 16];

    fcntl(in, F_SETFL, 0);
    for (ssize_t size; (size = read(in, data, sizeof data)) > 0;)
        write_all(out, data, (size_t)size);
    close(out);
    return NULL;
}

TEST(a_backlog_that_several_threads_pack_is_written_whole_and_in_order)
{
    struct feeder feeder;
    int fd = stall(&feeder);
    pthread_t copier;

    pthread_create(&copier, NULL, copy_pipe_to_tape, &fd);
    finish(&feeder);
    pthread_join(copier, NULL);

    struct content tape = read_tape("data.zst");

    ck_assert_uint_eq(tape.samples, feeder.samples);
    ck_assert_uint_eq(tape.kept, feeder.samples);
}

TEST(a_second_signal_gives_up_on_a_stalled_output)
{
    struct feeder feeder;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    stall(&feeder);
    writer_stop(feeder.writer, signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), true);
    ck_assert(offer(&feeder, TAPE_SAMPLES));
    raise(SIGTERM);
    ASSERT_FAILS(try_finish(&feeder, &err), "second signal");
}
