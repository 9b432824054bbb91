/** The browsers of the page's tests and its benchmark. Neither may reach for the network. */
import { execFileSync } from 'node:child_process';
import { chromium, firefox } from 'playwright-core';

/** @param {string} name */
const pathOf = (name) =>
    execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim();

const launchChromium = () =>
    chromium.launch({
        executablePath: pathOf('chromium'),
        args: [
            '--disable-background-networking',
            '--disable-component-update',
            '--disable-gpu',
            '--disable-quic',
            '--disable-sync',
            '--host-resolver-rules=MAP * ~NOTFOUND',
            '--no-first-run',
            '--no-proxy-server',
        ],
    });

// The channel makes Playwright speak WebDriver BiDi, which a stock Firefox understands.
const launchFirefox = () =>
    firefox.launch({
        channel: 'moz-firefox',
        executablePath: pathOf('firefox-esr'),
        env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: '1' },
        firefoxUserPrefs: {
            'app.normandy.enabled': false,
            'browser.region.network.url': '',
            'dom.push.connection.enabled': false,
            'network.captive-portal-service.enabled': false,
            'network.dns.disabled': true,
            'network.proxy.type': 0,
            'network.trr.mode': 5,
            'services.settings.server': 'data:,#remote-settings-dummy/v1',
            'ui.systemUsesDarkTheme': 1,
            // Tests open pages faster than the limit on changes of the history allows.
            'dom.navigation.navigationRateLimit.count': 0,
        },
    });

export const BROWSER = process.env.RINGTAPE_BROWSER ?? 'chromium';

export const launchBrowser = BROWSER === 'firefox' ? launchFirefox : launchChromium;

/**
 * Waits until the page shows its state, and no zoom is under way.
 * @param {import('playwright-core').Page} page
 */
export async function settle(page) {
    await page.evaluate(async () => {
        const deadline = performance.now() + 60000;

        while (document.querySelector('[aria-busy=true]')) {
            if (performance.now() > deadline) throw new Error('the page stays busy');
            await new Promise((resume) => setTimeout(resume, 4));
        }
    });
}
