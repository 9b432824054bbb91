#include "convert/runtime/jvm/x86_instruction.h"

#include "format/support/cursor.h"

enum { MAX_INSTRUCTION_BYTES = 15 };
enum opcode_map { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A, MAP_APX, MAP_LAST = 6 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/*
 * What follows each opcode:
 *   .  nothing     m  a ModRM byte           b  a byte      z  4 bytes, or 2 after the prefix 66
 *   w  2 bytes     B  ModRM and a byte       d  4 bytes     Z  ModRM, and as z
 *   q  8 bytes     v  as z, or 8 with REX.W  x  it is invalid, privileged or a prefix
 */
static const char plain_shapes[256] = "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxx"
                                      "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxx"
                                      "xxxxxxxxxxxxxxxx................"
                                      "xxxmxxxxzZbBxxxxbbbbbbbbbbbbbbbb"
                                      "BZxBmmmmmmmmmmmm..........x....."
                                      "qqqq....bz......bbbbbbbbvvvvvvvv"
                                      "BBw.xxBZx.xx.xxxmmmmxxx.mmmmmmmm"
                                      "bbbbxxxxddxbxxxxxxxx..mm..xx..mm";
static const char escaped_shapes[256] = "xmxxx.xxxxx.xmxxmmmmmmmmmmmmmmmm"
                                        "xxxxxxxxmmmmmmmmx.xxxxxxxxxxxxxx"
                                        "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
                                        "ddddddddddddddddmmmmmmmmmmmmmmmm"
                                        "xx.mBmxxxxxmBmmmmmmmmmmmmxBmmmmm"
                                        "mmBmBBBm........mmmmmmmmmmmmmmmm"
                                        "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmx";

/* The fields of an instruction. */
struct parts {
    unsigned map, opcode, rex;
    bool is_narrow, is_vector; /* it has the prefix 66; VEX or EVEX */
    unsigned extra_register;   /* of VEX */
    unsigned reg, group;       /* ModRM's middle field, with REX.R and without */
    unsigned rm;               /* X86_NO_REGISTER if that operand is in memory */
    unsigned base;             /* X86_NO_REGISTER unless it is at base + displacement */
    int32_t displacement, immediate;
};

static void read_vector_prefix(struct cursor *code, unsigned prefix, struct parts *parts)
{
    unsigned first = cursor_u8(code), second = prefix == 0xc5 ? first & 0x7f : cursor_u8(code);

    parts->is_vector = true;
    parts->map = prefix == 0xc5 ? MAP_0F : first & (prefix == 0x62 ? 7 : 31);
    parts->rex = (~first >> 5 & (prefix == 0xc5 ? REX_R : 7)) | (second >> 4 & REX_W);
    parts->extra_register = ~second >> 3 & 15;
    cursor_skip(code, prefix == 0x62);
    code->failed |= parts->map == MAP_PLAIN || parts->map == MAP_APX || parts->map > MAP_LAST;
}

static bool is_legacy_prefix(unsigned byte)
{
    return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 || (byte & 0xfe) == 0xf2;
}

static void read_opcode(struct cursor *code, struct parts *parts)
{
    unsigned byte = cursor_u8(code);

    for (; is_legacy_prefix(byte); byte = cursor_u8(code))
        parts->is_narrow |= byte == 0x66;
    for (; (byte & 0xf0) == 0x40; byte = cursor_u8(code))
        parts->rex = byte;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        read_vector_prefix(code, byte, parts);
        byte = cursor_u8(code);
    } else if (byte == 0x0f) {
        byte = cursor_u8(code);
        parts->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        byte = parts->map == MAP_0F ? byte : cursor_u8(code);
    }
    parts->opcode = byte;
}

static int32_t read_signed(struct cursor *code, size_t size)
{
    uint64_t value = cursor_number(code, size);

    return size == 1 ? (int32_t)(value ^ 0x80) - 0x80 : (int32_t)value;
}

static void read_operands(struct cursor *code, struct parts *parts)
{
    unsigned modrm = cursor_u8(code), mode = modrm >> 6, low = modrm & 7;
    unsigned high = parts->rex & REX_B ? 8 : 0;
    bool is_indexed = false;

    parts->group = modrm >> 3 & 7;
    parts->reg = parts->group | (parts->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        parts->rm = low | high;
        return;
    }
    if (low == X86_RSP) {
        unsigned sib = cursor_u8(code);

        is_indexed = (sib >> 3 & 7) != X86_RSP || (parts->rex & REX_X);
        low = sib & 7;
    }

    bool has_base = mode || low != X86_RBP;

    parts->displacement = read_signed(code, mode == 1 ? 1 : mode || !has_base ? 4 : 0);
    parts->base = has_base && !is_indexed ? low | high : X86_NO_REGISTER;
}

