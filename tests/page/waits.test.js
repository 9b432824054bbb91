/** Waits on the tracks and in the views, and wall time. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertTableMatchesCommand, shownCommand, user } from './session.js';
import { makePage, runCopied } from './tools.js';

/**
 * @param {number} count
 * @param {(index: number) => string} line
 */
const repeated = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join('\n');

// In ten seconds, `worker` waits for a lock that `flusher` holds over an fsync, and later sleeps.
makePage(
    'stall',
    `recording h ./shop 10000000000 1000 0
thread 1 shop 2 worker
thread 1 shop 3 flusher
thread 1 shop 4 listener
stack 0 shop serve 10
stack 1 shop take_order 20
stack 2 libc.so.6 pthread_mutex_lock 0
stack 3 libc.so.6 __lll_lock_wait 0
stack 4 [kernel] futex_wait 0
stack 5 [kernel] schedule 0
stack 0 shop flush 30
stack 7 libc.so.6 pthread_mutex_unlock 0
stack 7 libc.so.6 fsync 0
stack 9 [kernel] vfs_fsync 0
stack 1 libc.so.6 nanosleep 0
stack 11 [kernel] do_nanosleep 0
stack 0 shop listen 40
stack 13 libc.so.6 epoll_wait 0
stack 14 [kernel] ep_poll 0
stack 0 [kernel] hrtimer_wakeup 0
${repeated(100, (i) => `sample ${i * 1e7} 10000000 0 1 2`)}
sample 2000000000 3000000000 1 1 6
woken 1 2 8
sample 2100000000 2800000000 1 2 10
woken 3 0 0
sample 7000000000 500000000 1 1 12
woken 4 0 16
sample 8000000000 400000000 2 1 2
sample 0 10000000000 1 3 15
woken 0 0 0 1
`,
);

/** @param {string} label */
const framesOf = (label) => user.page.locator(`[aria-label=${label}] .frame`).allTextContents();
const WORKER = '.track:has-text("worker") canvas';

/**
 * @param {number} seconds
 * @param {number} y from the top of the worker's graph
 */
async function clickWorkerAt(seconds, y) {
    const { width } = await user.bounds(WORKER);

    await user.click(WORKER, { position: { x: (width * seconds) / 10, y } });
}

test("waits end at the user's function, until the kernel is asked for", async () => {
    const top = async () => (await user.cells('#function-table .table-row'))[0][6];

    await user.open('stall.html', 'event=off-cpu');
    assert.equal((await user.hover(3, 0.1))?.name, 'pthread_mutex_lock');
    assert.equal(await user.hover(4, 0.1), null);
    assert.equal(runCopied(await shownCommand()).rows[0].symbol, 'pthread_mutex_lock');
    await user.press('3');
    assert.equal(await top(), 'take_order');
    await assertTableMatchesCommand();
    await user.press('k');
    assert.equal(await top(), 'schedule');
    await assertTableMatchesCommand();
});

test('the callers of a call that waited can be reached, though tables end above it', async () => {
    await user.open('stall.html', 'event=off-cpu&search=mutex_lock');
    await user.press('m', 'c');
    assert.deepEqual((await user.cells('[aria-label=Callers] .call'))[0].slice(1), [
        '1',
        'take_order',
    ]);
});

test('a thread that only waits for work is set apart, until it is asked for', async () => {
    await user.open('stall.html', 'event=off-cpu&view=functions');
    assert.equal(await user.text('#total'), '4 waits · 6.70 s');
    await user.click('#idle');
    assert.equal(await user.text('#total'), '5 waits · 16.7 s');
    await assertTableMatchesCommand();
});

test('each kind of wait has its own colour on the track, under samples of running too', async () => {
    for (const [event, y] of /** @type {const} */ ([
        ['off-cpu', 12],
        ['wall', 12],
        ['cpu-clock', 19],
    ])) {
        await user.open('stall.html', `event=${event}`);

        const hues = [];

        for (const seconds of [3, 6, 7.2, 8.2])
            hues.push(await user.hueOf(WORKER, seconds / 10, y));
        assert.deepEqual(
            hues.map((hue) => hue && Math.round(hue / 50)),
            [7, null, 4, 6],
            event,
        );
    }
    assert.match(await user.text('#legend'), /Waits:LockDiskSleepPollNo CPU$/);
});

test("a click on a wait shows its stack and its waker's", async () => {
    await user.open('stall.html');
    assert.ok(await user.isInSight('.track-name:has-text("flusher")'), 'it never ran');
    await clickWorkerAt(3, 19);
    assert.match(
        await user.text('#wait-details'),
        /^lock, 3.00 s from 2.000 s.*Ended by flusher 3/,
    );
    assert.deepEqual(await framesOf('Waiter'), [
        '__lll_lock_wait',
        'pthread_mutex_lock',
        'take_order',
        'serve',
    ]);
    assert.deepEqual(await framesOf('Waker'), ['pthread_mutex_unlock', 'flush']);
    await clickWorkerAt(7.2, 8);
    assert.match(await user.text('#wait-details'), /^sleep, 500 ms.*Ended by a timer/);
    assert.deepEqual(await framesOf('Waker'), ['hrtimer_wakeup']);
    assert.ok(
        Math.abs(
            (await user.bounds('.chosen-wait')).width - (await user.bounds(WORKER)).width / 20,
        ) < 2,
    );
    assert.equal(await user.selectedSamples(), 3);
});

test('the list of waits is that of rpt --waits, and works by keys', async () => {
    await user.open('stall.html', 'event=off-cpu&view=waits&idle=1');

    const shown = await user.cells('#wait-rows .table-row');
    const { rows } = runCopied(await shownCommand());

    assert.deepEqual(
        shown.map((row) => row.slice(2, 4)),
        rows.map(({ kind, thread, tid }) => [kind, `${thread} ${tid}`]),
    );
    assert.match(await user.text('#wait-details'), /had not ended.*waiting for work/);
    await user.press('ArrowDown', 'ArrowDown');
    assert.match(await user.text('#wait-details'), /^disk.*Ended by an interrupt/);
    await user.press('s');
    assert.equal(await user.text('#source-summary .name'), 'flush');
});

test("wall time is a thread's running and waiting together", async () => {
    await user.open('stall.html', 'event=wall&view=functions&time=0.5,7.2');
    await user.click('.track-label:has-text("worker")');
    assert.equal(await user.text('#total'), '52 samples · 3.70 s');
    await assertTableMatchesCommand();
    await user.press('1');
    await user.choose('#group', 'By kind');
    assert.deepEqual(
        [(await user.hover(1, 0.5))?.name, (await user.hover(1, 0.9))?.name],
        ['lock', 'running'],
    );
});
