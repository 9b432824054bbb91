/** Which functions, and so which samples, match the search. */
import { functionOf } from './data.js';
import { Pattern } from './pattern.js';
import { escapePattern, PatternError } from './pattern_syntax.js';

/** @import { Dataset, Func } from './data.js' */
/** @import { CountedTree } from './tree.js' */

/**
 * @typedef {object} Search
 * @property {Uint8Array | null} matches indexed by function; null if the text is in error
 * @property {string} remark the error, or how the text was read if not as --focus reads it
 */

/** As patterns these would be sets of characters, or have an empty group, which nobody means. */
const ALWAYS_TEXT = /^\[(kernel|vdso|jit|truncated|unknown.*)\]$|(?<!\\)(\(\)|\[\]$)/;

/**
 * The test of rpt --focus. Only a pattern with a literal bracket sees a function's parameters.
 * @param {string} text
 * @returns {(func: Func) => boolean}
 */
export function focusTest(text) {
    const pattern = new Pattern(text);
    const seesParameters = text.includes('\\(') || text.includes('[(]');

    return ({ name, plain = name, full }) =>
        pattern.test(plain) || (seesParameters && full !== undefined && pattern.test(full));
}

/**
 * Whether `text` holds signs of patterns, but as a part of some name, as "operator[]" does.
 * @param {Func[]} functions
 * @param {string} text
 */
function isLiteral(functions, text) {
    if (ALWAYS_TEXT.test(text) && !text.includes('|')) return true;
    return (
        /[()[\]{}+*?$|\\]/.test(text) &&
        !text.includes('.*') &&
        functions.some(({ name, full, image }) =>
            [name, full, image].some((known) => known?.includes(text)),
        )
    );
}

/**
 * The ways to read `text`, each with its remark. The first that finds something holds.
 * @param {Func[]} functions
 * @param {string} text
 * @returns {[string, (func: Func) => boolean][]}
 */
function readings(functions, text) {
    const literal = isLiteral(functions, text);
    const source = literal ? escapePattern(text) : text;
    const focus = focusTest(source);
    const pattern = new Pattern(source);
    const anyCase = text === text.toLowerCase();
    /** @param {string} name */
    const loosely = (name) => pattern.test(anyCase ? name.toLowerCase() : name);
    // Code without a name goes by its image's, so such a match is no sign that a function is meant.
    const namesImage =
        functions.some(({ image }) => image === text) &&
        !functions.some((func) => func.kind !== 'group' && !func.unnamed && focus(func));

    if (namesImage) return [['in this image', ({ image }) => image === text]];
    return [
        [literal ? 'as text' : '', focus],
        [anyCase ? 'in any case' : '', ({ name }) => loosely(name)],
        ['in images', ({ image }) => loosely(image)],
    ];
}

/**
 * @param {Func[]} functions
 * @param {string} text
 * @returns {Search}
 */
export function searchFunctions(functions, text) {
    try {
        for (const [remark, test] of readings(functions, text)) {
            const matches = Uint8Array.from(functions, (func) =>
                Number(func.kind !== 'group' && test(func)),
            );

            if (matches.includes(1)) return { matches, remark };
        }
        return { matches: new Uint8Array(functions.length), remark: '' };
    } catch (error) {
        if (!(error instanceof PatternError)) throw error;
        return { matches: null, remark: `Not a regular expression: ${error.message}` };
    }
}

/**
 * Whether each node of a tree or each stack has a match, in itself or in a caller.
 * @param {Pick<Dataset['stacks'], 'parent' | 'frame'>} nodes
 * @param {Uint8Array} matches
 */
export function matchedAbove({ parent, frame }, matches) {
    const marks = new Uint8Array(parent.length);

    for (let node = 1; node < marks.length; node++)
        marks[node] = marks[parent[node]] | matches[functionOf(frame[node])];
    return marks;
}

/**
 * Whether each node has a match with samples, in itself or in a callee.
 * @param {CountedTree} tree
 * @param {Uint8Array} matches
 */
export function matchedBelow({ parent, frame, total }, matches) {
    const marks = new Uint8Array(parent.length);

    for (let node = marks.length - 1; node > 0; node--) {
        if (matches[functionOf(frame[node])] && total.weightAt(node)) marks[node] = 1;
        marks[parent[node]] |= marks[node];
    }
    return marks;
}
