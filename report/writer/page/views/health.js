/** What was recorded, and how far it can be trusted. */
import { percentOf } from '../model/amounts.js';
import { functionOf, isInlined } from '../model/data.js';
import { derived } from '../model/model.js';
import { byId, element, fill } from '../ui/dom.js';
import { amountParts, formatCount, formatCounted, formatPercent } from '../ui/format.js';

/** @import { Health } from '../model/data.js' */
/** @import { Model } from '../model/model.js' */

/** @param {string[][]} lines */
const factList = (lines) =>
    element(
        'dl',
        lines.flatMap(([label, text]) => [element('dt', [label]), element('dd', [text])]),
    );

/**
 * @param {Health} health
 * @param {string} role
 * @param {string} scope what its figures are of, if that is not what the other views show
 */
function healthSection({ title, facts, warnings }, role, scope) {
    const notices = warnings.map(({ problem, advice, minor }) =>
        element(minor ? 'div.notice' : 'div.notice.grave', [
            element('p', [problem]),
            advice && element('p.muted', [advice]),
        ]),
    );

    return element('section', [
        element('h2', [role, title]),
        scope && element('p.muted.scope', [scope]),
        ...notices,
        !warnings.length && element('div.notice.good', ['No problem was found in this recording.']),
        // The last section is the one about health.
        ...[...facts.slice(-1), ...facts.slice(0, -1)].map(factList),
    ]);
}

export class HealthView {
    #model;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
    }

    /** What can be told of the selection from its own samples. */
    #selectionSection() {
        const model = this.#model;
        const { data } = model;
        const { parent, frame } = model.stacks();
        const amounts = model.stackAmounts();
        const total = model.total();
        const isCut = new Uint8Array(parent.length);
        let [unnamed, cut] = [0, 0];

        for (let stack = 1; stack < parent.length; stack++) {
            const { samples } = amounts.at(stack);
            let holder = stack;

            while (isInlined(frame[holder])) holder = parent[holder];
            isCut[stack] =
                isCut[parent[stack]] | Number(model.func(frame[stack]).name === '[truncated]');
            if (data.functions[functionOf(frame[holder])].unnamed) unnamed += samples;
            if (isCut[stack]) cut += samples;
        }

        /** @param {number} count */
        const part = (count) =>
            `${formatCount(count)} (${formatPercent(percentOf(count, total.samples))})`;

        return element(
            'section',
            [
                element('h2', ['The selection']),
                factList([
                    [
                        'Selected',
                        amountParts(data, total, total.weight).slice(1).reverse().join(', '),
                    ],
                    ['Unnamed', part(unnamed)],
                    ['Truncated', part(cut)],
                ]),
            ],
            { id: 'selection-health' },
        );
    }

    #contentsSection() {
        const { events } = this.#model;
        const lines = Math.max(...events.map(({ sourceLineCount }) => sourceLineCount));
        const { bodies } = this.#model.code();
        const listed = bodies.filter(({ instructions }) => instructions.length).length;

        return element('section', [
            element('h2', ['What this page holds']),
            factList([
                ['Source text', lines ? `Yes, ${formatCounted(lines, 'line')}` : 'None'],
                ['Instructions', listed ? `Those of ${formatCounted(listed, 'function')}` : 'None'],
            ]),
        ]);
    }

    #scope() {
        if (this.#model.isNarrowed())
            return 'These warnings and figures are of the whole, not of the selection.';
        return this.#model.origin.filters.length
            ? 'Selected and Unnamed are of what passed the filters. The other figures are of the whole recording.'
            : '';
    }

    render = derived(
        () => [this.#model.data, this.#model.tree()],
        ({ health, base }) => {
            const isNarrowed = this.#model.isNarrowed();

            fill(byId('health'), [
                isNarrowed && this.#selectionSection(),
                healthSection(health, isNarrowed ? 'The whole: ' : '', this.#scope()),
                base && healthSection(base.health, 'Base: ', this.#scope()),
                this.#contentsSection(),
            ]);
        },
    );

    focus() {
        byId('health').focus();
    }
}
