// What the tests of the panel share: a site, an agent, and a real browser that plays the person.
// SHOTS names a folder for pictures of each stage.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import { after, before } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { connect } from './connect.mjs';

export const PHONE = { viewport: { width: 375, height: 720 }, isMobile: true, hasTouch: true };

/** What the site's pages have reported with tell(key, value). */
export const told = {};
const order = {};
const TELL = `<script>let n = Date.now();
const tell = (key, value) => fetch('/tell?' + new URLSearchParams({ n: ++n, key, value }));</script>`;

export async function until(what, condition) {
  for (const end = Date.now() + Number(process.env.PATIENCE_MS ?? 60_000); !(await condition()); await sleep(30)) {
    assert.ok(
      Date.now() < end,
      `gave up waiting for ${what}; the site was told ${JSON.stringify(told).slice(0, 2000)}`,
    );
  }
}

export const hears = (key, value) =>
  until(`${key} = ${value}`, () => (value instanceof RegExp ? value.test(told[key]) : told[key] === value));

export const cli = (...args) =>
  execFileSync(process.env.BINARY, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] }).trim();

/** Serves pages until the tests end. Each is HTML, or a function of the request and the response. */
export async function serveSite(pages) {
  const site = http.createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'http://x');
    response.setHeader('content-type', 'text/html; charset=utf-8');
    if (pathname === '/tell' && !(order[query.get('key')] > Number(query.get('n')))) {
      order[query.get('key')] = Number(query.get('n'));
      told[query.get('key')] = query.get('value');
    }
    const page = pages[pathname] ?? '';
    if (typeof page === 'function') await page(request, response);
    else response.end(`<!doctype html><meta name=viewport content="width=device-width">${TELL}${page}`);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  after(() => site.close().closeAllConnections());
  return `http://127.0.0.1:${site.address().port}`;
}

let browser;
before(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
});
after(() => browser.close());

/** Opens the person's browser. The test fails if the panel throws, or breaks its content security policy. */
export async function person(t, name, device) {
  const context = await browser.newContext(device);
  context.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 60_000));
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });

  const canvas = page.locator('canvas');
  /** Where a point of the remote page is on this screen. */
  const point = (x, y) =>
    canvas.evaluate(
      (element, [x, y]) => {
        const box = element.getBoundingClientRect();
        const scale = Math.min(box.width / element.width, box.height / element.height);
        return [box.left + (box.width - element.width * scale) / 2 + x * scale, box.top + y * scale];
      },
      [x, y],
    );
  const shows = (what, x, y, test) =>
    until(what, async () =>
      test(
        await canvas.evaluate((element, [x, y]) => [...element.getContext('2d').getImageData(x, y, 1, 1).data], [x, y]),
      ),
    );
  const button = (name) => page.getByRole('button', { name, exact: true }).last();
  async function takeOver() {
    await shows('a picture', 1, 1, ([, , , alpha]) => alpha > 0);
    await page.getByRole('button', { name: /^(Take over|接管)$/ }).click();
    await page.locator('.pill.you').waitFor();
  }
  async function handBack() {
    await button('Hand back').click();
    await page.getByRole('dialog').getByRole('button', { name: 'Hand back' }).click();
    await page.locator('.pill.you').waitFor({ state: 'detached' });
  }
  async function shot(stage) {
    if (!process.env.SHOTS) return;
    const path = `${process.env.SHOTS}/${name.replace(/\W/g, '')}-${stage}`;
    await page.screenshot({ path: `${path}.png` });
    await page.emulateMedia({ colorScheme: device.colorScheme === 'dark' ? 'light' : 'dark' });
    await page.screenshot({ path: `${path}-other-scheme.png` });
    await page.emulateMedia({ colorScheme: device.colorScheme ?? 'light' });
  }
  return { context, page, canvas, point, shows, button, takeOver, handBack, shot };
}

/** An agent that has opened an address and asked for a person, and that person's browser. */
export async function story(t, session, url, device = {}, flags = []) {
  for (const key of Object.keys(told)) delete told[key];
  const agent = await connect(['--session', session, ...flags]);
  const own = await person(t, session, device);
  t.after(async () => {
    if (JSON.parse(cli('status', '--json')).sessions.some(({ id }) => id === session)) cli('end', '--close', session);
    await agent.client.close();
  });
  const asked = await agent.run(async (page, url) => (await page.goto(url)) && agent.human.ask('Please sign in'), url);
  return { agent, asked, ...own };
}
