/** The flame graph's boxes as rows that open and close, with their figures side by side. */
import { percentOf } from '../model/amounts.js';
import { isInlined } from '../model/data.js';
import { derived } from '../model/model.js';
import { button, byId, dispatchKey, element, fill } from '../ui/dom.js';
import { formatCount, formatPlace, formatWeight, samplesTitle, weightTitle } from '../ui/format.js';
import { functionButtons } from '../ui/function_buttons.js';
import { VirtualList } from '../ui/list.js';
import { frameHue, isDark, swatch } from '../ui/palette.js';
import { shareBar, TABLE_ROW_HEIGHT } from '../ui/table.js';

/** @import { Box } from '../model/boxes.js' */
/** @import { Model } from '../model/model.js' */

const LEVELS_OPEN_AT_FIRST = 30;
const INDENT = 10;
/** Of the names' column, at most this much lies to the left of the cursor's name. */
const INDENTED_SHARE = 0.4;

/** What the user did to a row. It goes by frames, so it outlasts the boxes of one selection. */
class Branch {
    isOpen = false;
    /** @type {Map<number, Branch>} */
    #children = new Map();

    /** @param {Box} box */
    childFor({ frame }) {
        const child = this.#children.get(frame) ?? new Branch();

        this.#children.set(frame, child);
        return child;
    }

    /**
     * Opens the way from this root to `box`, and returns its branch.
     * @param {Box} box
     */
    openTo(box) {
        let branch = /** @type {Branch} */ (this);

        for (const step of box.lineage()) {
            branch.isOpen = true;
            branch = branch.childFor(step);
        }
        return branch;
    }
}

