/** The one browser that all tests share, and the pages that most of them open. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, afterEach } from 'node:test';
import { launchBrowser } from './browser.js';
import { Driver, numberIn } from './driver.js';
import { makePage, rpt, rptRows, runCopied, testFile } from './tools.js';

/** @param {string[]} args */
const describeServer = (...args) =>
    execFileSync('awk', [...args, '-f', testFile('server.awk')], { encoding: 'utf8' });

makePage('server', describeServer());
makePage('slower', describeServer('-v', 'slower=1'));
rpt('slower.profile', '--diff', 'server.profile', '--html', '-o', 'diff.html');

const browser = await launchBrowser();

export const user = await Driver.create(browser);

afterEach(() => assert.deepEqual(user.faults.splice(0), []));
after(() => browser.close());

export const shownCommand = () => user.text('#command');
export const cursorName = () => user.text('#flame-details .name');

/**
 * Asserts that the function table has these rows of rpt --symbols --inclusive.
 * @param {any[]} expected
 * @param {string} [message]
 */
export async function assertTableHas(expected, message) {
    const shown = await user.cells('#function-table .table-row');

    assert.deepEqual(
        shown.map((row) => [row[7], numberIn(row[2]), numberIn(row[5])]).sort(),
        expected.map((row) => [row.image, row.samples, row.total_samples]).sort(),
        message,
    );
    for (const { symbol, samples, percent } of expected.filter((row) => /^\w+$/.test(row.symbol))) {
        const row = shown.find((cells) => cells[6] === symbol) ?? assert.fail(`no ${symbol}`);

        assert.equal(numberIn(row[2]), samples, symbol);
        assert.ok(
            Math.abs(numberIn(row[0]) - percent) < 0.051,
            `${symbol} has ${row[0]}, not ${percent}`,
        );
    }
}

/**
 * The same for the server's profile, with these options.
 * @param {string[]} args
 */
export async function assertTableMatches(...args) {
    const expected = rptRows('server.profile', '--symbols', '--inclusive', ...args);

    assert.ok(expected.length > 0);
    await assertTableHas(expected);
}

export async function assertTableMatchesCommand() {
    const { rows } = runCopied(await shownCommand());

    assert.ok(rows.length > 0);
    await assertTableHas(rows);
}
