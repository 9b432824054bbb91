/** A sortable table of functions. Its order and its chosen row are part of the state. */
import { compareText, derived } from '../model/model.js';
import { button, dispatchKey, element, fill } from './dom.js';
import { formatPercent } from './format.js';
import { VirtualList } from './list.js';
import { swatch } from './palette.js';

/** @import { Model } from '../model/model.js' */
/** @import { Content } from './dom.js' */

/**
 * @typedef {object} Column
 * @property {string} key its name in the URL
 * @property {string} title
 * @property {string} width as in a CSS grid
 * @property {boolean} [isMinor] a narrow window leaves it out
 * @property {boolean} [isText] it is aligned left, and sorts from A to Z at first
 * @property {(func: number) => number | string} value
 * @property {(func: number) => Content[]} cell
 */

/** @typedef {{columns: Column[], rows: number[]}} TableContent `rows` are in the default order */

export const TABLE_ROW_HEIGHT = 24;

/**
 * A share, with a bar behind it.
 * @param {number} percent
 */
export function shareBar(percent) {
    const bar = element('span.bar', [formatPercent(percent)]);

    bar.style.setProperty('--share', `${percent}%`);
    return bar;
}

/**
 * @param {Model} model
 * @returns {Column[]}
 */
export function nameColumns({ data: { functions } }) {
    return [
        {
            key: 'name',
            title: 'Function',
            width: 'minmax(160px, 4fr)',
            isText: true,
            value: (func) => functions[func].name,
            cell: (func) => [swatch(functions[func].kind), functions[func].name],
        },
        {
            key: 'image',
            title: 'Image',
            width: 'minmax(80px, 1fr)',
            isMinor: true,
            isText: true,
            value: (func) => functions[func].image,
            cell: (func) => [element('span.muted', [functions[func].image])],
        },
    ];
}

/**
 * The functions that have samples and match the search.
 * @param {Model} model
 * @param {(func: number) => boolean} hasSamples
 */
export function listedFunctions(model, hasSamples) {
    const { functions } = model.data;
    const matches = model.matches();

    return [...functions.keys()].filter(
        (func) =>
            functions[func].kind !== 'group' && (!matches || matches[func]) && hasSamples(func),
    );
}

export class FunctionTable {
    #model;
    #content;
    #root;
    #head = element('div.table-head', [], { role: 'row' });
    #empty = element('p.empty', ['No function matches.']);
    #body;
    #list;
    /** The function that the cursor was last moved to. */
    #shown = -1;

    /**
     * @param {HTMLElement} root
     * @param {Model} model
     * @param {() => TableContent} content gives the same object until the content changes
     */
    constructor(root, model, content) {
        this.#model = model;
        this.#content = content;
        this.#root = root;
        this.#body = element('div.table-body', [], {
            id: `${root.id}-rows`,
            role: 'rowgroup',
            tabindex: 0,
        });
        fill(root, [this.#head, this.#empty, this.#body]);
        this.#list = new VirtualList(this.#body, {
            rowHeight: TABLE_ROW_HEIGHT,
            makeRow: (index) => this.#makeRow(this.#sorted()[index]),
            onMove: (index) => this.#choose(this.#sorted()[index]),
        });
        this.#body.addEventListener('dblclick', () => model.showFunction('source', this.chosen()));
        this.#body.addEventListener('keydown', (event) =>
            dispatchKey(event, { Enter: () => model.showFunction('source', this.chosen()) }),
        );
    }

    /** The column that the state sorts by, if this table has it. */
    #sortColumn() {
        const { sort } = this.#model.state;

        return this.#content().columns.find(({ key }) => sort === key || sort === `-${key}`);
    }

    #sorted = derived(
        () => [this.#content(), this.#model.state.sort],
        ({ rows }, sort) => {
            const column = this.#sortColumn();
            const sign = sort.startsWith('-') ? -1 : 1;

            if (!column) return rows;
            return rows
                .map((func) => ({ func, value: column.value(func) }))
                .sort(
                    (a, b) =>
                        sign *
                        (column.isText
                            ? compareText(`${a.value}`, `${b.value}`)
                            : +a.value - +b.value),
                )
                .map(({ func }) => func);
        },
    );

    /** The state's function if the search lets it be, or else the first row's. */
    chosen() {
        const { state, data } = this.#model;
        const func = parseInt(state.function, 10);

        const isListed = data.functions[func] && this.#model.matches()?.[func] !== 0;

        return isListed ? func : this.#sorted().at(0);
    }

    /**
     * Under a search, each row is a match.
     * @param {number} direction
     */
    step(direction) {
        const rows = this.#sorted();
        const next = rows.at((rows.indexOf(this.chosen() ?? -1) + direction) % rows.length);

        if (next !== undefined) this.#choose(next);
    }

    /** @param {number} func */
    #choose(func) {
        this.#model.store.adjust({ function: String(func) });
    }

    /** @param {number} func */
    #makeRow(func) {
        const cells = this.#content().columns.map(({ cell, isText, isMinor, key, value }) =>
            element(isText ? 'div.text' : 'div.number', cell(func), {
                role: 'gridcell',
                'data-column': key,
                ...(isMinor && { 'data-minor': '' }),
                ...(isText && { title: value(func) }),
            }),
        );

        return button('div.table-row', cells, () => this.#choose(func), { role: 'row' });
    }

    /** @param {Column} column */
    #makeHeading(column) {
        const { store, state } = this.#model;
        const sorted = column === this.#sortColumn();
        const descending = sorted ? state.sort.startsWith('-') : Boolean(column.isText);
        const next = descending ? column.key : `-${column.key}`;
        const order = descending ? 'descending' : 'ascending';

        return button(
            column.isText ? 'button.text' : 'button.number',
            [column.title],
            () => {
                store.set({ sort: next, function: '' });
            },
            {
                role: 'columnheader',
                'aria-sort': sorted ? order : 'none',
                ...(column.isMinor && { 'data-minor': '' }),
            },
        );
    }

    #showRows = derived(
        () => [this.#sorted(), document.documentElement.dataset.theme],
        (rows) => {
            const { columns } = this.#content();
            /** @param {Column[]} shown */
            const widths = (shown) => shown.map(({ width }) => width).join(' ');
            const focused = [...this.#head.children].findIndex((heading) =>
                heading.matches(':focus'),
            );
            const headings = columns.map((column) => this.#makeHeading(column));

            this.#root.style.setProperty('--columns', widths(columns));
            this.#root.style.setProperty(
                '--narrow-columns',
                widths(columns.filter(({ isMinor }) => !isMinor)),
            );
            fill(this.#head, headings);
            headings[focused]?.focus();
            this.#shown = -1;
            this.#empty.hidden = rows.length > 0;
            this.#list.reset(rows.length);
        },
    );

    render() {
        const func = this.chosen() ?? -1;

        this.#showRows();
        if (func !== this.#shown) this.#list.moveTo(this.#sorted().indexOf(func));
        this.#shown = func;
    }

    focus() {
        this.#body.focus();
    }
}
