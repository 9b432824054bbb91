/** A sortable table of functions. Its order and its chosen row are part of the state. */
import { compareText, derived } from '../model/model.js';
import { button, element, fill } from './dom.js';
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

    /** The state's function, or else the first row's. */
    chosen() {
        const { state, data } = this.#model;
        const func = parseInt(state.function, 10);

        return data.functions[func] ? func : this.#sorted().at(0);
    }

    /** @param {number} func */
    #choose(func) {
        this.#model.store.set({ function: String(func) }, 'replace');
    }

    /** @param {number} func */
    #makeRow(func) {
        const cells = this.#content().columns.map(({ cell, isText, key, value }) =>
            element(isText ? 'div.text' : 'div.number', cell(func), {
                role: 'gridcell',
                'data-column': key,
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
            { role: 'columnheader', 'aria-sort': sorted ? order : 'none' },
        );
    }

    #showRows = derived(
        () => [this.#sorted(), document.documentElement.dataset.theme],
        (rows) => {
            const { columns } = this.#content();
            const focused = [...this.#head.children].findIndex((heading) =>
                heading.matches(':focus'),
            );
            const headings = columns.map((column) => this.#makeHeading(column));

            this.#root.style.setProperty('--columns', columns.map(({ width }) => width).join(' '));
            fill(this.#head, headings);
            headings[focused]?.focus();
            this.#empty.hidden = rows.length > 0;
            this.#list.reset(rows.length);
        },
    );

    render() {
        this.#showRows();
        this.#list.moveTo(this.#sorted().indexOf(this.chosen() ?? -1));
    }

    focus() {
        this.#body.focus();
    }
}
