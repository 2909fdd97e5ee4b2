// A real browser plays the person: it opens the panel, takes over, signs in and hands back.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { cli, hears, PHONE, serveSite, story as storyAt, told, until } from './person.mjs';
import { fewerIfShort, longTest } from './short.mjs';

// Each control is a row of its own, 50 pixels high, so the test knows where it is at any size.
const ROWS = ['name', 'password', 'quay', 'day', 'slider', 'box', 'file', 'confirm', 'popup', 'send'];
const HOSTILE = '<img src=x onerror=alert(1)> & 港';
const FORM = `<title>${HOSTILE.replace('<', '&lt;')}</title>
<style>body { margin: 0; height: 3000px } form > * { display: block; box-sizing: border-box; width: 300px; height: 50px; margin: 0 }</style>
<form method=post action=/in><input name=name><input name=password type=password>
<select name=quay><option>North<optgroup label=Other><option disabled>East<option>South</optgroup></select><input name=day type=date>
<input name=slider type=range value=0><div id=box style="background: teal"></div><input name=file type=file>
<button type=button onclick="tell('answer', prompt('Which berth?', 'A1'))">Ask</button><button type=button onclick="window.open('/popup')">Open</button><button>Sign in</button></form>
<script>
oninput = async ({ target }) => tell(target.name, target.files ? target.files[0].name + await target.files[0].text() : target.value);
onscroll = () => tell('scroll', scrollY); onresize = () => tell('width', innerWidth); onresize();
const trail = []; const note = (what) => trail.at(-1) === what || tell('trail', trail.push(what) && trail.join());
box.onpointerdown = () => { note('down'); onpointermove = () => note('move'); onkeydown = (e) => note(e.key); onpointerup = () => { note('up'); onpointermove = onkeydown = onpointerup = null } };
</script>`;

const url = await serveSite({
  '/': FORM,
  '/in': async (request, response) => {
    told.form = Object.fromEntries(new URLSearchParams(await text(request)));
    response.end('<title>Welcome</title><h1>Welcome</h1>');
  },
  '/popup':
    '<title>Provider</title><body style="margin:0;background:#f00"><button style="width:300px;height:50px" onclick="window.close()">Allow</button>',
});

async function story(t, session, device, flags) {
  const parts = await storyAt(t, session, url, device, flags);
  const at = (row, x = 20) => parts.point(x, ROWS.indexOf(row) * 50 + 25);
  const showsForm = () => parts.shows('the form', 150, 275, ([red, green]) => red < 40 && green > 100);
  return { ...parts, at, showsForm };
}

const handedBack = (agent) =>
  agent.run(async (page) => {
    const { notes } = await agent.human.wait();
    return [notes, await page.title(), page.viewportSize().width];
  });

