// A real browser plays a person who uses the card in a chat. The host is chat-host.mjs.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { APPS, CARD, overStdio, SESSIONLESS, showPanel } from './chat-client.mjs';
import { serve } from './fleet.mjs';
import { cli, hears, PHONE, person, serveSite, told, until } from './person.mjs';

const entryPoints = [fileURLToPath(new URL('chat-host.mjs', import.meta.url))];
const [hostScript] = (await build({ entryPoints, bundle: true, write: false })).outputFiles;
const url = await serveSite({
  '/chat':
    '<body style="margin: 0"><div id=chat></div><div style="height: 3000px"></div><script src=/host.js></script>',
  '/host.js': (_, response) => response.setHeader('content-type', 'text/javascript').end(hostScript.text),
  '/login': `<title><img src=x> Sign in</title><body style="margin: 0; background: #00c8c8">
    <style>input, button { display: block; box-sizing: border-box; width: 300px; height: 50px }</style>
    <input type=password oninput="tell('password', value)"><button onclick="tell('clicked', ++count)">Pay</button>
    <script>let count = 0</script>`,
  '/asks': `<body style="margin: 0; background: #00c8c8">
    <style>input, button { display: block; box-sizing: border-box; width: 300px; height: 50px }</style>
    <button onclick="tell('answer', prompt('Which quay?'))">Ask</button>
    <input type=file oninput="tell('file', files[0].name)"><input type=password oninput="tell('code', value)">`,
  '/other': "<script>tell('opened', 'other')</script>",
});
const WIDE = { viewport: { width: 760, height: 1000 } };

/** Has the agent show a card, and returns the person's side of it. `calls` has each call of the card. */
async function chat(t, name, client, device = WIDE) {
  for (const key of Object.keys(told)) delete told[key];
  const { page } = await person(t, name, device);
  const calls = [];
  await page.exposeFunction('callTool', async (params) => {
    const call = { route: params.arguments.request.route };
    calls.push(call);
    call.result = await client.callTool(params);
    return call.result;
  });
  await page.clock.install();
  await page.goto(`${url}/chat`);
  const shown = await showPanel(client);
  const [{ text }] = (await client.readResource({ uri: 'ui://wheelhouse/panel' })).contents;
  await page.evaluate((given) => showCard(...given), [text, shown, 'light']);
  const card = page.frameLocator('iframe');
  const canvas = card.locator('canvas');
  const button = (name) => card.getByRole('button', { name, exact: true }).last();
  const showsPage = () =>
    until('the page', async () => {
      const [red, green] = await canvas.evaluate((each) => [...each.getContext('2d').getImageData(5, 200, 1, 1).data]);
      return red < 30 && green > 170;
    });
  async function click(x, y) {
    const position = await canvas.evaluate(
      (each, [x, y]) => {
        const scale = Math.min(each.clientWidth / each.width, each.clientHeight / each.height);
        return { x: (each.clientWidth - each.width * scale) / 2 + x * scale, y: y * scale };
      },
      [x, y],
    );
    await canvas.click({ position });
  }
  async function takeOver() {
    await showsPage();
    await button('Take over').click();
    await card.locator('.pill.you').waitFor();
  }
  async function shot(stage) {
    if (!process.env.SHOTS) return;
    for (const theme of ['dark', 'light']) {
      await page.evaluate((theme) => bridge.sendHostContextChange({ theme }), theme);
      await card.locator(`html[style*=${theme}]`).waitFor();
      await page.screenshot({ path: `${process.env.SHOTS}/${name}-${stage}-${theme}.png` });
    }
  }
  return { page, card, calls, token: shown._meta[CARD].token, button, showsPage, click, takeOver, shot };
}

async function asking(t, name, { device, options } = {}) {
  const agent = await overStdio(t, ['--session', name], { ...APPS, ...options });
  t.after(() => cli('end', '--close', name));
  await agent.js(`await page.goto('${url}/login'); await agent.human.ask('Please <b>sign in</b>')`);
  return { agent, ...(await chat(t, name, agent.client, device)) };
}

const modeOf = (name) => JSON.parse(cli('status', '--json')).sessions.find(({ id }) => id === name).mode;

function filesThatContain(text) {
  const entries = readdirSync(process.env.WHEELHOUSE_HOME, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile() && /\.(log|db)/.test(entry.name));
  assert.ok(files.length >= 2, 'the home has a log and a record');
  return files.filter((file) => readFileSync(join(file.parentPath, file.name)).includes(text)).map(({ name }) => name);
}

