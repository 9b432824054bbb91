/** A list of source lines or of instructions, each with its samples. */
import { percentOf } from '../model/amounts.js';
import { InstructionSpot } from '../model/listing.js';
import { button, byId, dispatchKey, element, fill } from '../ui/dom.js';
import { formatCount, formatPercent, samplesTitle } from '../ui/format.js';
import { VirtualList } from '../ui/list.js';

/** @import { Count, Spot } from '../model/listing.js' */
/** @import { Model } from '../model/model.js' */
/** @import { Content } from '../ui/dom.js' */

/**
 * A heading or a gap has no `spot`. `target` is where an instruction jumps to, and `arrows` has the
 * piece of each jump's arrow that passes by the row.
 * @typedef {{label: string, spot?: Spot, title?: string, target?: CodeRow, arrows?: string[]}} CodeRow
 */

const CODE_ROW_HEIGHT = 19;
const ARROW_LANES = 6;

/** @param {string} path */
const baseName = (path) => path.slice(path.lastIndexOf('/') + 1);

/**
 * Gives the shortest jumps a lane each, as far as there are lanes, and links each to its target.
 * @param {CodeRow[]} rows instructions
 */
export function addArrows(rows) {
    const spots = rows.map(({ spot }) => /** @type {InstructionSpot} */ (spot));
    const indexAt = new Map(spots.map(({ offset }, index) => [offset, index]));
    const jumps = spots
        .map(({ jump }, from) => ({ from, to: indexAt.get(jump) ?? from }))
        .filter(({ from, to }) => from !== to)
        .sort((a, b) => Math.abs(a.from - a.to) - Math.abs(b.from - b.to));
    const lanes = Array.from({ length: ARROW_LANES }, () => rows.map(() => ''));

    for (const { from, to } of jumps) {
        const [first, last] = [Math.min(from, to), Math.max(from, to)];
        const lane = lanes.findLast((pieces) => {
            for (let index = first; index <= last; index++) if (pieces[index]) return false;
            return true;
        });

        rows[from].target = rows[to];
        if (!lane) continue;
        lane.fill('along', first, last);
        lane[first] = 'top';
        lane[last] = 'bottom';
        lane[to] += '.tip';
    }
    rows.forEach((row, index) => (row.arrows = lanes.map((pieces) => pieces[index])));
}

export class CodePane {
    /** @type {CodeRow[]} */
    rows = [];
    /** The line that the other pane's cursor is on. */
    #linked = { file: 0, line: 0 };
    #model;
    #id;
    #list;
    #onChoose;

