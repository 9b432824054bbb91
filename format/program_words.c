/*
 * An interpreter's script is its first word that is neither an option nor an option's value, and
 * only its grammar tells which that is. So each grammar lists the options that may be stepped
 * over. Any other ends the search with nothing kept: it may take a value, or code (-c, -e), after
 * which the words are the program's own.
 */
#include "format/program_words.h"

#include "format/proc_maps.h"
#include "format/support/hash.h"
#include "format/support/text.h"

enum { COMM_MAX_BYTES = 15 };

/* conv must know of this one in order to trust a JVM's frame pointers. */
#define FRAME_POINTER_OPTION "-XX:+PreserveFramePointer"

/* Lists of words are separated by spaces. A word that ends in * stands for all that start so. */
struct grammar {
    const char *programs; /* each may be followed by a version */

    /* Options that are a word of their own. */
    const char *flags;
    const char *with_value;  /* the next word */
    const char *with_script; /* the next word, or what follows an = */

    /* Letters, which may share a word, as in -um. */
    const char *flag_letters;
    const char *joined_letters;   /* the value is the rest of the word, if there is one */
    const char *value_letters;    /* the value is the rest of the word, or else the next word */
    const char *separate_letters; /* the value is always the next word */
    const char *script_letters;   /* like `value_letters` */

    const char *option_signs; /* what an option may start with; by default only - */
    bool dashes_end_options;  /* the word after -- is the script */
};

static const struct grammar grammars[] = {
    {"python pypy pypy3-c platform-python", .with_value = "--check-hash-based-pycs",
     .flag_letters = "bBdEiIOPqRsStuvx3", .value_letters = "QWX", .script_letters = "m",
     .dashes_end_options = true},
    {"sh bash dash ash ksh mksh zsh",
     .flags = "--login --noediting --noprofile --norc --posix --restricted --verbose",
     .with_value = "--init-file --rcfile", .flag_letters = "aBCeEfhHilmnpPruvx",
     .separate_letters = "oO", .option_signs = "-+", .dashes_end_options = true},
    {"perl", .flag_letters = "01234567acdfglnpsStTuUwWX", .joined_letters = ":CDFimMx",
     .value_letters = "I", .dashes_end_options = true},
    {"ruby",
     .flags = "--debug --disable-* --disable=* --enable-* --enable=* --encoding=* --jit* "
              "--mjit* --rjit* --verbose --yjit* --zjit*",
     .with_value = "--disable --enable --encoding", .flag_letters = "01234567acdlnpsSUvwWy",
     .joined_letters = ":Fix", .value_letters = "CEIr", .dashes_end_options = true},
    {"php", .with_value = "--define --php-ini", .with_script = "--file", .flag_letters = "CeHnq",
     .value_letters = "cdz", .script_letters = "f"},
    {"lua luajit", .flag_letters = "EivW", .joined_letters = "O", .value_letters = "jl",
     .dashes_end_options = true},
    {"node nodejs",
     .flags = "--abort-on-uncaught-exception --allow-natives-syntax --conditions=* --cpu-prof "
              "--disable-warning=* --dns-result-order=* --enable-source-maps --env-file=* "
              "--experimental-loader=* --experimental-modules --experimental-strip-types "
              "--experimental-vm-modules --expose-gc --heap-prof --heapsnapshot-signal=* "
              "--import=* --inspect --inspect=* --inspect-brk --inspect-brk=* "
              "--interpreted-frames-native-stack --jitless --loader=* --max-http-header-size=* "
              "--max-old-space-size=* --max-semi-space-size=* --no-* --openssl-legacy-provider "
              "--optimize-for-size --perf-* --preserve-symlinks --preserve-symlinks-main --prof "
              "--require=* --stack-size=* --stack-trace-limit=* --title=* --trace-deprecation "
              "--trace-gc --trace-uncaught --trace-warnings --unhandled-rejections=* "
              "--use-largepages=* --use-openssl-ca --watch",
     .with_value = "-C -r --conditions --env-file --experimental-loader --import --loader "
                   "--require --title",
     .dashes_end_options = true},
    /* An @file may hold the main class, so it counts as an unknown option. */
    {"java",
     .flags = "-D* -X* -agentlib:* -agentpath:* -client -d64 -da* -disableassertions* -dsa -ea* "
              "-enableassertions* -esa -javaagent:* -noverify -server -showversion -verbose* "
              "--add-exports=* --add-modules=* --add-opens=* --add-reads=* --class-path=* "
              "--enable-native-access=* --enable-preview --illegal-access=* --limit-modules=* "
              "--module-path=* --patch-module=* --show-version --source=* "
              "--sun-misc-unsafe-memory-access=* --upgrade-module-path=*",
     .with_value = "-classpath -cp -p --add-exports --add-modules --add-opens --add-reads "
                   "--class-path --enable-native-access --limit-modules --module-path "
                   "--patch-module --source --upgrade-module-path",
     .with_script = "-jar -m --module", .option_signs = "-@"},
    {"dotnet", .flags = "exec",
     .with_value = "--additionalprobingpath --depsfile --roll-forward --runtimeconfig"},
    {"julia", .flags = "--project --project=* --threads=*", .with_value = "--threads",
     .flag_letters = "iq", .value_letters = "pt", .dashes_end_options = true},
    {"mono mono-sgen tclsh"},
};