static char shape_of(const struct parts *parts)
{
    if (parts->map <= MAP_0F)
        return (parts->map ? escaped_shapes : plain_shapes)[parts->opcode];
    return parts->map == MAP_0F3A ? 'B' : 'm';
}

static size_t immediate_size(const struct parts *parts, char shape)
{
    size_t usual = parts->is_narrow && !(parts->rex & REX_W) ? 2 : 4;

    /* Of these two groups, only `test` has one. */
    if (parts->map == MAP_PLAIN && (parts->opcode & 0xfe) == 0xf6 && parts->group < 2)
        return parts->opcode & 1 ? usual : 1;
    switch (shape) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'q':
        return 8;
    case 'v':
        return parts->rex & REX_W ? 8 : usual;
    case 'z':
    case 'Z':
        return usual;
    default:
        return 0;
    }
}

static unsigned bit(unsigned number)
{
    return 1U << number;
}

static unsigned register_in_opcode(const struct parts *parts)
{
    return (parts->opcode & 7) | (parts->rex & REX_B ? 8 : 0);
}

/* Without REX, the byte registers 4 to 7 are the second bytes of the first four. */
static unsigned byte_bit(const struct parts *parts, unsigned number)
{
    return bit(parts->rex || number >= 8 ? number : number & 3);
}

static unsigned written_by_plain(const struct parts *parts)
{
    unsigned opcode = parts->opcode, both_halves = bit(X86_RAX) | bit(X86_RDX);
    unsigned reg = opcode & 1 ? bit(parts->reg) : byte_bit(parts, parts->reg);
    unsigned rm = opcode & 1 ? bit(parts->rm) : byte_bit(parts, parts->rm);

    switch (opcode) {
    case 0x00 ... 0x37:
        return opcode & 4 ? bit(X86_RAX) : opcode & 2 ? reg : rm;
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8a ... 0x8d:
        return reg;
    case 0x80 ... 0x83:
        return parts->group == 7 ? 0 : rm;
    case 0x86 ... 0x87:
        return reg | rm;
    case 0x88 ... 0x89:
    case 0xc0 ... 0xc7:
    case 0xd0 ... 0xd3:
    case 0xfe ... 0xff:
        return rm;
    case 0x90 ... 0x97:
        return register_in_opcode(parts) ? bit(X86_RAX) | bit(register_in_opcode(parts)) : 0;
    case 0x98 ... 0xa1:
    case 0xd7:
    case 0xdf:
        return both_halves;
    case 0xa4 ... 0xa7:
    case 0xaa ... 0xaf:
        return bit(X86_RAX) | bit(X86_RCX) | bit(X86_RSI) | bit(X86_RDI);
    case 0xb0 ... 0xb7:
        return byte_bit(parts, register_in_opcode(parts));
    case 0xb8 ... 0xbf:
        return bit(register_in_opcode(parts));
    case 0xf6 ... 0xf7:
        return parts->group < 2 ? 0 : parts->group < 4 ? rm : both_halves;
    default:
        return 0;
    }
}

static unsigned written_by_escaped(const struct parts *parts)
{
    switch (parts->opcode) {
    case 0x01:
    case 0x05:
    case 0x31:
    case 0xa2:
    case 0xc7:
        return bit(X86_RAX) | bit(X86_RBX) | bit(X86_RCX) | bit(X86_RDX) | bit(X86_R11);
    case 0x40 ... 0x4f: /* with VEX, these are for mask registers */
        return parts->is_vector ? 0 : bit(parts->reg);
    case 0x90 ... 0x9f:
        if (parts->is_vector)
            return parts->opcode == 0x93 ? bit(parts->reg) : 0;
        return byte_bit(parts, parts->rm);
    case 0x2c ... 0x2d:
    case 0x50:
    case 0xaf:
    case 0xb6 ... 0xb8:
    case 0xbc ... 0xbf:
    case 0xc5:
    case 0xd7:
        return bit(parts->reg);
    case 0x7e: /* also a move between vector registers, which must not pass for one to rsp */
        return bit(parts->rm) & ~bit(X86_RSP);
    case 0xa4 ... 0xa5:
    case 0xab ... 0xad:
    case 0xb3:
    case 0xba ... 0xbb:
        return bit(parts->rm);
    case 0xb0 ... 0xb1:
    case 0xc0 ... 0xc1:
        return (bit(X86_RAX) | bit(parts->reg) | bit(parts->rm)) & ~bit(X86_RSP);
    case 0xc8 ... 0xcf:
        return bit(register_in_opcode(parts));
    default:
        return 0;
    }
}

