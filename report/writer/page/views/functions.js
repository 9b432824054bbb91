/** The function table, and beside it the chosen function's callers and callees. */
import { percentOf } from '../model/amounts.js';
import { compareText, derived } from '../model/model.js';
import { escapePattern } from '../model/pattern_syntax.js';
import { callAmounts } from '../model/tree.js';
import { amountTable } from '../ui/amount_table.js';
import { button, byId, element, fill } from '../ui/dom.js';
import {
    formatCount,
    formatCounted,
    formatPlace,
    formatWeight,
    sampleNoun,
    samplesTitle,
    weightTitle,
} from '../ui/format.js';
import { sourceButton } from '../ui/function_buttons.js';
import { swatch } from '../ui/palette.js';
import { FunctionTable, listedFunctions, nameColumns, shareBar } from '../ui/table.js';

/** @import { Amounts } from '../model/amounts.js' */
/** @import { Model } from '../model/model.js' */
/** @import { Column } from '../ui/table.js' */

const MOST_CALLS_LISTED = 200;

/**
 * @param {Model} model
 * @param {string} title
 * @param {Amounts} amounts
 * @returns {Column[]}
 */
function amountColumns(model, title, amounts) {
    const { data } = model;
    const key = title.toLowerCase();
    const total = model.total().weight;
    /** @param {number} func */
    const weight = (func) => amounts.at(func).weight;
    /** @param {number} func */
    const samples = (func) => amounts.at(func).samples;

    return [
        {
            key,
            title,
            width: '84px',
            value: weight,
            cell: (func) => [shareBar(percentOf(weight(func), total))],
        },
        {
            key: `${key}-weight`,
            title: weightTitle(data),
            width: data.countsTime ? '76px' : '124px',
            isMinor: true,
            value: weight,
            cell: (func) => [formatWeight(data, weight(func))],
        },
        {
            key: `${key}-samples`,
            title: samplesTitle(data),
            width: '88px',
            isMinor: true,
            value: samples,
            cell: (func) => [element('span.muted', [formatCount(samples(func))])],
        },
    ];
}

export class FunctionsView {
    #model;
    #table;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.#table = new FunctionTable(byId('function-table'), model, this.#content);
    }

    #content = derived(
        () => [this.#model.functions(), this.#model.matches()],
        ({ self, total }) => {
            const model = this.#model;
            const { functions } = model.data;
            const rows = listedFunctions(model, (func) => total.at(func).samples > 0)
                .map((func) => ({ func, self: self.at(func).weight, total: total.at(func).weight }))
                .sort(
                    (a, b) =>
                        b.self - a.self ||
                        b.total - a.total ||
                        compareText(functions[a.func].name, functions[b.func].name),
                );

            return {
                columns: [
                    ...amountColumns(model, 'Self', self),
                    ...amountColumns(model, 'Total', total),
                    ...nameColumns(model),
                ],
                rows: rows.map(({ func }) => func),
            };
        },
    );

    /**
     * @param {string} title
     * @param {Amounts} amounts
     * @param {number} whole the chosen function's weight
     */
    #callList(title, amounts, whole) {
        const { data } = this.#model;
        const calls = [...data.functions.keys()]
            .filter((func) => !amounts.isEmpty(func) && data.functions[func].kind !== 'group')
            .map((func) => ({ func, ...amounts.at(func) }))
            .filter(({ samples }) => samples)
            .sort((a, b) => b.weight - a.weight);
        const rows = calls.slice(0, MOST_CALLS_LISTED).map(({ func, samples, weight }) => {
            const { name, image, kind } = data.functions[func];
            const cells = [
                shareBar(percentOf(weight, whole)),
                element('span.number.muted', [formatCount(samples)], {
                    title: formatCounted(samples, sampleNoun(data)),
                }),
                element('span.text', [swatch(kind), name], { title: `${name}\n${image}` }),
            ];

            return button('button.call', cells, () => {
                this.#model.showFunction('functions', func);
                this.focus();
            });
        });

        return element(
            'section',
            [
                element('h3', [title]),
                ...rows,
                !calls.length && element('p.muted', ['None']),
                calls.length > rows.length &&
                    element('p.muted', [`and ${formatCount(calls.length - rows.length)} more`]),
            ],
            { 'aria-label': title },
        );
    }

    /** @param {number} func */
    #details(func) {
        const model = this.#model;
        const { functions } = model.data;
        const total = model.functions().total.at(func);
        const { callers, callees } = callAmounts(model.tree(), functions.length, func);
        const exactName = `^${escapePattern(functions[func].name)}$`;

        return [
            element('h2.name', [swatch(functions[func].kind), functions[func].name]),
            element('p.muted.place', [formatPlace(functions[func])]),
            amountTable(model, total, model.functions().self.at(func)),
            button('button', ['Show in the flame graph'], () => {
                model.store.set({ view: 'flame', search: exactName, zoom: '' });
            }),
            sourceButton(model, func),
            this.#callList('Callers', callers, total.weight),
            this.#callList('Callees', callees, total.weight),
        ];
    }

    render() {
        const func = this.#table.chosen();

        this.#table.render();
        fill(byId('function-details'), func === undefined ? [] : this.#details(func));
    }

    currentFunction() {
        return this.#table.chosen();
    }

    /** @param {number} direction */
    stepToMatch(direction) {
        this.#table.step(direction);
    }

    focus() {
        this.#table.focus();
    }
}
