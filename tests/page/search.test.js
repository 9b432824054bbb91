/** The search: what it matches, how matches show, and what Back undoes. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { numberIn } from './driver.js';
import { cursorName, user } from './session.js';
import { encoded, makePage, rpt } from './tools.js';

/** A wide graph in which `needle` is far below a pixel in two places, and deep down in a third. */
function makeHaystack() {
    const names = ['less::operator()', 'operator new', 'parseJson', `${'part_'.repeat(40)}free`];
    const lines = ['recording h p 1000000000 1000 0', 'thread 1 p 1 p', 'stack 0 p main 0'];
    let stacks = 1;
    /** @type {(caller: number, name: string, samples: number, ms?: number) => number} */
    const add = (caller, name, samples, ms = 1) => {
        lines.push(`stack ${caller} p ${encoded(name)} 0`);
        lines.push(...Array(samples).fill(`sample 0 ${ms * 1e6} 0 1 ${++stacks}`));
        return stacks;
    };
    let deep = 1;

    names.forEach((name, i) => add(1, name, 1 + i, 1000));
    add(add(1, 'first', 1, 5000), 'needle', 1, 2);
    add(add(add(1, 'second', 1, 4500), 'thin', 0), 'needle', 1);
    for (let depth = 0; depth < 80; depth++) deep = add(deep, 'descend', 0);
    add(deep, 'needle', 1, 300);
    makePage('haystack', `${lines.join('\n')}\n`);
}

makeHaystack();

const matchedSamples = async () => numberIn((await user.text('#matched')).split('·')[1]);

test('a search has the samples of --focus, whatever frames are hidden', async () => {
    await user.open('server.html', 'inlines=0&kernel=0');
    for (const pattern of [
        'walk',
        '^(parse|peek)$',
        'peek',
        '[[:upper:]]',
        'ksys',
        String.raw`\<index\>|_index$`,
    ]) {
        const { info } = JSON.parse(rpt('server.profile', '--focus', pattern, '--format', 'json'));

        await user.search(pattern);
        assert.equal(await matchedSamples(), info.selected_samples, pattern);
    }
    await user.search('peek');
    assert.equal(await user.text('#search-remark'), 'in hidden frames');
});

test('a name is found as it is written, and the page says how it read the text', async () => {
    await user.open('server.html');
    for (const [text, matched, remark] of [
        ['walk', '10.1% · 500 samples', ''],
        ['push_back(int', '0.40% · 20 samples', 'as text'],
        ['[u8; 4]', '0.34% · 17 samples', 'as text'],
        ['hyperlink', '0.26% · 13 samples', 'in any case'],
        ['Parse', '0.0% · 0 samples', ''],
        ['operator()', '0.0% · 0 samples', ''],
        ['libc', '19.2% · 950 samples', 'in images'],
        ['[kernel]', '19.2% · 950 samples', 'in this image'],
    ]) {
        await user.search(text);
        assert.deepEqual(
            [await user.text('#matched'), await user.text('#search-remark')],
            [matched, remark],
            text,
        );
    }
    assert.equal(await user.hue(3, 0.3), null);
    assert.notEqual(await user.hue(4, 0.6), null);
    await user.open('haystack.html', 'search=operator()');
    assert.equal(await matchedSamples(), 1);
});

test('a broken pattern gets an error, and hides nothing', async () => {
    await user.open('server.html');
    for (const text of ['(pars', 'pars[', '*pars', String.raw`(a)\1`]) {
        await user.search(text);
        assert.match(await user.text('#matched'), /^Not a regular expression: /, text);
    }
    assert.notEqual(await user.hue(3, 0.3), null);
    await user.search('pars');
    assert.equal(await user.page.getAttribute('#search', 'aria-invalid'), 'false');
});

test('a pattern that would backtrack for ever gets its answer', async () => {
    await user.open('haystack.html');
    await user.search(String.raw`(\w+_?)+alloc$`);
    assert.equal(await matchedSamples(), 0);
    await user.search(String.raw`(\w+_?)+free$`);
    assert.equal(await matchedSamples(), 4);
});

test('matches that are too thin or too deep to be seen get marks', async () => {
    await user.open('haystack.html', 'search=parseJsonX');
    assert.equal((await user.markedRows()).length, 0);
    await user.search('needle');

    const rows = await user.markedRows();

    assert.equal(rows[0], 3);
    assert.ok(Number(rows.at(-1)) > 30, `${rows}`);
});

test('each match can be stepped to, either way and in both directions of the graph', async () => {
    const share = async () => (await user.text('#flame-details .amount')).split(' · ')[1];
    const visited = [];

    await user.open('haystack.html', 'search=needle');
    for (const key of ['m', 'm', 'F3', 'm', 'M', 'M']) {
        await user.press(key);
        assert.equal(await cursorName(), 'needle');
        assert.ok(await user.findBox('needle'), 'it is in sight');
        visited.push(await share());
    }
    assert.deepEqual(visited, ['2.00 ms', '1.00 ms', '300 ms', '2.00 ms', '300 ms', '1.00 ms']);
    await user.open('haystack.html', 'search=^(thin|first)$&invert=1');
    for (const expected of ['5.00 s', '2.00 ms', '1.00 ms', '5.00 s']) {
        await user.click('#next-match');
        assert.equal(await share(), expected);
    }
});

test('a closed row shows that it holds a match, and stepping opens the way', async () => {
    const cursorLevel = () => user.page.getAttribute('#tree .cursor', 'aria-level');

    await user.open('haystack.html', 'view=tree&search=needle');
    assert.deepEqual(
        (await user.cells('#tree .table-row:has(.holds-match)')).map((row) => row[4]),
        ['second', 'descend'],
    );
    await user.press('/');
    for (const level of ['3', '4', '82', '3']) {
        await user.press('ArrowDown');
        assert.equal(await user.text('#tree .cursor .matched'), 'needle');
        assert.equal(await cursorLevel(), level);
        assert.ok(await user.isInSight('#tree .cursor .matched'));
    }
});

test('on a diff, a match that has not changed has a colour too', async () => {
    await user.open('diff.html', 'search=^write$');
    assert.equal((await user.hover(3, 0.7))?.name, 'write');
    assert.notEqual(await user.hue(3, 0.7), null);
    assert.equal(await user.hue(3, 0.3), null);
});

test('Back undoes one search, however the next was begun', async () => {
    const searches = [];

    await user.open('server.html', 'search=main');
    await user.press('/', ...'walk', 'Enter');
    await user.press('/', ...'parx', 'Backspace', ...'se');
    await user.press('Control+a', ...'peek', 'Backspace', 'Backspace', 'Backspace', 'Backspace');
    await user.press(...'visit');
    await user.search('serve');
    for (let step = 0; step < 5; step++) {
        await user.back();
        searches.push(await user.page.inputValue('#search'));
    }
    assert.deepEqual(searches, ['visit', 'peek', 'parse', 'walk', 'main']);
});

test('Back keeps the theme, and undoes keys apart from the drag before them', async () => {
    await user.open('server.html', 'theme=light');
    await user.drag(0.25, 0.5);

    const dragged = await user.state('time');

    await user.press(']', ']', 'd');
    await user.back();
    assert.equal(await user.state('time'), dragged);
    await user.back();
    assert.equal(await user.state('time'), null);
    assert.equal(await user.page.getAttribute('html', 'data-theme'), 'dark');
    assert.equal(await user.state('theme'), 'dark');
});
