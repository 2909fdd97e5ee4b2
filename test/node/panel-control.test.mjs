// A real browser plays a person who has control, with pages and networks that get in their way.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from './connect.mjs';
import { cli, hears, PHONE, serveSite, story, told, until } from './person.mjs';
import { longTest } from './short.mjs';

// Each control is a row of its own, 50 pixels high.
const ROWS =
  '<style>body { margin: 0 } body > :not(style, script, datalist) { display: block; box-sizing: border-box; width: 300px; height: 50px }</style>';
const CLIPBOARD = `${ROWS}<input id=first maxlength=1 inputmode=numeric>
<button onclick="navigator.clipboard.writeText('from writeText').then(() => tell('copied', 1))">Copy</button>
<button onclick="field.select(); document.execCommand('copy')">Copy</button><input id=field value="from the field" oninput="tell('field', value)">
<script>first.onpaste = (event) => { event.preventDefault(); tell('paste', event.clipboardData.getData('text')) }</script>`;
const CHALLENGE = { 'www-authenticate': 'Basic realm="harbour"' };
let loginAttempts = 0;
const url = await serveSite({
  '/clipboard': CLIPBOARD,
  '/asks': `${ROWS}<button onclick="tell('answer', confirm('Sure?'))">Ask</button><button onclick="for (;;) alert('Again')">Nag</button>`,
  '/forms': `${ROWS}<input id=day type=date min=2031-05-01 max=2031-05-09><button onclick="setTimeout(() => { day.focus(); day.showPicker() }, 150)">Later</button>
    <input list=ports oninput="tell('port', value)"><datalist id=ports><option>Oslo<option>Riga</datalist>
    <input type=file accept=".pdf" oninput="tell('file', files[0].name)"><a href=/asks target=_blank>Popup</a>`,
  '/wide': `<script>onscroll = () => tell('scrollX', scrollX); onload = () => requestAnimationFrame(() => tell('loaded', top.location.pathname))</script><div style="width: 1100px; height: 300px">Wide</div>`,
  '/framed': '<body style="margin: 0"><iframe src=/wide style="width: 340px; height: 300px"></iframe>',
  '/never': () => {},
  '/slow-login': (_, response) => void (loginAttempts++ || response.writeHead(401, CHALLENGE).end('Who is there?')),
  '/basic': (request, response) => {
    if (request.headers.authorization === `Basic ${btoa('ada:right')}`) response.end('<title>Inside</title>');
    else response.writeHead(401, CHALLENGE).end('Who is there?');
  },
});
const DESK = { viewport: { width: 1440, height: 900 } };

async function driving(t, session, path, device = DESK) {
  const parts = await story(t, session, url + path, device);
  await parts.page.goto(cli('panel', session));
  await parts.takeOver();
  const row = (number, x = 20) => parts.point(x, number * 50 + 25);
  const click = async (number, x) => parts.page.mouse.click(...(await row(number, x)));
  async function open(address) {
    await parts.page.getByRole('textbox', { name: /^(Address|网址)$/ }).fill(address);
    await parts.page.keyboard.press('Enter');
  }
  return { ...parts, row, click, open };
}

const clipboardIs = (page, text) =>
  until(`a copy of ${text}`, async () => (await page.evaluate(() => navigator.clipboard.readText())) === text);

