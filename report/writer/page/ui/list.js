/** A scrolling list with a keyboard cursor. Only the rows in sight exist as elements. */
import { clamp, dispatchKey, element } from './dom.js';

const SPARE_ROWS = 4;

export class VirtualList {
    count = 0;
    cursor = -1;
    /** @type {Map<number, HTMLElement>} */
    #rows = new Map();
    #content = element('div.rows', [], { role: 'presentation' });
    #scroller;
    #options;

    /**
     * @param {HTMLElement} scroller it has an id
     * @param {object} options
     * @param {number} options.rowHeight
     * @param {(index: number) => HTMLElement} options.makeRow
     * @param {(index: number) => void} [options.onMove] the keyboard has moved the cursor
     */
    constructor(scroller, options) {
        this.#scroller = scroller;
        this.#options = options;
        scroller.append(this.#content);
        scroller.addEventListener('scroll', () => this.#showRows());
        scroller.addEventListener('keydown', (event) => this.#onKey(event));
        new ResizeObserver(() => this.#showRows()).observe(scroller);
    }

    /**
     * Makes every row anew.
     * @param {number} count
     */
    reset(count) {
        this.count = count;
        this.#rows.clear();
        this.#content.replaceChildren();
        this.#content.style.height = `${count * this.#options.rowHeight}px`;
        this.#showRows();
    }

    /**
     * Moves the cursor, and scrolls it into sight.
     * @param {number} index
     */
    moveTo(index) {
        const { rowHeight } = this.#options;
        const { scrollTop, clientHeight } = this.#scroller;

        this.cursor = index;
        if (index >= 0) {
            this.#scroller.scrollTop = clamp(
                scrollTop,
                (index + 1) * rowHeight - clientHeight,
                index * rowHeight,
            );
        }
        this.#showRows();
    }

    /**
     * The same for a leap: a row that was out of sight comes to lie high up, with what follows it.
     * @param {number} index
     */
    reveal(index) {
        const { scrollTop, clientHeight } = this.#scroller;
        const top = index * this.#options.rowHeight;

        if (
            index >= 0 &&
            (top < scrollTop || top + this.#options.rowHeight > scrollTop + clientHeight)
        )
            this.#scroller.scrollTop = top - clientHeight / 3;
        this.moveTo(index);
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const page = Math.floor(this.#scroller.clientHeight / this.#options.rowHeight);
        /** @param {number} step */
        const moveBy = (step) => () => {
            if (!this.count) return;
            this.moveTo(clamp(this.cursor + step, 0, this.count - 1));
            this.#options.onMove?.(this.cursor);
        };

        dispatchKey(event, {
            ArrowUp: moveBy(-1),
            ArrowDown: moveBy(1),
            PageUp: moveBy(-page),
            PageDown: moveBy(page),
            Home: moveBy(-Infinity),
            End: moveBy(Infinity),
        });
    }

    #showRows() {
        const { rowHeight, makeRow } = this.#options;
        const { scrollTop, clientHeight, id } = this.#scroller;
        const first = Math.max(Math.floor(scrollTop / rowHeight) - SPARE_ROWS, 0);
        const end = Math.min(
            Math.ceil((scrollTop + clientHeight) / rowHeight) + SPARE_ROWS,
            this.count,
        );
        const rows = new Map();

        for (const [index, row] of this.#rows) if (index < first || index >= end) row.remove();
        for (let index = end - 1, next = null; index >= first; index--) {
            const row = this.#rows.get(index) ?? makeRow(index);

            row.id = `${id}-${index}`;
            row.style.top = `${index * rowHeight}px`;
            row.style.height = `${rowHeight}px`;
            row.classList.toggle('cursor', index === this.cursor);
            if (!row.isConnected) this.#content.insertBefore(row, next);
            rows.set(index, (next = row));
        }
        this.#rows = rows;
        this.#scroller.setAttribute('aria-activedescendant', rows.get(this.cursor)?.id ?? '');
    }
}
