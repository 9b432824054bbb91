/** The page's views, and its timeline. */
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { BROWSER, settle } from './browser.js';
import { numberIn } from './driver.js';
import {
    assertTableMatches,
    assertTableMatchesCommand,
    cursorName,
    shownCommand,
    user,
} from './session.js';
import { makePage, rpt, rptRows } from './tools.js';

test('boxes are as wide as their samples, and a tooltip describes each', async () => {
    await user.open('server.html');
    assert.equal(await user.selectedSamples(), 4955);
    assert.equal((await user.hover(3, 2440 / 4955))?.name, 'parse');
    assert.equal((await user.hover(3, 2460 / 4955))?.name, 'write');
    assert.equal(
        (await user.hover(3, 0.1))?.text,
        'parseserver · src/server.c:31Total49.4%2.45 s2,450 samplesSelf37.3%1.85 s1,850 samples',
    );
    assert.equal(await user.hover(4, 0.3), null);
});

test('a click zooms, and Back, Forward and a reload keep the view', async () => {
    await user.open('server.html');
    await user.clickBox(3, 0.6);
    assert.equal((await user.hover(4, 0.02))?.name, 'ksys_write');
    await user.back();
    assert.equal((await user.hover(4, 0.03))?.name, 'next_token');
    await user.page.goForward();
    await user.page.reload();
    await settle(user.page);
    assert.equal((await user.hover(4, 0.98))?.name, 'ksys_write');
    await user.click('text=Reset zoom');
    assert.equal(await user.state('zoom'), null);
});

test('native, inlined, kernel and JIT code have colours far apart, in both themes', async () => {
    for (const theme of ['light', 'dark']) {
        await user.open('server.html', `theme=${theme}`);

        const hues = [
            await user.hue(3, 0.3),
            await user.hue(2, 0.85),
            await user.hue(4, 0.6),
            await user.hue(4, 0.1),
        ];

        hues.slice(1).forEach((hue, i) =>
            assert.ok(Number(hue) - Number(hues[i] ?? NaN) > 35, `${hues}`),
        );
    }
});

test('the theme follows the system until it is switched', async () => {
    const background = () =>
        user.page.evaluate(() => getComputedStyle(document.body).backgroundColor);

    // Playwright cannot emulate the system's theme in a stock Firefox, which browser.js makes dark.
    if (BROWSER === 'chromium') await user.page.emulateMedia({ colorScheme: 'dark' });
    await user.open('server.html');
    assert.equal(await background(), 'rgb(22, 24, 29)');
    await user.click('#theme');
    assert.equal(await background(), 'rgb(255, 255, 255)');
    assert.equal(await user.state('theme'), 'light');
    if (BROWSER === 'chromium') await user.page.emulateMedia({ colorScheme: 'light' });
});

test('the inverted graph starts from where samples fell', async () => {
    await user.open('server.html');
    await user.click('#invert');
    assert.equal((await user.hover(1, 0.1))?.samples, 1850);
    assert.equal((await user.hover(1, 0.5))?.name, 'ksys_write');
    assert.equal((await user.hover(2, 0.5))?.name, 'write');
});

test('stacks can be grouped by thread, under its last name, and ordered by name', async () => {
    await user.open('server.html');
    await user.choose('#group', 'By thread');

    const second = await user.hover(1, 0.6);

    assert.deepEqual([second?.name, second?.samples], ['worker-2', 1500]);
    await user.choose('#order', 'A to Z');
    assert.equal((await user.hover(1, 0.1))?.name, 'server');
});

test('the function table has the counts of rpt, with inlines and without', async () => {
    await user.open('server.html');
    await user.click('#functions-tab');
    await assertTableMatches('--inlines');
    await user.click('#inlines');
    await assertTableMatches();
});

