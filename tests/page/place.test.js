/** What the user was looking at stays in sight, and the keyboard keeps its focus. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cursorName, user } from './session.js';
import { makePage } from './tools.js';

const DEPTH = 120;

const stacks = Array.from(
    { length: DEPTH },
    (_, i) =>
        `stack ${i} p level_${i + 1}_of_the_stack 0\nsample ${i}000000 1000000 0 1 ${i + 1}\n`,
);

makePage('ladder', `recording h p 120000000 1000 0\nthread 1 p 1 p\n${stacks.join('')}`);

/** @param {number} depth */
const pathTo = (depth) => Array.from({ length: depth }, (_, i) => (2 * i).toString(36)).join('.');
const focusedId = () => user.page.evaluate(() => document.activeElement?.id);
/** @param {string} selector */
const scrollOf = (selector) => user.page.locator(selector).evaluate((part) => part.scrollTop);

test('a link to a deep zoom shows the zoomed box, with its callees below it', async () => {
    await user.open('ladder.html', `zoom=${pathTo(60)}`);
    assert.equal((await user.hover(3, 0.1))?.name, 'level_60_of_the_stack');
    assert.equal((await user.hover(13, 0.1))?.name, 'level_70_of_the_stack');
    await user.clickBox(30, 0.1);
    assert.equal((await user.hover(30, 0.2))?.name, 'level_87_of_the_stack');
    await user.press('2');
    assert.ok(await user.isInSight('#tree .cursor:has-text("level_87_")'));
    await user.open('ladder.html', `zoom=${pathTo(DEPTH)}`);
    assert.ok(await user.findBox(`level_${DEPTH}_of_the_stack`));
});

test('at 500 px, the name at the cursor is readable in every table', async (context) => {
    await user.page.setViewportSize({ width: 500, height: 800 });
    context.after(() => user.page.setViewportSize({ width: 1400, height: 1000 }));
    await user.open('ladder.html', 'view=tree');
    for (const key of ['ArrowDown', 'End', 'ArrowRight', 'ArrowRight', 'PageUp', 'Home']) {
        await user.press(key);
        assert.ok(await user.isInSight('#tree .cursor .branch .text'), key);
    }
    await user.press('3', 'End');
    assert.ok(await user.isInSight('#functions .cursor [data-column=name]'));
    await user.open('diff.html', 'view=diff');
    assert.ok(await user.isInSight('#diff .cursor [data-column=name]'));
    assert.ok(await user.isInSight('#command'));
    assert.equal(await user.page.evaluate(() => document.documentElement.scrollWidth), 500);
});

test('each view keeps its cursor and its place through other views, a search and a range', async () => {
    const places = async () => [
        await scrollOf('#tree-rows'),
        await user.text('#tree .cursor .branch'),
    ];

    await user.open('ladder.html', `zoom=${pathTo(50)}`);
    await user.press('ArrowDown', 'ArrowDown');

    const flameTop = await scrollOf('#flame-graph');

    await user.press('2', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowLeft');

    const before = await places();

    await user.press('3', 'PageDown', 'PageDown');

    const func = await user.text('aside h2');

    await user.press('2', '/', ...'level', 'Enter', 'd');
    assert.deepEqual(await places(), before);
    assert.equal(await focusedId(), 'tree-rows');
    await user.drag(0.9, 0.2);
    assert.deepEqual(await places(), before);
    assert.equal(await user.page.getAttribute('#tree .cursor', 'aria-expanded'), 'false');
    await user.press('1');
    assert.equal(await cursorName(), 'level_52_of_the_stack');
    assert.equal(await scrollOf('#flame-graph'), flameTop);
    await user.press('3');
    assert.equal(await user.text('aside h2'), func);
});

test('the keyboard never loses its focus', async () => {
    await user.open('server.html', 'zoom=0.2');
    await user.press('t', '/', 'w', 'Enter');
    assert.equal(await focusedId(), 'tracks');
    await user.page.focus('#tree-tab');
    await user.press('Enter', 'ArrowRight');
    assert.deepEqual([await focusedId(), await user.state('view')], ['functions-tab', 'functions']);
    await user.press('4', '/');
    assert.equal(await focusedId(), 'search');
    await user.press('Escape');
    await user.page.focus('text=Reset zoom');
    await user.press('d');
    assert.equal(await user.text(':focus'), 'Reset zoom');
    await user.press('Enter');
    assert.equal(await focusedId(), 'flame-graph');
});

test('a key takes the tooltip away', async () => {
    await user.open('server.html');
    for (const key of ['i', 'ArrowDown', '/']) {
        assert.ok(await user.hover(1, key === 'i' ? 0.1 : 0.2 + key.length / 100));
        await user.press(key);
        assert.ok(await user.page.locator('#tooltip').isHidden(), key);
    }
});
