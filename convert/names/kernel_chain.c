#include "convert/names/kernel_chain.h"

#include <fnmatch.h>
#include <pthread.h>

/* The stubs that save the registers of interrupted code. */
static const char *const interrupt_entries[] = {
    /* x86 */
    "asm_sysvec_*", "asm_exc_*", "asm_*_interrupt", "asm_fred_entrypoint_kernel",
    /* x86 before Linux 5.8 */
    "ret_from_intr", "apic_timer_interrupt", "reschedule_interrupt", "call_function*_interrupt",
    "irq_work_interrupt", "page_fault", "async_page_fault",
    /* arm64 */
    "el1h_64_irq", "el1h_64_fiq", "el1h_64_sync", "el1_irq", "el1_sync", NULL};

/* A retpoline jumps by putting its target where a return address belongs, and returning. */
static const char *const thunks[] = {"__x86_indirect_*", "*_return_thunk", "srso_*safe_ret", NULL};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_one_of(const struct code_name *name, const char *const *patterns)
{
    const char *function = name->frames.count ? array_last(&name->frames)->name : NULL;

    for (; function && *patterns; patterns++)
        if (fnmatch(*patterns, function, 0) == 0)
            return true;
    return false;
}

uint64_t kernel_chain_site(struct kernel *kernel, uint64_t callee, uint64_t entry)
{
    struct code_name name = {0};

    pthread_mutex_lock(&lock);
    kernel_describe(kernel, callee, &name);

    bool exact = is_one_of(&name, interrupt_entries);

    if (is_one_of(&name, thunks)) {
        kernel_describe(kernel, entry, &name);
        exact = name.frames.count && name.start == entry;
    }
    pthread_mutex_unlock(&lock);
    array_free(&name.frames);
    /* A return address may lie just past the end of a function that never returns. */
    return exact ? entry : entry - 1;
}

bool kernel_chain_same_function(struct kernel *kernel, uint64_t address, uint64_t other)
{
    struct code_name name = {0};

    pthread_mutex_lock(&lock);
    kernel_describe(kernel, address, &name);
    pthread_mutex_unlock(&lock);
    array_free(&name.frames);
    return other - name.start < name.size;
}
