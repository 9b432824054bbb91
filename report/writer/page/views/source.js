/** One function's source lines, and beside them its instructions. */
import { percentOf } from '../model/amounts.js';
import { derived } from '../model/model.js';
import { button, byId, element, fill } from '../ui/dom.js';
import { formatPercent } from '../ui/format.js';
import { callersButton } from '../ui/function_buttons.js';
import { swatch } from '../ui/palette.js';
import { addArrows, CodePane } from './code_pane.js';

/** @import { Count, Listing } from '../model/listing.js' */
/** @import { Model } from '../model/model.js' */
/** @import { CodeRow } from './code_pane.js' */

const MOST_HOLDERS_LISTED = 4;

export class SourceView {
    #model;
    #lines;
    #instructions;
    /** @type {unknown} */
    #shownFunction;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.#lines = new CodePane(model, 'lines', (spot) => this.#instructions.link(spot));
        /** @type {CodePane} */
        this.#instructions = new CodePane(model, 'instructions', (spot) => this.#lines.link(spot));
    }

    /** @param {Listing} listing */
    #lineRows(listing) {
        const { data } = this.#model;
        const { files } = this.#model.code();

        return listing.source().flatMap(({ func, file, lines }) => {
            const path = files[file - 1]?.path ?? 'No line information';
            const inlined = `Inlined there: ${data.functions[func].name} · `;
            /** @type {CodeRow[]} */
            const rows = [{ label: '', title: func === listing.func ? path : inlined + path }];

            lines.forEach((spot, index) => {
                const previous = lines[index - 1];

                if (previous && previous.text !== null && spot.line > previous.line + 1)
                    rows.push({ label: '' });
                rows.push({ label: String(spot.line || '?'), spot });
            });
            return rows;
        });
    }

    /** @param {Listing} listing */
    #instructionRows(listing) {
        return listing.bodies().flatMap(({ address, instructions }, index, { length }) => {
            /** @type {CodeRow[]} */
            const rows = instructions.map((spot) => ({
                label: (address + BigInt(spot.offset)).toString(16),
                spot,
            }));

            addArrows(rows);
            return length > 1
                ? [{ label: '', title: `Copy ${index + 1} of ${length}` }, ...rows]
                : rows;
        });
    }

    /**
     * What is missing or in doubt, and the way out.
     * @param {Listing} listing
     */
    #notices(listing) {
        const { origin, data } = this.#model;
        const { files, functions } = this.#model.code();
        const used = new Set(listing.source().map(({ file }) => files[file - 1]));
        const spots = listing.bodies().flatMap(({ instructions }) => instructions);

        if (!listing.whole.total.samples) return ['It has no samples in this selection.'];
        if (!functions.includes(listing.func))
            return [
                `The page has lines and instructions only for the functions that matter most. To add this one, make it with ${origin.tool} --html --annotate NAME.`,
            ];
        return [
            [...used].every((file) => !file)
                ? 'The profile has no source lines for it. Build with -g or install debug files, and convert again.'
                : !origin.asksForSource &&
                  `This page holds no source text. To add it, make the page with ${origin.tool} --html --source.`,
            ...[...used].map((file) => file?.problem).slice(0, 3),
            spots.length > 0 &&
                spots.every(({ text }) => text === null) &&
                'The page has no machine code for it, and so lists only the addresses that have samples.',
            data.base && 'These are the samples of the profile, not of the base.',
        ];
    }

    /** @param {Listing} listing */
    #summary({ func, whole, holders }) {
        const model = this.#model;
        const { functions } = model.data;
        const { name, kind, image } = functions[func];
        /** @param {Count} count */
        const share = ({ weight }) => formatPercent(percentOf(weight, model.total().weight));
        const links = [...holders]
            .slice(0, MOST_HOLDERS_LISTED)
            .map((holder) =>
                button('button', [`Inlined in ${functions[holder].name}`], () =>
                    model.showFunction('source', holder),
                ),
            );

        return [
            element('b.name', [swatch(kind), name], { title: name }),
            element('span.muted.amount', [
                `${image} · ${share(whole.self)} self, ${share(whole.total)} with callees`,
            ]),
            callersButton(model, func),
            ...links,
        ];
    }

    render = derived(
        () => [this.#model.listing(), document.documentElement.dataset.theme],
        (listing) => {
            const func = this.#model.data.functions[listing.func];
            const hasCode = this.#model.code().functions.includes(listing.func);
            const notices = func
                ? this.#notices(listing)
                : ['There are no samples in this selection.'];
            const instructions = hasCode ? this.#instructionRows(listing) : [];
            const isNew = func !== this.#shownFunction;

            this.#shownFunction = func;
            fill(byId('source-summary'), func ? this.#summary(listing) : []);
            fill(
                byId('source-notices'),
                notices.map((text) => (text ? element('p', [text]) : null)),
            );
            byId('instructions').hidden = !instructions.length;
            byId('instructions').style.setProperty(
                '--place-width',
                `${(instructions.at(-1)?.label.length ?? 0) + 2}ch`,
            );
            this.#lines.show('Source', hasCode ? this.#lineRows(listing) : [], isNew);
            this.#instructions.show('Instructions', instructions, isNew);
        },
    );

    currentFunction() {
        const { func } = this.#model.listing();

        return func < 0 ? undefined : func;
    }

    focus() {
        this.#lines.body.focus();
    }
}
