#include "report/terminal/place.h"

#include <unistd.h>

#include "format/support/text.h"
#include "report/writer/export/export.h"

const struct screen_traits screen_traits[SCREEN_END] = {
    [SCREEN_FUNCTIONS] = {"Functions", '1', "--symbols", &symbols_view},
    [SCREEN_LINES] = {"Lines", '1', "--lines", &lines_view, .needs_lines = true},
    [SCREEN_ADDRESSES] = {"Addresses", '1', "--details", &details_view, .needs_lines = true},
    [SCREEN_IMAGES] = {"Images", '1', "--images", &images_view},
    [SCREEN_TREE] = {"Tree", '2', "--tree", &tree_view},
    [SCREEN_BOTTOM_UP] = {"Bottom-up", '3', "--tree --invert", &tree_view},
    [SCREEN_CALLERS] = {"Callers", '4', "--callgraph", &callgraph_view},
    [SCREEN_FLAME] = {"Flame", '5', "--export svg", &svg_writer.view},
    [SCREEN_THREADS] = {"Threads", '6', "--threads"},
    [SCREEN_PROCESSES] = {"Processes", '6', "--processes"},
    [SCREEN_CPUS] = {"CPUs", '6', "--cpus"},
    [SCREEN_CGROUPS] = {"Cgroups", '6', "--cgroups"},
    [SCREEN_HOSTS] = {"Hosts", '6', "--hosts"},
    [SCREEN_WAITS] = {"Waits", '7', "--waits", .of_waits = true},
    [SCREEN_WAKERS] = {"Wakers", '7', "--wakers", .of_waits = true},
    [SCREEN_HEALTH] = {"Health", '8', "--info", &info_view, .without_diff = true},
    [SCREEN_TIMELINE] = {"Timeline", '9', "--timeline", .without_diff = true},
    [SCREEN_CORES] = {"Cores", '9', "--cores", .without_diff = true},
    [SCREEN_OUTLIERS] = {"Outliers", '9', "--outliers", .without_diff = true},
    [SCREEN_SOURCE] = {"Source", 0, "--annotate", &annotate_view, .needs_lines = true,
                       .without_diff = true},
};

static const struct {
    const char *option, *specification;
} narrowing_traits[NARROW_END] = {
    [NARROW_TID] = {"tid", "tid:"},
    [NARROW_PID] = {"pid", "tgid:"},
    [NARROW_COMM] = {"comm"},
    [NARROW_CPU] = {"cpu", "cpu:"},
    [NARROW_CGROUP] = {"cgroup"},
    [NARROW_HOST] = {"host"},
    [NARROW_IMAGE] = {"image", "image:"},
    [NARROW_FOCUS] = {"focus"},
    [NARROW_AND_FOCUS... NARROW_LAST_AND_FOCUS] = {"and-focus"},
    [NARROW_IGNORE] = {"ignore"},
    [NARROW_EVENT] = {"event", "event:"},
};

enum screen_kind screen_for_view(const struct view *view, bool inverted)
{
    enum screen_kind kind = 0;

    if (view == &tree_view && inverted)
        return SCREEN_BOTTOM_UP;
    while (kind < SCREEN_END && screen_traits[kind].view != view &&
           !same_string(screen_traits[kind].options + strlen("--"), view->name))
        kind++;
    return kind;
}

struct command {
    const struct place *place;
    const struct command_base *base;
    bool for_loading, shared;
    string_array *words;
};

static void add_option(const struct command *command, const char *name, const char *value)
{
    /* Joined to its option, a value is never taken for anything else. */
    bool is_joined =
        value && (command->for_loading || *value == '-' ||
                  (same_string(name, "annotate") &&
                   (strchr(value, ':') || strchr(value, '.') || !access(value, F_OK))));

    array_push(command->words,
               is_joined ? string_printf("--%s=%s", name, value) : string_printf("--%s", name));
    if (value && !is_joined)
        array_push(command->words, string_copy(value));
}

static bool is_replaced(const struct place *place, enum narrowing narrowing)
{
    return (narrowing < NARROW_AND_FOCUS || narrowing > NARROW_IGNORE) &&
           (place->narrowings[narrowing] ||
            (narrowing == NARROW_EVENT && screen_traits[place->kind].of_waits));
}

static bool keeps_option(const struct command *command, const struct given_option *option)
{
    static const char *const of_the_place[] = {"hide-kernel", "inlines", "inclusive", "assembly",
                                               "invert"};
    const struct screen_traits *traits = &screen_traits[command->place->kind];

    if (option->role == GIVEN_VIEW || option->role == GIVEN_OUTPUT)
        return false;
    if (same_string(option->name, "step"))
        return command->place->kind == SCREEN_TIMELINE;
    if (option->role == GIVEN_DIFF)
        return !traits->without_diff || (command->for_loading && traits->view);
    for (size_t i = 0; i < COUNT_OF(of_the_place); i++)
        if (same_string(option->name, of_the_place[i]))
            return false;
    for (enum narrowing narrowing = 0; narrowing < NARROW_END; narrowing++)
        if (same_string(option->name, narrowing_traits[narrowing].option))
            return !is_replaced(command->place, narrowing);
    return true;
}

