#include "convert/names/symbols/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "format/support/text.h"

enum {
    /* libiberty's own limit refuses C++ names over 1 KiB. Its stack use grows with the length. */
    MAX_MANGLED_BYTES = 16384,
    /* Back-references let a short symbol stand for terabytes. */
    MAX_DEMANGLED_BYTES = 1 << 18,
};

static const char *const copy_marks[] = {
    "abi0",     "cold", "constprop",   "isra",   "llvm",   "localalias",
    "lto_priv", "part", "specialized", "__part", "__uniq",
};

size_t symbol_length_without_version(const char *symbol)
{
    size_t length = strcspn(symbol + (*symbol != '\0'), "@") + (*symbol != '\0');

    return same_string(symbol + length, "@plt") ? strlen(symbol) : length;
}

bool symbol_is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

static bool is_copy_mark(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(copy_marks); i++)
        if (strlen(copy_marks[i]) == length && memcmp(word, copy_marks[i], length) == 0)
            return true;
    return false;
}

/* Cuts at the first mark that only marks and numbers follow, as dots are part of Go's names. */
static void cut_copy_marks(char *name)
{
    char *cut = NULL;

    for (char *dot = strchr(name + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, ".");

        if (is_copy_mark(dot + 1, length))
            cut = cut ?: dot;
        else if (strspn(dot + 1, "0123456789") != length)
            cut = NULL;
    }
    if (cut)
        *cut = '\0';
}

static const char *without_glibc_prefix(const char *name)
{
    size_t length = strlen(GLIBC_ALIAS_PREFIX);

    return starts_with(name, GLIBC_ALIAS_PREFIX) && name[length] ? name + length : name;
}

struct demangling {
    struct buffer *out;
    size_t start;
    jmp_buf too_long;
};

static void append(const char *text, size_t length, void *context)
{
    struct demangling *demangling = context;

    /* The callback forms of the demanglers keep their state on the stack. */
    if (demangling->out->size - demangling->start > MAX_DEMANGLED_BYTES)
        longjmp(demangling->too_long, 1);
    buffer_put(demangling->out, text, length);
}

typedef int demangler(const char *mangled, int options, demangle_callbackref callback,
                      void *context);

static bool try_demangler(demangler *language, int options, const char *symbol, struct buffer *out)
{
    struct demangling demangling = {.out = out, .start = out->size};

    if (setjmp(demangling.too_long) == 0) {
        if (language(symbol, options, append, &demangling) && out->size > demangling.start)
            return true;
    }
    out->size = demangling.start;
    return false;
}

void demangle(const char *symbol, struct buffer *out)
{
    size_t length = symbol_length_without_version(symbol);
    bool is_stub = length > strlen("@plt") && ends_with(symbol, "@plt");

    if (!length)
        return;

    char *bare = string_copy_n(symbol, is_stub ? length - strlen("@plt") : length);

    cut_copy_marks(bare);
    /* Rust goes first: its older symbols are valid C++ too. */
    if (!symbol_is_mangled(bare) || length > MAX_MANGLED_BYTES ||
        !(try_demangler(rust_demangle_callback, 0, bare, out) ||
          try_demangler(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT, bare, out)))
        buffer_put_string(out, without_glibc_prefix(bare));
    if (is_stub)
        buffer_put_string(out, "@plt");
    free(bare);
}
