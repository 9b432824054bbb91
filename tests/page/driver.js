/** Uses the page as a person would, by pointer and keys, and reads what it shows. */
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';
import { settle } from './browser.js';

/** @import { Browser, Page } from 'playwright-core' */

const BOX_HEIGHT = 19;

/** @param {string} text */
export const numberIn = (text) => parseFloat(text.replaceAll(',', '').replace('−', '-'));

export class Driver {
    /**
     * All that a well-behaved page never does.
     * @type {string[]}
     */
    faults = [];
    #openings = 0;

    /** @param {Page} page */
    constructor(page) {
        this.page = page;
        page.setDefaultTimeout(Number(process.env.RINGTAPE_PATIENCE_MS ?? 60000));
        page.on('pageerror', (error) => this.faults.push(`error: ${error.stack}`));
        page.on('console', (message) => this.faults.push(`console: ${message.text()}`));
        page.on('dialog', (dialog) => this.faults.push(`dialog: ${dialog.message()}`));
        page.on('request', (request) => {
            if (!request.isNavigationRequest()) this.faults.push(`request: ${request.url()}`);
        });
    }

    /** @param {Browser} browser */
    static async create(browser) {
        return new Driver(await browser.newPage({ viewport: { width: 1400, height: 1000 } }));
    }

    /**
     * @param {string} file
     * @param {string} [state]
     */
    async open(file, state = '') {
        // With only another fragment, the browser would not load the file again.
        await this.page.goto(`${pathToFileURL(file)}?${this.#openings++}#${state}`);
        await settle(this.page);
    }

    async back() {
        const url = await this.page.evaluate(() => (history.back(), location.href));

        await this.page.waitForFunction((left) => location.href !== left, url);
        await settle(this.page);
    }

    /** @param {string} key a part of the state in the URL */
    async state(key) {
        return new URLSearchParams(await this.page.evaluate(() => location.hash.slice(1))).get(key);
    }

    /** @param {string} selector */
    async text(selector) {
        return (await this.page.locator(selector).textContent()) ?? '';
    }

    /**
     * @param {string} selector
     * @param {Parameters<Page['click']>[1]} [options]
     */
    async click(selector, options) {
        await this.page.locator(selector).first().click(options);
        await settle(this.page);
    }

    /** @param {string[]} keys */
    async press(...keys) {
        for (const key of keys) {
            await this.page.keyboard.press(key);
            await settle(this.page);
        }
    }

    /** @param {string} text */
    async search(text) {
        await this.page.fill('#search', text);
        await settle(this.page);
    }

    /**
     * @param {string} selector
     * @param {string} label
     */
    async choose(selector, label) {
        await this.page.selectOption(selector, { label });
        await settle(this.page);
    }

    /** @param {string} selector */
    async bounds(selector) {
        const bounds = await this.page.locator(selector).first().boundingBox();

        assert.ok(bounds, `${selector} is not shown`);
        return bounds;
    }

    /**
     * Drags over the first track in sight.
     * @param {number} from a share of the timeline's width
     * @param {number} to
     */
    async drag(from, to) {
        const { x, width } = await this.bounds('.track canvas');
        const y = (await this.bounds('#tracks')).y + 10;
        const { mouse } = this.page;

        await mouse.move(x + from * width, y);
        await mouse.down();
        await mouse.move(x + to * width, y, { steps: 3 });
        await mouse.up();
        await settle(this.page);
    }

    /**
     * @param {number} down a share of the list of tracks
     * @param {string} [modifier] a key to hold
     */
    async clickTrack(down, modifier) {
        const index = await this.page.locator('#tracks').evaluate((tracks, share) => {
            const height = Number(tracks.querySelector('.track')?.clientHeight);
            const line = Math.floor((share * tracks.scrollHeight) / height);

            tracks.scrollTop = line * height;
            return line;
        }, down);

        if (modifier) await this.page.keyboard.down(modifier);
        await this.click(`#tracks-${index} .track-name`);
        if (modifier) await this.page.keyboard.up(modifier);
    }

    /** Chooses the event after the shown one, if there is a choice. */
    async nextEvent() {
        const names = await this.page.locator('#event option').allTextContents();
        const index = names.indexOf(await this.page.inputValue('#event'));

        if (names.length > 1) await this.choose('#event', names[(index + 1) % names.length]);
    }