for (const [kind, flags] of fewerIfShort(1, [
  ['the usual browser', []],
  ['a full browser with a profile', ['--browser-executable', process.env.CHROMIUM, '--profile', 'panel']],
])) {
  test(`a person signs in at a desk, in ${kind}`, async (t) => {
    const session = flags.length ? 'full/北 京' : 'desk';
    const device = { viewport: { width: 1440, height: 900 }, permissions: ['clipboard-read', 'clipboard-write'] };
    const { agent, asked, context, page, at, shot, shows, showsForm } = await story(t, session, device, flags);

    await page.goto(asked.url);
    await page.getByText('wheelhouse panel', { exact: true }).waitFor();
    await shot('signed-out');
    await page.goto(cli('panel'));
    const card = page.getByRole('region', { name: 'Needs you' }).getByRole('link');
    await card.getByText(HOSTILE).waitFor();
    await card.locator('img').waitFor();
    await shot('list');
    // From here to the page, by keyboard alone.
    await card.press('Enter');
    await showsForm();
    await page.getByRole('button', { name: 'Take over' }).press('Enter');
    await page.getByText('You have control').waitFor();
    await page.keyboard.press('Tab');
    await page.keyboard.type('Zoe!');
    await page.keyboard.press('Backspace');
    await hears('name', 'Zoe');

    const input = await context.newCDPSession(page);
    await input.send('Input.imeSetComposition', { text: 'beijing', selectionStart: 7, selectionEnd: 7 });
    await input.send('Input.insertText', { text: '北京' });
    await hears('name', 'Zoe北京');
    await page.keyboard.press('Control+a');
    await page.keyboard.press('Control+c');
    await until('the copy', async () => (await page.evaluate(() => navigator.clipboard.readText())) === 'Zoe北京');
    await page.mouse.click(...(await at('password')));
    await page.evaluate(() => navigator.clipboard.writeText('p@ss wörd'));
    await page.keyboard.press('Control+v');
    await hears('password', 'p@ss wörd');

    await page.mouse.click(...(await at('quay')));
    assert.ok(await page.getByRole('option', { name: 'East' }).isDisabled());
    await shot('select');
    await page.getByRole('option', { name: 'South' }).click();
    await hears('quay', 'South');
    await page.mouse.click(...(await at('day', 288)));
    await page.getByRole('dialog').locator('input').fill('2031-05-04');
    await page.getByRole('button', { name: 'OK' }).click();
    await hears('day', '2031-05-04');

    await page.mouse.move(...(await at('slider', 8)));
    await page.mouse.down();
    await page.mouse.move(...(await at('slider', 150)), { steps: 6 });
    await hears('slider', /^(49|50|51)$/); // while the button is still down
    await page.mouse.move(...(await at('slider', 900)), { steps: 3 });
    await page.mouse.up();
    await hears('slider', '100');

    await page.mouse.move(...(await at('box')));
    await page.mouse.down();
    await page.mouse.move(...(await at('box', 200)), { steps: 4 });
    await hears('trail', 'down,move');
    await page.keyboard.press('Escape');
    await hears('trail', 'down,move,Escape,up');
    await page.mouse.up();

    await page.mouse.click(...(await at('file')));
    await page
      .getByRole('dialog')
      .locator('input')
      .setInputFiles({ name: '船 1.txt', mimeType: 'text/plain', buffer: Buffer.from('papers') });
    await hears('file', '船 1.txtpapers');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await page.mouse.click(...(await at('confirm')));
    await page.getByRole('textbox', { name: 'Which berth?' }).fill('B7');
    await shot('dialog');
    await page.keyboard.press('Enter');
    await hears('answer', 'B7');

    await page.mouse.click(...(await at('popup')));
    await shows('the popup', 500, 300, ([red, green]) => red > 200 && green < 60);
    await page.getByRole('button', { name: 'Provider', exact: true }).waitFor();
    await shot('popup');
    await page.mouse.click(...(await at('name')));
    await showsForm();

    // A reload of the panel keeps control.
    await page.reload();
    await page.getByText('You have control').waitFor();
    await showsForm();
    await page.mouse.move(...(await at('box', 500)));
    await page.mouse.wheel(0, 240);
    await hears('scroll', '240');
    await page.mouse.wheel(0, -240);
    await hears('scroll', '0');
    await page.mouse.click(...(await at('send')));
    await until('the form', () => told.form);
    assert.deepEqual(told.form, {
      name: 'Zoe北京',
      password: 'p@ss wörd',
      quay: 'South',
      day: '2031-05-04',
      slider: '100',
      file: '船 1.txt',
    });

    const address = page.getByRole('textbox', { name: 'Address' });
    await address.fill(`${url.slice(7)}/popup`);
    await address.press('Enter');
    await page.getByRole('button', { name: 'Provider', exact: true }).waitFor();
    await address.fill(`${url}/in`);
    await address.press('Enter');
    await page.getByRole('button', { name: 'Welcome', exact: true }).waitFor();
    await page.getByRole('button', { name: 'Back', exact: true }).click();
    await page.getByRole('button', { name: 'Provider', exact: true }).waitFor();
    await page.getByRole('button', { name: 'Forward' }).click();
    await page.getByRole('button', { name: 'Welcome', exact: true }).waitFor();

    await page.getByRole('textbox', { name: /^The page/ }).press('Shift+Escape');
    await page.keyboard.press('Enter');
    await page.getByLabel('Note for the agent').fill('Signed in');
    await shot('note');
    await page.getByRole('dialog').getByRole('button', { name: 'Hand back' }).click();
    assert.deepEqual(await handedBack(agent), ['Signed in', 'Welcome', 1280]);
    await page.getByRole('button', { name: 'End turn' }).click();
    await page.getByText('Parked').waitFor();
    await shot('parked');
  });
}