static unsigned written_by(const struct parts *parts)
{
    unsigned opcode = parts->opcode;

    if (parts->map == MAP_PLAIN)
        return written_by_plain(parts);
    if (parts->map == MAP_0F)
        return written_by_escaped(parts);
    /* The instructions for bits, and those that take a number out of a vector. */
    if (opcode >= 0xf0)
        return (bit(parts->reg) | (parts->is_vector ? bit(parts->extra_register) : 0)) &
               ~bit(X86_RSP);
    if (parts->map == MAP_0F3A && (opcode & 0xfc) == 0x60)
        return bit(X86_RCX);
    return parts->map == MAP_0F3A && (opcode & 0xfc) == 0x14 ? bit(parts->rm) : 0;
}

static struct x86_instruction effect(enum x86_effect kind, unsigned operand, unsigned base,
                                     int32_t offset)
{
    return (struct x86_instruction){
        .effect = kind, .operand = (uint8_t)operand, .base = (uint8_t)base, .offset = offset};
}

static struct x86_instruction direct(enum x86_effect kind, const struct parts *parts)
{
    return (struct x86_instruction){.effect = kind, .is_direct = true, .offset = parts->immediate};
}

/* Moves and sums of whole words. Any other instruction gets X86_OTHER. */
static struct x86_instruction move_of(const struct parts *parts)
{
    bool in_register = parts->rm != X86_NO_REGISTER, has_base = parts->base != X86_NO_REGISTER;
    bool has_immediate = (parts->opcode == 0x81 || parts->opcode == 0x83) && in_register;

    if (parts->opcode == 0x89 && in_register)
        return effect(X86_ADDRESS, parts->rm, parts->reg, 0);
    if (parts->opcode == 0x8b && in_register)
        return effect(X86_ADDRESS, parts->reg, parts->rm, 0);
    if (parts->opcode == 0x89 && has_base)
        return effect(X86_STORE, parts->reg, parts->base, parts->displacement);
    if ((parts->opcode == 0x8b || parts->opcode == 0x8d) && has_base)
        return effect(parts->opcode == 0x8b ? X86_LOAD : X86_ADDRESS, parts->reg, parts->base,
                      parts->displacement);
    if (has_immediate && (parts->group == 0 || parts->group == 5) && parts->immediate != INT32_MIN)
        return effect(X86_ADDRESS, parts->rm, parts->rm,
                      parts->group ? -parts->immediate : parts->immediate);
    if (has_immediate && parts->group == 4 && parts->rm == X86_RSP)
        return effect(X86_ALIGN, X86_RSP, X86_RSP, parts->immediate);
    return (struct x86_instruction){0};
}

static struct x86_instruction effect_of_plain(const struct parts *parts)
{
    static const uint8_t last_group[8] = {[2] = X86_CALL, [4] = X86_JUMP, [6] = X86_PUSH};

    switch (parts->opcode) {
    case 0x50 ... 0x5f:
        return effect(parts->opcode & 8 ? X86_POP : X86_PUSH, register_in_opcode(parts), 0, 0);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return effect(X86_PUSH, X86_NO_REGISTER, 0, 0);
    case 0x8f:
    case 0x9d:
        return effect(X86_POP, parts->rm, 0, 0);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return direct(X86_BRANCH, parts);
    case 0xe8:
        return direct(X86_CALL, parts);
    case 0xe9:
    case 0xeb:
        return direct(X86_JUMP, parts);
    case 0xc2 ... 0xc3:
    case 0xcc:
    case 0xf4:
        return effect(X86_STOP, 0, 0, 0);
    case 0xc9:
        return effect(X86_LEAVE, 0, 0, 0);
    case 0xff:
        return effect(last_group[parts->group], parts->rm, 0, 0);
    default:
        return parts->rex & REX_W ? move_of(parts) : (struct x86_instruction){0};
    }
}

static struct x86_instruction effect_of(const struct parts *parts)
{
    if (parts->map == MAP_PLAIN)
        return effect_of_plain(parts);
    if (parts->map == MAP_0F && !parts->is_vector && (parts->opcode & 0xf0) == 0x80)
        return direct(X86_BRANCH, parts);
    return effect(parts->map == MAP_0F && parts->opcode == 0x0b ? X86_STOP : X86_OTHER, 0, 0, 0);
}

bool x86_decode(struct bytes bytes, size_t at, struct x86_instruction *instruction)
{
    struct cursor code = cursor_over(bytes);
    struct parts parts = {.rm = X86_NO_REGISTER, .base = X86_NO_REGISTER};

    code.size = MIN(code.size, at + MAX_INSTRUCTION_BYTES);
    cursor_seek(&code, at);
    read_opcode(&code, &parts);

    char shape = shape_of(&parts);

    if (shape == 'm' || shape == 'B' || shape == 'Z')
        read_operands(&code, &parts);
    parts.immediate = read_signed(&code, immediate_size(&parts, shape));
    if (code.failed || shape == 'x')
        return false;
    *instruction = effect_of(&parts);
    instruction->size = (uint8_t)(code.offset - at);
    if (instruction->effect == X86_OTHER)
        instruction->written = (uint16_t)written_by(&parts);
    return true;
}
