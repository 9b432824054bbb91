/** The call tree, and what is added up over it. */
import { Amounts } from './amounts.js';
import { functionOf, isInlined, STATE_NAMES } from './data.js';
import { waitKind } from './waits.js';

/** @import { Dataset } from './data.js' */
/** @import { FoldedStacks } from './fold.js' */

/**
 * Nodes are in depth-first order, so a node's subtree is the nodes from it up to its `end`. Node 0
 * is the root, and has no frame.
 * @typedef {object} Tree
 * @property {Uint32Array} parent
 * @property {Uint32Array} frame
 * @property {Uint32Array} end
 * @property {Uint32Array} rowNode where each row's stack ends
 */

/** @typedef {Tree & {self: Amounts, total: Amounts}} CountedTree */

/** @type {Record<string, ((data: Dataset, thread: number, row: number) => string) | undefined>} */
const GROUP_NAMES = {
    process: (data, thread) => data.processes[data.threads[thread].process].name,
    thread: (data, thread) => data.threads[thread].name,
    state: (data, _, row) => STATE_NAMES[data.rows.state[row]],
    kind: (data, _, row) => (data.rows.cause[row] ? waitKind(data, row) : 'running'),
};

/**
 * Renumbers a tree in which each parent comes before its children.
 * @param {number[]} parents
 * @param {number[]} frames
 * @param {Uint32Array} rowNode
 * @returns {Tree}
 */
function inDepthFirstOrder(parents, frames, rowNode) {
    const count = parents.length;
    const size = new Uint32Array(count).fill(1);
    const [place, used, parent, frame, end] = [0, 0, 0, 0, 0].map(() => new Uint32Array(count));

    for (let node = count - 1; node > 0; node--) size[parents[node]] += size[node];
    end[0] = count;
    for (let node = 1; node < count; node++) {
        const above = parents[node];
        const at = place[above] + 1 + used[above];

        used[above] += size[node];
        place[node] = at;
        parent[at] = place[above];
        frame[at] = frames[node];
        end[at] = at + size[node];
    }
    for (let row = 0; row < rowNode.length; row++) rowNode[row] = place[rowNode[row]];
    return { parent, frame, end, rowNode };
}

/**
 * @param {Dataset} data
 * @param {FoldedStacks} stacks
 * @param {boolean} inlines else inlined code counts for the function that holds it
 * @param {string} group a key of GROUP_NAMES, to root each stack at that name
 */
export function buildTree(data, stacks, inlines, group) {
    const { rows, firstRow } = data;
    const groupName = Object.hasOwn(GROUP_NAMES, group) ? GROUP_NAMES[group] : undefined;
    const frameCount = data.functions.length * 2;
    const parents = [0];
    const frames = [0];
    /** @type {Map<number, number>} */
    const children = new Map();
    /** @type {(parent: number, frame: number) => number} */
    const childOf = (parent, frame) => {
        const key = parent * frameCount + frame;
        let node = children.get(key);

        if (node === undefined) {
            children.set(key, (node = parents.length));
            parents.push(parent);
            frames.push(frame);
        }
        return node;
    };
    // The node that a stack last had, and under which root.
    const knownNode = new Uint32Array(stacks.parent.length);
    const knownRoot = new Int32Array(stacks.parent.length).fill(-1);
    /** @type {number[]} */
    const pending = [];
    /** @type {(stack: number, root: number) => number} */
    const nodeOf = (stack, root) => {
        for (; stack && knownRoot[stack] !== root; stack = stacks.parent[stack])
            pending.push(stack);

        let node = stack ? knownNode[stack] : root;

        while ((stack = pending.pop() ?? 0)) {
            const frame = stacks.frame[stack];

            if (inlines || !isInlined(frame)) node = childOf(node, frame);
            knownNode[stack] = node;
            knownRoot[stack] = root;
        }
        return node;
    };
    const rowNode = new Uint32Array(rows.stack.length);

    data.threads.forEach((_, thread) => {
        for (let row = firstRow[thread], root = 0, lastName; row < firstRow[thread + 1]; row++) {
            const name = groupName?.(data, thread, row);

            if (name !== undefined && name !== lastName)
                root = childOf(0, data.groups.get(name) ?? 0);
            lastName = name;
            rowNode[row] = nodeOf(stacks.rowStack[row], root);
        }
    });
    return inDepthFirstOrder(parents, frames, rowNode);
}

/**
 * @param {Tree} tree
 * @param {Amounts} self
 * @returns {CountedTree}
 */
export function countTree(tree, self) {
    const total = new Amounts(self.count);

    total.cells.set(self.cells);
    for (let node = total.count - 1; node > 0; node--) total.add(tree.parent[node], total, node);
    return { ...tree, self, total };
}

/**
 * Adds up the nodes' totals by key, so that a sample counts once for a key however often its stack
 * has that key.
 * @param {CountedTree} tree
 * @param {number} keyCount
 * @param {(node: number) => number} keyOf negative for a node that does not count
 */
export function totalsBy(tree, keyCount, keyOf) {
    const totals = new Amounts(keyCount);
    const countedUntil = new Uint32Array(keyCount);

    for (let node = 1; node < tree.end.length; node++) {
        const key = keyOf(node);

        if (key < 0 || node < countedUntil[key]) continue;
        totals.add(key, tree.total, node);
        countedUntil[key] = tree.end[node];
    }
    return totals;
}

/**
 * @param {CountedTree} tree
 * @param {number} functionCount
 */
export function functionAmounts(tree, functionCount) {
    const self = new Amounts(functionCount);

    for (let node = 1; node < tree.end.length; node++)
        self.add(functionOf(tree.frame[node]), tree.self, node);
    return { self, total: totalsBy(tree, functionCount, (node) => functionOf(tree.frame[node])) };
}

/**
 * What the calls to and from one function cost, by the function at their other end.
 * @param {CountedTree} tree
 * @param {number} functionCount
 * @param {number} chosen
 */
export function callAmounts(tree, functionCount, chosen) {
    /** @param {number} node */
    const at = (node) => (node ? functionOf(tree.frame[node]) : -1);

    return {
        callers: totalsBy(tree, functionCount, (node) =>
            at(node) === chosen ? at(tree.parent[node]) : -1,
        ),
        callees: totalsBy(tree, functionCount, (node) =>
            at(tree.parent[node]) === chosen ? at(node) : -1,
        ),
    };
}
