// What the record adds to a form of five fields, and how long the panel takes to open a long timeline.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { connect } from './connect.mjs';

const MAX_RECORDING_RATIO = 1.05;
const MAX_TIMELINE_RATIO = 2;
const FIELDS = ['Name', 'Boat', 'Port', 'Flag', 'Length'];
const site = http.createServer((request, response) => {
  const fields = FIELDS.map((name) => `<p><label>${name} <input name=${name}></label>`).join('');
  const body = request.url === '/' ? `<form action=/sent>${fields}<button>Send</button></form>` : '<h1>Thank you</h1>';
  response.setHeader('Content-Type', 'text/html').end(`<!doctype html><link rel=icon href="data:,">${body}`);
});
await once(site.listen(0, '127.0.0.1'), 'listening');
process.env.WHEELHOUSE_HOME = fs.mkdtempSync(`${os.tmpdir()}/wheelhouse-bench`);
const cli = (...args) => execFileSync(process.env.BINARY, args, { encoding: 'utf8', stdio: 'pipe' }).trim();

/** Times each subject by turns, and returns their medians. prepare is not timed. */
async function medians(subjects, samples, prepare, work) {
  const times = subjects.map(() => []);
  for (let round = 0; round < samples; round++) {
    for (const turn of subjects.keys()) {
      const i = (turn + round) % subjects.length;
      await prepare(subjects[i]);
      await setTimeout(150); // a model takes far longer between two calls
      const began = performance.now();
      await work(subjects[i]);
      times[i].push(performance.now() - began);
    }
  }
  return times.map((own) => own.sort((a, b) => a - b)[samples >> 1]);
}

function report(what, time, base, limit) {
  const ratio = time / base;
  console.log(`${what}: ${time.toFixed(1)} and ${base.toFixed(1)} ms, or ${ratio.toFixed(3)} times; at most ${limit}`);
  if (!(ratio <= limit)) process.exitCode = 1;
}

const agents = await Promise.all(['off', 'actions', 'pictures'].map((level) => connect(['--record', level])));
const [off, actions, pictures] = await medians(
  agents,
  61,
  ({ js }) => js(`await page.goto('http://127.0.0.1:${site.address().port}/'); undefined`),
  ({ js }) =>
    js(`for (const name of ${JSON.stringify(FIELDS)}) await page.getByLabel(name).fill('Tern');
      await page.getByRole('button').click();
      await page.getByText('Thank you').waitFor()`),
);
report('a form with actions recorded, and with no record', actions, off, MAX_RECORDING_RATIO);
report('a form with pictures too, and with no record', pictures, off, Infinity);

const lengths = [1000, 10_000];
for (const length of lengths) {
  const agent = await connect(['--session', `steps-${length}`]);
  agents.push(agent);
  for (let i = 1; i <= length; i++) await agent.js(`'step ${i}'`);
}
const executablePath = JSON.parse(cli('status', '--json')).runner.browsers[0].executable;
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
await page.goto(cli('panel'));
await page.getByText('steps-1000', { exact: true }).waitFor();
const { origin } = new URL(page.url());
const [short, long] = await medians(
  lengths,
  15,
  () => page.goto('about:blank'),
  async (length) => {
    await page.goto(`${origin}/#/s/steps-${length}`);
    await page.waitForFunction(() => document.querySelectorAll('.steps > li').length >= 50);
  },
);
report('opening a timeline of 10,000 calls, and one of 1,000', long, short, MAX_TIMELINE_RATIO);

await browser.close();
for (const { client } of agents) await client.close();
cli('stop');
fs.rmSync(process.env.WHEELHOUSE_HOME, { recursive: true });
site.close();
