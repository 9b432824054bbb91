#include "format/demangle/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "format/support/text.h"

enum {
    /* libiberty's own limit refuses C++ names over 1 KiB. Its stack use grows with the length. */
    MAX_MANGLED_BYTES = 16384,
    /* Back-references let a short symbol stand for terabytes. */
    MAX_DEMANGLED_BYTES = 1 << 18,
    /* D's demangler cannot be stopped half way, so its input is bounded instead. */
    MAX_D_BYTES = 1024,
    MAX_D_REFERENCES = 24,
    RUST_HASH_DIGITS = 16,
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

static bool is_d(const char *symbol)
{
    return (starts_with(symbol, "_D") && isdigit((unsigned char)symbol[2])) ||
           same_string(symbol, "_Dmain");
}

bool symbol_is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R") || is_d(symbol);
}

struct bytes symbol_rust_hash(const char *symbol)
{
    for (const char *at = symbol; starts_with(symbol, "_ZN") && (at = strstr(at + 1, "17h"));)
        if (strspn(at + 3, "0123456789abcdef") == RUST_HASH_DIGITS &&
            at[3 + RUST_HASH_DIGITS] == 'E')
            return (struct bytes){(const uint8_t *)at + 2, 1 + RUST_HASH_DIGITS};
    return (struct bytes){0};
}

/* C++ marks what is local to a file with an L before the name, or by an anonymous namespace. */
bool symbol_is_unique(const char *symbol)
{
    if (!symbol_is_mangled(symbol) || symbol_rust_hash(symbol).size || strstr(symbol, "_GLOBAL__N"))
        return false;
    for (const char *at = symbol; starts_with(symbol, "_Z") && (at = strchr(at + 1, 'L'));)
        if (isdigit((unsigned char)at[1]))
            return false;
    return true;
}

static bool is_copy_mark(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(copy_marks); i++)
        if (strlen(copy_marks[i]) == length && memcmp(word, copy_marks[i], length) == 0)
            return true;
    return false;
}

/* Up to the first mark that only marks and numbers follow, as dots are part of Go's names. */
static size_t length_without_copy_marks(const char *name)
{
    const char *cut = NULL;

    for (const char *dot = *name ? strchr(name + 1, '.') : NULL; dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, ".");

        if (is_copy_mark(dot + 1, length))
            cut = cut ?: dot;
        else if (strspn(dot + 1, "0123456789") != length)
            cut = NULL;
    }
    return cut ? (size_t)(cut - name) : strlen(name);
}

bool symbol_is_piece(const char *symbol)
{
    return symbol[length_without_copy_marks(symbol)];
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

/* What follows a dot, such as "._omp_fn.0" or ".resume", makes it a function of its own. */
static bool put_cplusplus(char *symbol, int options, struct buffer *out)
{
    char *suffix = strchr(symbol, '.');

    if (suffix)
        *suffix = '\0';

    bool ok =
        try_demangler(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT | options, symbol, out);

    if (suffix)
        *suffix = '.';
    if (ok && suffix)
        buffer_put_string(out, suffix);
    return ok;
}

static bool put_d(const char *symbol, bool with_parameters, struct buffer *out)
{
    size_t references = 0;

    for (const char *at = symbol; *at; at++)
        references += *at == 'Q';

    char *name = strlen(symbol) <= MAX_D_BYTES && references <= MAX_D_REFERENCES
                     ? dlang_demangle(symbol, 0)
                     : NULL;
    size_t length = strlen(or_empty(name)), start = length;

    /* The parameters are the last brackets, unless those follow a template's "!". */
    for (size_t depth = 0;
         !with_parameters && start && (depth || (start == length && name[start - 1] == ')'));) {
        start--;
        depth += (size_t)(name[start] == ')') - (size_t)(name[start] == '(');
    }
    buffer_put(out, name, start && name[start - 1] != '!' ? start : length);
    free(name);
    return length;
}

/* "camlModule__name_123", or with a dot since OCaml 5.1. "$2b" stands for "+". */
static bool put_ocaml(const char *symbol, struct buffer *out)
{
    if (!starts_with(symbol, "caml") || !isupper((unsigned char)symbol[4]))
        return false;

    const char *number = strrchr(symbol, '_'), *end = symbol + strlen(symbol);

    if (number && number[1] && number[-1] != '_' &&
        number + 1 + strspn(number + 1, "0123456789") == end)
        end = number;
    for (const char *at = symbol + strlen("caml"); at < end; at++) {
        if (starts_with(at, "__")) {
            buffer_put_u8(out, '.');
            at++;
        } else if (*at == '$' && at + 2 < end && isxdigit((unsigned char)at[1]) &&
                   isxdigit((unsigned char)at[2])) {
            buffer_put_u8(out, (uint8_t)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16) ?: '?');
            at += 2;
        } else {
            buffer_put_u8(out, (uint8_t)*at);
        }
    }
    return true;
}

static bool put_ada(const char *symbol, struct buffer *out)
{
    char *name = ada_demangle(symbol, 0);
    bool ok = *name && *name != '<';

    if (ok)
        buffer_put_string(out, name);
    free(name);
    return ok;
}

enum style { PLAIN, WITH_PARAMETERS, MAYBE_ADA };

static bool put_demangled(char *bare, enum style style, struct buffer *out)
{
    if (strlen(bare) > MAX_MANGLED_BYTES)
        return false;
    if (is_d(bare))
        return put_d(bare, style == WITH_PARAMETERS, out);
    if (style == WITH_PARAMETERS)
        return starts_with(bare, "_Z") && !symbol_rust_hash(bare).size &&
               put_cplusplus(bare, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, out);
    /* Rust goes first: its older symbols are valid C++ too. */
    if (symbol_is_mangled(bare))
        return try_demangler(rust_demangle_callback, 0, bare, out) || put_cplusplus(bare, 0, out);
    return put_ocaml(bare, out) || (style == MAYBE_ADA && put_ada(bare, out));
}

static bool put_name(const char *symbol, enum style style, struct buffer *out)
{
    size_t length = symbol_length_without_version(symbol);
    bool is_stub = length > strlen("@plt") && ends_with(symbol, "@plt");
    char *bare = string_copy_n(symbol, is_stub ? length - strlen("@plt") : length);

    bare[length_without_copy_marks(bare)] = '\0';

    bool ok = put_demangled(bare, style, out);

    if (!ok && style != WITH_PARAMETERS)
        buffer_put_string(out, without_glibc_prefix(bare));
    if (is_stub && (ok || style != WITH_PARAMETERS))
        buffer_put_string(out, "@plt");
    free(bare);
    return ok;
}

void demangle(const char *symbol, struct buffer *out)
{
    put_name(symbol, PLAIN, out);
}

bool demangle_with_parameters(const char *symbol, struct buffer *out)
{
    return put_name(symbol, WITH_PARAMETERS, out);
}

void demangle_as_ada(const char *symbol, struct buffer *out)
{
    put_name(symbol, MAYBE_ADA, out);
}
