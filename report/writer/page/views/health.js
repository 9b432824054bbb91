/** What was recorded, and how far it can be trusted. */
import { derived } from '../model/model.js';
import { byId, element, fill } from '../ui/dom.js';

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
 */
function healthSection({ title, facts, warnings }, role) {
    const notices = warnings.map(({ problem, advice, minor }) =>
        element(minor ? 'div.notice' : 'div.notice.grave', [
            element('p', [problem]),
            advice && element('p.muted', [advice]),
        ]),
    );

    return element('section', [
        element('h2', [role, title]),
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

    render = derived(
        () => [this.#model.data],
        ({ health, base }) => {
            fill(byId('health'), [
                healthSection(health, ''),
                base && healthSection(base.health, 'Base: '),
            ]);
        },
    );

    focus() {
        byId('health').focus();
    }
}