    /**
     * Whether all of an element can be seen: nothing covers it, and its text is not cut.
     * @param {string} selector
     */
    isInSight(selector) {
        return this.page.locator(selector).evaluate((part) => {
            const { left, right, top, bottom } = part.getBoundingClientRect();

            return (
                part.scrollWidth <= part.clientWidth &&
                part.contains(document.elementFromPoint(left + 2, top + 2)) &&
                part.contains(document.elementFromPoint(right - 2, bottom - 2))
            );
        });
    }

    /**
     * Whether a box of this name, and wide enough to be read, is in sight.
     * @param {string} name
     */
    findBox(name) {
        return this.page.locator('#flame-canvas').evaluate(
            (canvas, { wanted, rowHeight }) => {
                const { left, right, top, bottom } = canvas.getBoundingClientRect();

                for (let clientY = top + rowHeight / 2; clientY < bottom; clientY += rowHeight) {
                    for (let clientX = left + 1; clientX < right; clientX += 60) {
                        canvas.dispatchEvent(new MouseEvent('mousemove', { clientX, clientY }));
                        if (
                            document.querySelector('#tooltip:not([hidden]) .name')?.textContent ===
                            wanted
                        )
                            return true;
                    }
                }
                return false;
            },
            { wanted: name, rowHeight: BOX_HEIGHT },
        );
    }

    /** The rows of the flame graph that have the colour which marks a match. */
    markedRows() {
        return this.page.locator('#flame-canvas').evaluate((element, rowHeight) => {
            const canvas = /** @type {HTMLCanvasElement} */ (element);
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
            const rows = new Set();

            copy?.drawImage(canvas, 0, 0);

            const pixels = copy?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];

            for (let at = 0; at < pixels.length; at += 4)
                if (Math.min(pixels[at], pixels[at + 2]) - pixels[at + 1] > 100)
                    rows.add(Math.floor(at / 4 / canvas.width / rowHeight));
            return [...rows];
        }, BOX_HEIGHT);
    }

    /**
     * Points at the flame graph, and reads the tooltip; null if there is no box.
     * @param {number} depth
     * @param {number} across a share of the graph's width
     */
    async hover(depth, across) {
        const { x, y, width } = await this.bounds('#flame-canvas');

        await this.page.mouse.move(x + across * width, y + (depth + 0.5) * BOX_HEIGHT);

        const [name, samples, text] = await this.page.evaluate(() =>
            ['.name', 'tr:first-child td:last-child', ''].map(
                (part) =>
                    document.querySelector(`#tooltip:not([hidden]) ${part}`)?.textContent ?? '',
            ),
        );

        return text ? { name, samples: numberIn(samples), text } : null;
    }

    /**
     * @param {number} depth
     * @param {number} across
     */
    async clickBox(depth, across) {
        await this.hover(depth, across);
        await this.page.mouse.down();
        await this.page.mouse.up();
        await settle(this.page);
    }

    /**
     * The hue of the flame graph above a box's label, in degrees; null where it is grey.
     * @param {number} depth
     * @param {number} across
     */
    hue(depth, across) {
        return this.hueOf('#flame-canvas', across, depth * BOX_HEIGHT + 2);
    }

    /**
     * @param {string} selector of a canvas
     * @param {number} across
     * @param {number} down in pixels
     */
    async hueOf(selector, across, down) {
        const [red, green, blue] = await this.page.locator(selector).evaluate(
            (canvas, [x, y]) => {
                const copy = new OffscreenCanvas(1, 1).getContext('2d');

                copy?.drawImage(
                    /** @type {HTMLCanvasElement} */ (canvas),
                    -Math.round(x * canvas.clientWidth),
                    -y,
                );
                return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
            },
            [across, down],
        );
        const angle = Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue);

        if (Math.max(red, green, blue) - Math.min(red, green, blue) < 16) return null;
        return ((angle * 180) / Math.PI + 360) % 360;
    }

    /**
     * The text of each cell, row by row.
     * @param {string} rows a selector
     */
    cells(rows) {
        return this.page
            .locator(rows)
            .evaluateAll((all) =>
                all.map((row) => [...row.children].map((cell) => cell.textContent ?? '')),
            );
    }

    async selectedSamples() {
        return numberIn(await this.text('#total b'));
    }
}
