// Counts the tokens of each tool's first look at real applications. docs/performance.md describes the arguments.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { allowHosts, countTokens, makeScratch, removeScratch } from './env.mjs';
import { table } from './report.mjs';

// The peers do not wait for an application to finish drawing, so every tool gets this long.
const drawingTimeMs = 2500;

const defaultLook = (driver) => (driver.look ?? driver.snapshot)();

// page.look() leaves out what it showed on an earlier screen, so it has a column and a session of its own.
const columns = [
  { title: 'wheelhouse `look()`', name: 'wheelhouse', read: (driver) => driver.lookForWhatIsNew() },
  { title: 'wheelhouse `snapshot()`', name: 'wheelhouse', read: defaultLook },
  { title: 'Playwright MCP', name: 'playwright-mcp', read: defaultLook },
  { title: 'Chrome DevTools MCP', name: 'chrome-devtools-mcp', read: defaultLook },
  { title: 'agent-browser', name: 'agent-browser-mcp', read: defaultLook },
];

/** Each source is a URL, or the path of a JSON file that lists screens. */
function readScreens(sources) {
  return sources.flatMap((source) => {
    if (/^https?:\/\//.test(source)) return { url: source };
    if (!fs.existsSync(source)) throw new Error(`${source} is neither a URL that starts with http, nor a file`);
    return JSON.parse(fs.readFileSync(source, 'utf8'));
  });
}

/** Returns the tokens of one look, and which of the texts that the screen needs are not in it. */
async function readScreen(driver, read, { url, script, needs = [] }) {
  await driver.goto(url);
  await sleep(drawingTimeMs);
  if (script) {
    // The script runs after the evaluation has returned, since it may leave the page.
    await driver.evalTrivial(`setTimeout(() => { ${script} }, 100)`);
    await sleep(drawingTimeMs);
  }
  const text = await read(driver);
  return { tokens: countTokens(text), lacks: needs.filter((needed) => !text.includes(needed)) };
}

/** Reads the screens in order, in one new session. A screen that fails has an `error` and no tokens. */
async function readAll({ name, read }, screens) {
  const dir = makeScratch();
  const driver = (await import(`./drivers/${name}.mjs`)).default(dir);
  const looks = [];
  try {
    await driver.start();
    for (const screen of screens) looks.push(await readScreen(driver, read, screen).catch((error) => ({ error })));
  } finally {
    await driver.stop();
    removeScratch(dir);
  }
  return looks;
}

/** Prints the table for the named drivers, and returns whether every screen was read. */
export async function compareApplications(sources, drivers) {
  const screens = readScreens(sources);
  allowHosts(screens.map(({ url }) => new URL(url).hostname));
  const chosen = columns.filter(({ name }) => drivers.includes(name));
  const rows = screens.map(({ name, url }) => [name ?? url]);
  const totals = ['Total'];
  const notes = [];
  let allRead = true;
  for (const column of chosen) {
    console.error(`reading with ${column.title}`);
    const looks = await readAll(column, screens);
    for (const [i, { tokens, lacks, error }] of looks.entries()) {
      rows[i].push(tokens);
      if (error) notes.push(`- FAILED ${column.title}, ${rows[i][0]}: ${error.message.split('\n')[0]}`);
      if (lacks?.length) notes.push(`- ${column.title}, ${rows[i][0]}: the look lacks ${lacks.join(', ')}`);
    }
    // A column with a failed screen has no total.
    totals.push(looks.reduce((sum, { tokens }) => sum + tokens, 0));
    allRead &&= looks.every(({ error }) => !error);
  }
  const headings = chosen.map(({ title }) => title);
  console.log([table(headings, [...rows, totals]), '', ...notes].join('\n'));
  return allRead;
}
