/** follow.js PAGE...: the seeded test of the command at the foot, on pages that a scenario has made. */
import { test } from 'node:test';
import { assertCommandAgrees, takeRandomSteps } from './selections.js';
import { user } from './session.js';
import { Random } from './tools.js';

process.argv.slice(2).forEach((file, index) => {
    test(file, async () => {
        await user.open(file, 'view=functions');
        if (await user.page.isVisible('#diff-tab')) await user.click('#diff-tab');
        await assertCommandAgrees();
        await takeRandomSteps(new Random(200 + index));
    });
});
