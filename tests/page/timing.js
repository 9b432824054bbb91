/**
 * timing.js FILE ROUNDS: opens a page and uses it. Prints lines of "WHAT MILLISECONDS": the time
 * from the start of loading to the first picture, and then each action's slowest frame.
 */
import { launchBrowser } from './browser.js';
import { Driver } from './driver.js';

const [file, rounds] = process.argv.slice(2);

/** Runs in the page, which does all its work in animation frames, and keeps the longest time. */
function watch() {
    const request = requestAnimationFrame;
    /** @param {number} ms */
    const note = (ms) => {
        const { dataset } = document.documentElement;

        dataset.slowest = String(Math.max(Number(dataset.slowest ?? 0), ms));
    };

    new MutationObserver((_, observer) => {
        if (document.body?.ariaBusy !== 'false') return;
        observer.disconnect();
        request(() => setTimeout(() => note(performance.now())));
    }).observe(document, { subtree: true, attributeFilter: ['aria-busy'] });
    window.requestAnimationFrame = (draw) =>
        request((time) => {
            const startMs = performance.now();

            draw(time);
            setTimeout(() => note(performance.now() - startMs));
        });
}

const browser = await launchBrowser();

try {
    for (let round = 0; round < Number(rounds); round++) {
        const user = await Driver.create(browser);
        /** @type {Record<string, () => Promise<void>>} */
        const steps = {
            open: () => user.open(file),
            zoom: () => user.clickBox(3, 0.02),
            unzoom: () => user.press('Escape'),
            search: () => user.search('Class12'),
            drag: () => user.drag(0.2, 0.7),
            invert: () => user.press('i'),
            functions: () => user.press('3'),
        };

        await user.page.addInitScript(watch);
        for (const [name, step] of Object.entries(steps)) {
            await step();
            await user.page.waitForSelector('[data-slowest]', { state: 'attached' });
            console.log(name, await user.page.getAttribute('html', 'data-slowest'));
            await user.page.evaluate(() => delete document.documentElement.dataset.slowest);
        }
        await user.page.close();
    }
} finally {
    await browser.close();
}