static bool keeps_operand(const struct command *command, const char *operand)
{
    for (enum narrowing narrowing = 0; narrowing < NARROW_END; narrowing++)
        if (narrowing_traits[narrowing].specification &&
            starts_with(operand, narrowing_traits[narrowing].specification))
            return !is_replaced(command->place, narrowing);
    return true;
}

static void add_view(const struct command *command)
{
    const struct place *place = command->place;
    const struct screen_traits *traits = &screen_traits[place->kind];

    if (command->for_loading)
        add_option(command, "browse", NULL);
    if (command->shared) {
        add_option(command, "tree", NULL);
        return;
    }
    if (place->kind == SCREEN_SOURCE)
        add_option(command, "annotate", place->symbol);
    for (const char *at = traits->options; *at && place->kind != SCREEN_SOURCE;
         at += strspn(at, " ")) {
        array_push(command->words, string_copy_n(at, strcspn(at, " ")));
        at += strcspn(at, " ");
    }
    if (place->kind == SCREEN_SOURCE && place->assembly)
        add_option(command, "assembly", NULL);
    if (place->inclusive && traits->key == screen_traits[SCREEN_FUNCTIONS].key)
        add_option(command, "inclusive", NULL);
}

static void add_narrowings(const struct command *command)
{
    const struct place *place = command->place;

    for (enum narrowing narrowing = 0; narrowing < NARROW_END; narrowing++) {
        /* With --live, --pid would be the target. */
        bool is_tgid = narrowing == NARROW_PID && command->base->live_options;

        if (place->narrowings[narrowing] &&
            !(narrowing == NARROW_EVENT && screen_traits[place->kind].of_waits))
            add_option(command, is_tgid ? "tgid" : narrowing_traits[narrowing].option,
                       place->narrowings[narrowing]);
    }
}

static void add_operands(const struct command *command)
{
    const string_array *live_command = command->base->live_command;
    const string_array *operands = live_command ?: &command->base->given->operands;
    bool has_dash = false;

    if (live_command && command->for_loading)
        return;
    array_each (operand, operands)
        has_dash |= **operand == '-' && (*operand)[1];
    if (has_dash)
        array_push(command->words, string_copy("--"));
    array_each (operand, operands)
        if (live_command || keeps_operand(command, *operand))
            array_push(command->words, string_copy(*operand));
}

static void add_words(const struct command *command)
{
    const struct place *place = command->place;

    if (command->base->live_options && !command->for_loading)
        array_each (word, command->base->live_options)
            array_push(command->words, string_copy(*word));
    add_view(command);
    if (place->inlines)
        add_option(command, "inlines", NULL);
    if (place->hide_kernel)
        add_option(command, "hide-kernel", NULL);
    array_each (option, &command->base->given->options)
        if (keeps_option(command, option))
            add_option(command, option->name, option->value);
    add_narrowings(command);
    add_operands(command);
}

void place_load_words(const struct place *place, const struct command_base *base, bool shared,
                      string_array *words)
{
    add_words(&(struct command){place, base, true, shared, words});
}

static bool is_printable(const char *word)
{
    struct buffer printable = {0};

    text_put_printable(&printable, word);

    bool is_same = same_string(buffer_string(&printable), word);

    buffer_free(&printable);
    return is_same;
}

/* What the screen cannot show must still be right when it is copied from there. */
static void put_word(struct buffer *out, const char *word, bool unicode)
{
    if (unicode ? is_printable(word) : !word[plain_head_bytes(word)]) {
        text_put_shell_word(out, word);
        return;
    }
    buffer_put_string(out, "$'");
    for (; *word; word++)
        if (*word >= ' ' && *word <= '~' && !strchr("'\\", *word))
            buffer_put_u8(out, (uint8_t)*word);
        else
            buffer_printf(out, "\\x%02x", (unsigned char)*word);
    buffer_put_u8(out, '\'');
}

void place_put_command(struct buffer *out, const struct place *place,
                       const struct command_base *base)
{
    string_array words = {0};
    bool unicode = terminal_of(stdout).unicode;

    add_words(&(struct command){place, base, .words = &words});
    buffer_put_string(out, RPT_NAME);
    array_each (word, &words) {
        buffer_put_u8(out, ' ');
        put_word(out, *word, unicode);
    }
    string_array_free(&words);
}