longTest('a person signs in on a phone, in Chinese and in the dark', async (t) => {
  const device = { ...PHONE, locale: 'zh-CN', colorScheme: 'dark' };
  const { agent, context, page, canvas, at, shot, showsForm } = await story(t, 'phone', device);
  const fits = async () =>
    assert.ok(
      await page.evaluate(() => [...document.querySelectorAll('html, main')].every((e) => e.scrollWidth <= innerWidth)),
    );
  await page.goto(cli('panel'));
  await page.getByRole('region', { name: '需要你处理' }).locator('img').waitFor();
  await fits();
  await shot('list');
  await page.getByRole('region', { name: '需要你处理' }).getByRole('link').tap();
  await showsForm();
  await fits();
  await shot('watching');
  await page.getByRole('button', { name: '接管' }).tap();
  await hears('width', /^35\d$/);
  await until('a narrow picture', async () => (await canvas.getAttribute('width')) === told.width);
  await fits();

  // A phone's keyboard sends edits, not keys.
  const input = await context.newCDPSession(page);
  const typeInto = async (row, type, text) => {
    await page.touchscreen.tap(...(await at(row)));
    await until('the keyboard', () =>
      page.evaluate((type) => document.activeElement.matches('.typing') && document.activeElement.type === type, type),
    );
    await input.send('Input.insertText', { text });
  };
  await typeInto('name', 'text', '小船x');
  await page.evaluate(() => document.execCommand('delete'));
  await hears('name', '小船');
  await typeInto('password', 'password', 'secret');
  await hears('password', 'secret');

  // A keyboard that the person asked for stays up when the page then reports a control that takes no text.
  // The hidden field stops being a password at that report, which shows that the panel has handled it.
  await page.getByRole('button', { name: '键盘' }).tap();
  await page.keyboard.press('Tab');
  await page.locator('.typing[type=text]').waitFor({ state: 'attached' });
  assert.ok(await page.evaluate(() => document.activeElement.matches('.typing')), 'the keyboard was closed');

  await page.touchscreen.tap(...(await at('quay')));
  await page.getByRole('option', { name: 'South' }).waitFor();
  await shot('select');
  await page.getByRole('option', { name: 'South' }).tap();
  await hears('quay', 'South');

  const touch = (type, point) =>
    input.send('Input.dispatchTouchEvent', { type, touchPoints: point ? [{ x: point[0], y: point[1] }] : [] });
  const swipe = async (from, to) => {
    await Promise.all([touch('touchStart', from), touch('touchMove', [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2])]);
    await touch('touchMove', to);
  };
  await swipe(await at('slider', 8), await at('slider', 320));
  await touch('touchEnd');
  await hears('slider', '100');
  await swipe(await at('box'), await at('box', 200));
  await hears('trail', 'down,move');
  await touch('touchCancel');
  await hears('trail', 'down,move,Escape,up');
  await shot('driving');
  await swipe(await at('file', 330), await at('day', 330));
  await touch('touchEnd');
  await hears('scroll', /^1[45]\d$/);

  await page.setViewportSize({ width: 720, height: 375 });
  await hears('width', /^[7-9]\d\d$/);
  await until('a wide picture', async () => (await canvas.getAttribute('width')) === told.width);
  await fits();
  await shot('landscape');
  await page.getByRole('button', { name: '键盘' }).tap();
  // The keyboard stays, though the slider takes no text.
  for (const key of ['Shift+Tab', 'Home']) await page.keyboard.press(key);
  await hears('slider', '0');
  await page.keyboard.press('ArrowRight');
  await hears('slider', '1');
  await page.keyboard.press('Enter');
  await until('the form', () => told.form);
  assert.deepEqual([told.form.name, told.form.password], ['小船', 'secret']);
  await until('the next page', async () =>
    (await page.getByRole('textbox', { name: '网址' }).inputValue()).endsWith('/in'),
  );

  await page.getByRole('button', { name: '交还' }).tap();
  await page.getByRole('dialog').getByRole('textbox').fill('已登录');
  await page.getByRole('dialog').getByRole('button', { name: '交还' }).tap();
  assert.deepEqual(await handedBack(agent), ['已登录', 'Welcome', 1280]);
});

