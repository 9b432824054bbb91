/* Symbols of every awkward kind. It needs no libc and is never run, so it builds for any machine.
 */
int first_import(int value);
int second_import(int value);
int (*volatile address_taken)(int);

int calls_first(int value);
int calls_first(int value)
{
    return first_import(value) + 1;
}

/* Taking the address too moves the stub to .plt.got. */
int calls_second(int value);
int calls_second(int value)
{
    address_taken = second_import;
    return second_import(value) + 2;
}

static int chosen(int value)
{
    return value * 5;
}

static __attribute__((used)) int (*choose(void))(int)
{
    return chosen;
}

__attribute__((visibility("hidden"))) int indirect(int value) __attribute__((ifunc("choose")));

int calls_indirect(int value);
int calls_indirect(int value)
{
    return indirect(value) + 3;
}

int __internal_name(int value);
int __internal_name(int value)
{
    return value * 7;
}

int public_name(int value) __attribute__((weak, alias("__internal_name")));
int public_name_that_is_longer(int value) __attribute__((alias("__internal_name")));
static __attribute__((used)) int local(int value) __attribute__((alias("__internal_name")));

int twin_b(int value);
int twin_b(int value)
{
    return value * 11 + 1;
}

int twin_a(int value);
int twin_a(int value)
{
    return value * 11 + 1;
}

/* On arm64, the data in the middle gets the mapping symbols $d and $x. */
__asm__(".pushsection labels, \"ax\"\n"
        "bare_label: nop; .fill 8, 4, 0; nop\n"
        ".type sized_function, %function\n"
        "sized_function: nop\n"
        "inner_label: nop\n"
        ".size sized_function, . - sized_function\n"
        ".fill 4, 4, 0\n"
        "last_label: .fill 4, 4, 0\n"
        ".popsection");
