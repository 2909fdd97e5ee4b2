// The time from a person's click in the panel to the changed picture being drawn there.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import { chromium } from 'playwright-core';
import { connect } from './connect.mjs';

process.env.WHEELHOUSE_HOME = fs.mkdtempSync(`${os.tmpdir()}/wheelhouse-bench`);
const cli = (...args) =>
  execFileSync(process.env.BINARY, args, {
    encoding: 'utf8',
    stdio: 'pipe',
    env: { ...process.env, DISPLAY: '', WAYLAND_DISPLAY: '', BROWSER: '' },
  });
const agent = await connect(['--session', 'bench']);
await agent.js(
  `await page.setContent('<body style="height:100vh;background:#000" onclick="style.background = (window.on = !window.on) ? \\'#fff\\' : \\'#000\\'">')`,
);
const browser = await chromium.launch({
  executablePath: JSON.parse(cli('status', '--json')).runner.browsers[0].executable,
});
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
await page.goto(cli('panel', 'bench').trim());
await page.getByRole('button', { name: 'Take over' }).click();
await page.getByText('You have control').waitFor();
await page.evaluate(() => {
  const context = document.querySelector('canvas').getContext('2d');
  const draw = context.drawImage.bind(context);
  let [clicked, shade] = [0, false];
  window.times = [];
  addEventListener('pointerup', (event) => (clicked = event.timeStamp), true);
  context.drawImage = (...args) => {
    draw(...args);
    if (context.getImageData(9, 9, 1, 1).data[0] > 128 === shade) return;
    shade = !shade;
    times.push(performance.now() - clicked);
  };
});
for (let i = 1; i <= 50; i++) {
  await page.mouse.move(300 + 8 * i, 400);
  await page.waitForTimeout(500);
  await page.mouse.down();
  await page.mouse.up();
  await page.waitForFunction((count) => times.length >= count, i, { polling: 100 });
}
const times = (await page.evaluate('times')).sort((a, b) => a - b);
console.log(
  `click to picture: median ${times[25].toFixed(0)} ms, 90th percentile ${times[45].toFixed(0)} ms, of ${times.length}`,
);
await browser.close();
await agent.client.close();
cli('stop');
fs.rmSync(process.env.WHEELHOUSE_HOME, { recursive: true });
