/**
 * Reads a regular expression as rpt --focus does: POSIX's extended syntax, with the GNU escapes.
 * tests/page/patterns.tsv holds the two together.
 */

/**
 * The characters on each side of a place in a name; '' at its ends.
 * @typedef {(before: string, after: string) => boolean} PlaceTest
 */

/**
 * @typedef {{type: 'character', accepts: (character: string) => boolean}
 *     | {type: 'place', holds: PlaceTest}
 *     | {type: 'sequence' | 'choice', parts: Syntax[]}
 *     | {type: 'repeat', part: Syntax, least: number, most: number}} Syntax
 */

export class PatternError extends Error {}

const MOST_REPETITIONS = 1024;
const LONGEST_PATTERN = 2000;
const WORD_CHARACTER = /[\p{Alphabetic}\p{Nd}_]/u;

/** @type {Map<string, RegExp>} */
const CHARACTER_CLASSES = new Map(
    Object.entries({
        alnum: /[\p{Alphabetic}\p{Nd}]/u,
        alpha: /(?![0-9])[\p{Alphabetic}\p{Nd}]/u,
        blank: /[ \t]/,
        cntrl: /\p{Cc}/u,
        digit: /[0-9]/,
        graph: /[^\p{Cc}\s]/u,
        lower: /\p{Lowercase}/u,
        print: /\P{Cc}/u,
        punct: /[^\p{Alphabetic}\p{Nd}\p{Cc}\s]/u,
        space: /\s/,
        upper: /\p{Uppercase}/u,
        xdigit: /[0-9A-Fa-f]/,
    }),
);

/** @param {string} character */
export const isWordCharacter = (character) => WORD_CHARACTER.test(character);

/** @type {(accepts: (character: string) => boolean) => Syntax} */
const oneCharacter = (accepts) => ({ type: 'character', accepts });
/** @type {(holds: PlaceTest) => Syntax} */
const atPlace = (holds) => ({ type: 'place', holds });

const NAME_START = atPlace((before) => before === '');
const NAME_END = atPlace((_, after) => after === '');

/** @type {Map<string, Syntax>} */
const ESCAPES = new Map(
    Object.entries({
        w: oneCharacter(isWordCharacter),
        W: oneCharacter((character) => !isWordCharacter(character)),
        s: oneCharacter((character) => /\s/.test(character)),
        S: oneCharacter((character) => /\S/.test(character)),
        b: atPlace((before, after) => isWordCharacter(before) !== isWordCharacter(after)),
        B: atPlace((before, after) => isWordCharacter(before) === isWordCharacter(after)),
        '<': atPlace((before, after) => !isWordCharacter(before) && isWordCharacter(after)),
        '>': atPlace((before, after) => isWordCharacter(before) && !isWordCharacter(after)),
        '`': NAME_START,
        "'": NAME_END,
    }),
);

/** @type {Record<string, [number, number]>} */
const REPEAT_SIGNS = { '*': [0, Infinity], '+': [1, Infinity], '?': [0, 1] };

class PatternParser {
    #rest;
    #depth = 0;
    #repetitions = 1;

    /** @param {string} text */
    constructor(text) {
        this.#rest = text;
    }

    /**
     * Passes over what `token` matches at the start of the rest.
     * @param {RegExp} token
     */
    #take(token) {
        const found = token.exec(this.#rest);

        this.#rest = this.#rest.slice(found?.[0].length ?? 0);
        return found;
    }

    #takeCharacter() {
        return this.#take(/^./su)?.[0] ?? '';
    }

    /** @returns {Syntax} */
    choice() {
        const parts = [this.#sequence()];

        while (this.#take(/^\|/)) parts.push(this.#sequence());
        return { type: 'choice', parts };
    }

    /** @returns {Syntax} */
    #sequence() {
        const ends = this.#depth ? '|)' : '|';
        const parts = [];

        while (this.#rest && !ends.includes(this.#rest[0])) {
            let part = this.#atom();

            for (let counts; part.type !== 'place' && (counts = this.#counts());)
                part = { type: 'repeat', part, least: counts[0], most: counts[1] };
            parts.push(part);
        }
        return { type: 'sequence', parts };
    }

    /** How often the atom before may come, if the rest starts by saying so. */
    #counts() {
        const sign = this.#take(/^[*+?]/)?.[0];

        if (sign) return REPEAT_SIGNS[sign];
        if (!this.#rest.startsWith('{')) return null;

        const [, from, comma, to] = this.#take(/^\{(?!\})(\d*)(,?)(\d*)\}/) ?? [];
        const least = Number(from);
        const most = comma ? Number(to || Infinity) : least;

        if (!(least <= most))
            throw new PatternError('braces must hold a count, as in {2} or {2,5}');
        this.#repetitions *= Math.max(most === Infinity ? least : most, 1);
        if (this.#repetitions > MOST_REPETITIONS)
            throw new PatternError(`its counts multiply to more than ${MOST_REPETITIONS}`);
        return [least, most];
    }

    #atom() {
        const first = this.#takeCharacter();

        if ('*+?{'.includes(first)) throw new PatternError(`${first} has nothing to repeat`);
        if (first === '(') return this.#group();
        if (first === '[') return this.#set();
        if (first === '\\') return this.#escape();
        if (first === '^') return NAME_START;
        if (first === '$') return NAME_END;
        return oneCharacter((character) => first === '.' || character === first);
    }

    #group() {
        this.#depth++;

        const inner = this.choice();

        this.#depth--;
        if (!this.#take(/^\)/)) throw new PatternError('a ( is not closed');
        return inner;
    }

    #escape() {
        const escaped = this.#takeCharacter();

        if (!escaped) throw new PatternError('it ends in a backslash');
        if (/[1-9]/.test(escaped))
            throw new PatternError('a back-reference could take for ever to match');
        return ESCAPES.get(escaped) ?? oneCharacter((character) => character === escaped);
    }

    /** One member of a set: a character, or a class of them. */
    #member() {
        if (!/^\[[:.=]/.test(this.#rest)) return this.#takeCharacter();

        const [, kind, name = ''] = this.#take(/^\[([:.=])(.*?)\1\]/s) ?? [];
        const member = kind === ':' ? CHARACTER_CLASSES.get(name) : name.length === 1 && name;

        if (!member) throw new PatternError(`there is no class of characters named "${name}"`);
        return member;
    }

    #set() {
        const negated = this.#take(/^\^/) !== null;
        /** @type {((character: string) => boolean)[]} */
        const tests = [];

        do {
            if (!this.#rest) throw new PatternError('a [ is not closed');
            if (tests.length && /^-[^\]]/.test(this.#rest))
                throw new PatternError('a - in a set must come first or last');

            const low = this.#member();
            const isRange = this.#take(/^-(?=[^\]])/) !== null;
            const high = isRange ? this.#member() : low;

            if (low instanceof RegExp && !isRange) tests.push((character) => low.test(character));
            else if (low instanceof RegExp || high instanceof RegExp || low > high)
                throw new PatternError('a range must go from a character to a later one');
            else if (isRange && high > '\x7f') throw new PatternError('a range must be of ASCII');
            else tests.push((character) => low <= character && character <= high);
        } while (!this.#take(/^\]/));
        return oneCharacter((character) => tests.some((test) => test(character)) !== negated);
    }
}

/**
 * Throws a PatternError if `text` is no regular expression.
 * @param {string} text
 */
export function parsePattern(text) {
    if (text.length > LONGEST_PATTERN)
        throw new PatternError(`it is longer than ${LONGEST_PATTERN} characters`);
    return new PatternParser(text).choice();
}

/** @param {string} text */
export const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
