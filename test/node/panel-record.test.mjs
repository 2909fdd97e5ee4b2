// A real browser plays a person who reads a session's record, and gets its files.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { connect } from './connect.mjs';
import { cli, PHONE, person, serveSite, story, until } from './person.mjs';
import { longTest } from './short.mjs';

const NOBODY = 65534;
const HOSTILE = '<img src=x onerror=alert(1)>';
const attachment = (name, body) => (_, response) =>
  response.setHeader('content-disposition', `attachment; filename="${name}"`).end(body);
const url = await serveSite({
  '/': `<title>Harbour</title><h1>Harbour</h1><button onclick="document.body.style.background = 'teal'">${HOSTILE.replace('<', '&lt;')}</button>`,
  '/files': `<style>body { margin: 0 } a { display: block; height: 50px }</style>
    <a href=/fees>Fees</a><a href=/private>Private</a><a href=/huge>Huge</a>`,
  '/fees': attachment('fees.html', '<script>alert(1)</script>'),
  '/pdf':
    '<body style="margin: 0"><a href=/tariff.pdf style="display: block; height: 50px">Tariff</a><a href=/fees>Fees</a>',
  '/tariff.pdf': (_, response) => response.setHeader('content-type', 'application/pdf').end('%PDF-1.4'),
  '/private': attachment('private.csv', 'secret'),
  '/huge': attachment('huge.bin', Buffer.alloc(30 << 20)),
});

async function saved(page, control) {
  const [download] = await Promise.all([page.waitForEvent('download'), control.click()]);
  return [download.suggestedFilename(), await text(await download.createReadStream())];
}

/** Has the binary run as nobody until the test ends, if the tests run as root. The managed policy refuses root. */
function runUnprivileged(t) {
  if (process.getuid?.() !== 0) return;
  const { BINARY } = process.env;
  const folder = fs.mkdtempSync('/tmp/wh');
  fs.chownSync(folder, NOBODY, NOBODY);
  process.env.BINARY = `${folder}/as-nobody`;
  const script = `#!/bin/sh
    cd ${folder} && export HOME=${folder} TMPDIR=${folder} WHEELHOUSE_HOME=${folder}/home
    exec setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups '${BINARY}' "$@"`;
  fs.writeFileSync(process.env.BINARY, script, { mode: 0o755 });
  t.after(() => {
    cli('stop');
    process.env.BINARY = BINARY;
    fs.rmSync(folder, { recursive: true, maxRetries: 5 });
  });
}

test('the timeline follows a session, opens its calls, and outlasts it', async (t) => {
  const agent = await connect(['--session', 'job']);
  t.after(() => agent.client.close());
  const call = (code, title) => agent.client.callTool({ name: 'js', arguments: { code, title } });
  const { page, button, shot } = await person(t, 'timeline', { viewport: { width: 1440, height: 900 } });
  await call(`await page.goto('${url}')`, 'Open the harbour');
  await page.goto(cli('panel', 'job'));
  const rows = page.locator('.steps > li');
  await rows.getByText('Open the harbour').waitFor();

  await call(`await page.getByText('Checkout').click({ timeout: 100 })`, 'Try the checkout');
  cli('js', '--session', 'job', `await page.getByText('${HOSTILE}').click(); 6 * 7`);
  // A call with no title is named by its code, and a failure has its cause.
  await rows.first().getByText(`await page.getByText('${HOSTILE}')`).click();
  for (const fact of ['=> 42', `page.getByText('${HOSTILE}').click()`, `${url}/`])
    await rows.first().getByText(fact, { exact: true }).waitFor();
  await rows
    .nth(1)
    .getByText(/could not click getByText\('Checkout'\)/)
    .waitFor();
  await rows.first().getByAltText('The page after this call').waitFor();
  await shot('open');

  await rows.first().getByAltText('The page after this call').click();
  const viewer = page.getByRole('dialog');
  await viewer.getByText(/6 \* 7/).waitFor();
  await until('the picture', () => viewer.locator('img').evaluate((image) => image.naturalWidth === 1280));
  await shot('pictures');
  await viewer.getByRole('button', { name: 'Earlier picture' }).click();
  await viewer.getByText(/Try the checkout|Open the harbour/).waitFor();
  await page.keyboard.press('ArrowRight');
  await viewer.getByText(/6 \* 7/).waitFor();
  await button('Done').click();

  const lists = (...wanted) =>
    until(
      `the rows ${wanted}`,
      async () => String(await rows.locator('.summary p:first-child').allTextContents()) === String(wanted),
    );
  await button('Failures').click();
  await lists('Try the checkout');
  await button('Failures').click();
  await page.getByRole('searchbox').fill('PAGE.GOTO');
  await lists('Open the harbour');
  await page.getByRole('searchbox').fill('');

  await button('Export').click();
  await page.getByLabel('Playwright test').check();
  await shot('export');
  const [name, source] = await saved(page, button('Save'));
  assert.equal(name, 'job.spec.js');
  assert.match(source, /@playwright\/test[\s\S]*page\.goto/);

  // Neither a close nor the reuse of its name erases anything.
  cli('end', '--close', 'job');
  await page.locator('.banner').getByText('The user closed it.').waitFor();
  await shot('closed');
  for (let i = 0; i < 55; i++) await call(`${i}`, `Count ${i}`);
  await rows.getByText('Count 54').waitFor();
  await page.reload();
  await button('Show older').click();
  await rows.getByText('Open the harbour').waitFor();
  await rows.getByText('The user closed it.').waitFor();
  cli('end', '--close', 'job');

  const phone = await person(t, 'timeline-phone', { ...PHONE, locale: 'zh-CN' });
  await phone.page.goto(cli('panel', 'job'));
  await phone.page.locator('.banner').getByText('已被手动关闭。').waitFor();
  await phone.page.getByRole('searchbox').fill('checkout');
  await phone.page.getByText('Try the checkout').tap();
  await phone.page.getByRole('heading', { name: '错误' }).waitFor();
  assert.ok(await phone.page.evaluate(() => document.querySelector('main').scrollWidth <= innerWidth));
  await phone.shot('open');

  await page.goto(`${new URL(page.url()).origin}/#/s/nobody`);
  await page.getByText('There is no session of this name').waitFor();
});

