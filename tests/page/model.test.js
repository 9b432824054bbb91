/** What the page computes a second time, against rpt itself. These need no browser. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Amounts } from '../../report/writer/page/model/amounts.js';
import { changeOf, standardOf } from '../../report/writer/page/model/change.js';
import { PatternError } from '../../report/writer/page/model/pattern_syntax.js';
import { focusTest } from '../../report/writer/page/model/search.js';
import { encoded, makeProfile, Random, rptRows, testFile } from './tools.js';

/** @param {string} name */
const casesOf = (name) =>
    readFileSync(testFile(name), 'utf8')
        .split('\n')
        .filter((line) => line && !line.startsWith('#'))
        .map((line) => line.split('\t'));

/**
 * @param {string} name
 * @param {[string, number][]} functions with their samples
 */
function makeFlatProfile(name, functions) {
    const stacks = functions.map(
        ([func, count], i) =>
            `stack 0 p ${encoded(func)} 0\n${`sample 0 1000000 0 1 ${i + 1}\n`.repeat(count)}`,
    );

    makeProfile(name, `recording h p 1000000000 1000 0\nthread 1 p 1 p\n${stacks.join('')}`);
}

/**
 * The names of names.profile that pass; null if the pattern is refused.
 * @param {string} pattern
 * @returns {string[] | null}
 */
function focusedByRpt(pattern) {
    const args = ['names.profile', '--symbols', '--format', 'json', '--focus', pattern];
    const { status, stdout } = spawnSync('rpt', args, { encoding: 'utf8' });

    if (status === 2) return null;
    return JSON.parse(stdout)
        .rows.map((/** @type {any} */ row) => row.symbol)
        .sort();
}

/**
 * @param {string} pattern
 * @param {string[]} names
 */
function focusedByPage(pattern, names) {
    try {
        const matches = focusTest(pattern);

        return names.filter((name) => matches({ name, image: '', kind: 'native' })).sort();
    } catch (error) {
        if (error instanceof PatternError) return null;
        throw error;
    }
}

test('rpt and the page read the patterns of patterns.tsv alike', () => {
    const cases = casesOf('patterns.tsv');
    const names = [...new Set(cases.map(([, name]) => name))];

    makeFlatProfile(
        'names',
        names.map((name) => [name, 1]),
    );
    for (const [pattern, name, expected] of cases) {
        const found = focusedByRpt(pattern);
        const answer = found?.includes(name) ? 'yes' : 'no';

        assert.equal(found ? answer : 'error', expected, `${pattern} on ${name}`);
        assert.deepEqual(focusedByPage(pattern, names), found, pattern);
    }
});

test('rpt and the page read random patterns alike', () => {
    const random = new Random(1);
    const pieces =
        String.raw`a b _ A a b . * + ? | ( ) ( ) [ ] [^ - ^ $ { } {2} {1,2} , \ \w \W \. [[:upper:]] [a-b]`.split(
            ' ',
        );
    /** @type {(from: string[], most: number) => string} */
    const joined = (from, most) =>
        Array.from({ length: 1 + random.below(most) }, () => random.pick(from)).join('');
    const names = [...new Set(Array.from({ length: 80 }, () => joined([...'aabb_A.-)'], 5)))];
    let accepted = 0;

    makeFlatProfile(
        'names',
        names.map((name) => [name, 1]),
    );
    for (let round = 0; round < 150; round++) {
        const pattern = joined(pieces, 6);
        const found = focusedByRpt(pattern);

        assert.deepEqual(focusedByPage(pattern, names), found, pattern);
        accepted += Number(found !== null);
    }
    assert.ok(accepted > 40);
});

test('rpt and the page give the verdicts of verdicts.tsv', () => {
    for (const [before, after, others, option, expected] of casesOf('verdicts.tsv')) {
        const [self, total] = [new Amounts(Number(others) + 1), new Amounts(1)];

        for (const [name, first] of [
            ['before', before],
            ['after', after],
        ]) {
            const counts = Array.from({ length: self.count }, (_, i) => (i ? 100 : Number(first)));

            makeFlatProfile(
                name,
                counts.map((count, i) => [`f${i}`, count]),
            );
            counts.forEach((count, i) =>
                self.addSamples(i, count, count * 1e6, count * 1e12, name === 'before'),
            );
        }
        for (let i = 0; i < self.count; i++) total.add(0, self, i);

        const options = option === '-' ? [] : [option];
        const rows = rptRows('after.profile', '--diff', 'before.profile', ...options);
        const base = { commandFailed: false, noisePercent: Number(option.split('=')[1] ?? 8) };
        const standard = standardOf(base, total.at(0), self, option === '--by-share');

        assert.deepEqual(
            [
                rows.find((row) => row.symbol === 'f0').verdict,
                changeOf(standard, self.at(0)).verdict,
            ],
            [expected, expected],
            `${before} to ${after} beside ${others}`,
        );
    }
});
