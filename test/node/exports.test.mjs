// Exports a job, and repeats it: as a script, under @playwright/test, and in Playwright's trace viewer.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { connect } from './connect.mjs';
import { cli, person, serveSite, until } from './person.mjs';
import { longTest } from './short.mjs';

const PASSWORD = `it's "1 & 2"`;
const HOSTILE = `'); throw 1; ('\${x}</pre><script>alert(1)</script>`;
const modules = fileURLToPath(new URL('../../node_modules', import.meta.url));
const folder = fs.mkdtempSync(join(tmpdir(), 'exports'));
after(() => fs.rmSync(folder, { recursive: true, force: true }));
fs.symlinkSync(modules, join(folder, 'node_modules'));
fs.writeFileSync(join(folder, 'papers.txt'), 'papers');
const run = (program, args, env) =>
  promisify(execFile)(program, args, { cwd: folder, env: { ...process.env, ...env } });

/** What the site's server was sent, in order. */
const sent = [];
const SEND = `<script>const send = (what) => fetch('/sent', { method: 'POST', body: what })</script>`;
const url = await serveSite({
  '/': `${SEND}<title>Harbour</title><label>Boat <input oninput="send('boat ' + value)"></label>
    <table><tr><td>1<td>Tern<td><button onclick="send('edit Tern')">Edit</button><tr><td>2<td>Gull<td><button onclick="send('edit Gull')">Edit</button></table>
    <button onclick="send('name')">${HOSTILE.replaceAll('<', '&lt;')}</button>
    <iframe title=Berths src=/frame></iframe><a href=/popup target=_blank>Pay</a>
    <button onclick="send('dialogs ' + confirm('Sure?') + prompt('Berth?'))">Book</button>
    <button onclick="picker.click()">Attach</button><input id=picker type=file hidden oninput="files[0].text().then(send)">
    <button onclick="fetch('/rate?' + Date.now()).then((r) => r.text()).then((rate) => { out.value = rate; send('rate ' + rate) })">Rate</button><output id=out></output>
    <a href=/receipt>Receipt</a>`,
  '/frame': `${SEND}<select aria-label=Quay onchange="send('quay ' + value)"><option>North<option>South</select>`,
  '/popup': `${SEND}<button data-testid=pay onclick="send('paid').then(() => window.close())">Pay now</button>`,
  '/receipt': (_, response) =>
    response.setHeader('content-disposition', 'attachment; filename=receipt.txt').end('paid'),
  '/login': `${SEND}<body style="margin: 0"><input type=password aria-label=Key style="width: 300px; height: 50px">
    <button onclick="send('key ' + document.querySelector('input').value)">Enter</button>`,
  '/sent': async (request, response) => {
    sent.push(await text(request));
    response.end();
  },
});
const JOB = [`boat ${HOSTILE}`, 'edit Gull', 'name', 'quay South', 'paid', 'dialogs trueB7', 'papers', 'rate 42'];

async function repeats(wanted, replay) {
  sent.length = 0;
  await replay();
  await until(`${wanted}, and not ${sent}`, () => sent.length >= wanted.length);
  assert.deepEqual(sent.toSorted(), wanted.toSorted());
}

function playwrightTest(file, env) {
  const launchOptions = { executablePath: process.env.CHROMIUM };
  fs.writeFileSync(
    join(folder, 'playwright.config.mjs'),
    `export default ${JSON.stringify({ use: { launchOptions } })}`,
  );
  return run(process.execPath, [join(modules, '@playwright/test/cli.js'), 'test', file, '--reporter=line'], env);
}

function exported(session, format, file) {
  cli('trace', 'export', session, '--format', format, '--output', join(folder, file));
  return fs.readFileSync(join(folder, file), 'utf8');
}