longTest('a person saves downloads, keeps one from the agent, and is told which a close deletes', async (t) => {
  runUnprivileged(t);
  const flags = ['--policy', 'managed', '--allow', url.slice('http://'.length)];
  const { agent, page, point, button, takeOver, shot } = await story(
    t,
    'files',
    `${url}/files`,
    { viewport: { width: 1440, height: 900 } },
    flags,
  );
  await page.goto(cli('panel', 'files'));
  await takeOver();
  const strip = page.getByRole('list', { name: 'Downloads' });
  for (const [row, shown] of ['fees.html', 'private.csv', 'over the size limit'].entries()) {
    await page.mouse.click(...(await point(20, row * 50 + 10)));
    await strip.getByText(shown).waitFor();
  }
  await shot('downloads');
  assert.deepEqual(await saved(page, strip.getByRole('link', { name: 'fees.html' })), [
    'fees.html',
    '<script>alert(1)</script>',
  ]);

  // What was downloaded before a lapse can still be kept from the agent.
  await page.route('**/computer/renew', (route) =>
    route.continue({ url: route.request().url().replace('renew', 'release') }),
  );
  await page.locator('.pill.you').waitFor({ state: 'detached' });
  await page.unrouteAll();
  await takeOver();

  await button('Hand back').click();
  await page.getByLabel('Note for the agent').fill('Here are the fees');
  await page.getByLabel('private.csv').uncheck();
  await shot('hand-back');
  await page.getByRole('dialog').getByRole('button', { name: 'Hand back' }).click();
  let heard = '';
  await until('the download', async () => {
    const code = `await agent.human.wait(); require('node:fs').readdirSync(nodeRepl.homeDir).join()`;
    heard += JSON.stringify(await agent.js(code));
    return /saved to [^ ]*fees\.html/.test(heard);
  });
  assert.doesNotMatch(heard + cli('trace', 'files'), /private\.csv|huge/);

  await page.locator('.steps').getByText('Here are the fees').first().waitFor();
  const files = page.locator('.file-section');
  assert.deepEqual(await saved(page, files.getByRole('link', { name: 'private.csv' })), ['private.csv', 'secret']);
  await button('Close session').click();
  await page.getByRole('dialog').getByText('These downloads are deleted').waitFor();
  await shot('close');
  assert.equal((await saved(page, page.getByRole('dialog').getByRole('link', { name: 'fees.html' })))[0], 'fees.html');
  await page.getByRole('dialog').getByRole('button', { name: 'Close session' }).click();
  await files.waitFor({ state: 'hidden' });
});

longTest('every closed session can be found', async (t) => {
  for (let i = 0; i < 32; i++) cli('js', '--session', `old-${i}`, '--temporary', '1');
  const { page, button, shot } = await person(t, 'closed', { viewport: { width: 1440, height: 900 } });
  await page.goto(cli('panel'));
  const closed = page.getByRole('region', { name: 'Closed' });
  await button('Show more').click();
  await closed.getByText('old-0', { exact: true }).waitFor();
  await closed.getByRole('searchbox').fill('OLD-3');
  await until('the search', async () => (await closed.getByRole('link').count()) === 3);
  await shot('search');
});

longTest("a person gets a PDF and the agent's download, and is told that the runner was killed", async (t) => {
  const { agent, page, point, takeOver } = await story(t, 'killed', `${url}/pdf`);
  await agent.js(`await agent.human.cancel();
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Fees').click()]);
    await download.path()`);
  await page.goto(cli('panel', 'killed'));
  await takeOver();
  const file = (name) => page.locator('.file-section').getByRole('link', { name });
  assert.equal((await saved(page, file('fees.html')))[0], 'fees.html');
  await page.mouse.click(...(await point(20, 10)));
  assert.deepEqual(await saved(page, file('tariff.pdf')), ['tariff.pdf', '%PDF-1.4']);

  cli('js', '--session', 'bystander', '1');
  await until('its record', () => cli('trace', 'bystander').includes('=> 1'));
  process.kill(JSON.parse(cli('status', '--json')).runner.pid, 'SIGKILL');
  await until('the end of the runner', () => !JSON.parse(cli('status', '--json')).runner);
  await page.goto(cli('panel', 'bystander'));
  await page
    .locator('.banner')
    .getByText(/This session has closed\. .*runner/)
    .waitFor();
});
