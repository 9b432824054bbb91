/** The data as the state selects it. Each result is kept until what it rests on changes. */
import { rootBox } from './boxes.js';
import { functionOf } from './data.js';
import { matchedAmount, matchedNodes, matchFunctions } from './search.js';
import { SelfCounter, threadWeights } from './select.js';
import { processTracks } from './tracks.js';
import { buildTree, countTree, functionAmounts } from './tree.js';

/** @import { Box, PartOrder } from './boxes.js' */
/** @import { Dataset } from './data.js' */
/** @import { Store } from './state.js' */
/** @import { TimeRange } from './select.js' */

const NS_PER_S = 1e9;
const NS_PER_US = 1e3;

/**
 * Makes a function that calls `compute` again only when one of `inputs()` has changed.
 * @template {unknown[] | []} Inputs
 * @template {(...inputs: Inputs) => any} Compute
 * @param {() => Inputs} inputs
 * @param {Compute} compute
 * @returns {() => ReturnType<Compute>}
 */
export function derived(inputs, compute) {
    /** @type {{inputs: Inputs, result: ReturnType<Compute>} | undefined} */
    let last;

    return () => {
        const now = inputs();

        if (!last || last.inputs.some((input, i) => input !== now[i]))
            last = { inputs: now, result: compute(...now) };
        return last.result;
    };
}

export class Model {
    /**
     * @param {Dataset[]} events
     * @param {Store} store
     */
    constructor(events, store) {
        this.events = events;
        this.store = store;
    }

    get data() {
        return this.events.find(({ name }) => name === this.state.event) ?? this.events[0];
    }

    /** Ranges are multiples of this, so that they hold exactly what rpt --time would. */
    get step() {
        return Math.max(this.data.tick, NS_PER_US);
    }

    extent = derived(
        () => [this.data, this.step],
        ({ start, end }, step) => ({
            from: Math.floor(start / step) * step,
            to: (Math.floor(end / step) + 1) * step,
        }),
    );

    processes = derived(() => [this.data], processTracks);

    get state() {
        return this.store.state;
    }

    /**
     * @param {string} text
     * @returns {TimeRange | null}
     */
    #parseRange(text) {
        const [from, to] = text
            .split(',')
            .map((seconds) => Math.round((Number(seconds) * NS_PER_S) / this.step) * this.step);

        return from < to && Number.isFinite(to - from) ? { from, to } : null;
    }

    /**
     * The range as the state has it, within the recording; empty if nothing is left of it.
     * @param {TimeRange} range
     */
    rangeText({ from, to }) {
        const ends = [Math.max(from, this.extent().from), Math.min(to, this.extent().to)];
        const [first, last] = ends.map((ns) => Math.round(ns / this.step) * this.step);

        return first < last ? `${first / NS_PER_S},${last / NS_PER_S}` : '';
    }

    window = derived(
        () => [this.state.window, this.extent()],
        (text, extent) => this.#parseRange(text) ?? extent,
    );

    /** What was dragged over; else what the timeline is zoomed to; else null. */
    range = derived(
        () => [this.state.time || this.state.window, this.step],
        (text) => this.#parseRange(text),
    );

    tracks = derived(
        () => [this.processes(), this.state.tracks],
        (processes, text) => {
            const ids = new Set(text.split(','));

            return processes
                .flatMap((process) => [process, ...process.children])
                .filter((track) => ids.has(track.id));
        },
    );

    isNarrowed() {
        return this.range() !== null || this.tracks().length > 0;
    }

    shape = derived(() => [this.data, this.state.inlines !== '', this.state.group], buildTree);

    /** Within the range, whether their tracks are chosen or not. */
    threadWeights = derived(() => [this.data, this.range()], threadWeights);

    #counter = derived(
        () => [this.shape(), this.tracks()],
        (shape, tracks) =>
            new SelfCounter(this.data, shape, new Set(tracks.flatMap((track) => track.threads))),
    );

    tree = derived(
        () => [this.shape(), this.#counter(), this.range()],
        (shape, counter, range) => countTree(shape, counter.count(range)),
    );

    total() {
        return this.tree().total.at(0);
    }

    functions = derived(() => [this.tree(), this.data.functions.length], functionAmounts);

    /** Indexed by function; null without a search. */
    matches = derived(
        () => [this.data.functions, this.state.search],
        (functions, text) => (text ? matchFunctions(functions, text) : null),
    );

    matchedAmount = derived(
        () => [this.tree(), this.matches()],
        (tree, matches) => matches && matchedAmount(tree, matches),
    );

    matchedNodes = derived(
        () => [this.shape(), this.matches()],
        (tree, matches) => matches && matchedNodes(tree, matches),
    );

    root = derived(
        () => [this.tree(), this.state.invert, this.state.order],
        (tree, invert, order) => {
            /** @type {PartOrder} */
            const byName = (a, b) => compareText(this.func(a.frame).name, this.func(b.frame).name);
            /** @type {PartOrder} */
            const byWeight = (a, b) => b.amount.weight - a.amount.weight || byName(a, b);

            return rootBox(tree, invert !== '', order === 'name' ? byName : byWeight);
        },
    );

    zoomed = derived(
        () => [this.root(), this.state.zoom],
        (root, path) => root.follow(path),
    );

    /**
     * False for the root, and for the names that stacks are grouped under.
     * @param {Box} box
     */
    isFunction(box) {
        return box.parent !== null && this.func(box.frame).kind !== 'group';
    }

    /** @param {Box} box */
    showCallers(box) {
        if (this.isFunction(box))
            this.store.set({ view: 'functions', function: String(functionOf(box.frame)) });
    }

    /** @param {number} frame */
    func(frame) {
        return this.data.functions[functionOf(frame)];
    }
}

/**
 * @param {string} a
 * @param {string} b
 */
export const compareText = (a, b) => Number(a > b) - Number(a < b);
