/** The command at the foot gives the page's counts and verdicts, for any selection. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { numberIn } from './driver.js';
import { assertCommandAgrees, takeRandomSteps } from './selections.js';
import { shownCommand, user } from './session.js';
import { encoded, makeProfile, Random, rpt, runCopied } from './tools.js';

/**
 * Ten seconds of a host. One pid runs a shell, then a server, and then the server once more. One
 * thread is renamed, and some names need quotes or cannot be given to --comm at all.
 * @param {number} seed
 * @param {string} host
 * @param {number} pid the lowest
 */
function describeHost(seed, host, pid) {
    const random = new Random(seed);
    const lines = [`recording ${host} ./job 10000000000 1000 0`];
    const frames = [
        'job main 5',
        'job parse 11',
        'job parse 12 peek 30',
        'job emit 21',
        'libc.so.6 write 0',
    ];
    const stackCount = 5 * 4 + 5;
    let threads = 0;
    /** @type {(process: number, program: string, tid: number, name: string, from: number, to: number) => void} */
    const run = (process, program, tid, name, from, to) => {
        const favourite = 1 + random.below(stackCount);

        lines.push(`thread ${pid + process} ${encoded(program)} ${pid + tid} ${encoded(name)}`);
        threads++;
        for (let count = 80 * (to - from); count > 0; count--) {
            const time = Math.floor(1e9 * (from + (to - from - 0.1) * random.fraction()));
            const stack = random.below(2) ? favourite : 1 + random.below(stackCount);
            const state = random.below(4) ? 0 : 1 + random.below(2);

            lines.push(
                `sample ${time} ${state ? 1e6 + random.below(9e7) : 1e6} ${state} ${threads} ${stack}`,
            );
        }
    };

    for (let i = 0; i < 20; i++) lines.push(`stack ${i >> 1} ${frames[i % frames.length]}`);
    for (let i = 0; i < 5; i++)
        lines.push(`stack ${i < 3 ? 17 + i : 18 + i} [kernel] ${i < 3 ? 'entry' : 'schedule'} 0`);
    run(0, 'sh', 0, 'sh', 0, 2);
    lines.push(`exec ${pid}`);
    run(0, 'server', 0, 'server', 2, 6);
    run(0, 'server', 1, 'server', 2, 3);
    run(0, 'server', 1, "it's busy", 3, 6);
    run(0, 'server', 2, 'worker', 2, 6);
    lines.push(`exec ${pid}`);
    run(0, 'server', 0, 'server', 6, 10);
    run(5, 'a,b*', 5, 'a,b*', 0, 10);
    run(5, 'a,b*', 6, 'worker', 0, 10);
    return `${lines.join('\n')}\n`;
}

makeProfile('one', describeHost(1, 'web-1', 100));
makeProfile("it's two", describeHost(2, 'web-2', 100));
makeProfile('rerun', describeHost(3, 'web-1', 700));

/** @param {string[]} args */
async function openMadeWith(args, state = '') {
    rpt(...args, '--html', '-o', 'made.html');
    await user.open('made.html', state);
}

[
    ['one.profile'],
    ['one.profile', "it's two.profile"],
    ['one.profile', '--focus', 'emit|peek', '--time', '1.2345678,8', '--event', 'off-cpu'],
    ['one.profile', '--comm', 'server,sh', '--hide-kernel'],
    ['one.profile', 'tgid:100,105', '--image', 'job', '--time', '2023-11-14T22:13:21Z,'],
    ['one.profile', '--diff', 'rerun.profile'],
    ['one.profile', '--diff', "it's two.profile", '--by-share', '--ignore', 'write'],
    ['one.profile', '--diff', 'rerun.profile', '--comm', 'server', '--event', 'off-cpu'],
].forEach((args, index) => {
    test(`random selections have their command's counts: ${args.join(' ')}`, async () => {
        await openMadeWith(args, `view=${args.includes('--diff') ? 'diff' : 'functions'}`);
        await takeRandomSteps(new Random(100 + index));
    });
});

test('each program of one pid can be chosen alone', async () => {
    const programs = runCopied('rpt --processes --pid 100 one.profile').rows;
    const found = [];

    await openMadeWith(['one.profile'], 'view=functions');
    for (const id of ['p1', 'p2', 'p3']) {
        await user.open('made.html', `view=functions&tracks=${id}`);
        await assertCommandAgrees();
        found.push(await user.selectedSamples());
    }
    assert.deepEqual(found.sort(), programs.map((row) => row.samples).sort());
});

test('the command names the view, the event, the filters and the profile', async () => {
    await openMadeWith(
        ['one.profile', '--focus', 'a b|emit', '--top', '5'],
        'view=tree&invert=1&tracks=p1&time=0.5,1',
    );
    assert.equal(
        await shownCommand(),
        "rpt --tree --invert --inlines --event cpu-clock --focus 'a b|emit' --pid 100 --comm sh --time 0.5,1 one.profile",
    );
    assert.equal(
        runCopied(await shownCommand()).info.selected_samples,
        await user.selectedSamples(),
    );
});

test('a profile whose name holds control codes can still be copied', async () => {
    makeProfile('two\nlines\x1b', describeHost(1, 'web-1', 100));
    await openMadeWith(['two\nlines\x1b.profile'], 'view=functions');
    assert.match(await shownCommand(), /^[ -~]*$/);
    await assertCommandAgrees();
});

test('a page that was made with filters says so', async () => {
    await openMadeWith(['one.profile', '--focus', 'emit', '--comm', 'server', '-x', 'cpu:1,2']);
    assert.equal(
        await user.text('#filters'),
        '--focus emit --comm server cpu:1,2 --exclude-dependent',
    );
    assert.ok(await user.isInSight('#filtered'));
    await user.open('server.html');
    assert.ok(await user.page.locator('#filtered').isHidden());
});

test('a diff is narrowed on both sides, by names where the pids differ', async () => {
    await openMadeWith(['one.profile', '--diff', 'rerun.profile'], 'view=diff&tracks=p1');
    assert.match(await shownCommand(), / --comm sh --diff rerun.profile one.profile$/);
    assert.match(await user.text('#diff-summary'), /^In all/);
    await assertCommandAgrees();
    await user.drag(0.5, 0.7);
    assert.match(await user.text('#diff-summary'), /^There is no verdict/);
    await user.open('made.html', 'view=diff&tracks=p4');
    assert.match(await user.text('#diff-summary'), /no verdict: the base has no samples/);
    await assertCommandAgrees();
});

test('health has the figures of the selection, and marks those of the whole', async () => {
    await user.open('server.html', 'view=health');
    assert.doesNotMatch(await user.text('#warning'), /whole/);
    await user.click('.track-label:has-text("worker-2")');
    assert.equal(
        numberIn(await user.text('#selection-health dt:text-is("Selected") + dd')),
        runCopied((await shownCommand()).replace('--info', '')).info.selected_samples,
    );
    assert.match(await user.text('#health section:has(.grave) h2'), /^The whole/);
    assert.match(await user.text('#warning'), /^Of the whole/);
});
