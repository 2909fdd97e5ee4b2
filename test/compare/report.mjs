// Formats the measurements as Markdown tables. `medians` maps a row's name to each driver's figure.

// Each column shows the best figure of its drivers.
const columns = {
  wheelhouse: ['wheelhouse'],
  'Playwright MCP': ['playwright-mcp', 'playwright-mcp-tuned'],
  'Chrome DevTools MCP': ['chrome-devtools-mcp'],
  'agent-browser': ['agent-browser-mcp'],
};

// The README's rows, and the measurement behind each.
const readmeRows = {
  'Tool list (bytes)': 'tool list (bytes)',
  'First look at a shop with 200 cards (tokens)': 'first look at shop (tokens)',
  'From start to the first snapshot (ms)': 'spawn to first snapshot (ms)',
  'Click (ms)': 'click (ms)',
  'Fill and send a form of five fields (ms)': 'form task (ms)',
  'Memory without Chromium (MiB, PSS)': 'server PSS after small pages (MiB)',
};

function format(cell) {
  if (typeof cell === 'string') return cell;
  if (!Number.isFinite(cell)) return '';
  return cell.toLocaleString('en-US', { maximumFractionDigits: cell < 10 ? 1 : 0 });
}

/** Each row is its name and then a cell for each heading. */
export function table(headings, rows) {
  const line = (cells) => `| ${cells.map(format).join(' | ')} |`;
  return [line(['', ...headings]), `|---|${'--:|'.repeat(headings.length)}`, ...rows.map(line)].join('\n');
}

export function fullTable(medians, drivers) {
  const rows = Object.entries(medians).map(([row, figures]) => [row, ...drivers.map((name) => figures[name])]);
  return table(drivers, rows);
}

export function readmeTable(medians) {
  const best = (row, drivers) => Math.min(...drivers.flatMap((name) => medians[row]?.[name] ?? []));
  const rows = Object.entries(readmeRows).map(([title, row]) => [
    title,
    ...Object.values(columns).map((drivers) => best(row, drivers)),
  ]);
  return table(Object.keys(columns), rows);
}
