// Gives `wheelhouse profile import` the cookies of each site that the user allows in the popup.

const ANSWER_TIMEOUT_MS = 120_000;

/** The function that takes the user's answer, for each site that has none yet. */
const waiting = new Map<string, (isAllowed: boolean) => void>();

export const askedSites = (): string[] => [...waiting.keys()];

export function answerSite(site: string, isAllowed: boolean): void {
  waiting.get(site)?.(isAllowed);
}

export function refuseAllSites(): void {
  for (const site of askedSites()) answerSite(site, false);
}

function ask(site: string, changed: () => void): Promise<boolean> {
  answerSite(site, false);
  return new Promise((resolve) => {
    const timer = setTimeout(() => answerSite(site, false), ANSWER_TIMEOUT_MS);
    waiting.set(site, (isAllowed) => {
      clearTimeout(timer);
      waiting.delete(site);
      changed();
      resolve(isAllowed);
    });
    changed();
  });
}

const isWithin = (host: string, domain: string): boolean => host === domain || host.endsWith(`.${domain}`);

/** A site has its subdomains, and the cookies of a domain above it that are sent to it. */
function belongsTo(site: string, { domain, hostOnly }: chrome.cookies.Cookie): boolean {
  const host = domain.replace(/^\./, '');
  return isWithin(host, site) || (!hostOnly && isWithin(site, host));
}

/** `changed` is called when askedSites() has changed. */
export async function allowedLogins(asked: string[], changed: () => void): Promise<object> {
  const unique = [...new Set(asked)];
  const answers = await Promise.all(unique.map((site) => ask(site, changed)));
  const sites = unique.filter((_, i) => answers[i]);
  const cookies = await chrome.cookies.getAll({ partitionKey: {} }); // that key stands for every partition
  const tabs = await chrome.tabs.query({ url: ['http://*/*', 'https://*/*'] });
  const addresses = tabs.map(({ url = '' }) => new URL(url));
  return {
    sites,
    cookies: cookies.filter((cookie) => sites.some((site) => belongsTo(site, cookie))),
    origins: addresses
      .filter(({ hostname }) => sites.some((site) => isWithin(hostname, site)))
      .map(({ origin }) => origin),
  };
}
