// The extension's popup, in which the user pairs with wheelhouse, offers tabs to the agent, takes
// control, or disconnects the agent.
import { h, redraw } from '../../panel/ui/dom.ts';
import type { Settings, WorkerMessage, WorkerStatus } from './settings.ts';

const WORDS = {
  consent: [
    'Pair this browser with wheelhouse on this computer? Its agent can then open tabs of its own, where it is signed in as you are, and use the tabs that you offer it. It sees none of your other tabs.',
    '是否将此浏览器与本机的 wheelhouse 配对？配对后，智能体可以打开自己的标签页（沿用你的登录状态），并使用你提供给它的标签页。它看不到你的其他标签页。',
  ],
  pair: ['Pair', '配对'],
  unpair: ['Unpair', '取消配对'],
  waiting: ['No agent is connected', '没有智能体连接'],
  connected: ['Connected', '已连接'],
  taken: ['You have control', '你正在操作'],
  cutOff: ['The agent is cut off', '智能体已被断开'],
  takeOver: ['Take over', '接管'],
  handBack: ['Hand back', '交还'],
  cut: ['Cut off', '断开'],
  allow: ['Let the agent back in', '重新允许智能体'],
  asks: ['The agent asks: ', '智能体请求：'],
  note: ['Note for the agent (optional)', '给智能体的留言（可选）'],
  tabs: ['Tabs that the agent may use', '智能体可以使用的标签页'],
  driven: ['in use', '使用中'],
  history: ['Let it search my history', '允许搜索我的历史记录'],
  copyLogin: [
    'Copy your login to this site, and its subdomains, into a wheelhouse profile?',
    '是否将你在此网站及其子域名的登录状态复制到 wheelhouse 配置中？',
  ],
  allowCopy: ['Copy', '复制'],
  refuseCopy: ['Refuse', '拒绝'],
} satisfies Record<string, [english: string, chinese: string]>;

const chinese = /^zh/i.test(navigator.language);
const t = (word: keyof typeof WORDS): string => WORDS[word][chinese ? 1 : 0];
const note = h('input', {
  type: 'text',
  maxlength: '4000',
  'aria-label': t('note'),
  placeholder: t('note'),
  'data-key': 'note',
});

function button(word: keyof typeof WORDS, kind: string, changes: () => Partial<Settings>): HTMLElement {
  return h(
    'button',
    { class: kind, 'data-key': kind, click: () => sendToWorker({ do: 'wish', changes: changes() }) },
    t(word),
  );
}

function checkbox(key: string, checked: boolean, change: (checked: boolean) => unknown): HTMLElement {
  return h('input', {
    type: 'checkbox',
    checked,
    'data-key': key,
    change: (event: Event) => change((event.target as HTMLInputElement).checked),
  });
}

async function grantHistory(wanted: boolean): Promise<void> {
  const permissions: chrome.permissions.Permissions = { permissions: ['history'] };
  // The permission prompt closes the popup, so the setting is saved first. It has no effect without
  // the permission.
  const saved = sendToWorker({ do: 'wish', changes: { history: wanted } });
  await (wanted ? chrome.permissions.request(permissions) : chrome.permissions.remove(permissions)).catch(
    () => undefined,
  );
  await saved;
}

function handBack(): Partial<Settings> {
  const changes = { taken: false, note: note.value };
  note.value = '';
  return changes;
}

function controls({ wishes: settings, request }: WorkerStatus): Array<Node | false> {
  if (settings.cutOff) return [button('allow', 'primary', () => ({ cutOff: false }))];
  const controlButton = settings.taken
    ? button('handBack', 'primary', handBack)
    : button('takeOver', 'primary', () => ({ taken: true, note: '' }));
  return [
    Boolean(request) && h('p', { class: 'request' }, h('strong', {}, t('asks')), request),
    settings.taken && note,
    h(
      'div',
      { class: 'buttons' },
      controlButton,
      button('cut', 'danger', () => ({ cutOff: true })),
    ),
  ];
}

function loginQuestion(site: string): HTMLElement {
  const answer = (word: keyof typeof WORDS, isAllowed: boolean): HTMLElement => {
    const click = (): unknown => sendToWorker({ do: 'login', site, isAllowed });
    return h('button', { class: isAllowed && 'primary', 'data-key': `${word} ${site}`, click }, t(word));
  };
  return h(
    'div',
    { class: 'request login', role: 'group', 'aria-label': site },
    h('strong', {}, site),
    h('p', {}, t('copyLogin')),
    h('div', { class: 'buttons' }, answer('allowCopy', true), answer('refuseCopy', false)),
  );
}

async function sendToWorker(what: WorkerMessage): Promise<void> {
  const view: WorkerStatus = await chrome.runtime.sendMessage(what);
  const { wishes: settings, connected, driven } = view;
  const history = settings.history && (await chrome.permissions.contains({ permissions: ['history'] }));
  const tabs = (await chrome.tabs.query({}))
    .filter(({ id = -1, url = '' }) => url.startsWith('http') || driven.includes(id))
    .sort((a, b) => Number(b.active) - Number(a.active))
    .map(({ id = -1, title, url }) => ({ id, title, url }));
  const row = ({ id, title, url }: (typeof tabs)[number]): HTMLElement => {
    const offered = checkbox(`tab ${id}`, settings.offered.includes(id), (offered) =>
      sendToWorker({ do: 'offer', tabId: id, offered }),
    );
    return h(
      'li',
      {},
      h('label', { title: url }, offered, h('span', {}, title || url), driven.includes(id) && h('em', {}, t('driven'))),
    );
  };
  const status = settings.cutOff ? 'cutOff' : settings.taken ? 'taken' : connected ? 'connected' : 'waiting';
  redraw(document.body, [view, tabs, history], () => {
    const header = h(
      'header',
      {},
      h('h1', {}, 'wheelhouse'),
      settings.paired && h('p', { class: 'faint', role: 'status' }, t(status)),
    );
    if (!settings.paired)
      return [header, h('p', {}, t('consent')), button('pair', 'primary', () => ({ paired: true, cutOff: false }))];
    return [
      header,
      ...view.askedSites.map(loginQuestion),
      ...controls(view),
      !settings.cutOff && h('section', {}, h('h2', {}, t('tabs')), h('ul', {}, ...tabs.map(row))),
      h(
        'footer',
        {},
        h('label', {}, checkbox('history', history, grantHistory), t('history')),
        button('unpair', 'unpair', () => ({ paired: false, history: false })),
      ),
    ];
  });
}

document.documentElement.lang = chinese ? 'zh-CN' : 'en';
void sendToWorker({ do: 'look' });
setInterval(() => sendToWorker({ do: 'look' }), 500);
