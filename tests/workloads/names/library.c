/* A library that is hot in a static function which follows an exported one and a label. */
#include "tests/workloads/burn.h"

void exported_function(uint64_t us);
static void hidden_function(uint64_t us);

void exported_function(uint64_t us)
{
    hidden_function(us);
    burn_us(us / 3);
}

__asm__(".text\n"
        ".globl exported_label\n"
        "exported_label: nop");

static SEPARATE void hidden_function(uint64_t us)
{
    burn_us(us);
}

/* Each is one jump to the other's PLT stub, so half of their instructions are stubs. */
void ping(void);
void pong(void);

void ping(void)
{
    pong();
}

void pong(void)
{
    ping();
}
