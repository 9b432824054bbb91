/* .NET's CoreCLR. It announces a method as "RESULT [ASSEMBLY] TYPE::NAME(PARAMETERS)[TIER]". */
#include "convert/runtime/dotnet/dotnet_frames.h"
#include "format/support/text.h"

/* The tier of code that takes over a method in the middle of a loop. */
#define LOOP_TIER "OSR]"

static bool is_own_file(const char *name)
{
    return same_string(name, "libcoreclr.so");
}

/* The libraries hold precompiled code, but are no ELF files. The runtime announces what it uses. */
static bool holds_generated_code(const char *name)
{
    return ends_with(name, ".dll") || starts_with(name, "memfd:doublemapper");
}

static const uint8_t *find(struct bytes text, const char *wanted)
{
    return text.size ? memmem(text.data, text.size, wanted, strlen(wanted)) : NULL;
}

static bool is_own_code(const struct bundle_file *file UNUSED, struct bytes name)
{
    const uint8_t *assembly = find(name, " ["), *colons = find(name, "::");

    if (jit_name_starts_with(name, "stub "))
        return name.data[name.size - 1] == '>';
    return assembly && colons && assembly < colons && find(name, "] ") &&
           strchr(")]", name.data[name.size - 1]);
}

/* The result's type may have an assembly too, but with no space after it. */
static const char *start_of_type(const char *announced)
{
    for (const char *at = announced; (at = strstr(at, " [")); at++) {
        const char *end = strchr(at, ']');

        if (end && end[1] == ' ')
            return end + 2;
    }
    return announced;
}

static void put_name(struct buffer *out, const char *announced)
{
    const char *type = start_of_type(announced), *colons = strstr(type, "::");

    if (!colons || starts_with(announced, "stub "))
        return;
    buffer_put(out, type, (size_t)(colons - type));
    buffer_put_u8(out, '.');
    buffer_put(out, colons + 2, strcspn(colons + 2, "("));
}

static void put_parameters(struct buffer *out, const char *announced)
{
    const char *colons = strstr(start_of_type(announced), "::");
    const char *open = colons ? strchr(colons, '(') : NULL, *close = strrchr(announced, ')');

    if (open && close > open)
        buffer_put(out, open, (size_t)(close + 1 - open));
}

static struct bytes without_tier(struct bytes name)
{
    const uint8_t *close = name.size ? memrchr(name.data, ')', name.size) : NULL;

    return (struct bytes){name.data, close ? (size_t)(close - name.data) : name.size};
}

static bool takes_over_from(const struct jit_code *code, const struct jit_code *caller)
{
    return find(code->name, LOOP_TIER) && !find(caller->name, "[Optimized") &&
           bytes_equal(without_tier(code->name), without_tier(caller->name));
}

const struct runtime dotnet_runtime = {
    .name = ".NET",
    .is_own_file = is_own_file,
    .holds_generated_code = holds_generated_code,
    .is_own_code = is_own_code,
    .put_name = put_name,
    .put_parameters = put_parameters,
    /* When it is asked, it announces code that has long been running. */
    .announces = ANNOUNCES_SOON,
    .leave_frame = dotnet_leave_frame,
    .takes_over_from = takes_over_from,
    .advice.names = "For the methods of .NET, record with --runtimes. Stubs that it made before it "
                    "was asked have no names.",
    .advice.lines = ".NET announces its methods, and never their lines; see --callgraph.",
};
