#include "convert/runtime/jvm/frame_flow.h"

/* What a map holds for a byte of code: one of these, or the number of its places plus MARK_FIRST.
 */
enum { MARK_UNREACHED, MARK_INSIDE, MARK_FIRST, MARK_LAST = 0x7fff };
/* Added to the mark of a call's last byte. No call is one byte long. */
enum { MARK_CALL = 0x8000 };

/* Real code settles in two or three passes. */
enum { MAX_STEPS_PER_BYTE = 16 };

struct frame_map {
    size_t size;
    const uint16_t *marks;
    struct frame_places places[];
};

/* An instruction that a branch leads to. */
struct join {
    struct frame_tracker tracker;
    bool is_reached, is_due;
};

struct frame_flow {
    struct bytes code;
    bool has_subroutines;
    uint16_t *marks;
    uint32_t *join_at; /* by offset: its index plus 1, or 0 */
    bool *is_decoded;  /* by offset */
    struct interner places;
    uint64_t steps_left;

    /* Of one frame_flow_follow(). Joins are in the order of their offsets. */
    u32_array offsets;
    ARRAY(struct join) joins;
    size_t first_due;
};

struct frame_flow *frame_flow_new(struct bytes code, bool has_subroutines)
{
    struct frame_flow *flow = NEW(struct frame_flow);

    code.size = code.size <= FRAME_FLOW_MAX_CODE_BYTES ? code.size : 0;
    *flow = (struct frame_flow){code,
                                has_subroutines,
                                memory_zeroed(code.size + 1, sizeof *flow->marks),
                                memory_zeroed(code.size + 1, sizeof *flow->join_at),
                                memory_zeroed(code.size + 1, sizeof *flow->is_decoded),
                                .steps_left = code.size * MAX_STEPS_PER_BYTE};
    return flow;
}

bool frame_flow_has_reached(const struct frame_flow *flow, uint64_t offset)
{
    return offset >= flow->code.size || flow->marks[offset] != MARK_UNREACHED;
}

/*
 * C1 puts a jump over the start of an instruction that it cannot finish yet. It leads to a call
 * that patches the instruction, and then to a jump back. The byte before that call is the
 * instruction's size. Returns that, or 0 for any other jump.
 */
static uint8_t size_of_patched(struct bytes code, uint32_t at, const struct x86_instruction *jump)
{
    enum { STEP = 5 }; /* the size of each of these instructions, and of the record before them */
    uint64_t call_at = (uint64_t)((int64_t)at + STEP + jump->offset);
    struct x86_instruction back;

    if (jump->size != STEP || call_at < STEP || call_at >= code.size ||
        memcmp(code.data + call_at - STEP, "\xb8\x00", 2) != 0 ||
        !x86_decode(code, call_at + STEP, &back) || back.effect != X86_JUMP ||
        (int64_t)call_at + STEP + back.size + back.offset != at)
        return 0;

    uint8_t size = code.data[call_at - 1];

    return size >= STEP && size <= code.size - at ? size : 0;
}

static bool decode(const struct frame_flow *flow, uint32_t at, struct x86_instruction *instruction)
{
    if (frame_flow_has_reached(flow, at) || !x86_decode(flow->code, at, instruction))
        return false;
    /* HotSpot calls the next instruction to learn its own address. */
    if (instruction->effect == X86_CALL && instruction->is_direct && !instruction->offset)
        *instruction = (struct x86_instruction){instruction->size, X86_PUSH, X86_NO_REGISTER};

    uint8_t size =
        instruction->effect == X86_JUMP ? size_of_patched(flow->code, at, instruction) : 0;

    if (size) {
        instruction->effect = X86_BRANCH;
        instruction->offset -= size - instruction->size;
        instruction->size = size;
    }
    return true;
}

/* Whether it may lead elsewhere in the code that is yet to be reached. */
static bool find_target(const struct frame_flow *flow, const struct x86_instruction *instruction,
                        uint32_t at, uint32_t *target)
{
    uint64_t offset = (uint64_t)((int64_t)at + instruction->size + instruction->offset);

    *target = (uint32_t)offset;
    return instruction->is_direct && (instruction->effect != X86_CALL || flow->has_subroutines) &&
           !frame_flow_has_reached(flow, offset);
}

static bool goes_on(const struct x86_instruction *instruction)
{
    return instruction->effect != X86_JUMP && instruction->effect != X86_STOP;
}

static void add_join(struct frame_flow *flow, uint32_t offset)
{
    if (!flow->join_at[offset])
        array_push(&flow->offsets, offset);
    flow->join_at[offset] = 1;
}

