#include "record/bundle/binary/copy_queue.h"

#include "tests/unit/test.h"

enum { FILE_COUNT = 4, PLACE_BYTES = 0x1000 };

static void sample_file(struct sampled_addresses *samples, uint64_t id, int count)
{
    while (count--)
        sampled_addresses_put(samples, &(struct kernel_sample){.ip = id * PLACE_BYTES + 16});
}

TEST(sampled_files_come_first_and_the_hottest_names_first_of_those)
{
    static struct inode_span spans[FILE_COUNT + 1];
    struct sampled_addresses *samples = sampled_addresses_new();
    struct copy_queue queue = {0};
    struct buffer order = {0};

    for (uint32_t id = 1; id <= FILE_COUNT; id++) {
        copy_queue_add(&queue, (struct queued_copy){{.about.id = id, .file.status.size = 100 - id},
                                                    &spans[id]});
        copy_queue_see(&queue, &spans[id],
                       &(struct tape_mapping){(uint64_t)id * PLACE_BYTES, PLACE_BYTES});
    }
    sample_file(samples, 2, 5);
    sample_file(samples, 3, 9);
    while (queue.list.count) {
        struct queued_copy *next = copy_queue_next(&queue, samples);

        buffer_printf(&order, "%s%u ", next->copy.has_names_done ? "rules" : "names",
                      next->copy.about.id);
        if (next->copy.has_names_done)
            copy_queue_take(&queue, next);
        else
            next->copy.has_names_done = true;
    }
    ck_assert_str_eq(buffer_string(&order),
                     "names3 names2 rules3 rules2 names4 names1 rules4 rules1 ");
    buffer_free(&order);
    copy_queue_free(&queue);
    free(samples);
}