static bool is_listed(const char *list, const char *word, size_t word_length)
{
    for (const char *at = or_empty(list); *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        bool is_prefix = at[length - 1] == '*';

        if ((is_prefix ? word_length >= length - 1 : word_length == length) &&
            memcmp(at, word, length - is_prefix) == 0)
            return true;
        at += length;
    }
    return false;
}

static bool is_one_of(const char *letters, char letter)
{
    return letter && strchr(or_empty(letters), letter);
}

/* For names such as "python", "python3.11" and "python3.13t". */
static const struct grammar *grammar_of(const char *program)
{
    size_t length = strlen(program), stem = strcspn(program, "0123456789");
    const char *rest = program + stem + strspn(program + stem, "0123456789.");

    if (strlen(rest) > 1)
        stem = length;
    for (size_t i = 0; i < COUNT_OF(grammars); i++)
        if (is_listed(grammars[i].programs, program, stem))
            return &grammars[i];
    return NULL;
}

enum word_role {
    WORD_UNKNOWN,
    WORD_SKIPPED,
    WORD_SKIPPED_WITH_NEXT,
    WORD_SCRIPT,
    WORD_SCRIPT_WITH_NEXT,
};

static enum word_role role_of_letters(const struct grammar *grammar, const char *letters)
{
    const char *letter = letters + strspn(letters, or_empty(grammar->flag_letters));

    if (!*letter)
        return *letters ? WORD_SKIPPED : WORD_UNKNOWN;

    bool is_last = !letter[1];

    if (is_one_of(grammar->joined_letters, *letter))
        return WORD_SKIPPED;
    if (is_one_of(grammar->value_letters, *letter))
        return is_last ? WORD_SKIPPED_WITH_NEXT : WORD_SKIPPED;
    if (is_one_of(grammar->script_letters, *letter))
        return is_last ? WORD_SCRIPT_WITH_NEXT : WORD_SCRIPT;
    return is_last && is_one_of(grammar->separate_letters, *letter) ? WORD_SKIPPED_WITH_NEXT
                                                                    : WORD_UNKNOWN;
}

static enum word_role role_of(const struct grammar *grammar, const char *word)
{
    if (is_listed(grammar->flags, word, strlen(word)))
        return WORD_SKIPPED;
    if (is_listed(grammar->with_value, word, strlen(word)))
        return WORD_SKIPPED_WITH_NEXT;
    if (is_listed(grammar->with_script, word, strcspn(word, "=")))
        return strchr(word, '=') ? WORD_SCRIPT : WORD_SCRIPT_WITH_NEXT;
    if (grammar->dashes_end_options && same_string(word, "--"))
        return WORD_SCRIPT_WITH_NEXT;
    if (is_one_of(grammar->option_signs ?: "-", *word))
        return role_of_letters(grammar, word + 1);
    return *word ? WORD_SCRIPT : WORD_UNKNOWN;
}

