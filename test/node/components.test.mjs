// A real library of web components, Shoelace, used by role, label and text as a model would.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { connect } from './connect.mjs';

const COMPONENTS =
  'button checkbox dialog dropdown input menu menu-item option radio radio-group select switch tab tab-group tab-panel textarea';

const PAGE = `<!doctype html><title>Booking</title><link rel="stylesheet" href="/bundle.css"><script type="module" src="/bundle.js"></script>
<form>
  <sl-input name="boat" label="Boat" clearable></sl-input>
  <sl-input name="skipper"><b slot="label">Skipper</b></sl-input>
  <sl-textarea name="notes" label="Notes" rows="1"></sl-textarea>
  <sl-checkbox name="power" value="yes">Shore power</sl-checkbox>
  <sl-checkbox name="water" value="yes" checked indeterminate>Water</sl-checkbox>
  <sl-switch name="night" value="yes">Overnight</sl-switch>
  <sl-radio-group name="side" label="Side"><sl-radio value="port">Port</sl-radio><sl-radio value="starboard">Starboard</sl-radio></sl-radio-group>
  <sl-select name="quay" label="Quay"><sl-option value="north">North</sl-option><sl-option value="south">South</sl-option></sl-select>
</form>
<sl-button id="save">Save</sl-button> <sl-button id="help" href="#help">Help</sl-button> <sl-button disabled>Pay</sl-button>
<sl-button id="star"><svg slot="prefix" role="img" aria-label="Star" width="16" height="16"><circle cx="8" cy="8" r="8"/></svg></sl-button>
<sl-dropdown><sl-button slot="trigger" caret>More</sl-button><sl-menu><sl-menu-item id="print">Print</sl-menu-item></sl-menu></sl-dropdown>
<sl-tab-group><sl-tab slot="nav" panel="a">Today</sl-tab><sl-tab slot="nav" panel="b">Tomorrow</sl-tab>
  <sl-tab-panel name="a">Calm</sl-tab-panel><sl-tab-panel name="b"><sl-button onclick="document.querySelector('sl-dialog').show()">Warn</sl-button></sl-tab-panel></sl-tab-group>
<sl-dialog label="Gale"><sl-button id="agree" slot="footer">Agree</sl-button></sl-dialog>
<script>window.clicked = []; addEventListener('click', (event) => event.target.id && clicked.push(event.target.id))</script>`;

const files = { '/': PAGE };
const TYPES = { js: 'text/javascript', css: 'text/css' };
const server = createServer(({ url }, response) => {
  response.setHeader('content-type', `${TYPES[url.split('.').pop()] ?? 'text/html'}; charset=utf-8`);
  response.end(files[url] ?? '');
});
let ours;

before(async () => {
  const paths = [...COMPONENTS.split(' ').map((name) => `components/${name}/${name}.js`), 'themes/light.css'];
  const { outputFiles } = await build({
    stdin: {
      contents: paths.map((path) => `import '@shoelace-style/shoelace/dist/${path}';`).join('\n'),
      resolveDir: fileURLToPath(new URL('.', import.meta.url)),
    },
    bundle: true,
    write: false,
    outfile: '/bundle.js',
  });
  for (const { path, text } of outputFiles) files[path] = text;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  ours = await connect();
  await ours.js(`await page.goto('http://127.0.0.1:${server.address().port}/')`);
});

after(async () => {
  await ours?.client.close();
  server.close();
});

test('a form is filled in by its labels', async () => {
  const sent = await ours.run(async (page) => {
    page.setDefaultTimeout(15_000);
    await page.getByLabel('Boat').fill('Tern');
    await page.getByLabel('Skipper').fill('Ada');
    await page.getByRole('textbox', { name: 'Notes' }).fill('Late');
    await page.getByLabel('Shore power').check();
    await page.getByRole('checkbox', { name: 'Water' }).uncheck();
    await page.getByRole('switch', { name: 'Overnight' }).check();
    await page.getByRole('radio', { name: 'Starboard' }).check();
    await page.getByRole('combobox', { name: 'Quay' }).click();
    await page.getByRole('option', { name: 'South' }).click();
    return page.evaluate(() => Object.fromEntries(new FormData(document.forms[0])));
  });
  assert.deepEqual(sent, {
    boat: 'Tern',
    skipper: 'Ada',
    notes: 'Late',
    power: 'yes',
    night: 'yes',
    side: 'starboard',
    quay: 'south',
  });
});

test('a component stands for the control inside it', async () => {
  const seen = await ours.run(async (page) => {
    const boat = page.locator('sl-input[name=boat]');
    await boat.fill('Skua');
    await page.getByText('Water').check();
    return [
      await boat.inputValue(),
      await page.getByText('Water').isChecked(),
      await page.getByText('Pay').isDisabled(),
    ];
  });
  assert.deepEqual(seen, ['Skua', true, true]);
});

test('buttons, links, menus, tabs and dialogs take clicks on their slotted content', async () => {
  const clicked = await ours.run(async (page) => {
    page.setDefaultTimeout(15_000);
    const steps = {
      Save: 'button',
      Help: 'link',
      Star: 'button',
      More: 'button',
      Print: 'menuitem',
      Tomorrow: 'tab',
      Warn: 'button',
      Agree: 'button',
    };
    for (const [name, role] of Object.entries(steps)) await page.getByRole(role, { name }).click();
    return page.evaluate('clicked.filter((id) => !id.startsWith("sl-"))');
  });
  assert.deepEqual(clicked, ['save', 'help', 'star', 'print', 'agree']);
});
