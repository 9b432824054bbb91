/** An interpreter's own frames, which the page folds away by default. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertTableMatchesCommand, shownCommand, user } from './session.js';
import { makePage, rpt } from './tools.js';

// The last stack has no frame of the language, as while the interpreter starts.
makePage(
    'script',
    `recording h python3 1000000000 1000 0
thread 1 python3 1 python3
stack 0 python3 Py_RunMain 0
stack 1 libc.so.6 start 0
stack 2 python3 eval 0 dispatch 0
stack 3 script%20[jit] handle 7
stack 4 python3 call 0
stack 5 libz.so deflate 0
stack 5 [kernel] page_fault 0
stack 2 python3 initialize 0
role python3 2
role script%20[jit] 1
${[5, 5, 5, 5, 6, 6, 7, 8].map((stack) => `sample 0 1000000 0 1 ${stack}\n`).join('')}`,
);

async function namesDown() {
    const names = [];

    for (let box, depth = 1; (box = await user.hover(depth, 0.05)); depth++) names.push(box.name);
    return names.join(' ');
}

test("an interpreter's frames are folded away where a stack has its language's", async () => {
    await user.open('script.html');
    assert.equal(await namesDown(), 'start handle deflate');
    assert.equal((await user.hover(1, 0.95))?.name, 'Py_RunMain');
    await user.press('f');
    assert.equal(await namesDown(), 'Py_RunMain start eval dispatch handle call deflate');
    assert.match(await shownCommand(), /--interpreter-frames/);
    await user.press('3');
    for (const key of ['k', 'f', 'n', 'k']) {
        await user.press(key);
        await assertTableMatchesCommand();
    }
});

test('a page that was made with --interpreter-frames starts with them', async () => {
    rpt('script.profile', '--interpreter-frames', '--html', '-o', 'unfolded.html');
    await user.open('unfolded.html');
    assert.match(await namesDown(), /^Py_RunMain start eval/);
    assert.ok(await user.page.locator('#filtered').isHidden());
    await user.press('f', '3');
    await assertTableMatchesCommand();
});
