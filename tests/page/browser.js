/** Chromium, for the page's tests and its benchmark. */
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

export function launchBrowser() {
    return chromium.launch({
        executablePath: execFileSync('sh', ['-c', 'command -v chromium'], {
            encoding: 'utf8',
        }).trim(),
        args: [
            '--disable-background-networking',
            '--disable-component-update',
            '--disable-gpu',
            '--disable-quic',
            '--disable-sync',
            '--no-first-run',
        ],
    });
}

/**
 * Waits until the page shows its state, and no zoom is under way.
 * @param {import('playwright-core').Page} page
 */
export async function settle(page) {
    await page.waitForFunction(() => !document.querySelector('[aria-busy=true]'));
}
