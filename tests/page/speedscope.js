/**
 * speedscope.js FILE: checks an export against speedscope's schema, and opens it in speedscope.
 * Prints the title, and then the rows of the first thread in the Sandwich view.
 */
import Ajv from 'ajv';
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { launchBrowser } from './browser.js';

const release = new URL('node_modules/speedscope/dist/release/', import.meta.url);
const file = process.argv[2];
/** @param {string | URL} path */
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const validate = new Ajv().compile(readJson(new URL('file-format-schema.json', release)));

assert.ok(validate(readJson(file)), JSON.stringify(validate.errors));

const browser = await launchBrowser();

try {
    const page = await browser.newPage({ offline: true });

    const rows = page.locator('tr:has(td[title]):visible');

    await page.goto(new URL('index.html', release).href);
    await page.setInputFiles('input[type=file]', file);
    await page.click('text=Sandwich');
    await rows.first().waitFor();
    console.log(await page.title());
    for (const row of await rows.all()) {
        console.log((await row.locator('td').allTextContents()).join('\t'));
    }
} finally {
    await browser.close();
}
