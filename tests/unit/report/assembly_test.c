#include <elf.h>
#include <stdio.h>

#include "report/view/annotate/arrows.h"
#include "tests/unit/report/made_up.h"

enum { START = 0x1000 };

/* A loop within a test. Only the loop's jump has samples. */
static struct made_up *looping_profile(uint32_t machine, struct bytes code, uint64_t hot_address)
{
    struct made_up *made_up = made_up_new();
    char *frame = string_printf("work@work.c:3#%lx", (unsigned long)hot_address);

    enter_empty_folder();

    FILE *file = fopen("work.c", "w");

    ck_assert(file && fputs("int work(int n)\n\tif (n)\n\t\twhile (--n);\n}\n", file) >= 0 &&
              fclose(file) == 0);
    made_up_samples(made_up, 5, frame);
    made_up->profile.images.items[1].machine = machine;

    struct profile_function *work = made_up_function(made_up, "work");

    work->file = 1;
    work->address = START;
    work->size = code.size;
    buffer_put(&work->code, code.data, code.size);
    free(frame);
    return made_up;
}

static void add_run(struct made_up *made_up, uint32_t bytes, uint32_t file, uint32_t line)
{
    u32_array *numbers = &made_up_function(made_up, "work")->code_lines;

    array_push(numbers, bytes);
    array_push(numbers, file);
    array_push(numbers, line);
}

static struct made_up *looping_x86(void)
{
    static const uint8_t code[] = {0x85, 0xff, 0x74, 0x04, 0xff, 0xcf, 0x75, 0xfc, 0xc3};
    struct made_up *made_up = looping_profile(EM_X86_64, (struct bytes){code, sizeof code}, 0x1006);

    add_run(made_up, 4, 1, 2);
    add_run(made_up, 4, 1, 3);
    return made_up;
}

TEST(instructions_stand_under_their_lines_with_arrows)
{
#ifndef HAVE_CAPSTONE
    SKIP("this build has no capstone");
#endif
    struct made_up *made_up = looping_x86();

    add_run(made_up, 1, 1, 4);
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(run_rpt("--annotate work --assembly -n").out,
                     "work in server: 100.00%, 100.00% with callees (work.c)\n"
                     "                            2      if (n)\n"
                     "                         1000        testl   %edi, %edi\n"
                     "                         1002  ,--   je      0x1008\n"
                     "                            3  |   while (--n);\n"
                     "                         1004  |,>   decl    %edi\n"
                     "      5   100.00      5  1006  |`-   jne     0x1004\n"
                     "                            4  |   }\n"
                     "                         1008  `->   retq\n");

    json_t *report = rpt_json("--annotate work --assembly");
    json_t *rows = json_at(report, "rows"), *jump = json_array_get(rows, json_array_size(rows) - 4);

    ck_assert_str_eq(json_string_value(json_at(jump, "text")), "je      0x1008");
    ck_assert_str_eq(json_string_value(json_at(jump, "target")), "0x1008");
    ck_assert_int_eq(json_integer_value(json_at(jump, "line")), 2);
}

TEST(code_past_the_line_table_stands_under_no_line)
{
#ifndef HAVE_CAPSTONE
    SKIP("this build has no capstone");
#endif
    made_up_write(looping_x86(), "a.profile");
    ASSERT_CONTAINS(rpt_rows("--annotate work --assembly"), "jne 0x1004|? ||1008 `-> retq");
}

TEST(the_lines_of_code_follow_their_file_through_a_merge)
{
#ifndef HAVE_CAPSTONE
    SKIP("this build has no capstone");
#endif
    struct made_up *other = made_up_new();

    made_up_write(looping_x86(), "b.profile");
    made_up_samples(other, 1, "other@other.c:1");
    made_up_write(other, "a.profile");
    ASSERT_CONTAINS(rpt_rows("--annotate work --assembly a.profile b.profile"), "2 if (n)|1000 ");
}

TEST(a_profile_whose_code_lines_name_no_file_is_refused)
{
    struct made_up *made_up = looping_x86();
    struct error err;

    add_run(made_up, 1, 2, 4);
    ck_assert(!profile_validate(&made_up->profile, &err));
    made_up_function(made_up, "work")->code_lines.count -= 2;
    ck_assert(!profile_validate(&made_up->profile, &err));
    made_up_function(made_up, "work")->code_lines.count--;
    ck_assert(profile_validate(&made_up->profile, &err));
    made_up_write(made_up, "a.profile");
}

TEST(arm64_branches_have_arrows_and_calls_have_none)
{
#ifndef HAVE_CAPSTONE
    SKIP("this build has no capstone");
#endif
    /* cbz to the end, a call of its own start, b.ne to that call, and ret. */
    static const uint32_t code[] = {0x34000060, 0x97ffffff, 0x54ffffe1, 0xd65f03c0};

    made_up_write(
        looping_profile(EM_AARCH64, (struct bytes){(const uint8_t *)code, sizeof code}, 0x1008),
        "a.profile");

    const char *rows = rpt_rows("--annotate work --assembly");

    ASSERT_CONTAINS(rows, "1000 ,-- cbz w0, #0x100c|1004 |,> bl #0x1000 <work>|");
    ASSERT_CONTAINS(rows, "1008 |`- b.ne #0x1004 // work.c:3|100c `-> ret");
}

static char *drawing_of(const struct arrows *arrows, size_t row)
{
    struct buffer text = {0};

    arrows_put(arrows, row, &text);
    return buffer_take_string(&text);
}

/* Whether a lane turns off at both rows, and runs between them without an end. */
static bool are_joined(const string_array *rows, size_t lanes, size_t top, size_t bottom)
{
    for (size_t lane = 0; lane < lanes; lane++) {
        bool joined =
            strchr(",+", rows->items[top][lane]) && strchr("`+", rows->items[bottom][lane]);

        for (size_t row = top + 1; row < bottom; row++)
            joined &= strchr("|+", rows->items[row][lane]) != NULL;
        if (joined)
            return true;
    }
    return false;
}

TEST_EACH(every_jump_has_a_line_to_its_target_or_shows_its_direction, 20)
{
    enum { COUNT = 400 };
    instruction_array instructions = {0};
    string_array rows = {0};
    struct arrows arrows;
    size_t drawn = 0;

    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t random = hash_pair(i, (uint64_t)_i), reach = random % 7 ? 20 : COUNT;

        array_push(&instructions,
                   (struct instruction){START + i, 1, NULL,
                                        START + i + (random >> 8) % reach - reach / 2,
                                        (random >> 32) % 5 == 0});
    }
    arrows_init(&arrows, &instructions, false);
    for (size_t i = 0; i < COUNT; i++)
        array_push(&rows, drawing_of(&arrows, i));
    for (size_t from = 0; from < COUNT; from++) {
        size_t to = jump_target(&instructions, &instructions.items[from]);
        char head = rows.items[from][arrows.lanes];

        if (to == COUNT) {
            ck_assert(head == ' ' || head == '>');
        } else if (head == '-') {
            ck_assert(are_joined(&rows, arrows.lanes, MIN(from, to), MAX(from, to)));
            ck_assert_int_eq(rows.items[to][arrows.lanes], '>');
            drawn++;
        } else {
            ck_assert(head == '>' || head == (to > from ? 'v' : '^'));
        }
    }
    ck_assert_uint_gt(drawn, COUNT / 20);
    string_array_free(&rows);
    arrows_free(&arrows);
    instructions_free(&instructions);
}
