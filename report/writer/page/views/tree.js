/** The flame graph's boxes as rows that open and close, with their figures side by side. */
import { percentOf } from '../model/amounts.js';
import { functionOf, isInlined } from '../model/data.js';
import { derived } from '../model/model.js';
import { button, byId, dispatchKey, element, fill } from '../ui/dom.js';
import { formatCount, formatPlace, formatWeight, samplesTitle, weightTitle } from '../ui/format.js';
import { VirtualList } from '../ui/list.js';
import { frameHue, isDark, swatch } from '../ui/palette.js';
import { shareBar, TABLE_ROW_HEIGHT } from '../ui/table.js';

/** @import { Box } from '../model/boxes.js' */
/** @import { Model } from '../model/model.js' */

const LEVELS_OPEN_AT_FIRST = 30;

export class TreeView {
    #model;
    #scroller = byId('tree-rows');
    #list;
    /** @type {Box[]} */
    #lines = [];

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.#list = new VirtualList(this.#scroller, {
            rowHeight: TABLE_ROW_HEIGHT,
            makeRow: (index) => this.#makeRow(index),
        });
        this.#scroller.addEventListener('keydown', (event) => this.#onKey(event));
    }

    /** At first, the way to the flame graph's zoomed box is open; top down, the heaviest way on too. */
    #open = derived(
        () => [this.#model.zoomed()],
        (zoomed) => {
            /** @type {Set<Box>} */
            const open = new Set();
            const levels = this.#model.state.invert ? 0 : LEVELS_OPEN_AT_FIRST;
            /** @type {Box | null} */
            let box = zoomed;

            for (let level = 0; level < levels; level++) box = box.heaviestChild() ?? box;
            for (; box; box = box.parent) open.add(box);
            return open;
        },
    );

    /** @param {Box} [cursor] */
    #showLines(cursor) {
        const pending = this.#model.root().children().toReversed();

        this.#lines = [];
        for (let box; (box = pending.pop());) {
            this.#lines.push(box);
            if (this.#open().has(box))
                for (const child of box.children().toReversed()) pending.push(child);
        }
        this.#list.reset(this.#lines.length);
        this.#list.moveTo(Math.max(cursor ? this.#lines.indexOf(cursor) : 0, 0));
    }

    /** @param {Box} box */
    #toggle(box) {
        if (!this.#open().delete(box)) this.#open().add(box);
        this.#showLines(box);
    }

    /** @param {number} index */
    #makeRow(index) {
        const model = this.#model;
        const box = this.#lines[index];
        const func = model.func(box.frame);
        const total = model.total().weight;
        const opens = box.children().length > 0;
        const name = element('span.text', [func.name], { title: func.name });
        const branch = element('div.branch', [
            element(opens ? 'span.twisty.active' : 'span.twisty'),
            swatch(frameHue(model, box.frame)),
            name,
        ]);
        const cells = [
            element('div', [shareBar(percentOf(box.amount.weight, total))]),
            element('div.number', [formatWeight(model.data, box.amount.weight)]),
            element('div.number.muted', [formatCount(box.amount.samples)]),
            element('div', [box.self?.samples ? shareBar(percentOf(box.self.weight, total)) : '']),
            branch,
            element('div.text.muted', [func.image], { title: formatPlace(func) }),
        ];

        name.classList.toggle('inlined', isInlined(box.frame));
        name.classList.toggle('matched', model.matches()?.[functionOf(box.frame)] === 1);
        branch.style.setProperty('--level', String(box.depth - 1));
        for (const cell of cells) cell.role = 'gridcell';
        return button('div.table-row', cells, () => this.#toggle(box), {
            role: 'row',
            'aria-level': box.depth,
            ...(opens && { 'aria-expanded': this.#open().has(box) }),
        });
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const box = this.#lines[this.#list.cursor];

        if (!box) return;

        const open = this.#open().has(box) && box.children().length > 0;

        dispatchKey(event, {
            ArrowLeft: () =>
                open
                    ? this.#toggle(box)
                    : this.#showLines(box.depth > 1 ? (box.parent ?? box) : box),
            ArrowRight: () => (open ? this.#showLines(box.children()[0]) : this.#toggle(box)),
            Enter: () => this.#model.store.set({ view: 'flame', zoom: box.path() }),
            c: () => this.#model.showCallers(box),
        });
    }

    render = derived(
        () => [this.#model.zoomed(), this.#model.matches(), isDark()],
        (zoomed) => {
            const { data, state } = this.#model;
            const figures = [
                state.invert ? 'Self' : 'Total',
                weightTitle(data),
                samplesTitle(data),
                state.invert ? '' : 'Self',
            ];

            fill(byId('tree-head'), [
                ...figures.map((title) => element('div.number', [title], { role: 'columnheader' })),
                ...['Function', 'Image'].map((title) =>
                    element('div.text', [title], { role: 'columnheader' }),
                ),
            ]);
            this.#showLines(zoomed);
        },
    );

    focus() {
        this.#scroller.focus();
    }
}
