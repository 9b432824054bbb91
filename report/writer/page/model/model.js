/** The data as the state selects it. Each result is kept until what it rests on changes. */
import { rootBox } from './boxes.js';
import { standardOf } from './change.js';
import { functionOf } from './data.js';
import { endWaits, foldStacks, hasFunction } from './fold.js';
import { Listing } from './listing.js';
import { BoxMatches } from './box_matches.js';
import { matchedAbove, searchFunctions } from './search.js';
import { RowCounter, threadWeights } from './select.js';
import { switchesOf, wasGiven } from './switches.js';
import { chooseThreads } from './thread_filter.js';
import { processTracks } from './tracks.js';
import { buildTree, countTree, functionAmounts } from './tree.js';

/** @import { Box, PartOrder } from './boxes.js' */
/** @import { Dataset, Origin, TimeRange } from './data.js' */
/** @import { Code } from './listing.js' */
/** @import { State, Store } from './state.js' */
/** @import { Switch } from './switches.js' */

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

/**
 * @param {TimeRange} a
 * @param {TimeRange} b
 */
function overlapOf(a, b) {
    const both = { from: Math.max(a.from, b.from), to: Math.min(a.to, b.to) };

    return both.from < both.to ? both : null;
}

export class Model {
    /**
     * @param {Dataset[]} events
     * @param {Origin} origin
     * @param {Store} store
     */
    constructor(events, origin, store) {
        this.events = events;
        this.origin = origin;
        this.store = store;
    }

    get data() {
        return this.events.find(({ name }) => name === this.state.event) ?? this.events[0];
    }

    get state() {
        return this.store.state;
    }

    /** The names of the views that this event has, in the order of their tabs. */
    views() {
        const { base, waits, hasSums } = this.data;
        const views = ['flame', 'tree', 'functions', 'health', base && 'diff', 'source'];

        return [...views, waits && !hasSums && 'waits'].filter((view) => typeof view === 'string');
    }

    get view() {
        return this.views().includes(this.state.view) ? this.state.view : 'flame';
    }

    /** The switches that this event has, each with its default, and whether it is stuck there. */
    switches = derived(() => [this.data, this.origin], switchesOf);

    /** @param {Switch} key */
    isOn(key) {
        const { isFixed, byDefault } = this.switches()[key];

        return isFixed || !this.state[key] ? byDefault : this.state[key] !== '0';
    }

    /** @param {Switch} key */
    toggle(key) {
        const { isFixed, byDefault } = this.switches()[key];
        const value = this.isOn(key) === byDefault ? String(Number(!byDefault)) : '';
        const keepsBoxes = key === 'share' || key === 'idle';

        if (!isFixed) this.store.set({ [key]: value, ...(!keepsBoxes && { zoom: '' }) });
    }

    /** It cannot where all is one sum, or where the base is scaled to the whole. */
    canNarrowTime() {
        const { base, tick, start, end } = this.data;

        return !base?.scaling && (!this.data.hasSums || tick < end - start);
    }

    /** Ranges are multiples of this, so that they hold exactly what rpt --time would. */
    get step() {
        return Math.max(this.data.tick, NS_PER_US);
    }

    extent = derived(
        () => [this.data, this.step],
        ({ start, end, bounds }, step) => {
            const from = Math.floor(start / step) * step;
            const last = Math.min(
                Math.floor(end / step) + 1,
                Math.ceil((bounds.to ?? Infinity) / step),
            );

            return { from, to: Math.max(last * step, from + step) };
        },
    );

    processes = derived(() => [this.data], processTracks);

    /**
     * @param {string} text
     * @returns {TimeRange | null}
     */
    #parseRange(text) {
        const [from, to] = text
            .split(',')
            .map((seconds) => Math.round((Number(seconds) * NS_PER_S) / this.step) * this.step);

        return this.canNarrowTime() ? overlapOf({ from, to }, this.extent()) : null;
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
        () => [this.state.time || this.state.window, this.extent()],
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

    threadChoice = derived(() => [this.data, this.tracks(), this.step], chooseThreads);

    /** The range, and no more of it than sets the chosen tracks apart. */
    countedRange = derived(
        () => [this.range(), this.threadChoice().span],
        (range, span) => (range && span ? (overlapOf(range, span) ?? range) : (range ?? span)),
    );

    rowChoice = derived(
        () => [this.threadChoice(), this.isOn('idle')],
        ({ selected }, idle) => ({ selected, withIdle: idle }),
    );

    /** As the switches have them, with each wait's stack to its end. */
    wholeStacks = derived(
        () => [this.data, this.isOn('kernel'), this.isOn('interpreter')],
        foldStacks,
    );

    /** The same, with waits that end in the program's own function. */
    ownEnds = derived(() => [this.data, this.wholeStacks(), false], endWaits);
    #callEnds = derived(() => [this.data, this.wholeStacks(), true], endWaits);

    /** As in rpt, a tree shows the call that waited, and a table the function that made it. */
    waitEnd() {
        const { data, origin, view } = this;

        if (
            !data.waits ||
            this.isOn('kernel') ||
            origin.filtersCode ||
            wasGiven(origin, 'end-waits')
        )
            return null;
        return view === 'flame' || view === 'tree' ? 'call' : 'own';
    }

    stacks() {
        const end = this.waitEnd();

        if (!end) return this.wholeStacks();
        return end === 'call' ? this.#callEnds() : this.ownEnds();
    }

    shape = derived(
        () => [this.data, this.stacks(), this.isOn('inlines'), this.state.group],
        buildTree,
    );