/* Appends the script, after the option that introduces it if there is one. */
static void keep_script(const struct grammar *grammar, const string_array *words,
                        string_array *kept)
{
    for (size_t i = 1; grammar && i < words->count; i++) {
        enum word_role role = role_of(grammar, words->items[i]);

        if (role == WORD_SKIPPED || role == WORD_SKIPPED_WITH_NEXT) {
            i += role == WORD_SKIPPED_WITH_NEXT;
            continue;
        }
        if (role != WORD_UNKNOWN)
            array_push(kept, words->items[i]);
        /* Launchers step over options between -jar and the jar, and one may hold a secret. */
        if (role == WORD_SCRIPT_WITH_NEXT && i + 1 < words->count &&
            !is_one_of(grammar->option_signs ?: "-", *words->items[i + 1]))
            array_push(kept, words->items[i + 1]);
        return;
    }
}

void program_words_of_command(const string_array *command, string_array *kept)
{
    if (!command->count)
        return;
    array_push(kept, command->items[0]);
    keep_script(grammar_of(path_base_name(command->items[0])), command, kept);
}

struct bytes program_in_title(const char *argument)
{
    size_t end = strcspn(argument, " :"), start = end;

    while (start && argument[start - 1] != '/')
        start--;
    return (struct bytes){(const uint8_t *)argument + start, end - start};
}

bool program_has_comm(struct bytes name, const char *comm)
{
    name.size = MIN(name.size, COMM_MAX_BYTES);
    return name.size && bytes_equal(name, string_bytes(comm));
}

/*
 * A program may be started through a link, whose name says more than that of its executable. The
 * thread's name vouches for it. A program that copies its title into the thread's name copies the
 * title's start, so only a name that follows a folder is believed beyond those 15 bytes.
 */
static char *name_as_started(const char *first_argument, const char *comm)
{
    struct bytes name = program_in_title(first_argument);
    bool follows_folder = (const char *)name.data != first_argument;

    if (!program_has_comm(name, comm) || (name.size > COMM_MAX_BYTES && !follows_folder))
        return NULL;
    return string_copy_n((const char *)name.data, name.size);
}

/* Perl, Node.js and setproctitle() also name the thread after the start of a title. */
static void replace_title_in_name(char **name, const char *title, const char *program)
{
    if (*name && program_has_comm(string_bytes(title), *name) &&
        !program_has_comm(string_bytes(program), *name)) {
        free(*name);
        *name = string_copy_n(program, COMM_MAX_BYTES);
    }
}

void program_words_of_process(struct tape_process *process)
{
    string_array all = process->arguments, kept = {0};

    if (!all.count)
        return;

    const char *comm = or_empty(process->name), *first = path_base_name(all.items[0]);
    char *executable = path_unmarked(path_base_name(process->executable ?: comm));
    const struct grammar *grammar =
        grammar_of(same_string(executable, "busybox") ? first : executable);
    char *started_as = grammar ? NULL : name_as_started(all.items[0], comm);
    /* A title starts at the first argument, so while that names the interpreter there is none. */
    bool is_intact = grammar && grammar_of(first) == grammar;

    array_push(&kept, is_intact ? (char *)first : started_as ?: executable);
    if (is_intact)
        keep_script(grammar, &all, &kept);
    array_each (word, &kept)
        *word = string_copy(*word);
    array_each (argument, &all)
        process->asked_for_frame_pointers |= same_string(*argument, FRAME_POINTER_OPTION);
    replace_title_in_name(&process->name, all.items[0], kept.items[0]);
    array_each (thread, &process->threads)
        replace_title_in_name(&thread->name, all.items[0], kept.items[0]);
    process->arguments = kept;
    string_array_free(&all);
    free(started_as);
    free(executable);
}
