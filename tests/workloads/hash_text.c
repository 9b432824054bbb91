/* Spends half a second in one short loop, which has a branch and an inlined call. */
#include <stddef.h>
#include <time.h>

static inline unsigned mix(unsigned hash, unsigned char byte)
{
    return (hash ^ byte) * 16777619U;
}

/* It is not static, so that the compiler leaves its name alone. */
unsigned hash_words(const volatile char *text, size_t size) __attribute__((noinline));

unsigned hash_words(const volatile char *text, size_t size)
{
    unsigned hash = 0;

    for (size_t i = 0; i < size; i++)
        if (text[i] != ' ')
            hash = mix(hash, (unsigned char)text[i]);
    return hash;
}

int main(void)
{
    static char text[1 << 20];
    volatile unsigned hash;

    while (clock() < CLOCKS_PER_SEC / 2)
        hash = hash_words(text, sizeof text);
    (void)hash;
    return 0;
}

/* What follows the functions never runs, and so no page may hold it. */