test('the panel reconnects by itself, and keeps control', async (t) => {
  const { page, at, showsForm } = await story(t, 'tunnel', {});
  const link = new URL(cli('panel', 'tunnel'));
  const port = Number(link.port);
  const sockets = new Set();
  let down = false;
  const tunnel = net.createServer((near) => {
    if (down) return near.destroy();
    const far = net.connect(port, '127.0.0.1');
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  const cut = () => [...sockets].map((socket) => socket.destroy());
  t.after(() => cut() && tunnel.close());
  await once(tunnel.listen(0, '127.0.0.1'), 'listening');
  link.port = tunnel.address().port;

  await page.goto(link.href);
  await page.getByRole('button', { name: 'Take over' }).click();
  await page.getByText('You have control').waitFor();
  await showsForm();
  down = true;
  cut();
  await page.getByText('Reconnecting').waitFor();
  const streaming = page.waitForEvent('websocket').then(async function first(socket) {
    return socket.waitForEvent('framereceived').catch(async () => first(await page.waitForEvent('websocket')));
  });
  down = false;
  await streaming;
  await page.getByText('Reconnecting').waitFor({ state: 'hidden' });
  await page.mouse.click(...(await at('name')));
  await page.keyboard.type('back');
  await hears('name', 'back');
});

test('the card works in another site, with no credential', async (t) => {
  const { page } = await story(t, 'chat', {});
  const { url: panel, token } = JSON.parse(cli('panel', '--json'));
  const record = await (
    await fetch(`${panel}/api/app/agents/chat`, { headers: { authorization: `Bearer ${token}` } })
  ).text();
  await page.route('**/card.json', (route) => route.fulfill({ body: record }));
  await page.goto(`${url}/in`);
  await page.setContent(
    `<wheelhouse-card src="/card.json" href="${panel}/#/s/chat"></wheelhouse-card><script src="${panel}/card.js"></script>`,
  );
  const card = page.getByRole('link');
  await card.getByText('Please sign in').waitFor();
  await page.route('**/card.json', (route) => route.abort(), { times: 1 });
  await card.getByText('Not connected').waitFor();
  await card.getByText('Please sign in').waitFor();
  assert.match(await card.innerText(), /Waiting for you[\s\S]*<img src=x/);
  const opened = page.context().waitForEvent('page');
  await card.click();
  await (await opened).getByText('wheelhouse panel', { exact: true }).waitFor();
});

test('the desktop is one more tab, under the same takeover', { skip: process.platform !== 'linux' }, async (t) => {
  const { agent, page, shot, shows, showsForm } = await story(
    t,
    'desktop',
    { viewport: { width: 1440, height: 900 }, permissions: ['clipboard-read', 'clipboard-write'] },
    ['--computer', 'sandbox'],
  );
  await agent.js(`await agent.human.cancel(); await agent.computer.shell('zenity --entry --text Boat > answer &');
    await agent.computerUse.getApp('zenity'); await agent.human.ask('Name the boat')`);
  await page.goto(cli('panel'));
  await page.getByRole('region', { name: 'Needs you' }).getByRole('link').click();
  // The page opens where the agent was, and keys follow the view that is chosen.
  const showsDesktop = () =>
    shows('the desktop', 20, 20, ([red, green, blue]) => red < 70 && blue > green && green > red);
  await showsDesktop();
  await page.getByRole('button', { name: 'Take over' }).click();
  await page.getByText('You have control').waitFor();
  await page.getByRole('button', { name: HOSTILE, exact: true }).click();
  await showsForm();
  await page.getByText('Desktop', { exact: true }).click();
  await showsDesktop();
  await page.keyboard.type('Tern');
  // What is copied there reaches the person, and is what a paste there gives.
  await page.evaluate(() => navigator.clipboard.writeText('the password'));
  for (const key of ['Control+a', 'Control+c', 'End', 'Control+v']) await page.keyboard.press(key);
  await until('the copy', async () => (await page.evaluate(() => navigator.clipboard.readText())) === 'Tern');
  await page.evaluate(() => navigator.clipboard.writeText('港'.repeat(20_000)));
  await page.keyboard.press('Control+v');
  await shot('driving');
  await page.keyboard.press('Enter');
  await shows('the dialog to close', 640, 400, ([red]) => red < 70);
  await page.getByRole('button', { name: 'Hand back' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Hand back' }).click();
  await handedBack(agent);
  const answer = async () => String(await agent.computer.readFile('answer')).replace(/港+/, (all) => all.length);
  assert.equal(await agent.run(answer), 'TernTern20000\n');
});

test('a person is warned of the scripts and mocks of the agent, until a reload removes them', async (t) => {
  const { agent, page, shot, showsForm } = await story(t, 'warning', { viewport: { width: 1440, height: 900 } });
  await agent.js(`await agent.human.cancel();
    await page.addInitScript('window.planted = true');
    await page.route('**/tell?*', (route) => route.fulfill({ body: 'mock' }));
    await Promise.all([page.waitForResponse('**/tell?*'), page.reload()]);
    await agent.human.ask('Please sign in')`);
  await page.goto(cli('panel'));
  await page.getByRole('region', { name: 'Needs you' }).getByRole('link').click();
  await showsForm();
  await page.getByRole('button', { name: 'Take over' }).click();
  const warning = page.getByRole('alert').filter({ hasText: /answered some .* ran scripts/ });
  await warning.waitFor();
  await shot('warned');
  await warning.getByRole('button', { name: 'Reload without them' }).click();
  await page.getByRole('button', { name: 'Reload without them' }).waitFor({ state: 'detached' });
  await page.getByRole('button', { name: 'Hand back' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Hand back' }).click();
  await handedBack(agent);
  assert.equal(await agent.run((page) => page.evaluate('"planted" in window')), false);
});
