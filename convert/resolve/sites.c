#include "convert/resolve/sites.h"

#include "format/support/text.h"

enum { CACHE_BITS = 15 };

/* One cache line. */
struct cached_site {
    uint64_t key; /* a hash of the era and the address */
    struct code_site site;
    struct jit_period holds; /* generated code comes and goes without any mapping */
};

struct moment moment_of(const struct indexed_recording *indexed, const struct task *task,
                        uint64_t time_ns)
{
    const struct process *process = task->process;
    struct moment moment = {indexed, .era = hash_pair((uintptr_t)indexed, task->era.id),
                            .time_ns = time_ns};

    if (process) {
        const struct process_code *extras =
            &indexed->processes[process - indexed->timeline->processes.items];

        moment.extras = extras;
        moment.space = process->space;
        moment.in_exec = time_ns < process->loaded_ns;
        moment.era = hash_pair(
            hash_pair(moment.era, (uintptr_t)extras->jit),
            (uint64_t)extras->generated_module << 32 | (uint64_t)extras->runtimes.runtimes << 2 |
                (uint64_t)extras->runtimes.asked_for_frame_pointers << 1 | moment.in_exec);
    }
    moment.era |= 1;
    return moment;
}

/* JIT compilers that must not write where they execute map one such file twice. */
static bool is_shared_memory(const char *path)
{
    return starts_with(path, "/memfd:") || starts_with(path, "/dev/shm/");
}

static void place(struct sites *sites, uint64_t address, struct cached_site *slot)
{
    const struct moment *moment = &sites->moment;
    const struct spaces *spaces = moment->indexed->timeline->spaces;
    const struct jit_process *jit = moment->extras ? moment->extras->jit : NULL;
    bool in_doubt;
    uint32_t row = spaces_mapping_at(spaces, moment->space, moment->time_ns, address, &in_doubt);
    const struct mapped_code *mapped = &moment->indexed->mappings[row];
    struct location location = {mapped->module, address};
    const struct module *module =
        location.module ? &sites->modules->rows.items[location.module] : NULL;
    const struct mapping *mapping = spaces_mapping(spaces, row);
    uint64_t offset = address - mapping->start + mapping->file_offset - mapped->elf_offset;
    uint64_t image_address = 0;
    struct code_site site = {SITE_UNMAPPED, .address = address};

    if (module && !moment->indexed->recording->history.files.items[mapping->file].is_copy)
        image_address = image_address_of(module->image, offset);
    else if (module && !image_address_of_copy(module->image, offset, &image_address))
        module = NULL;
    slot->holds = (struct jit_period){0, UINT64_MAX};
    if (jit && !in_doubt &&
        (!module || is_shared_memory(module->path) || image_state(module->image) != NAMED))
        site.code = location.code = jit_code_at(jit, moment->time_ns, address, &slot->holds);
    if (moment->extras && (site.code || (row && !module))) {
        site.kind = SITE_GENERATED;
        site.process = moment->extras->runtimes;
        location.module = moment->extras->generated_module;
    } else if (module) {
        site.kind = SITE_IMAGE;
        site.image = module->image;
        site.address = location.address = image_address;
    } else {
        location.module = in_doubt ? PLACEHOLDER_IN_DOUBT : PLACEHOLDER_NO_MAPPING;
    }
    site.location = location_tree_location(sites->tree, location);
    slot->site = site;
}

static struct cached_site *slot_for(const struct sites *sites, uint64_t address, uint64_t *key)
{
    *key = (address ^ sites->moment.era) * 0x9e3779b97f4a7c15;
    return &sites->cache[*key >> (64 - CACHE_BITS)];
}

static struct code_site *find(struct code_finder *finder, uint64_t address)
{
    struct sites *sites = (struct sites *)finder;
    const struct moment *moment = &sites->moment;
    uint64_t key;
    struct cached_site *slot = slot_for(sites, address, &key);

    if (slot->key != key || moment->time_ns < slot->holds.from_ns ||
        moment->time_ns >= slot->holds.until_ns) {
        place(sites, address, slot);
        slot->key = key;
    }
    return &slot->site;
}

static bool holds_code(struct code_finder *finder, uint64_t address)
{
    const struct sites *sites = (struct sites *)finder;
    const struct moment *moment = &sites->moment;
    uint64_t key;
    const struct cached_site *slot = slot_for(sites, address, &key);

    if (slot->key == key && slot->site.kind == SITE_IMAGE)
        return true;
    return spaces_mapping_at(moment->indexed->timeline->spaces, moment->space, moment->time_ns,
                             address, &(bool){false}) != 0;
}

static uint32_t locate(struct code_finder *finder, const struct jit_code *code, uint64_t address)
{
    const struct sites *sites = (struct sites *)finder;

    return location_tree_location(
        sites->tree, (struct location){sites->moment.extras->generated_module, address, code});
}

void sites_init(struct sites *sites, const struct modules *modules, struct location_tree *tree)
{
    uint32_t missing_caller =
        location_tree_location(tree, (struct location){PLACEHOLDER_MISSING_CALLER});

    *sites = (struct sites){
        {find, holds_code, missing_caller, locate}, .modules = modules, .tree = tree};
    sites->cache = memory_table(1 << CACHE_BITS, sizeof *sites->cache);
}

void sites_free(struct sites *sites)
{
    free(sites->cache);
}
