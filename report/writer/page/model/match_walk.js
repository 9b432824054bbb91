/** Going from one matching box to the next, in the order in which the call tree lists them. */

/** @import { Box } from './boxes.js' */
/** @import { Model } from './model.js' */

/**
 * The box after `box` that is or holds a match; past the last one, the root.
 * @param {Model} model
 * @param {Box} box
 */
function boxAfter(model, box) {
    let found = box.children().find((child) => model.holdsMatch(child));

    for (; !found && box.parent; box = box.parent) {
        const { left } = box;

        found = box.parent.children().find((other) => other.left > left && model.holdsMatch(other));
    }
    return found ?? box;
}

/**
 * @param {Model} model
 * @param {Box} box
 */
function boxBefore(model, box) {
    /** @type {(parent: Box, limit: number) => Box | undefined} */
    const lastChild = (parent, limit) =>
        parent.children().findLast((child) => child.left < limit && model.holdsMatch(child));
    let found = box.parent ?? box;
    let child = lastChild(found, box.parent ? box.left : Infinity);

    for (; child; child = lastChild(child, Infinity)) found = child;
    return found;
}

/**
 * The next or the previous match, around the end if need be; null if no box matches.
 * @param {Model} model
 * @param {Box} from
 * @param {number} direction 1 or -1
 */
export function nextMatch(model, from, direction) {
    const step = direction > 0 ? boxAfter : boxBefore;

    for (let box = from, rounds = 0; rounds < 2; rounds += Number(!box.parent)) {
        box = step(model, box);
        if (model.isMatch(box)) return box;
    }
    return null;
}
