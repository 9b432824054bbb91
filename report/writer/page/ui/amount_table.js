/** The few lines of figures that describe one box or function. */
import { element } from './dom.js';
import { amountParts, formatCount, formatPercent, formatSigned } from './format.js';

/** @import { Amount } from '../model/amounts.js' */
/** @import { Change } from '../model/change.js' */
/** @import { Model } from '../model/model.js' */

/** @param {number} percent */
export function formatGrowth(percent) {
    if (percent === Infinity) return 'new';
    return formatSigned(percent, (size) =>
        size < 1000 ? formatPercent(size) : `${formatCount(size)}%`,
    );
}

/** @param {number} points */
export const formatPoints = (points) => formatSigned(points, (size) => size.toFixed(2));

/**
 * @param {Model} model
 * @param {Amount} amount
 * @param {Amount | null} self
 * @param {Change} [change]
 */
export function amountTable(model, amount, self, change) {
    const total = model.total();
    const base = { samples: amount.baseSamples, weight: amount.baseWeight };
    /** @type {(label: string, cells: string[]) => HTMLElement} */
    const row = (label, cells) =>
        element('tr', [element('th', [label]), ...cells.map((cell) => element('td', [cell]))]);

    return element('table.amounts', [
        row('Total', amountParts(model.data, amount, total.weight)),
        self && row('Self', amountParts(model.data, self, total.weight)),
        change && row('Base', amountParts(model.data, base, total.baseWeight)),
        change &&
            row('Change', [
                `${formatPoints(change.sharePoints)} points`,
                formatGrowth(change.growthPercent),
                change.verdict,
            ]),
    ]);
}