test('the clipboard works in both directions, with real paste events', async (t) => {
  const { page, click, button } = await driving(t, 'keys', '/clipboard', {
    ...DESK,
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  await page.evaluate(() => navigator.clipboard.writeText('481516'));
  await click(0);
  await page.keyboard.press('Control+v');
  await hears('paste', '481516');
  await click(1);
  await hears('copied', '1');
  await clipboardIs(page, 'from writeText');
  await click(2);
  await clipboardIs(page, 'from the field');
  await page.keyboard.press('Control+x');
  await hears('field', '');
  await page.keyboard.press('Control+v');
  await hears('field', 'from the field');

  // A browser that refuses the panel's own write gets a button.
  await page.evaluate(() => {
    navigator.clipboard.writeText = () => Promise.reject(new Error('refused'));
  });
  await click(1);
  // The cut may arrive only now, and is then offered first.
  await until('the last copy', async () => {
    await button('Copy to this device').click();
    return (await page.evaluate(() => navigator.clipboard.readText())) === 'from writeText';
  });
});

longTest('a phone can copy, paste, scroll sideways and read where it is', async (t) => {
  const session = 'a-session-with-a-long-name';
  const { context, page, canvas, row, open, button, shot } = await driving(t, session, '/clipboard', {
    ...PHONE,
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  await until('a narrow picture', async () => Number(await canvas.getAttribute('width')) < 400);
  const input = await context.newCDPSession(page);
  await page.touchscreen.tap(...(await row(0)));
  await page.locator('.typing[inputmode=numeric]:focus').waitFor({ state: 'attached' });
  await input.send('Input.insertText', { text: '481516' }); // as the keyboard's suggestion of a code does
  await hears('paste', '481516');
  await input.send('Input.insertText', { text: 'K7Q-2XF' });
  await hears('paste', 'K7Q-2XF');

  await page.touchscreen.tap(...(await row(3)));
  await page.locator('.typing[inputmode=""]').waitFor({ state: 'attached' });
  await button('Clipboard').tap();
  await shot('clipboard');
  await button('Select all').tap();
  await button('Copy').tap();
  await clipboardIs(page, 'from the field');
  await button('Clipboard').tap();
  await page.getByLabel('Paste here').fill('by touch');
  await button('Paste').tap();
  await hears('field', 'by touch');

  const isWhole = (element) => element.scrollWidth <= element.clientWidth;
  assert.ok(await page.getByRole('heading', { name: session }).evaluate(isWhole));
  assert.ok(await page.getByText(new URL(url).host, { exact: true }).first().evaluate(isWhole));
  for (const control of await page.locator('button:visible').all())
    assert.ok((await control.boundingBox()).height >= 44);

  for (const path of ['/wide', '/framed']) {
    delete told.scrollX;
    await open(url + path);
    await hears('loaded', path);
    await button('Reload').waitFor();
    const [x, y] = await row(1, 300);
    const touch = (type, x) => input.send('Input.dispatchTouchEvent', { type, touchPoints: x ? [{ x, y }] : [] });
    await Promise.all([
      touch('touchStart', x),
      touch('touchMove', x - 100),
      touch('touchMove', x - 200),
      touch('touchEnd'),
    ]);
    await hears('scrollX', /^(19|20)\d/);
  }
  await shot('driving');
});

longTest('no dialog and no slow address takes the panel away', async (t) => {
  const { page, click, open, button, handBack, takeOver, shot } = await driving(t, 'dialogs', '/asks');
  await click(0);
  await page.route('**/managed-browser/action', (route) => route.abort(), { times: 1 });
  await button('OK').click();
  await page.getByRole('dialog').getByText('Not connected').waitFor();
  await shot('failed-answer');
  await button('OK').click();
  await hears('answer', 'true');

  await open(`${url}/never`);
  await button('Stop').click();
  await button('Reload').waitFor();
  assert.doesNotMatch(await page.locator('body').innerText(), /timeout/);

  // A dialog that has closed stays in the document until its close event, so only the open one is searched.
  const field = (label) => page.getByRole('dialog').getByLabel(label, { exact: true });
  await open(`${url}/basic`);
  for (const password of ['wrong', 'right']) {
    await until('an empty sheet', async () => (await field('Name').inputValue()) === '');
    await field('Name').fill('ada');
    await field('Password').fill(password);
    await shot('login');
    await page.keyboard.press('Enter');
  }
  await button('Inside').waitFor();
  assert.doesNotMatch(cli('trace', 'dialogs', '--json'), /right|basic/);

  await open(`${url}/slow-login`);
  await field('Name').fill('ada');
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await button('Stop').click();

  await open(`${url}/asks`);
  await until('the page', async () => (await page.locator('.tab.active').innerText()).includes('/asks'));
  await button('Reload').waitFor();
  await click(1);
  await button('OK').click();
  await page.getByRole('dialog').getByText('Again').waitFor();
  await button('Close session').click();
  await page.locator('dialog:modal').getByRole('button', { name: 'Cancel' }).click();
  await handBack();
  await takeOver();
  await page.getByRole('button', { name: /^Close tab/ }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
});

longTest("the browser's own pickers work, and the agent hears nothing stale of them", async (t) => {
  const { agent, page, click, button, handBack, shot } = await driving(t, 'forms', '/forms');
  await click(1);
  const field = page.getByRole('dialog').locator('input');
  assert.deepEqual([await field.getAttribute('min'), await field.getAttribute('max')], ['2031-05-01', '2031-05-09']);
  await button('Cancel').click();

  await click(2);
  await page.keyboard.type('r');
  await button('Riga').waitFor();
  await button('Oslo').waitFor({ state: 'detached' });
  await shot('suggestions');
  await button('Riga').click();
  await hears('port', 'Riga');

  await click(3);
  await page.locator('dialog input[accept=".pdf"]').waitFor();
  await field.setInputFiles({ name: 'big.pdf', mimeType: 'application/pdf', buffer: Buffer.alloc(26 << 20) });
  await page.getByRole('dialog').getByText('over 25 MiB').waitFor();
  await shot('file');
  const sending = page.getByRole('progressbar');
  await page.route('**/managed-browser/action', (route) => sending.waitFor().then(() => route.continue()), {
    times: 1,
  });
  await field.setInputFiles({ name: 'small.pdf', mimeType: 'application/pdf', buffer: Buffer.from('%PDF') });
  await hears('file', 'small.pdf');
  await page.getByRole('dialog').waitFor({ state: 'detached' });

  await click(4);
  await page.locator('.tab').nth(1).waitFor();
  await handBack();
  const heard = JSON.stringify(await agent.js('await agent.human.wait(); page.url()'));
  assert.match(heard, /\/asks/);
  assert.doesNotMatch(heard, /asked for a file|not selected/);
});

longTest('the Chinese panel says in Chinese why a page did not load', async (t) => {
  const { page, open } = await driving(t, 'chinese', '/asks', { ...DESK, locale: 'zh-CN' });
  await open('http://127.0.0.1:2/');
  await page.locator('.cover').getByText('该网站拒绝了连接。').waitFor();
  assert.doesNotMatch(await page.locator('body').innerText(), /could not open/);
});

test('the panel says truly who has control, and who else is wanted', async (t) => {
  const { context, page, button, takeOver, shot } = await story(t, 'first', `${url}/asks`, {
    ...DESK,
    permissions: ['notifications'],
  });
  await page.clock.install();
  await page.addInitScript(() => {
    window.Notification = class {
      static permission = 'granted';
      constructor(title, { body }) {
        window.notified = `${title}: ${body}`;
      }
    };
  });
  await page.goto(cli('panel', 'first'));
  await takeOver();

  const other = await connect(['--session', 'second']);
  t.after(() => other.client.close());
  await other.js(`await agent.human.ask('Please pay')`);
  await page.locator('.attention').getByText('Please pay').waitFor();
  assert.match(await page.title(), /^\(1\) first/);
  assert.match(await page.evaluate('notified'), /^second.*Please pay$/);
  await shot('wanted');
  cli('end', '--close', 'second');

  // A tab that is opened from the driver's only watches.
  const [watcher] = await Promise.all([context.waitForEvent('page'), page.evaluate(() => void open(location.href))]);
  await watcher
    .locator('.banner')
    .getByText(/A person has control · Chrome, \w+/)
    .waitFor();
  assert.equal(await watcher.getByRole('button', { name: /Take over|Hand back/ }).count(), 0);
  await watcher.getByRole('button', { name: 'Close session' }).click();
  await watcher.getByRole('dialog').getByText('Somebody else has control').waitFor();
  await watcher.close();

  // Control lasts on the list of sessions.
  await page.getByRole('link', { name: 'All sessions' }).click();
  await page.locator('.attention').getByText('first · You have control').waitFor();
  await Promise.all([
    page.waitForResponse((response) => response.url().endsWith('/renew') && response.ok()),
    page.clock.fastForward(9000),
  ]);
  await shot('list');

  // Signing out warns, gives control up, and ends the login on the server.
  const cookie = (await context.cookies()).map(({ name, value }) => `${name}=${value}`).join('; ');
  const list = `${new URL(page.url()).origin}/in/${await page.evaluate('localStorage.key')}/api/app/agents`;
  assert.equal((await fetch(list, { headers: { cookie } })).status, 200);
  await button('Sign out').click();
  await page.getByRole('dialog').getByText('You have control.').waitFor();
  await button('Sign out').click();
  await page.getByText('Sign in from your terminal').waitFor();
  assert.equal((await fetch(list, { headers: { cookie } })).status, 401);
  assert.equal(JSON.parse(cli('status', '--json')).sessions.find(({ id }) => id === 'first').mode, 'pausing');
});

longTest('signing out in another tab warns, and gives up control', async (t) => {
  const { context, page, takeOver } = await story(t, 'two-tabs', `${url}/asks`, DESK);
  await page.goto(cli('panel', 'two-tabs'));
  await takeOver();
  const other = await context.newPage();
  await other.goto(new URL(page.url()).origin);
  await other.getByRole('button', { name: 'Sign out' }).click();
  await other.getByRole('dialog').getByText('two-tabs').waitFor();
  await other.getByRole('dialog').getByRole('button', { name: 'Sign out' }).click();
  await other.getByText('Sign in from your terminal').waitFor();
  await until('the release', () => cli('trace', 'two-tabs', '--json').includes('"lapse"'));
});

longTest('a takeover whose reply was lost can be repeated', async (t) => {
  const { page, button, takeOver } = await story(t, 'lost-reply', `${url}/asks`, DESK);
  await page.goto(cli('panel', 'lost-reply'));
  await page.route('**/computer/take*', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button('Take over').click();
  await page.locator('.banner').getByText('A person has control').waitFor();
  await page.locator('button.primary[aria-busy=false]').waitFor();
  await takeOver();
});

longTest('in an outage the panel stops saying that the person has control', async (t) => {
  const { page, takeOver, shot } = await story(t, 'outage', `${url}/asks`, DESK);
  await page.clock.install();
  const streams = [];
  let isDown = false;
  await page.routeWebSocket(/stream/, (stream) =>
    isDown ? stream.close() : streams.push(stream) && stream.connectToServer(),
  );
  await page.goto(cli('panel', 'outage'));
  await takeOver();
  isDown = true;
  await page.route('**/api/**', (route) => route.abort());
  for (const stream of streams) await stream.close();
  await page.locator('.pill').getByText('Not connected').waitFor();
  await shot('disconnected');
  await page.clock.fastForward(31_000);
  await page.getByText('Your control has lapsed').waitFor();
  assert.equal(await page.getByRole('button', { name: 'Hand back' }).count(), 0);
});
