/** Each function's change against the base. */
import { percentOf } from '../model/amounts.js';
import { changeOf, criticalScore } from '../model/change.js';
import { derived } from '../model/model.js';
import { formatGrowth, formatPoints } from '../ui/amount_table.js';
import { byId, element, fill } from '../ui/dom.js';
import { formatCounted, formatPercent, formatSigned, formatWeight } from '../ui/format.js';
import { functionButtons } from '../ui/function_buttons.js';
import { FunctionTable, listedFunctions, nameColumns } from '../ui/table.js';

/** @import { Change, Standard } from '../model/change.js' */
/** @import { Model } from '../model/model.js' */
/** @import { Column } from '../ui/table.js' */

/** From the least to the most interesting. */
const VERDICTS = ['none', 'noise', 'shrank', 'grew'];

const NARROW_COLUMNS = ['growth', 'points', 'verdict'];

/**
 * @param {Change} change
 * @param {string} text
 */
function judged({ beyondNoise, size }, text) {
    if (!beyondNoise) return element('span.muted', [text]);
    return element(size > 0 ? 'b.worse' : 'b.better', [text]);
}

export class DiffView {
    #model;
    #table;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.#table = new FunctionTable(byId('diff-table'), model, this.#content);
    }

    /** Only a diff has this view. */
    #standard() {
        return /** @type {Standard} */ (this.#model.standard());
    }

    #content = derived(
        () => [this.#model.functions(), this.#standard(), this.#model.matches()],
        ({ self }, standard) => {
            const model = this.#model;
            const { data } = model;
            const total = model.total();
            const changes = data.functions.map((_, func) => changeOf(standard, self.at(func)));
            /** @param {number} weight */
            const asWeight = (weight) => formatWeight(data, weight);
            /** @type {(key: string, title: string, value: (func: number) => number, format: (value: number) => string, isChange?: boolean) => Column} */
            const column = (key, title, value, format, isChange) => ({
                key,
                title,
                width: data.countsTime ? '92px' : '124px',
                isMinor: !NARROW_COLUMNS.includes(key),
                value,
                cell: (func) => [
                    isChange ? judged(changes[func], format(value(func))) : format(value(func)),
                ],
            });
            const weights = [
                column('before', 'Base', (func) => self.at(func).baseWeight, asWeight),
                column('after', 'Now', (func) => self.at(func).weight, asWeight),
                column(
                    'change',
                    'Change',
                    (func) => changes[func].size,
                    (size) => formatSigned(size, asWeight),
                    true,
                ),
                column(
                    'growth',
                    'Growth',
                    (func) => changes[func].growthPercent,
                    formatGrowth,
                    true,
                ),
            ];
            const shares = [
                column(
                    'share-before',
                    'Base share',
                    (func) => percentOf(self.at(func).baseWeight, total.baseWeight),
                    formatPercent,
                ),
                column(
                    'share',
                    'Share',
                    (func) => percentOf(self.at(func).weight, total.weight),
                    formatPercent,
                ),
                column('points', 'Points', (func) => changes[func].sharePoints, formatPoints, true),
                column(
                    'verdict',
                    'Verdict',
                    (func) => VERDICTS.indexOf(changes[func].verdict),
                    (index) => VERDICTS[index],
                    true,
                ),
            ];

            return {
                columns: [
                    ...(model.isOn('share') ? [] : weights),
                    ...shares,
                    ...nameColumns(model),
                ],
                rows: listedFunctions(model, (func) => !self.isEmpty(func)).sort(
                    (a, b) =>
                        VERDICTS.indexOf(changes[b].verdict) -
                            VERDICTS.indexOf(changes[a].verdict) ||
                        Math.abs(changes[b].size) - Math.abs(changes[a].size),
                ),
            };
        },
    );

    #summary() {
        const model = this.#model;
        const { data } = model;
        const total = model.total();
        const standard = this.#standard();
        const change = changeOf({ ...standard, criticalScore: criticalScore(1) }, total);
        const { self } = model.functions();
        const changed = data.functions.filter(
            (_, func) => !self.isEmpty(func) && changeOf(standard, self.at(func)).beyondNoise,
        );
        const count = ` ${formatCounted(changed.length, 'function')} changed beyond noise, not counting callees.`;

        if (data.base?.commandFailed) return ['There is no verdict: a recorded command failed.'];
        if (!standard.hasVerdicts)
            return [
                `There is no verdict: the ${total.samples ? 'base' : 'profile'} has no samples in this selection.`,
            ];
        if (model.isOn('share')) return ['Shares are compared, and not amounts.', count];
        return [
            `In all, ${formatWeight(data, total.baseWeight)} in the base and ${formatWeight(data, total.weight)} now: `,
            judged(change, formatGrowth(change.growthPercent)),
            change.beyondNoise ? '.' : ', which is within noise.',
            count,
        ];
    }

    render() {
        const scaling = this.#model.data.base?.scaling;

        fill(byId('diff-summary'), [...this.#summary(), scaling && ` The base is ${scaling}.`]);
        this.#table.render();

        const func = this.currentFunction();

        fill(byId('diff-details'), [
            element('span.name.amount', [this.#model.data.functions[func ?? -1]?.name]),
            ...functionButtons(this.#model, func),
        ]);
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
