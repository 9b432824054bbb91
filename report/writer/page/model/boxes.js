/**
 * The flame graph's boxes. A box's children are made when they are first asked for: a whole
 * inverted tree would have as many boxes as all stacks together have frames.
 */
import { Amounts } from './amounts.js';

/** @import { Amount } from './amounts.js' */
/** @import { CountedTree } from './tree.js' */

/**
 * `nodes` are those of the tree that it stands for: one, unless the graph is inverted.
 * @typedef {{frame: number, amount: Amount, self: Amount | null, nodes: number[],
 *     parts: () => Part[]}} Part
 */

/** @typedef {(a: Part, b: Part) => number} PartOrder */

/**
 * @param {CountedTree} tree
 * @param {number} node
 * @returns {Part}
 */
function topDownPart(tree, node) {
    const parts = () => {
        const callees = [];

        for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) {
            if (!tree.total.isEmpty(child)) callees.push(topDownPart(tree, child));
        }
        return callees;
    };

    return {
        frame: tree.frame[node],
        amount: tree.total.at(node),
        self: tree.self.at(node),
        nodes: [node],
        parts,
    };
}

/**
 * Splits stacks by the frame that each has been followed up to.
 * @param {CountedTree} tree
 * @param {number[]} leaves the node where each stack ends
 * @param {number[]} reached for each leaf, itself or one of its ancestors
 * @returns {Part[]}
 */
function invertedParts(tree, leaves, reached) {
    /** @type {Map<number, {leaves: number[], nodes: number[]}>} */
    const byFrame = new Map();

    reached.forEach((node, i) => {
        if (!node) return;

        let part = byFrame.get(tree.frame[node]);

        if (!part) byFrame.set(tree.frame[node], (part = { leaves: [], nodes: [] }));
        part.leaves.push(leaves[i]);
        part.nodes.push(node);
    });

    const sums = new Amounts(byFrame.size);

    return Array.from(byFrame, ([frame, part], index) => {
        for (const leaf of part.leaves) sums.add(index, tree.self, leaf);
        return {
            frame,
            amount: sums.at(index),
            self: null,
            nodes: part.nodes,
            parts: () =>
                invertedParts(
                    tree,
                    part.leaves,
                    part.nodes.map((node) => tree.parent[node]),
                ),
        };
    });
}

export class Box {
    /** @type {Box[] | (() => Part[])} */
    #children;
    #order;

    /**
     * @param {Part} part
     * @param {Box | null} parent
     * @param {number} left the weight of all that lies to its left
     * @param {PartOrder} order
     */
    constructor(part, parent, left, order) {
        this.frame = part.frame;
        this.amount = part.amount;
        this.self = part.self;
        this.nodes = part.nodes;
        this.parent = parent;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        this.left = left;
        this.right = left + part.amount.weight;
        this.#children = part.parts;
        this.#order = order;
    }

    /** @returns {Box[]} */
    children() {
        if (typeof this.#children === 'function') {
            const parts = this.#children().filter((part) => part.amount.weight);
            let left = this.left;

            this.#children = parts.sort(this.#order).map((part) => {
                const child = new Box(part, this, left, this.#order);

                left = child.right;
                return child;
            });
        }
        return this.#children;
    }

    heaviestChild() {
        return this.children()
            .toSorted((a, b) => b.amount.weight - a.amount.weight)
            .at(0);
    }

    /** The boxes from below the root down to this one. */
    lineage() {
        const boxes = [];

        for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) boxes.push(box);
        return boxes.reverse();
    }

    /** The frames that lead here from the root, as text for the URL. */
    path() {
        return this.lineage()
            .map(({ frame }) => frame.toString(36))
            .join('.');
    }

    /**
     * The box at `path`, or the last one on the way that the selection has.
     * @param {string} path
     */
    follow(path) {
        let box = /** @type {Box} */ (this);

        for (const step of path.split('.')) {
            const next = box.children().find((child) => child.frame === parseInt(step, 36));

            if (!next) break;
            box = next;
        }
        return box;
    }
}

/**
 * @param {CountedTree} tree
 * @param {boolean} inverted
 * @param {PartOrder} order
 */
export function rootBox(tree, inverted, order) {
    const root = topDownPart(tree, 0);

    if (inverted) {
        /** @type {number[]} */
        const leaves = [];

        for (let node = 1; node < tree.end.length; node++)
            if (!tree.self.isEmpty(node)) leaves.push(node);
        root.parts = () => invertedParts(tree, leaves, leaves);
    }
    return new Box({ ...root, self: null }, null, 0, order);
}
