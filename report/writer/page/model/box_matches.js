/** The boxes that match the search, in the order in which the call tree lists them. */
import { functionOf } from './data.js';
import { matchedAbove, matchedBelow } from './search.js';

/** @import { Box } from './boxes.js' */
/** @import { CountedTree } from './tree.js' */

export class BoxMatches {
    #matches;
    /** The nodes from which the graph, in its direction, leads to a match. */
    #leads;

    /**
     * @param {CountedTree} tree
     * @param {Uint8Array | null} matches indexed by function
     * @param {boolean} inverted
     */
    constructor(tree, matches, inverted) {
        this.#matches = matches;
        this.#leads = matches && (inverted ? matchedAbove : matchedBelow)(tree, matches);
    }

    /** @param {Box} box */
    is(box) {
        return box.parent !== null && this.#matches?.[functionOf(box.frame)] === 1;
    }

    /**
     * Whether it is a match, or one lies below it.
     * @param {Box} box
     * @returns {boolean}
     */
    liesIn(box) {
        const leads = this.#leads;

        if (!leads) return false;
        if (!box.parent) return box.children().some((child) => this.liesIn(child));
        return box.nodes.some((node) => leads[node]);
    }

    /**
     * The box after `box` in which a match lies; past the last one, the root.
     * @param {Box} box
     */
    #after(box) {
        let found = box.children().find((child) => this.liesIn(child));

        for (; !found && box.parent; box = box.parent) {
            const { left } = box;

            found = box.parent.children().find((other) => other.left > left && this.liesIn(other));
        }
        return found ?? box;
    }

    /** @param {Box} box */
    #before(box) {
        /** @type {(parent: Box, limit: number) => Box | undefined} */
        const lastChild = (parent, limit) =>
            parent.children().findLast((child) => child.left < limit && this.liesIn(child));
        let found = box.parent ?? box;
        let child = lastChild(found, box.parent ? box.left : Infinity);

        for (; child; child = lastChild(child, Infinity)) found = child;
        return found;
    }

    /**
     * The next or the previous match, around the end if need be; null if no box matches.
     * @param {Box} from
     * @param {number} direction 1 or -1
     */
    next(from, direction) {
        for (let box = from, rounds = 0; rounds < 2; rounds += Number(!box.parent)) {
            box = direction > 0 ? this.#after(box) : this.#before(box);
            if (this.is(box)) return box;
        }
        return null;
    }
}
