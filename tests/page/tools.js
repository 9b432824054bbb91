/** rpt and make-profile, which tests/scenarios/page.sh puts on the PATH. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** @param {string} name a file beside this one */
export const testFile = (name) => fileURLToPath(new URL(name, import.meta.url));

/** @param {string[]} args */
export const rpt = (...args) => execFileSync('rpt', args, { encoding: 'utf8', stdio: 'pipe' });

/**
 * @param {string[]} args
 * @returns {any[]}
 */
export const rptRows = (...args) => JSON.parse(rpt('--format', 'json', ...args)).rows;

/**
 * Runs a command as a user would who copied it into a shell.
 * @param {string} command
 * @returns {{info: any, rows: any[], base: any}}
 */
export const runCopied = (command) =>
    JSON.parse(
        execFileSync('bash', ['-c', `${command} --format json`], {
            encoding: 'utf8',
            stdio: 'pipe',
        }),
    );

/**
 * @param {string} name
 * @param {string} description make-profile's input
 */
export function makeProfile(name, description) {
    execFileSync('make-profile', [`${name}.profile`], { input: description });
}

/**
 * @param {string} name
 * @param {string} description
 */
export function makePage(name, description) {
    makeProfile(name, description);
    rpt(`${name}.profile`, '--html', '-o', `${name}.html`);
}

/**
 * Text as one word of make-profile's input.
 * @param {string} text
 */
export const encoded = (text) =>
    [...Buffer.from(text)].map((byte) => `%${byte.toString(16).padStart(2, '0')}`).join('');

/** The same numbers for the same seed. */
export class Random {
    #state;

    /** @param {number} seed */
    constructor(seed) {
        this.#state = Math.imul(seed + Number(process.env.RINGTAPE_SEED ?? 0), 0x9e3779b1) | 1;
    }

    fraction() {
        this.#state ^= this.#state << 13;
        this.#state ^= this.#state >>> 17;
        this.#state ^= this.#state << 5;
        return (this.#state >>> 0) / 2 ** 32;
    }

    /** @param {number} end */
    below(end) {
        return Math.floor(this.fraction() * end);
    }

    /**
     * @template Item
     * @param {Item[]} items
     */
    pick(items) {
        return items[this.below(items.length)];
    }
}