test('a job that was done by refs runs again with no model', async (t) => {
  const agent = await connect(['--session', 'job', '--workspace', folder]);
  t.after(() => agent.client.close());
  await repeats(JOB, async () => {
    const snapshot = await agent.run(async (page, url) => (await page.goto(url)) && page.snapshot(), url);
    const ref = (line, nth = 0) =>
      `page.ref('${[...snapshot.matchAll(new RegExp(`${line}.*?\\[ref=(\\w+)\\]`, 'g'))][nth][1]}')`;
    await agent.js(`await page.getByText('Checkout').click({ timeout: 100 }).catch(() => {});
      await ${ref('textbox "Boat"')}.fill(${JSON.stringify(HOSTILE)});
      await ${ref('button "Edit"', 1)}.click();
      await ${ref('button "\'')}.click();
      await ${ref('combobox "Quay"')}.selectOption('South');
      await ${ref('link "Pay"')}.click()`);
    await agent.js(`const popup = page.context().pages()[1];
      await Promise.all([popup.waitForEvent('close'), (await popup.waitForSelector('button')).click()])`);
    await agent.js(`await ${ref('button "Book"')}.click()`);
    await agent.js('await (await tab.getJsDialog()).accept()');
    await agent.js(`await expect.poll(async () => (await tab.getJsDialog())?.type).toBe('prompt'); await (await tab.getJsDialog()).accept('B7');
      const choosing = page.waitForEvent('filechooser');
      await ${ref('button "Attach"')}.click();
      await (await choosing).setFiles('papers.txt');
      const rate = 42;
      await page.route('**/rate?*', (route) => route.fulfill({ body: String(rate) }));
      await ${ref('button "Rate"')}.click();
      await expect(page.locator('output')).toHaveText(/^42$/);
      await expect(page).not.toHaveTitle('Error');
      const downloading = page.waitForEvent('download');
      await ${ref('link "Receipt"')}.click();
      await (await downloading).saveAs('receipt.txt')`);
  });

  const script = exported('job', 'script', 'job.js');
  assert.doesNotMatch(script, /ref\(|Checkout/);
  for (const locator of [
    "getByRole('textbox', { name: 'Boat' })",
    "getByRole('row').filter({ hasText: 'Gull' })",
    "getByTestId('pay')",
  ])
    assert.ok(script.includes(locator), `no ${locator} in ${script}`);
  assert.match(exported('job', 'test', 'job.spec.mjs'), /await expect\(page1\.locator\('output'\)\)\.toHaveText\(/);
  for (const replay of [
    () => run(process.env.BINARY, ['js', '--session', 'again', '--workspace', folder, '--file', 'job.js']),
    () => playwrightTest('job.spec.mjs'),
  ]) {
    fs.rmSync(join(folder, 'receipt.txt'));
    await repeats(JOB, replay);
    assert.equal(fs.readFileSync(join(folder, 'receipt.txt'), 'utf8'), 'paid');
  }

  const { page, shot } = await person(t, 'exports', { viewport: { width: 1400, height: 900 } });
  exported('job', 'html', 'job.html');
  await page.goto(pathToFileURL(join(folder, 'job.html')).href);
  await page.locator('details').nth(1).locator('summary').click();
  await page.locator('pre', { hasText: '</pre><script>' }).last().waitFor();
  assert.equal(
    await page
      .locator('img')
      .first()
      .evaluate((image) => image.decode().then(() => image.naturalWidth)),
    1280,
  );
  await shot('html');

  exported('job', 'zip', 'job.zip');
  const viewer = spawn(
    process.execPath,
    [
      join(modules, 'playwright-core/cli.js'),
      'show-trace',
      '--host',
      '127.0.0.1',
      '--port',
      '0',
      join(folder, 'job.zip'),
    ],
    {
      env: { ...process.env, PWTEST_UNDER_TEST: '1' }, // it then opens no browser of its own
    },
  );
  t.after(() => viewer.kill());
  for await (const line of createInterface(viewer.stdout)) {
    if (!/http:\S+/.test(line)) continue;
    await page.goto(/http:\S+/.exec(line)[0]);
    break;
  }
  await page.getByRole('treeitem', { name: /^Test/ }).nth(1).click();
  await page.keyboard.press('ArrowRight');
  await page
    .getByRole('treeitem', { name: /getByRole\('textbox', \{ name: 'Boat' \}\)\.fill/ })
    .last()
    .waitFor();
  await page.frameLocator('iframe.snapshot-visible').locator('img[src^="data:image/jpeg"]').waitFor();
  await shot('viewer');
});

longTest('a test reads a password from a variable, and a script asks a person for it', async (t) => {
  const agent = await connect(['--session', 'login']);
  t.after(() => agent.client.close());
  await agent.js(
    `await page.goto('${url}/login'); await page.getByLabel('Key').fill(${JSON.stringify(PASSWORD)}); await page.getByRole('button').click()`,
  );
  const written =
    ['script', 'html'].map((format) => exported('login', format, `login.${format}`)) +
    exported('login', 'test', 'login.spec.mjs');
  assert.doesNotMatch(written, /1 &(amp;)? 2/);
  await repeats([`key ${PASSWORD}`], () => playwrightTest('login.spec.mjs', { PASSWORD }));

  // The person is slower than the cell, so the script is run twice.
  const script = (...flags) =>
    run(process.env.BINARY, ['js', '--session', 'replay', '--file', 'login.script', ...flags]);
  await run(process.env.BINARY, ['js', '--session', 'replay', `await page.goto('${url}/login')`]);
  await assert.rejects(script('--timeout-ms', '6000'), /Run this file again/);
  const { page, point, takeOver, handBack } = await person(t, 'replay', {});
  await page.goto(cli('panel', 'replay'));
  await page.locator('.view').getByText("Type the password into getByLabel('Key')").waitFor();
  await takeOver();
  await page.mouse.click(...(await point(20, 20)));
  await page.keyboard.type('typed');
  await handBack();
  await repeats(['key typed'], script);
});
