/** The longest waits, and beside them the chosen one's stack and that of whoever ended it. */
import { functionOf, isInlined } from '../model/data.js';
import { derived } from '../model/model.js';
import { longestWaits, threadOfRow, waitIs, waitKind, waitLength } from '../model/waits.js';
import { button, byId, element, fill } from '../ui/dom.js';
import { formatCount, formatDuration, formatMoment, formatPlace } from '../ui/format.js';
import { VirtualList } from '../ui/list.js';
import { frameHue, isDark, swatch, waitHue } from '../ui/palette.js';
import { TABLE_ROW_HEIGHT } from '../ui/table.js';

/** @import { Model } from '../model/model.js' */

const MOST_WAITS_LISTED = 5000;
const MOST_FRAMES_LISTED = 300;
const WAIT_COLUMNS = ['Length', 'Start', 'Kind', 'Thread', 'In', 'Ended by'];

const WAIT_REMARKS = /** @type {const} */ ([
    ['beganEarlier', 'It began before the recording did.'],
    ['open', 'It had not ended when the recording did.'],
    ['throttled', 'Its cgroup had used up its quota of CPU time.'],
    ['idle', 'The thread was only waiting for work.'],
    ['sampled', 'It was short, and stands for other short waits too.'],
]);

export class WaitsView {
    #model;
    #body = byId('wait-rows');
    #list;
    #shownRow = -1;

    /** @param {Model} model */
    constructor(model) {
        this.#model = model;
        this.#list = new VirtualList(this.#body, {
            rowHeight: TABLE_ROW_HEIGHT,
            makeRow: (index) => this.#makeRow(index),
            onMove: (index) => this.#choose(index),
        });
        fill(
            byId('wait-head'),
            WAIT_COLUMNS.map((title, index) =>
                element(index < 2 ? 'div.number' : 'div.text', [title], { role: 'columnheader' }),
            ),
        );
    }

    #longest = derived(
        () => [
            this.#model.data,
            this.#model.rowChoice(),
            this.#model.countedRange(),
            MOST_WAITS_LISTED,
        ],
        longestWaits,
    );

    /** The state's wait, or else the longest; -1 if there is none. */
    #chosenRow() {
        return this.#model.chosenWait() ?? this.#longest().waits.at(0)?.row ?? -1;
    }

    /** @param {number} index */
    #choose(index) {
        this.#model.store.adjust({ wait: String(this.#longest().waits[index].row) });
    }

    /**
     * The frame of the program's own function that waited.
     * @param {number} row
     */
    #ownFrame(row) {
        const { frame, rowStack } = this.#model.ownEnds();

        return frame[rowStack[row]];
    }

    /** @param {number} row */
    #wakerOf(row) {
        const { wakers, causes, rows } = this.#model.data;

        return wakers[causes.waker[rows.cause[row]]];
    }

    /** @param {number} thread */
    #threadName(thread) {
        const { name, tid } = this.#model.data.threads[thread];

        return `${name} ${tid}`;
    }

    /** @param {number} index */
    #makeRow(index) {
        const model = this.#model;
        const { row, thread, start, length } = this.#longest().waits[index];
        const kind = waitKind(model.data, row);
        const place = element('span', [model.func(this.#ownFrame(row)).name]);
        const cells = [
            element('div.number', [formatDuration(length)]),
            element('div.number.muted', [formatMoment(model.data, start, 1e6)]),
            element('div.text', [swatch(waitHue(kind)), kind]),
            element('div.text', [this.#threadName(thread)]),
            element('div.text', [place]),
            element('div.text', [this.#wakerOf(row)]),
        ];

        place.classList.toggle('matched', this.#matches(row));
        for (const cell of cells) cell.role = 'gridcell';
        return button('div.table-row', cells, () => this.#choose(index), { role: 'row' });
    }

    /** @param {number} row */
    #matches(row) {
        return this.#model.matchedStacks()?.[this.#model.data.rows.stack[row]] === 1;
    }

    /**
     * The innermost frame comes first.
     * @param {string} label
     * @param {string} title
     * @param {number} stack
     */
    #stackSection(label, title, stack) {
        const model = this.#model;
        const { parent, frame, shown } = model.wholeStacks();
        const frames = [];

        for (let at = shown[stack]; at && frames.length < MOST_FRAMES_LISTED; at = parent[at])
            frames.push(frame[at]);
        return element(
            'section',
            [
                element('h3', [title]),
                ...frames.map((each) =>
                    button(
                        isInlined(each) ? 'button.frame.text.inlined' : 'button.frame.text',
                        [swatch(frameHue(model, each)), model.func(each).name],
                        () => model.showFunction('source', functionOf(each)),
                        { title: formatPlace(model.func(each)) },
                    ),
                ),
                !frames.length && element('p.muted', ['Its stack was not recorded.']),
            ],
            { 'aria-label': label },
        );
    }

    /** @param {number} row */
    #details(row) {
        const { data } = this.#model;
        const { rows, causes } = data;
        const kind = waitKind(data, row);
        const waker = this.#wakerOf(row);
        const remarks = WAIT_REMARKS.filter(([flag]) => waitIs(data, row, flag));
        const length = formatDuration(waitLength(data, row));

        return [
            element('h2', [
                swatch(waitHue(kind)),
                `${kind}, ${length} from ${formatMoment(data, rows.time[row], 1e6)}`,
            ]),
            rows.samples[row] > 1 &&
                element('p.muted', [
                    `That is the mean of ${formatCount(rows.samples[row])} like waits.`,
                ]),
            ...remarks.map(([, text]) => element('p.muted', [text])),
            element('div.stack-pair', [
                this.#stackSection(
                    'Waiter',
                    `${this.#threadName(threadOfRow(data, row))} waited in`,
                    rows.stack[row],
                ),
                waker
                    ? this.#stackSection(
                          'Waker',
                          `Ended by ${waker}`,
                          causes.wakerStack[rows.cause[row]],
                      )
                    : element('section', [
                          element('h3', [
                              kind === 'cpu' ? 'It was ready, and had no CPU' : 'No waker is known',
                          ]),
                      ]),
            ]),
        ];
    }

    #showRows = derived(
        () => [this.#longest(), this.#model.matches(), this.#model.ownEnds(), isDark()],
        ({ waits, count }) => {
            byId('wait-note').hidden = count > 0 && count === waits.length;
            fill(byId('wait-note'), [
                count
                    ? `The longest ${formatCount(waits.length)} of ${formatCount(count)}. Narrow the selection to see others.`
                    : 'There are no waits in this selection.',
            ]);
            this.#list.reset(waits.length);
            this.#shownRow = -1;
        },
    );

    render() {
        const row = this.#chosenRow();

        this.#showRows();
        if (row !== this.#shownRow)
            this.#list.reveal(this.#longest().waits.findIndex((wait) => wait.row === row));
        this.#shownRow = row;
        fill(byId('wait-details'), row < 0 ? [] : this.#details(row));
    }

    currentFunction() {
        const row = this.#chosenRow();

        return row < 0 ? undefined : functionOf(this.#ownFrame(row));
    }

    /** @param {number} direction */
    stepToMatch(direction) {
        const { waits } = this.#longest();

        for (let step = 1; step <= waits.length; step++) {
            const index = (this.#list.cursor + direction * step + 2 * waits.length) % waits.length;

            if (this.#matches(waits[index].row)) return this.#choose(index);
        }
        return undefined;
    }

    focus() {
        this.#body.focus();
    }
}
