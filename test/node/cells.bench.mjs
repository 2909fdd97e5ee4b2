// What common cells take over MCP, and how the readers of a page and a loop over locator.all() grow.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { connect } from './connect.mjs';

const MAX_LOOK_RATIO = 1.3;
const MAX_GROWTH = 12;
const MAX_LOOK_AFTER_CLICK_MS = 300;
const row = (_, i) =>
  `<tr><td>${i}<td><a href="/${i}">Berth ${i}</a><td>South Quay<td>${i % 90}.50<td>${i % 4 ? 'paid' : 'due'}`;
const site = http.createServer((request, response) => {
  const rows = Array.from({ length: Number(request.url.slice(1)) }, row).join('');
  response.setHeader('Content-Type', 'text/html');
  response.end(
    `<!doctype html><link rel="icon" href="data:,"><label>Name <input></label><button>Save</button><table>${rows}</table><p>The end`,
  );
});
await once(site.listen(0, '127.0.0.1'), 'listening');
const goto = (rows) => `await page.goto('http://127.0.0.1:${site.address().port}/${rows}'); undefined`;

process.env.WHEELHOUSE_HOME = fs.mkdtempSync(`${os.tmpdir()}/wheelhouse-bench`);
const { client, js } = await connect(['--max-output', '0']);

async function measure(name, samples, code, { before, expected = '' } = {}) {
  const times = [];
  for (let i = 0; i < samples; i++) {
    if (before) await js(before);
    await setTimeout(50); // a model takes far longer between two calls
    const began = performance.now();
    const [{ text = '' }] = await js(code);
    times.push(performance.now() - began);
    if (!text.includes(expected)) throw new Error(`${name} gave ${text.slice(-200)}`);
  }
  const median = times.sort((a, b) => a - b)[samples >> 1];
  console.log(`${name}: median ${median.toFixed(1)} ms of ${samples}`);
  return median;
}

await measure('a cell that only starts', 101, '6 * 7', { expected: '42' });
await measure('open a small page', 21, goto(0));
await measure('evaluate', 41, `await page.evaluate('6 * 7')`, { expected: '42' });
await measure('click', 41, `await page.click('button')`);
await measure('fill', 41, `await page.fill('input', String(Date.now()))`);
const lookMs = await measure('click and look', 21, `await page.click('button'); await page.look()`);
if (lookMs > MAX_LOOK_AFTER_CLICK_MS) {
  console.log(`a look at a page that a click has not changed may take ${MAX_LOOK_AFTER_CLICK_MS} ms`);
  process.exitCode = 1;
}
await measure('screenshot', 21, 'await page.screenshot()');

// Each reader has a cell that prepares the page, and a cell that is timed.
const READERS = {
  'a whole snapshot': ['', 'await page.snapshot({ full: true })', 'The end'],
  'a diff': [
    `await page.snapshot({ full: true }); await page.evaluate(() => document.querySelector('p').append(' has changed'))`,
    'await page.snapshot({ diff: true, full: true })',
    'has changed',
  ],
  Markdown: ['', 'await page.markdown({ maxChars: Infinity })', 'The end'],
};
for (const [name, [prepare, code, expected]] of Object.entries(READERS)) {
  const read = (rows) =>
    measure(`${name} of ${rows} rows`, 5, code, {
      // The page is laid out and drawn first, since that is Chromium's time.
      before: `${goto(rows)}; ${prepare}; await page.screenshot({ timeout: 60000 }); undefined`,
      expected,
    });
  const small = await read(2000);
  const growth = (await read(20_000)) / small;
  console.log(`${name} of ten times the rows takes ${growth.toFixed(1)} times as long, and may take ${MAX_GROWTH}`);
  if (growth > MAX_GROWTH) process.exitCode = 1;
}

// The two are timed by turns, inside one cell, on pages that have been quiet for a while.
for (const rows of [10, 200, 2000]) {
  const [{ text }] = await js(`${goto(rows)}; await page.look(); await page.waitForTimeout(500);
    const total = { snapshot: 0, look: 0 };
    for (let i = 0; i < ${rows > 1000 ? 15 : 100}; i++) for (const name in total) {
      const began = Date.now(); await page[name](); total[name] += Date.now() - began;
    }
    total.look / total.snapshot`);
  const ratio = Number(text.slice(3));
  console.log(
    `a look at a quiet page of ${rows} rows takes ${ratio.toFixed(2)} times as long as a snapshot, and may take ${MAX_LOOK_RATIO}`,
  );
  if (!(ratio <= MAX_LOOK_RATIO)) process.exitCode = 1;
}

const LOOPS = {
  'CSS, reading': [`page.locator('tr')`, 'row.innerText()'],
  'role, reading': [`page.getByRole('row')`, 'row.innerText()'],
  'role and name, reading': [`page.getByRole('link', { name: 'Berth' })`, 'row.innerText()'],
  'text, reading': [`page.getByText('South Quay')`, 'row.innerText()'],
  'role, reading all cells': [`page.getByRole('row')`, `row.getByRole('cell').allTextContents()`],
  'role, changing each row': [`page.getByRole('row')`, `row.evaluate((element) => element.classList.add('seen'))`],
};
for (const [name, [locator, use]] of Object.entries(LOOPS)) {
  const perRow = [];
  for (const rows of [200, 2000]) {
    await js(`${goto(rows)}; await page.screenshot({ timeout: 60000 }); undefined`);
    // 200 rows are timed at either size, spread evenly over the table.
    const [{ text }] =
      await js(`const rows = (await ${locator}.all()).filter((_, i) => i % ${rows / 200} === 0), began = Date.now();
      for (const row of rows) await ${use};
      (Date.now() - began) / rows.length`);
    if (!text.startsWith('=> ')) throw new Error(`${name} gave ${text.slice(-200)}`);
    perRow.push(Number(text.slice(3)).toFixed(1));
  }
  console.log(`a loop over all() by ${name}: ${perRow[0]} ms a row at 200 rows, and ${perRow[1]} at 2,000`);
}

await client.close();
execFileSync(process.env.BINARY, ['stop']);
fs.rmSync(process.env.WHEELHOUSE_HOME, { recursive: true });
site.close();
