/**
 * Matches a regular expression in time that is linear in the name. A browser's own RegExp has
 * another syntax than rpt's, and backtracks: (\w+_?)+alloc$ would freeze the tab. So this follows
 * every way through the pattern at once, and remembers each set of ways that it has been in.
 */
import { isWordCharacter, parsePattern } from './pattern_syntax.js';

/** @import { PlaceTest, Syntax } from './pattern_syntax.js' */

/**
 * It passes over a character that it `accepts`, or over nothing where it `holds`, to all of `next`.
 * @typedef {{next: number[], accepts?: (character: string) => boolean, holds?: PlaceTest}} Step
 */

/**
 * The steps that are waiting after some text, whose last character was of the kind of `before`.
 * @typedef {{steps: number[], before: string, after: Map<string, Progress | boolean>}} Progress
 */

const MATCHED_STEP = 0;
const MOST_PROGRESS_KEPT = 4000;

export class Pattern {
    /** @type {Step[]} */
    #steps = [{ next: [] }];
    /** @type {Map<string, Progress>} */
    #known = new Map();
    #entry;

    /**
     * Throws a PatternError if `text` is no regular expression.
     * @param {string} text
     */
    constructor(text) {
        this.#entry = this.#compile(parsePattern(text), MATCHED_STEP);
    }

    /** @param {Step} step */
    #add(step) {
        return this.#steps.push(step) - 1;
    }

    /**
     * The first of the steps that match `syntax` and go on to `next`.
     * @param {Syntax} syntax
     * @param {number} next
     * @returns {number}
     */
    #compile(syntax, next) {
        switch (syntax.type) {
            case 'sequence':
                return syntax.parts.reduceRight((rest, part) => this.#compile(part, rest), next);
            case 'choice':
                return this.#add({ next: syntax.parts.map((part) => this.#compile(part, next)) });
            case 'repeat':
                return this.#compileRepeat(syntax, next);
            default:
                return this.#add({ ...syntax, next: [next] });
        }
    }

    /**
     * @param {Extract<Syntax, {type: 'repeat'}>} syntax
     * @param {number} next
     */
    #compileRepeat({ part, least, most }, next) {
        let first = next;
        let copies = least;

        if (most === Infinity) {
            const loop = this.#add({ next: [next] });
            const body = this.#compile(part, loop);

            // The loop's body is also the last copy that must match, or nested + would double it.
            this.#steps[loop].next.push(body);
            first = least ? body : loop;
            copies--;
        } else {
            for (let count = least; count < most; count++)
                first = this.#add({ next: [this.#compile(part, first), next] });
        }
        for (; copies > 0; copies--) first = this.#compile(part, first);
        return first;
    }

    /**
     * @param {number[]} steps
     * @param {string} before
     */
    #progress(steps, before) {
        const key = before + steps.join();
        let progress = this.#known.get(key);

        if (!progress) {
            if (this.#known.size >= MOST_PROGRESS_KEPT) this.#known.clear();
            this.#known.set(key, (progress = { steps, before, after: new Map() }));
        }
        return progress;
    }

    /**
     * True if a match ends before `character`, and false if the name ends ('') without one.
     * @param {Progress} progress
     * @param {string} character
     */
    #advance({ steps, before }, character) {
        const reached = new Set([this.#entry, ...steps]);
        /** @type {Set<number>} */
        const waiting = new Set();

        for (const index of reached) {
            const { next, accepts, holds } = this.#steps[index];

            if (accepts) {
                if (accepts(character)) waiting.add(next[0]);
            } else if (!holds || holds(before, character)) {
                for (const other of next) reached.add(other);
            }
        }
        if (reached.has(MATCHED_STEP) || !character) return reached.has(MATCHED_STEP);
        return this.#progress(
            [...waiting].sort((a, b) => a - b),
            isWordCharacter(character) ? 'a' : ' ',
        );
    }

    /**
     * @param {Progress} progress
     * @param {string} character
     */
    #after(progress, character) {
        let next = progress.after.get(character);

        if (next === undefined)
            progress.after.set(character, (next = this.#advance(progress, character)));
        return next;
    }

    /**
     * Whether it matches any part of `name`.
     * @param {string} name
     */
    test(name) {
        let progress = this.#progress([], '');

        for (const character of name) {
            const next = this.#after(progress, character);

            if (typeof next === 'boolean') return next;
            progress = next;
        }
        return this.#after(progress, '') === true;
    }
}
