#include "report/aggregate/cpp_name.h"

#include "format/support/text.h"

size_t literal_length(const char *text)
{
    static const char anonymous[] = "(anonymous namespace)", operator[] = "operator";

    if (starts_with(text, anonymous))
        return strlen(anonymous);
    if (starts_with(text, "operator()"))
        return strlen("operator()");
    if (starts_with(text, operator))
        return strlen(operator) + strspn(text + strlen(operator), "<>=-");
    return starts_with(text, "->") || starts_with(text, "()") ? 2 : 0;
}

const char *closing_bracket(const char *text)
{
    for (size_t depth = 1; *text;) {
        size_t length = literal_length(text);

        if (!length && strchr("<(", *text))
            depth++;
        else if (!length && strchr(">)", *text) && --depth == 0)
            break;
        text += MAX(length, 1);
    }
    return text;
}

void put_simplified_name(struct buffer *out, const char *name)
{
    static const char *const defaults[] = {", std::allocator<", ", std::char_traits<",
                                           ", std::less<",      ", std::default_delete<",
                                           ", std::hash<",      ", std::equal_to<"};
    static const char *const spellings[][2] = {
        {"std::__cxx11::", "std::"},
        {"std::__1::", "std::"},
        {"[abi:cxx11]", ""},
        {" >", ">"},
        {"basic_string<char>", "string"},
        {"basic_string_view<char>", "string_view"},
        {"basic_ostream<char>", "ostream"},
        {"basic_istream<char>", "istream"},
    };
    size_t start = out->size;

    while (*name) {
        size_t i = 0;

        while (i < COUNT_OF(defaults) && !starts_with(name, defaults[i]))
            i++;
        if (i < COUNT_OF(defaults)) {
            name = closing_bracket(name + strlen(defaults[i]));
            name += *name != '\0';
            continue;
        }
        buffer_put_u8(out, (uint8_t)*name++);
        for (i = 0; i < COUNT_OF(spellings); i++) {
            size_t length = strlen(spellings[i][0]);

            if (out->size - start >= length &&
                memcmp(out->data + out->size - length, spellings[i][0], length) == 0) {
                out->size -= length;
                buffer_put_string(out, spellings[i][1]);
            }
        }
    }
}
