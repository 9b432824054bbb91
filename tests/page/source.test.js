/** Source and instructions, on a real recording of a real program. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, copyFileSync, readFileSync, renameSync } from 'node:fs';
import { before, describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { numberIn } from './driver.js';
import { shownCommand, user } from './session.js';
import { rpt, runCopied, testFile } from './tools.js';

/**
 * All that a page holds, with its packed code unpacked.
 * @param {string} file
 */
const contentsOf = (file) =>
    readFileSync(file, 'utf8').replace(/"packedCode":"([^"]*)"/g, (_, packed) =>
        gunzipSync(Buffer.from(packed, 'base64')).toString(),
    );

/**
 * Each row's place, and its own samples.
 * @param {string} pane
 */
const countsIn = async (pane) =>
    (await user.cells(`#${pane} .table-row`))
        .filter((row) => row[2])
        .map((row) => `${row[3]} ${numberIn(row[1] || '0')}`)
        .sort();

async function assertCountsOfAnnotate() {
    const rows = runCopied(`${await shownCommand()} --assembly`).rows.filter(
        (row) => row.total_samples,
    );
    /** @type {(kind: string, place: (row: any) => string) => string[]} */
    const expected = (kind, place) =>
        rows
            .filter((row) => row.kind === kind)
            .map((row) => `${place(row)} ${row.samples}`)
            .sort();

    assert.ok(rows.length > 0);
    assert.deepEqual(
        await countsIn('lines'),
        expected('source', (row) => row.line),
    );
    assert.deepEqual(
        await countsIn('instructions'),
        expected('instruction', (row) => BigInt(row.address).toString(16)),
    );
}

const listedName = () => user.text('#source-summary .name');

describe('source', { skip: process.env.RINGTAPE_CANNOT_SAMPLE }, () => {
    before(() => {
        copyFileSync(testFile('../workloads/hash_text.c'), 'hash_text.c');
        execFileSync('cc', ['-O2', '-g', '-o', 'hash_text', 'hash_text.c']);
        execFileSync('rec', ['-q', '-o', 'hash.zst', './hash_text'], { stdio: 'pipe' });
        rpt('hash.zst', '--html', '-o', 'plain.html');
        rpt('hash.profile', '--html', '--source', '-o', 'source.html');
    });

    test('a page holds source text only if asked, says so, and has no more than its functions', async () => {
        assert.doesNotMatch(contentsOf('plain.html'), /hash = mix/);
        assert.match(contentsOf('source.html'), /hash = mix/);
        assert.doesNotMatch(contentsOf('source.html'), /never runs/);
        await user.open('source.html');
        assert.ok(await user.isInSight('#holds-source'));
        await user.open('plain.html', 'view=source');
        assert.ok(await user.page.locator('#holds-source').isHidden());
        assert.match(await user.text('#source-notices'), /no source text.*--html --source/);
        await assertCountsOfAnnotate();
    });

    test('lines and instructions have the counts of --annotate, in a range and in a caller too', async () => {
        await user.open('source.html', 'view=functions&kernel=0');
        await user.search('^hash_words$');
        await user.press('Enter', 's');
        assert.match(await user.text('#lines'), /hash = mix\(hash, .*Inlined there: mix/);
        await assertCountsOfAnnotate();
        await user.drag(0.3, 0.7);
        await assertCountsOfAnnotate();
        await user.search('^main$');
        await user.press('Enter', '3', 's');
        assert.equal(await listedName(), 'main');
        await assertCountsOfAnnotate();
        await user.click('#instructions .link:has-text("hash_words")');
        assert.equal(await listedName(), 'hash_words');
    });

    test('a box, a row of the tree and a row of a table all lead there', async () => {
        for (const view of ['flame', 'tree', 'functions']) {
            await user.open('source.html', `view=${view}&search=^main$`);
            await user.press('m');
            await user.click(`#${view} button:text-is("Source")`);
            assert.equal(await listedName(), 'main', view);
        }
        await user.open('diff.html', 'view=diff');
        await user.press('Enter');
        assert.equal(await listedName(), 'parse');
    });

    test('a line leads to its instructions, and a jump to its target', async () => {
        await user.open('source.html', 'view=source&inlines=0');
        await user.click('#lines .table-row:has-text("16777619")');

        const line = (await user.cells('#lines .cursor'))[0][3];

        assert.equal(await user.text('#instructions .cursor .origin'), `hash_text.c:${line}`);

        const jump = user.page.locator('#instructions .link').first();
        const target = await jump.textContent();

        await jump.click();
        assert.equal(`0x${(await user.cells('#instructions .cursor'))[0][3]}`, target);
    });

    test('source that has changed or is gone is said to be', async () => {
        appendFileSync('hash_text.c', '\n');
        execFileSync('touch', ['-d', 'tomorrow', 'hash_text.c']);
        rpt('hash.profile', '--html', '--source', '-o', 'doubt.html');
        await user.open('doubt.html', 'view=source');
        assert.match(await user.text('#source-notices'), /may not be the source that was compiled/);
        renameSync('hash_text.c', 'gone.c');
        rpt('hash.profile', '--html', '--source', '-o', 'doubt.html');
        await user.open('doubt.html', 'view=source');
        assert.match(await user.text('#source-notices'), /hash_text.c was not found.*--source-dir/);
    });
});

test('a function that matters too little has no lines, until it is named', async () => {
    const openLines = async () => {
        await user.open('few.html', 'view=functions&search=^visit$');
        await user.press('s');
        return countsIn('lines');
    };

    rpt('server.profile', '--html', '--top', '2', '-o', 'few.html');
    assert.deepEqual(await openLines(), []);
    assert.match(await user.text('#source-notices'), /--annotate NAME/);
    rpt('server.profile', '--html', '--top', '2', '--annotate', 'visit', '-o', 'few.html');
    assert.deepEqual(await openLines(), ['95 500']);
});