test('a drag finds a spike of 200 ms in a minute, and narrows every view', async () => {
    await user.open('server.html');
    await user.drag(0.52, 0.48);
    await user.click('#range button');
    await user.drag(0.5, 0.5 + 0.2 / 2.4);

    const [from, to] = `${await user.state('time')}`.split(',').map(Number);

    assert.ok(Math.abs(from - 30) < 0.03 && Math.abs(to - 30.2) < 0.03, `${from} to ${to}`);
    assert.equal((await user.hover(2, 0.5))?.name, 'rebuild_index');
    assert.ok(
        numberIn(
            await user.text('.track:has-text("server 100"):nth-child(5) .track-label > .muted'),
        ) > 85,
    );
    await user.click('#tree-tab');
    assert.equal((await user.cells('#tree .table-row'))[1][4], 'rebuild_index');
    await user.click('#functions-tab');
    await assertTableMatches('--inlines', '--time', `${from},${to}`);
});

test('an edge of the range can be dragged, and a click on the ruler clears it', async () => {
    await user.open('server.html', 'time=15,30');
    await user.drag(0.5, 0.75);
    assert.match(`${await user.state('time')}`, /^15,(45|44\.9\d|45\.0\d)$/);
    await user.click('#ruler > span');
    assert.equal(await user.selectedSamples(), 4955);
});

test('a range has the counts of --time after either edge moved either way', async () => {
    await user.open('server.html', 'time=15,45&view=functions');
    for (const [from, to] of [
        [0.25, 0.3],
        [0.75, 0.8],
        [0.3, 0.2],
        [0.8, 0.7],
    ]) {
        await user.drag(from, to);
        await assertTableMatchesCommand();
    }
    assert.match(`${await user.state('time')}`, /^1[12][.\d]*,4[12]/);
});

test('chosen tracks give the counts of --pid and --tid', async () => {
    await user.open('server.html', 'view=functions');
    await user.click('.track-label:has-text("odd")');
    await assertTableMatches('--inlines', '--pid', '200');
    await user.click('.track-label:has-text("worker-1")');
    await user.click('.track-label:has-text("worker-2")', { modifiers: ['Control'] });
    assert.equal(await user.selectedSamples(), 3900);
    await assertTableMatchesCommand();
    await user.click('[aria-label="Choose all tracks"]');
    assert.equal(await user.selectedSamples(), 4955);
});

test("a click on a track's graph chooses the track, and keeps the range", async () => {
    await user.open('server.html', 'time=15,30');
    await user.click('.track:has-text("worker-1") canvas');
    await user.click('.track:has-text("worker-2") canvas', { modifiers: ['Control'] });
    assert.match(await shownCommand(), / --tid 101,102 --time 15,30 /);
});

test("rpt's own filters narrow the page, which holds no other names", async () => {
    rpt('server.profile', '--tid', '101', '--time', '10,20', '--html', '-o', 'part.html');
    await user.open('part.html', 'view=functions');
    await assertTableMatches('--inlines', '--tid', '101', '--time', '10,20');
    assert.doesNotMatch(readFileSync('part.html', 'utf8'), /rebuild_index|worker-2|HYPERLINK/);
});

test('columns sort both ways', async () => {
    const firstName = async () => (await user.cells('#function-table .table-row'))[0][6];

    await user.open('server.html', 'view=functions');
    assert.equal(await firstName(), 'parse');
    await user.click('[role=columnheader]:text-is("Total")');
    assert.equal(await firstName(), 'main');
    await user.click('[role=columnheader]:text-is("Function")');
    assert.equal(await firstName(), '(7) calls=1');
    await user.click('[role=columnheader]:text-is("Function")');
    assert.equal(await firstName(), 'write');
});

test('callers and callees count recursion once, and lead on', async () => {
    /** @param {string} list */
    const calls = async (list) =>
        (await user.cells(`[aria-label=${list}] .call`))
            .map((row) => row.slice(1).join(' '))
            .sort();

    await user.open('server.html', 'view=functions');
    await user.click('.table-row:has-text("walk")');
    assert.deepEqual(await calls('Callers'), ['500 serve', '500 walk']);
    assert.deepEqual(await calls('Callees'), ['500 visit', '500 walk']);
    await user.click('.call:has-text("serve")');
    assert.deepEqual(await calls('Callees'), ['2,450 parse', '500 walk', '950 write']);
    await user.click('text=Show in the flame graph');
    assert.equal(await user.text('#matched'), '78.7% · 3,900 samples');
});