static int compare_offsets(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void find_joins(struct frame_flow *flow, uint32_t start)
{
    struct x86_instruction instruction;

    add_join(flow, start);
    for (size_t i = 0; i < flow->offsets.count; i++)
        for (uint32_t at = flow->offsets.items[i], target; decode(flow, at, &instruction);
             at += instruction.size) {
            if (flow->is_decoded[at]) {
                add_join(flow, at);
                break;
            }
            flow->is_decoded[at] = true;
            if (find_target(flow, &instruction, at, &target))
                add_join(flow, target);
            if (!goes_on(&instruction))
                break;
        }
    array_sort(&flow->offsets, compare_offsets);
    array_extend(&flow->joins, flow->offsets.count);
    for (size_t i = 0; i < flow->offsets.count; i++)
        flow->join_at[flow->offsets.items[i]] = (uint32_t)i + 1;
}

static void arrive(struct frame_flow *flow, uint32_t offset, const struct frame_tracker *tracker)
{
    size_t index = flow->join_at[offset] - 1;
    struct join *join = &flow->joins.items[index];

    if (join->is_reached && !frame_tracker_meet(&join->tracker, tracker, offset))
        return;
    if (!join->is_reached)
        join->tracker = *tracker;
    join->is_reached = join->is_due = true;
    flow->first_due = MIN(flow->first_due, index);
}

/* A call that throws may be followed by code that is reached with another stack. */
static bool can_return_to(const struct frame_flow *flow, uint32_t offset,
                          const struct frame_tracker *tracker)
{
    const struct join *join = &flow->joins.items[flow->join_at[offset] - 1];
    struct symbolic here = tracker->registers[X86_RSP], there = join->tracker.registers[X86_RSP];

    return flow->has_subroutines || !join->is_reached || here.symbol != there.symbol ||
           here.offset == there.offset;
}

static bool take_step(struct frame_flow *flow)
{
    return flow->steps_left && flow->steps_left--;
}

static void run_from_join(struct frame_flow *flow, size_t index)
{
    static const struct x86_instruction push = {.effect = X86_PUSH, .operand = X86_NO_REGISTER};
    struct frame_tracker tracker = flow->joins.items[index].tracker;
    struct x86_instruction instruction;

    for (uint32_t at = flow->offsets.items[index], target;
         take_step(flow) && decode(flow, at, &instruction);) {
        if (find_target(flow, &instruction, at, &target) && flow->join_at[target]) {
            struct frame_tracker there = tracker;

            if (instruction.effect == X86_CALL)
                frame_tracker_run(&there, &push, at);
            arrive(flow, target, &there);
        }
        if (!goes_on(&instruction))
            return;
        frame_tracker_run(&tracker, &instruction, at);
        at += instruction.size;
        if (flow->join_at[at]) {
            if (instruction.effect != X86_CALL || can_return_to(flow, at, &tracker))
                arrive(flow, at, &tracker);
            return;
        }
    }
}

/* The lowest comes first, so that a loop has settled before the code after it is run. */
static void settle(struct frame_flow *flow)
{
    while (flow->first_due < flow->joins.count && take_step(flow)) {
        size_t index = flow->first_due++;

        if (flow->joins.items[index].is_due) {
            flow->joins.items[index].is_due = false;
            run_from_join(flow, index);
        }
    }
}

static uint16_t mark_for(struct frame_flow *flow, const struct frame_tracker *tracker)
{
    struct frame_places places = frame_tracker_places(tracker);
    uint32_t number =
        interner_add(&flow->places, (struct bytes){(const uint8_t *)&places, sizeof places});

    return number - 1 <= MARK_LAST - MARK_FIRST ? (uint16_t)(number - 1 + MARK_FIRST) : MARK_INSIDE;
}

static void mark_from_join(struct frame_flow *flow, size_t index)
{
    struct frame_tracker tracker = flow->joins.items[index].tracker;
    struct x86_instruction instruction;
    uint32_t at = flow->offsets.items[index];

    while (decode(flow, at, &instruction)) {
        uint16_t mark = mark_for(flow, &tracker);

        flow->marks[at] = mark;
        for (size_t i = 1; i < instruction.size; i++)
            flow->marks[at + i] = flow->marks[at + i] ?: MARK_INSIDE;
        frame_tracker_run(&tracker, &instruction, at);
        at += instruction.size;
        if (instruction.effect == X86_CALL && flow->marks[at - 1] == MARK_INSIDE)
            flow->marks[at - 1] = mark | MARK_CALL;
        if (!goes_on(&instruction) || flow->join_at[at])
            return;
    }
}

void frame_flow_follow(struct frame_flow *flow, uint64_t offset, struct frame_tracker tracker)
{
    if (frame_flow_has_reached(flow, offset) || !take_step(flow))
        return;
    find_joins(flow, (uint32_t)offset);
    flow->first_due = flow->joins.count;
    arrive(flow, (uint32_t)offset, &tracker);
    settle(flow);
    for (size_t i = 0; i < flow->joins.count && flow->steps_left; i++)
        if (flow->joins.items[i].is_reached)
            mark_from_join(flow, i);
    array_each (join_offset, &flow->offsets)
        flow->join_at[*join_offset] = 0;
    flow->offsets.count = flow->joins.count = 0;
}

struct frame_map *frame_flow_finish(struct frame_flow *flow)
{
    size_t count = MIN(flow->places.entries.count, MARK_LAST), size = flow->code.size;
    struct frame_map *map =
        memory_alloc(sizeof *map + count * sizeof *map->places + size * sizeof *map->marks);

    for (size_t i = 0; i < count; i++)
        memcpy(&map->places[i], flow->places.entries.items[i].data, sizeof *map->places);
    map->size = size;
    map->marks = memcpy(&map->places[count], flow->marks, size * sizeof *map->marks);
    free(flow->marks);
    free(flow->join_at);
    free(flow->is_decoded);
    interner_free(&flow->places);
    array_free(&flow->offsets);
    array_free(&flow->joins);
    free(flow);
    return map;
}

static const struct frame_places *places_at(const struct frame_map *map, uint64_t offset,
                                            unsigned call_flag)
{
    unsigned mark = offset < map->size ? map->marks[offset] ^ call_flag : MARK_UNREACHED;

    return mark >= MARK_FIRST && mark <= MARK_LAST ? &map->places[mark - MARK_FIRST] : NULL;
}

const struct frame_places *frame_map_before(const struct frame_map *map, uint64_t offset)
{
    return places_at(map, offset, 0);
}

const struct frame_places *frame_map_in_call(const struct frame_map *map, uint64_t return_offset)
{
    return places_at(map, return_offset - 1, MARK_CALL);
}
