/** Which functions, and so which samples, match the search. */
import { functionOf } from './data.js';
import { totalsBy } from './tree.js';

/** @import { Func } from './data.js' */
/** @import { CountedTree, Tree } from './tree.js' */

/** @param {string} text */
export const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/**
 * A function matches if its name or its image's holds the text, or matches it as a regular
 * expression; so "operator()" and "^malloc$" both work. Case counts only if the text has capitals.
 * @param {Func[]} functions
 * @param {string} text
 */
export function matchFunctions(functions, text) {
    const flags = text === text.toLowerCase() ? 'i' : '';
    const literal = escapePattern(text);
    let pattern = new RegExp(literal, flags);

    try {
        // An image's name, such as [kernel], would match nearly anything as a set of characters.
        if (!/^\[[^\]]*\]$/.test(text)) pattern = new RegExp(`${text}|${literal}`, flags);
    } catch {
        // It is not a regular expression.
    }
    return Uint8Array.from(functions, ({ name, image }) =>
        Number(pattern.test(name) || (image !== '' && pattern.test(image))),
    );
}

/**
 * The samples that have a matching function anywhere in their stack.
 * @param {CountedTree} tree
 * @param {Uint8Array} matches
 */
export function matchedAmount(tree, matches) {
    return totalsBy(tree, 1, (node) => matches[functionOf(tree.frame[node])] - 1).at(0);
}

/**
 * Whether each node, or one above it, matches.
 * @param {Tree} tree
 * @param {Uint8Array} matches
 */
export function matchedNodes(tree, matches) {
    const nodes = new Uint8Array(tree.end.length);

    for (let node = 1; node < nodes.length; node++) {
        nodes[node] = nodes[tree.parent[node]] | matches[functionOf(tree.frame[node])];
    }
    return nodes;
}