    /** Within the range, whether their tracks are chosen or not. */
    threadWeights = derived(() => [this.data, this.range(), this.isOn('idle')], threadWeights);

    #nodeCounter = derived(
        () => [this.shape(), this.rowChoice()],
        ({ rowNode, end }, choice) => new RowCounter(this.data, rowNode, end.length, choice),
    );

    tree = derived(
        () => [this.shape(), this.#nodeCounter(), this.countedRange()],
        (shape, counter, range) => countTree(shape, counter.count(range)),
    );

    #stackCounter = derived(
        () => [this.stacks(), this.rowChoice()],
        ({ rowStack, parent }, choice) =>
            new RowCounter(this.data, rowStack, parent.length, choice),
    );

    /** Indexed as stacks() is. */
    stackAmounts = derived(
        () => [this.#stackCounter(), this.countedRange()],
        (counter, range) => counter.count(range),
    );

    total() {
        return this.tree().total.at(0);
    }

    functions = derived(() => [this.tree(), this.data.functions.length], functionAmounts);

    /** What changes are judged by; null unless this is a diff. */
    standard = derived(
        () => [this.data.base, this.tree(), this.isOn('share')],
        (base, _, byShare) =>
            base ? standardOf(base, this.total(), this.functions().self, byShare) : null,
    );

    /** The same, if the flame graph is coloured by change. */
    colourStandard() {
        return this.state.colour === 'kind' ? null : this.standard();
    }

    search = derived(
        () => [this.data.functions, this.state.search],
        (functions, text) => (text ? searchFunctions(functions, text) : null),
    );

    /** Indexed by function; null without a search. */
    matches() {
        return this.search()?.matches ?? null;
    }

    /** As for --focus, a frame that is folded away matches too. */
    matchedStacks = derived(
        () => [this.data.stacks, this.matches()],
        (stacks, matches) => matches && matchedAbove(stacks, matches),
    );

    #matchCounter = derived(
        () => [this.matchedStacks(), this.rowChoice()],
        (marks, choice) =>
            marks &&
            new RowCounter(
                this.data,
                this.data.rows.stack.map((stack) => marks[stack]),
                2,
                choice,
            ),
    );

    matchedAmount = derived(
        () => [this.#matchCounter(), this.countedRange()],
        (counter, range) => counter && counter.count(range).at(1),
    );

    /** Which boxes match. */
    boxMatches = derived(
        () => [this.tree(), this.matches(), this.isOn('invert')],
        (...inputs) => new BoxMatches(...inputs),
    );

    code = derived(
        () => [this.data],
        ({ codeJson }) => /** @type {Code} */ (JSON.parse(new TextDecoder().decode(codeJson))),
    );

    /** The state's function, or else the hottest; -1 if there is none. */
    listedFunction() {
        const chosen = parseInt(this.state.function, 10);
        const { self } = this.functions();
        let hottest = -1;

        if (this.data.functions[chosen]) return chosen;
        for (let func = 0; func < self.count; func++)
            if (self.weightAt(func) > (self.weightAt(hottest) || 0)) hottest = func;
        return hottest;
    }

    /** The row of the state's wait, if that is one. */
    chosenWait() {
        const row = parseInt(this.state.wait, 10);

        return this.data.rows.cause[row] ? row : undefined;
    }

    /** The event whose waits the tracks show. */
    waitsData() {
        const data = this.data.waits ? this.data : this.events.find(({ waits }) => waits);

        return data?.hasSums ? undefined : data;
    }

    listing = derived(
        () => [this.data, this.code(), this.stacks(), this.stackAmounts(), this.listedFunction()],
        (...inputs) => new Listing(...inputs),
    );

    root = derived(
        () => [this.tree(), this.isOn('invert'), this.state.order],
        (tree, invert, order) => {
            /** @type {PartOrder} */
            const byName = (a, b) => compareText(this.func(a.frame).name, this.func(b.frame).name);
            /** @type {PartOrder} */
            const byWeight = (a, b) => b.amount.weight - a.amount.weight || byName(a, b);

            return rootBox(tree, invert, order === 'name' ? byName : byWeight);
        },
    );

    zoomed = derived(
        () => [this.root(), this.state.zoom],
        (root, path) => root.follow(path),
    );

    /**
     * Undefined for the root, and for the names that stacks are grouped under.
     * @param {Box | undefined} box
     */
    functionAt(box) {
        return box?.parent && this.func(box.frame).kind !== 'group'
            ? functionOf(box.frame)
            : undefined;
    }

    /**
     * Each event numbers its own functions and waits.
     * @param {string} event
     * @param {Partial<State>} [change]
     */
    showEvent(event, change) {
        this.store.set({
            event,
            zoom: '',
            function: '',
            wait: '',
            group: '',
            kernel: '',
            idle: '',
            ...change,
        });
    }

    /**
     * A search that would keep the function out of the table is dropped. Waits are shown to their
     * ends for one that lies past the program's own code.
     * @param {'functions' | 'source'} view
     * @param {number | undefined} func
     */
    showFunction(view, func) {
        if (func === undefined) return;

        const isLeftOut = view === 'functions' && this.matches()?.[func] === 0;
        const isPastEnd = this.waitEnd() !== null && !hasFunction(this.ownEnds(), func);

        this.store.set({
            view,
            function: String(func),
            ...(isLeftOut && { search: '' }),
            ...(isPastEnd && { kernel: '1', zoom: '' }),
        });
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
