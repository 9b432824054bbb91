/** Makes selections in the open page, and runs the command at its foot after each. */
import assert from 'node:assert/strict';
import { numberIn } from './driver.js';
import { shownCommand, user } from './session.js';
import { runCopied } from './tools.js';

/** @import { Random } from './tools.js' */

const STEPS = Number(process.env.RINGTAPE_STEPS ?? 5);
/** A table has elements only for the rows in sight, which are more than this. */
const ROWS_IN_SIGHT = 20;

/**
 * A history refuses a time that lies wholly in a gap, where the page shows nothing.
 * @param {string} command
 */
function answerTo(command) {
    try {
        return runCopied(command);
    } catch (error) {
        assert.match(`${error}`, /has no recording from/);
        return { info: { selected_samples: 0 }, rows: [], base: null };
    }
}

/** The page shows Functions, or for a diff the Diff. */
export async function assertCommandAgrees() {
    const command = await shownCommand();
    const message = `${command} on ${user.page.url()}`;
    const { info, rows, base } = answerTo(command);
    const cells = await user.cells(base ? '#diff .table-row' : '#function-table .table-row');
    const shown = cells.map((row) =>
        (base ? row.slice(-3) : [numberIn(row[2]), numberIn(row[5]), row[6], row[7]]).join(' '),
    );
    const expected = rows.map((row) =>
        [base ? row.verdict : `${row.samples} ${row.total_samples}`, row.symbol, row.image].join(
            ' ',
        ),
    );

    assert.equal(await user.selectedSamples(), info.selected_samples, message);
    assert.deepEqual(
        shown.filter((row) => !expected.includes(row)),
        [],
        message,
    );
    assert.ok(shown.length >= Math.min(expected.length, ROWS_IN_SIGHT), message);
}

/** @param {Random} random */
export async function takeRandomSteps(random) {
    const across = () => 0.02 + 0.96 * random.fraction();
    const steps = [
        () => user.drag(across(), across()),
        () => user.drag(across(), across()),
        () => user.clickTrack(random.fraction()),
        () => user.clickTrack(random.fraction()),
        () => user.clickTrack(random.fraction(), 'Control'),
        () => user.clickTrack(random.fraction(), 'Control'),
        () => user.press(random.pick([']', '+', 'z', 'Escape'])),
        () => user.press(random.pick(['n', 'k', 'f'])),
        () => user.nextEvent(),
    ];

    for (let step = 0; step < STEPS; step++) {
        await random.pick(steps)();
        // A click that was meant as a drag may have chosen a wait.
        if ((await user.state('view')) === 'waits') await user.press('3');
        await assertCommandAgrees();
    }
}