    /**
     * @param {Model} model
     * @param {string} id
     * @param {(spot: Spot) => void} onChoose
     */
    constructor(model, id, onChoose) {
        this.#model = model;
        this.#id = id;
        this.#onChoose = onChoose;
        this.body = byId(`${id}-rows`);
        this.#list = new VirtualList(this.body, {
            rowHeight: CODE_ROW_HEIGHT,
            makeRow: (index) => this.#makeRow(index),
            onMove: (index) => this.#choose(index),
        });
        this.body.addEventListener('keydown', (event) =>
            dispatchKey(event, { Enter: () => this.#follow(this.rows[this.#list.cursor]) }),
        );
    }

    /**
     * @param {string} title
     * @param {CodeRow[]} rows
     * @param {boolean} isNew else it is the same function, and the place is kept
     */
    show(title, rows, isNew) {
        const titles = ['Self', samplesTitle(this.#model.data), 'Total'];
        const oldLabel = this.rows[this.#list.cursor]?.label;

        fill(byId(`${this.#id}-head`), [
            ...titles.map((text) => element('div.number', [text], { role: 'columnheader' })),
            element('div.text.pane-title', [title], { role: 'columnheader' }),
        ]);
        this.rows = rows;
        this.#list.reset(rows.length);
        if (isNew || rows[this.#list.cursor]?.label !== oldLabel) {
            this.body.scrollTop = this.body.scrollLeft = 0;
            this.#list.reveal(this.#hottest(() => true));
        }
    }

    /**
     * @param {(spot: Spot) => boolean} isWanted
     */
    #hottest(isWanted) {
        /** @type {Spot | undefined} */
        let best;

        for (const { spot } of this.rows) {
            if (!spot || !isWanted(spot)) continue;
            if (
                !best ||
                (spot.total.weight - best.total.weight || spot.self.weight - best.self.weight) > 0
            )
                best = spot;
        }
        return best ? this.rows.findIndex(({ spot }) => spot === best) : -1;
    }

    /**
     * Marks the rows of a line, and goes to the hottest.
     * @param {{file: number, line: number}} place
     */
    link(place) {
        this.#linked = place;
        this.#list.reset(this.rows.length);

        const index = this.#hottest((spot) => this.#isLinked(spot));

        if (index >= 0) this.#list.reveal(index);
    }

    /** @param {Spot} spot */
    #isLinked({ file, line }) {
        return line > 0 && line === this.#linked.line && file === this.#linked.file;
    }

    /** @param {number} index */
    #choose(index) {
        const { spot } = this.rows[index];

        this.#list.moveTo(index);
        if (spot) this.#onChoose(spot);
    }

    /**
     * Goes where a jump or a call does.
     * @param {CodeRow | undefined} row
     */
    #follow(row) {
        if (row?.target) {
            this.#list.reveal(this.rows.indexOf(row.target));
            this.#choose(this.#list.cursor);
        } else if (row?.spot instanceof InstructionSpot && row.spot.goal() >= 0) {
            this.#model.showFunction('source', row.spot.goal());
        }
    }

    /** @param {Count} count */
    #share({ samples, weight }) {
        const cell = element('div.number', [
            samples > 0 && formatPercent(percentOf(weight, this.#model.total().weight)),
        ]);
        const heat = percentOf(weight, this.#model.listing().whole.total.weight);

        cell.style.setProperty('--heat', String(Math.sqrt(heat / 100)));
        cell.classList.add('heat');
        return cell;
    }

    /**
     * @param {CodeRow} row
     * @param {InstructionSpot} spot
     * @returns {Content[]}
     */
    #instructionText(row, spot) {
        const model = this.#model;
        const { text, file, line } = spot;
        const isNamed = row.target !== undefined || spot.callee >= 0;
        const goal = row.target ? `0x${row.target.label}` : model.data.functions[spot.goal()]?.name;

        return [
            element('span.instruction', [
                isNamed ? text?.replace(/#?(0x)?[0-9a-f]+$/, '') : text,
                goal && !isNamed && ' → ',
                goal && button('span.link', [goal], () => this.#follow(row)),
            ]),
            line > 0 &&
                element('span.muted.origin', [
                    `${baseName(model.code().files[file - 1].path)}:${line}`,
                ]),
        ];
    }

    /** @param {number} index */
    #makeRow(index) {
        const row = this.rows[index];
        const { spot, label, title, arrows = [] } = row;

        if (!spot)
            return element(
                title ? 'div.code-heading' : 'div.code-gap',
                [element('span', [title ?? '⋯'], { role: 'gridcell' })],
                { role: 'row' },
            );

        const cells = [
            this.#share(spot.self),
            element('div.number.muted', [spot.self.samples > 0 && formatCount(spot.self.samples)]),
            this.#share(spot.total),
            element('div.number.muted', [label]),
            element('div.code', [
                ...arrows.map((piece) => element(piece ? `i.${piece}` : 'i')),
                ...(spot instanceof InstructionSpot
                    ? this.#instructionText(row, spot)
                    : [spot.text]),
            ]),
        ];
        const made = button('div.table-row', cells, () => this.#choose(index), {
            role: 'row',
            title: spot.total.samples ? `${formatCount(spot.total.samples)} with callees` : '',
        });

        for (const cell of cells) cell.role = 'gridcell';
        made.classList.toggle('linked', this.#isLinked(spot));
        return made;
    }
}