test('a person takes over in the card while the agent waits, and nothing of it reaches the model', async (t) => {
  const { agent, page, card, calls, token, button, click, takeOver, showsPage, shot } = await asking(t, 'wide');
  const waiting = agent.js('JSON.stringify(await agent.human.wait())');
  await card.getByText('Please <b>sign in</b>').waitFor();
  await showsPage();
  await shot('asked');
  await takeOver();
  await click(20, 25);
  await page.keyboard.type('kittiwake-42');
  await hears('password', 'kittiwake-42');
  await click(20, 75);
  await hears('clicked', '1');
  await shot('driving');
  await card.getByRole('textbox', { name: 'Address' }).fill(`${url}/other`);
  await page.keyboard.press('Enter');
  await hears('opened', 'other');
  await button('Open the panel').click();
  await page.waitForFunction(() => links.length > 0);
  assert.match((await page.evaluate(() => links))[0], /^http:\/\/127.0.0.1:\d+\/#\/s\/wide$/);

  await button('Hand back').click();
  await card.getByRole('dialog').getByRole('textbox').fill('Signed in');
  await shot('handback');
  await card.getByRole('dialog').getByRole('button', { name: 'Hand back' }).click();
  const woken = JSON.stringify(await waiting);
  assert.match(woken, /Signed in/);

  const results = calls.map(({ result }) => result).filter(Boolean);
  for (const { content, structuredContent } of results)
    assert.deepEqual([content, structuredContent], [[{ type: 'text', text: 'Answered.' }], undefined]);
  assert.deepEqual(await page.evaluate(() => toModel), []);
  for (const hidden of ['kittiwake', token]) {
    assert.ok(!(woken + JSON.stringify(results)).includes(hidden));
    assert.deepEqual(filesThatContain(hidden), []);
  }
});

test('a person approves in the card while the cell waits, and a model cannot', async (t) => {
  const flags = ['--confirm', 'click:pay'];
  const { client, js } = await overStdio(t, flags, { ...APPS, ...SESSIONLESS });
  const { card, calls, button, shot } = await chat(t, 'approval', client);
  await card.getByText('The page appears here when').waitFor();
  const clicking = js(`await page.goto('${url}/login'); await page.getByRole('button').click()`);
  await until('the picture', () => card.locator('.approval img').evaluate((image) => image.naturalWidth > 0));
  await shot('held');

  const route = calls.find(({ route }) => route.endsWith('/picture')).route.replace('/picture', '');
  const forged = { token: 'A'.repeat(26), request: { route, body: '{"approve":true}' } };
  assert.equal((await client.callTool({ name: 'panel_request', arguments: forged })).isError, true);
  assert.equal(told.clicked, undefined);
  await button('Approve').click();
  await clicking;
  await hears('clicked', '1');

  const question = js(`await agent.human.confirm('Book it?')`);
  await card.getByText('Book it?').waitFor();
  await button('Decline').click();
  assert.match(JSON.stringify(await question), /false/);
});

test("the card takes a secret, and answers a page's dialog and file chooser", async (t) => {
  const { agent, page, card, calls, button, click, takeOver } = await asking(t, 'forms');
  await agent.js(`await agent.human.cancel(); await page.goto('${url}/asks')`);
  const filling = agent.js(`await page.locator('[type=password]').fill(await agent.human.askSecret('The code'))`);
  await card.getByLabel('Password or code').fill('puffin-77');
  await button('Send').click();
  await filling;
  await hears('code', 'puffin-77');
  assert.ok(!JSON.stringify(calls.map(({ result }) => result)).includes('puffin'));

  await takeOver();
  await click(20, 25);
  await card.getByRole('textbox', { name: 'Which quay?' }).fill('South');
  await page.keyboard.press('Enter');
  await hears('answer', 'South');
  await click(20, 75);
  const file = { name: 'manifest.txt', mimeType: 'text/plain', buffer: Buffer.from('herring') };
  await card.locator('input[type=file]').setInputFiles(file);
  await hears('file', 'manifest.txt');
});

test('a person types on a desktop in the card', { skip: process.platform !== 'linux' }, async (t) => {
  const { client, js } = await overStdio(t, ['--computer', 'sandbox'], APPS);
  await js(`await agent.computer.shell("lxterminal -e 'head -n 1 > line.txt' &");
    await (await agent.computerUse.getApp('lxterminal')).getScreenshot(); await agent.human.ask('Please type')`);
  const { page, card, button, shot } = await chat(t, 'desktop', client);
  await card.locator('.window.desktop').waitFor();
  // Input refers to a picture, so keys that come before the first one are refused.
  await until('the desktop', () =>
    card.locator('canvas').evaluate((canvas) => canvas.getContext('2d').getImageData(5, 5, 1, 1).data[3] > 0),
  );
  await button('Take over').click();
  await card.locator('.pill.you').waitFor();
  await page.keyboard.type('ahoy\n');
  await shot('driving');
  await button('Hand back').click();
  await card.getByRole('dialog').getByRole('button', { name: 'Hand back' }).click();
  await js('await agent.human.wait()');
  await until('the line', async () =>
    /ahoy/.test(JSON.stringify(await js(`await agent.computer.shell('cat line.txt')`))),
  );
});

test('on a phone the page takes the size of the card, and a card that is torn down gives up control', async (t) => {
  const { page, card, takeOver, showsPage, shot } = await asking(t, 'phone', { device: PHONE });
  await showsPage();
  await shot('asked');
  await takeOver();
  await until('a narrow page', () => card.locator('canvas').evaluate((canvas) => canvas.width < 400));
  await shot('driving');
  assert.ok(await card.locator('main').evaluate((main) => main.scrollWidth <= main.clientWidth));
  assert.equal(modeOf('phone'), 'human');
  await page.evaluate(() => bridge.teardownResource({}));
  assert.equal(modeOf('phone'), 'pausing');
});

test('the hold of a card that is removed without warning lapses', async (t) => {
  const { page, takeOver } = await asking(t, 'removed');
  await takeOver();
  await page.locator('iframe').evaluate((frame) => frame.remove());
  await until('the lapse', () => modeOf('removed') === 'pausing');
});

test('a card does not poll while it is hidden or idle', async (t) => {
  const { page, card, calls, button, takeOver, showsPage, shot } = await asking(t, 'quiet');
  const polls = () => calls.filter(({ route }) => !/renew|release/.test(route));
  /** Runs the card's timers for a while, and reports whether it then has asked for nothing new. */
  async function isQuiet() {
    const before = polls().length;
    await until('the answers', () => calls.every(({ result }) => result) || polls().length > before);
    await page.clock.runFor(3000);
    await card.locator('body').evaluate(() => undefined); // its messages have now been sent
    return polls().length === before;
  }
  await showsPage();
  assert.equal(await isQuiet(), false);
  await page.evaluate(() => scrollTo(0, 2500));
  await until('the end of polling', isQuiet);
  await page.evaluate(() => scrollTo(0, 0));
  await until('polling again', async () => !(await isQuiet()));

  await takeOver();
  // Each step is short enough for the card to renew its hold, so that only idleness can end it.
  await until('idleness', async () => {
    const renewals = () => calls.filter(({ route, result }) => route.endsWith('/renew') && result).length;
    const before = renewals();
    await page.clock.fastForward(10_000);
    await until('a renewal', async () => renewals() > before || (await button('Watch again').isVisible()));
    return button('Watch again').isVisible();
  });
  await until('the release', () => calls.some(({ route, result }) => route.endsWith('/release') && result));
  assert.equal(modeOf('quiet'), 'pausing');
  await until('the end of polling', isQuiet);
  await shot('idle');
  await button('Watch again').click();
  await takeOver();
  await button('Full screen').click();
  await card.locator('html.fixed-height').waitFor();
  await shot('fullscreen');
});

test('a card whose token has ended says so', async (t) => {
  const { client } = await overStdio(t, [], APPS);
  const { card } = await chat(t, 'ended', client);
  await card.getByText('The page appears here when').waitFor();
  for (let i = 0; i < 32; i++) await showPanel(client);
  await card.getByText('This card is no longer valid').waitFor();
});

test('through a fleet the card only links to the panel', async (t) => {
  const fleet = await serve();
  process.env.WHEELHOUSE_TOKEN = fleet.token;
  const { client } = await overStdio(t, ['--server', fleet.url, '--session', 'far'], APPS);
  t.after(() => fleet.stop());
  const { page, calls, button, shot } = await chat(t, 'fleet', client);
  await button('Open the panel').click();
  await page.waitForFunction(() => links.length > 0);
  await shot('link');
  assert.deepEqual(await page.evaluate(() => links), [`${fleet.url}/#/s/far`]);
  assert.deepEqual(calls, []);
});