export class TreeView {
    #model;
    #scroller = byId('tree-rows');
    #list;
    /** @type {{box: Box, branch: Branch}[]} */
    #lines = [];
    /**
     * Where the user left the cursor, and in which tree. A drag may take that row away for a moment.
     * @type {{branch?: Branch, root?: Branch}}
     */
    #wanted = {};

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.#list = new VirtualList(this.#scroller, {
            rowHeight: TABLE_ROW_HEIGHT,
            makeRow: (index) => this.#makeRow(index),
            onMove: (index) => {
                this.#wanted.branch = this.#lines[index].branch;
                this.#showCursor();
            },
        });
        new ResizeObserver(() => this.#indentForCursor()).observe(this.#scroller);
        this.#scroller.addEventListener('keydown', (event) => this.#onKey(event));
    }

    /** At first, the way to the flame graph's zoomed box is open; top down, the heaviest way on too. */
    #branches = derived(
        () => [this.#model.shape(), this.#model.isOn('invert'), this.#model.state.zoom],
        (_, inverted) => {
            const root = new Branch();
            const zoomed = this.#model.zoomed();
            const start = root.openTo(zoomed);
            let box = zoomed;

            for (let level = 0; !inverted && level < LEVELS_OPEN_AT_FIRST; level++)
                box = box.heaviestChild() ?? box;
            root.openTo(box).isOpen = true;
            return { root, start };
        },
    );

    #cursorLine() {
        return this.#list.cursor < 0 ? undefined : this.#lines.at(this.#list.cursor);
    }

    #showLines() {
        /** @param {{box: Box, branch: Branch}} line */
        const linesBelow = ({ box, branch }) =>
            box.children().map((child) => ({ box: child, branch: branch.childFor(child) }));
        const pending = linesBelow({
            box: this.#model.root(),
            branch: this.#branches().root,
        }).reverse();

        this.#lines = [];
        for (let line; (line = pending.pop());) {
            this.#lines.push(line);
            if (line.branch.isOpen)
                for (const below of linesBelow(line).reverse()) pending.push(below);
        }

        const index = this.#lines.findIndex(({ branch }) => branch === this.#wanted.branch);

        this.#list.cursor = Math.max(index, 0);
        this.#list.reset(this.#lines.length);
    }

    /** @param {Branch} branch */
    #goTo(branch) {
        this.#wanted = { branch, root: this.#branches().root };
        this.#showLines();
        this.#list.reveal(this.#list.cursor);
        this.#showCursor();
    }

    /** Deep rows would leave no room for their names, so the whole tree slides to the left. */
    #indentForCursor() {
        const room = byId('tree-head').children[4]?.clientWidth ?? 0;
        const level = (this.#cursorLine()?.box.depth ?? 1) - 1;
        const hidden = Math.max(level - Math.floor((room * INDENTED_SHARE) / INDENT), 0);

        this.#scroller.style.setProperty('--hidden-levels', String(hidden));
    }

    #showCursor() {
        const model = this.#model;
        const box = this.#cursorLine()?.box;

        this.#indentForCursor();
        fill(byId('tree-details'), [
            element('span.name.amount', [box && model.func(box.frame).name]),
            ...functionButtons(model, model.functionAt(box)),
        ]);
    }

    /** @param {Branch} branch */
    #toggle(branch) {
        branch.isOpen = !branch.isOpen;
        this.#goTo(branch);
    }

    /** @param {number} index */
    #makeRow(index) {
        const model = this.#model;
        const { box, branch } = this.#lines[index];
        const func = model.func(box.frame);
        const total = model.total().weight;
        const opens = box.children().length > 0;
        const name = element('span.text', [func.name], { title: func.name });
        const hidesMatch =
            !branch.isOpen && box.children().some((child) => model.boxMatches().liesIn(child));
        const nameCell = element('div.branch', [
            element(opens ? 'span.twisty.active' : 'span.twisty'),
            swatch(frameHue(model, box.frame)),
            name,
            hidesMatch && element('span.holds-match', [], { title: 'A match lies below (m)' }),
        ]);
        const cells = [
            element('div', [shareBar(percentOf(box.amount.weight, total))]),
            element('div.number', [formatWeight(model.data, box.amount.weight)]),
            element('div.number.muted', [formatCount(box.amount.samples)]),
            element('div', [box.self?.samples ? shareBar(percentOf(box.self.weight, total)) : '']),
            nameCell,
            element('div.text.muted', [func.image], { title: formatPlace(func) }),
        ];

        name.classList.toggle('inlined', isInlined(box.frame));
        name.classList.toggle('matched', model.boxMatches().is(box));
        nameCell.style.setProperty('--level', String(box.depth - 1));
        for (const cell of cells) cell.role = 'gridcell';
        return button('div.table-row', cells, () => this.#toggle(branch), {
            role: 'row',
            'aria-level': box.depth,
            ...(opens && { 'aria-expanded': branch.isOpen }),
        });
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const line = this.#cursorLine();

        if (!line) return;

        const { box, branch } = line;
        const [first] = box.children();
        const open = branch.isOpen && first !== undefined;
        const above = box.depth > 1 ? (box.parent ?? box) : box;

        dispatchKey(event, {
            ArrowLeft: () =>
                open ? this.#toggle(branch) : this.#goTo(this.#branches().root.openTo(above)),
            ArrowRight: () => (open ? this.#goTo(branch.childFor(first)) : this.#toggle(branch)),
            Enter: () => this.#model.store.set({ view: 'flame', zoom: box.path() }),
        });
    }

    currentFunction() {
        return this.#model.functionAt(this.#cursorLine()?.box);
    }

    /** @param {number} direction */
    stepToMatch(direction) {
        const model = this.#model;
        const match = model.boxMatches().next(this.#cursorLine()?.box ?? model.root(), direction);

        if (match) this.#goTo(this.#branches().root.openTo(match));
    }

    render = derived(
        () => [this.#model.root(), this.#branches(), this.#model.matches(), isDark()],
        (_, { root, start }) => {
            const { data } = this.#model;
            const inverted = this.#model.isOn('invert');
            const figures = [
                inverted ? 'Self' : 'Total',
                weightTitle(data),
                samplesTitle(data),
                inverted ? '' : 'Self',
            ];

            fill(byId('tree-head'), [
                ...figures.map((title) => element('div.number', [title], { role: 'columnheader' })),
                ...['Function', 'Image'].map((title) =>
                    element('div.text', [title], { role: 'columnheader' }),
                ),
            ]);
            if (root === this.#wanted.root) this.#showLines();
            else this.#goTo(start);
            this.#showCursor();
        },
    );

    focus() {
        this.#scroller.focus();
    }
}