test('the call tree opens and closes', async () => {
    const lines = async () =>
        (await user.cells('#tree .table-row')).map((row) => `${row[4]} ${row[2]}`).slice(0, 5);

    await user.open('server.html', 'view=tree');
    assert.deepEqual(await lines(), [
        'main 4,800',
        'serve 3,900',
        'parse 2,450',
        'next_token 600',
        'peek 600',
    ]);
    await user.click('#tree .table-row:has-text("parse")');
    await user.press('ArrowDown', 'ArrowRight');
    assert.deepEqual((await lines()).slice(2), ['parse 2,450', 'write 950', 'ksys_write 950']);
    await user.press('Enter');
    assert.equal(await cursorName(), 'write');
});

test('all of it works by keys alone', async () => {
    await user.open('server.html');
    await user.press('ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight');
    assert.equal(await cursorName(), 'write');
    await user.press('Enter', 'Backspace');
    assert.equal(await cursorName(), 'serve');
    await user.press('c');
    assert.equal(await user.text('aside h2'), 'serve');
    await user.press('Home', 'ArrowDown');
    assert.equal(await user.text('aside h2'), 'ksys_write');
    await user.press('/', 'i', 'n', 'd', 'Enter');
    assert.equal(await user.text('aside h2'), 'rebuild_index');
    await user.press(']', ']', '+', 'z');
    assert.equal(await user.state('window'), '1.5,7.5');
    await user.press('t', 'ArrowDown', 'ArrowDown', 'Enter');
    assert.match(await shownCommand(), / --tid 101 --time 1.5,7.5 /);
    await user.press('Escape', 'Escape', 'Escape', 'Escape', '1', 'i');
    assert.match(user.page.url(), /#invert=1&function=\d+$/);
    await user.press('?');
    assert.ok(await user.page.locator('#help').isVisible());
});

test('waits are a second event, by state, and a range clips them as rpt does', async () => {
    await user.open('server.html');
    await user.choose('#event', 'off-cpu');
    assert.equal(await user.text('#total'), '141 waits · 40.1 s');
    await user.choose('#group', 'By state');
    assert.equal((await user.hover(1, 0.5))?.name, 'blocked');
    await user.open('server.html', 'event=off-cpu&view=functions&time=12.4,20&kernel=1&idle=1');
    await assertTableMatches('--inlines', '--event', 'off-cpu', '--time', '12.4,20');
    assert.deepEqual((await user.cells('.table-row:has-text("nanosleep")'))[0].slice(1, 3), [
        '7.60 s',
        '1',
    ]);
});

test('a warning stands above every view, and leads to the health', async () => {
    await user.open('server.html');
    await user.click('#warning:has-text("500 samples")');
    assert.match(await user.text('#health .grave'), /lost.*-F/);
    assert.match(await user.text('#health dt:text-is("Lost") + dd'), /^500 /);
    assert.equal(await user.text('#health dt:text-is("Host") + dd'), 'web-1');
});

test('a diff colours what changed, and lists what is gone', async () => {
    await user.open('diff.html');
    assert.ok(Number((await user.hue(3, 0.3)) ?? NaN) < 20);
    assert.equal(await user.hue(3, 0.7), null);
    await user.click('#diff-tab');

    const [first, second] = await user.cells('#diff .table-row');

    assert.equal(
        first.join(' '),
        '1.85 s 2.75 s +900 ms +48.6% 37.3% 49.5% +12.17 grew parse server',
    );
    assert.deepEqual(second.slice(7, 9), ['shrank', 'compress']);
    await user.drag(0.49, 0.51);
    assert.match(await user.text('#diff-summary'), / 0 functions changed/);
});

test("a diff's verdicts are rpt's, on both sides of the noise's edge", async () => {
    /** @param {(i: number) => number} countOf */
    const describe = (countOf) => {
        const stacks = Array.from(
            { length: 26 },
            (_, i) => `stack 0 p f${i} 0\n${`sample 0 1000000 0 1 ${i + 1}\n`.repeat(countOf(i))}`,
        );

        return `recording h p 1000000000 1000 0\nthread 1 p 1 p\n${stacks.join('')}`;
    };

    makePage(
        'before',
        describe((i) => (i < 13 ? 10000 : 1)),
    );
    makePage(
        'after',
        describe((i) => (i < 13 ? 10650 + 25 * i : i)),
    );

    const args = ['after.profile', '--diff', 'before.profile'];
    const expected = rptRows(...args, '--symbols').map((row) => `${row.verdict} ${row.symbol}`);

    rpt(...args, '--html', '-o', 'edge.html');
    await user.open('edge.html', 'view=diff');
    assert.ok(
        ['grew f12', 'noise f0', 'grew f25', 'noise f13'].every((row) => expected.includes(row)),
        `${expected}`,
    );
    assert.deepEqual(
        (await user.cells('#diff .table-row')).map((row) => row.slice(7, 9).join(' ')).sort(),
        expected.sort(),
    );
});

test('odd names stay text in every view', async () => {
    await user.open('server.html', 'view=functions&search=odd');
    assert.deepEqual(
        (await user.cells('#function-table .table-row')).map((row) => row[6]).reverse(),
        [
            '</script><script>alert(1)</script>',
            '<img src=x onerror=alert(1)><!--',
            '=HYPERLINK("a","b")',
            'it\'s "quoted", \\too',
            'clear\\x1b[2J\\x07\\u009b',
            'two\\nlines\\x0d',
            '[u8; 4]::len',
            'half\\xe2\\x82',
            '(7) calls=1',
            'std::vector<int>::push_back(int const&)',
        ],
    );
    await user.click('.track-label:has-text("odd")');
    await user.press('2', '4', '1');
    assert.equal((await user.hover(1, 0.98))?.name, '</script><script>alert(1)</script>');
    assert.equal(await user.text('.chip > span'), '</title><b>odd 200');
    assert.equal(await user.page.locator('img, script').count(), 2);
});

test('the policy refuses markup from strings, and a script that is not its own', async () => {
    writeFileSync(
        'changed.html',
        readFileSync('server.html', 'utf8').replace(
            '</body>',
            '<script>document.body.id = "ran"</script>',
        ),
    );
    await user.open('changed.html');
    assert.equal(await user.page.locator('#ran').count(), 0);
    await assert.rejects(
        user.page.evaluate(() => void (document.body.innerHTML = '<b>')),
        /Trusted|blocked by CSP/,
    );
    await user.open('server.html');
    assert.match(user.faults.splice(0).join(), /Content.Security.Policy/);
});

test('nonsense in the URL gives the default view', async () => {
    await user.open(
        'server.html',
        'view=constructor&event=x&time=a,b&window=9,1&tracks=p9,&zoom=zz.&function=-4&group=toString&sort=%',
    );
    assert.equal((await user.hover(1, 0.5))?.samples, 4800);
    await user.press('3');
    assert.equal(await user.text('aside h2'), 'parse');
});

test('a page that was cut short says so', async () => {
    writeFileSync('cut.html', readFileSync('server.html', 'utf8').slice(0, -200));
    await user.open('cut.html');
    assert.match(await user.text('#loading'), /cut short/);
});

test('a selection without samples says so', async () => {
    rpt('server.profile', '--pid', '9', '--html', '-o', 'empty.html');
    await user.open('empty.html');
    assert.ok(await user.page.locator('#flame-empty').isVisible());
    await user.press('ArrowDown', '2', 'ArrowRight', '3', 'ArrowDown', 't', 'Enter', ']', '4');
    assert.equal(await user.selectedSamples(), 0);
});

test('a stack 5,000 deep can be reached', async () => {
    const stacks = Array.from(
        { length: 5000 },
        (_, i) => `stack ${i} p ${i < 4999 ? 'descend' : 'bottom'} 0\n`,
    );

    makePage(
        'deep',
        `recording h p 1000000000 1000 0\nthread 1 p 1 p\n${stacks.join('')}sample 0 1000000 0 1 5000\n`,
    );
    await user.open('deep.html', 'invert=1');
    assert.equal((await user.hover(1, 0.5))?.name, 'bottom');
    await user.open('deep.html', `zoom=${'0.'.repeat(4999)}2`);
    assert.equal(await cursorName(), 'bottom');
    assert.equal((await user.hover(20, 0.5))?.name, 'descend');
});
