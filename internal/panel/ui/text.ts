// All the text of the panel and the card, in English and Chinese.

const WORDS = {
  sessions: ['Sessions', '会话'],
  allSessions: ['All sessions', '全部会话'],
  needsYou: ['Needs you', '需要你处理'],
  history: ['Closed', '已关闭'],
  noSessions: ['No session is open', '当前没有会话'],
  noSessionsHint: [
    'One appears here as soon as an agent uses the browser. To try it:',
    '智能体开始使用浏览器后，会话会显示在这里。试一试：',
  ],
  signedOut: ['Sign in from your terminal', '请从终端登录'],
  signedOutHint: [
    'Run this command. It opens the panel through a link that works once.',
    '运行下面的命令，它会通过一次性链接打开面板。',
  ],
  offline: [
    'Reconnecting… If the runner has stopped, run wheelhouse panel.',
    '正在重新连接… 如果运行器已停止，请运行 wheelhouse panel。',
  ],
  offlineHosted: ['Reconnecting…', '正在重新连接…'],
  signIn: ['Sign in', '登录'],
  signInHint: [
    "Paste your login token. The server's admin gets one with:",
    '请粘贴登录令牌。服务器管理员可通过以下命令获取：',
  ],
  token: ['Login token', '登录令牌'],
  signOut: ['Sign out', '退出登录'],
  wrongToken: ['That token is wrong, or has been revoked.', '令牌有误或已被撤销。'],
  agentsToken: ["That is an agent's token. A person needs a login token.", '这是智能体的令牌，请使用登录令牌。'],
  noSessionsHosted: [
    'One appears here as soon as an agent of this account uses the browser.',
    '此账户的智能体开始使用浏览器后，会话会显示在这里。',
  ],
  otherLanguage: ['中文', 'English'],

  agent: ['Agent is driving', '智能体操作中'],
  asking: ['Waiting for you', '等待你接管'],
  pausing: ['Paused', '已暂停'],
  human: ['A person has control', '有人正在操作'],
  you: ['You have control', '你正在操作'],
  idle: ['Parked', '已保留'],
  off: ['Closed', '已关闭'],
  ready: ['No page open', '尚未打开页面'],
  preparing: ['Installing the browser', '正在安装浏览器'],
  failed: ['The browser did not start', '浏览器未能启动'],
  missing: ['No browser is installed', '尚未安装浏览器'],
  lost: ['Runner offline', '运行器离线'],
  lostHint: [
    'This session comes back with its runner. If that is lost for good, an admin can release it.',
    '运行器恢复后会话即可继续。如果无法恢复，管理员可以释放此会话。',
  ],
  install: ['Install', '安装'],
  retry: ['Try again', '重试'],
  profile: ['Profile', '配置'],
  local: ['Local policy', '本地策略'],
  managed: ['Managed policy', '托管策略'],

  runners: ['Runners', '运行器'],
  noRunners: ['This account has no runner yet.', '此账户还没有运行器。'],
  'runner-online': ['Online', '在线'],
  'runner-offline': ['Offline', '离线'],
  'runner-too-old': ['Needs an upgrade', '需要升级'],
  'runner-disabled': ['Disabled', '已停用'],
  'runner-draining': ['Draining', '正在排空'],
  'runner-installing': ['Installing', '正在安装'],
  'runner-failed': ['No browser starts', '浏览器无法启动'],

  takeOver: ['Take over', '接管'],
  handBack: ['Hand back', '交还'],
  handBackTitle: ['Hand back to the agent', '交还给智能体'],
  note: ['Note for the agent (optional)', '给智能体的留言（可选）'],
  noteHint: ['I signed in. Go on with the order.', '我已登录，请继续。'],
  asks: ['The agent asks', '智能体请求'],
  isMocked: [
    'The agent answered some of this page’s requests itself, so it may not be what the site sent.',
    '智能体自行应答了此页面的部分请求，页面内容可能并非来自该网站。',
  ],
  hasAgentScript: [
    'The agent ran scripts in this page, and they could read what you type.',
    '智能体在此页面运行过脚本，这些脚本可能读取你输入的内容。',
  ],
  reloadClean: ['Reload without them', '清除并刷新'],
  lapsed: [
    'Control lapsed, so the agent stays paused. Take over, then hand back.',
    '接管已超时，智能体仍处于暂停状态。请重新接管后再交还。',
  ],
  driving: [
    'The agent can neither act nor see the page until you hand back.',
    '在你交还之前，智能体既不能操作，也看不到页面。',
  ],
  leaveHint: ['Shift+Esc leaves the page.', '按 Shift+Esc 可离开页面。'],
  watching: ['You are watching. Take over to use the page.', '你正在观看。接管后才能操作页面。'],
  closedHint: ['This session has closed.', '此会话已关闭。'],
  endTurn: ['End turn', '结束本轮'],
  closeSession: ['Close session', '关闭会话'],
  closeWarning: [
    'Its tabs close, and any running call stops. Logins in a profile are kept.',
    '标签页将被关闭，正在运行的调用会停止。配置中的登录状态会保留。',
  ],

  page: ['The page. Type here to send keys to it', '页面。在此输入即可发送按键'],
  liveView: ['Live view of the page', '页面实时画面'],
  desktop: ['Desktop', '桌面'],
  desktopStopped: [
    'The desktop is not running. It starts when the agent uses it, or you take over.',
    '桌面未运行。智能体使用它或你接管时会启动。',
  ],
  computer_frame_stale: ['The screen changed, so that was not sent. Try again.', '画面已变化，操作未发送，请重试。'],
  tabs: ['Tabs', '标签页'],
  address: ['Address', '网址'],
  back: ['Back', '后退'],
  forward: ['Forward', '前进'],
  reload: ['Reload', '刷新'],
  newTab: ['New tab', '新标签页'],
  closeTab: ['Close tab', '关闭标签页'],
  keyboard: ['Keyboard', '键盘'],
  fit: ['Fit the page to this screen', '让页面适应此屏幕'],

  ok: ['OK', '确定'],
  cancel: ['Cancel', '取消'],
  pageSays: ['The page says', '页面提示'],
  leavePage: ['Leave this page? Your changes may not be saved.', '要离开此页面吗？更改可能不会保存。'],
  choose: ['Choose', '请选择'],
  chooseFile: ['The page asks for a file', '页面请求上传文件'],
  tooLarge: ['Those files are over 25 MiB.', '文件超过 25 MiB。'],

  activity: ['Activity', '活动记录'],
  call: ['Ran a cell', '运行了代码'],
  ask: ['Asked for a person', '请求人工协助'],
  take: ['A person took over', '有人接管'],
  lapse: ['Control lapsed', '接管超时'],
  giveback: ['Handed back', '已交还'],
  turn: ['Turn ended', '本轮结束'],
  close: ['Session closed', '会话已关闭'],
  running: ['running', '运行中'],
  error: ['failed', '失败'],
  screenshot: ['The page after this call', '此次调用后的页面'],
  open: ['Session opened', '会话已打开'],
  action: ['Action', '操作'],
  download: ['Download', '下载'],
  gap: ['Some steps were not recorded', '部分步骤未能记录'],
  code: ['Code', '代码'],
  result: ['Result', '结果'],
  errorHeading: ['Error', '错误'],
  actions: ['Actions', '操作'],
  searchSteps: ['Search', '搜索'],
  searchClosed: ['Search closed sessions', '搜索已关闭的会话'],
  onlyFailures: ['Failures', '仅失败'],
  showOlder: ['Show older', '显示更早的记录'],
  showMore: ['Show more', '显示更多'],
  nothingFound: ['Nothing matches.', '没有匹配的内容。'],
  recordOff: ['This session runs with its record off.', '此会话已关闭记录。'],
  recordOffline: ['Some steps are on a runner that is offline:', '部分步骤位于已离线的运行器上：'],
  pictures: ['Pictures', '画面'],
  noPictures: ['These steps have no picture.', '这些步骤没有画面。'],
  earlier: ['Earlier picture', '上一张'],
  later: ['Later picture', '下一张'],
  done: ['Done', '完成'],
  export: ['Export', '导出'],
  save: ['Save', '保存'],
  'export-script': ['Script', '脚本'],
  'export-script-hint': ['Repeats the job with wheelhouse js --file', '可用 wheelhouse js --file 重新执行'],
  'export-test': ['Playwright test', 'Playwright 测试'],
  'export-test-hint': ['Repeats the job under @playwright/test', '可在 @playwright/test 中重新执行'],
  'export-zip': ['Trace', '跟踪文件'],
  'export-zip-hint': ['Opens in Playwright’s trace viewer', '可在 Playwright 跟踪查看器中打开'],
  'export-html': ['Web page', '网页'],
  'export-html-hint': ['One file, with the pictures, to send to somebody', '包含画面的单个文件，便于发送给他人'],

  files: ['Files', '文件'],
  downloads: ['Downloads', '下载'],
  byPerson: ['by a person', '由人下载'],
  downloading: ['Downloading…', '正在下载…'],
  downloadFailed: ['Not downloaded:', '下载失败：'],
  downloadTooLarge: ['it is over the size limit (maxFileBytes).', '文件超过大小上限（maxFileBytes）。'],
  shareDownloads: ['The agent gets the downloads that are ticked.', '智能体将获得已勾选的下载文件。'],
  closeDeletes: [
    'These downloads are deleted. Save any that you need first.',
    '以下下载文件将被删除，请先保存需要的文件。',
  ],
  closeUnderDriver: [
    'Somebody else has control, and will lose what they are doing.',
    '其他人正在操作，关闭会中断他们的工作。',
  ],

  clipboard: ['Clipboard', '剪贴板'],
  selectAll: ['Select all', '全选'],
  copy: ['Copy', '复制'],
  cut: ['Cut', '剪切'],
  paste: ['Paste', '粘贴'],
  pasteHere: ['Paste here to send it to the page', '在此粘贴即可发送到页面'],
  copied: ['Copied.', '已复制。'],
  copiedThere: [
    'That was copied in the session, but not yet to this device.',
    '内容已在会话中复制，尚未复制到本设备。',
  ],
  copyHere: ['Copy to this device', '复制到本设备'],
  pasteTooLarge: ['Nothing was pasted, because it is over 1 MB.', '内容超过 1 MB，未粘贴。'],
  pasteRefusedDesktop: [
    'Nothing was pasted. The desktop takes text of up to 200 kB.',
    '未粘贴。桌面只接受不超过 200 kB 的文本。',
  ],

  stop: ['Stop', '停止'],
  sending: ['Sending', '正在发送'],
  suggestions: ['Suggestions', '建议'],
  username: ['Name', '用户名'],
  password: ['Password', '密码'],
  unknown: ['Not connected', '连接已断开'],
  noSuchSession: ['There is no session of this name, or its record has expired.', '没有此名称的会话，或其记录已过期。'],
  notifyMe: ['Notify me', '开启通知'],
  openSession: ['Open', '打开'],
  stillHeld: ['Its agent waits until you hand back.', '在你交还之前，智能体会一直等待。'],
  yourSessions: ['Your sessions:', '你的会话：'],
  tooManyTries: ['That was too many tries. Wait a moment.', '尝试次数过多，请稍候。'],
  loginEnded: [
    'Your login has ended, because the runner restarted or you signed out elsewhere.',
    '登录已失效：运行器已重启，或你已在别处退出登录。',
  ],
  loginEndedHosted: [
    'Your login has ended. It expired, or an admin revoked it, changed the account’s tokens or removed the account.',
    '登录已失效：可能已过期，或管理员撤销了登录、更换了账户令牌或删除了账户。',
  ],
  controlEnded: ['You no longer have control of any session.', '你已不再控制任何会话。'],
  signOutWarning: [
    'You have control. Signing out ends that without handing back, so an agent that is waiting stays paused.',
    '你正在操作。退出登录会结束接管但不会交还，正在等待的智能体将保持暂停。',
  ],

  approving: ['Waiting for your answer', '等待你答复'],
  approvals: ['Approvals', '审批'],
  'approve-request': ['Send this request?', '是否发送此请求？'],
  'approve-control': ['Let the agent use this control?', '是否允许智能体使用此控件？'],
  'approve-question': ['The agent asks', '智能体询问'],
  'approve-secret': ['The agent needs a secret, which it will not see', '智能体需要一项机密（它看不到内容）'],
  approve: ['Approve', '批准'],
  decline: ['Decline', '拒绝'],
  sendSecret: ['Send', '发送'],
  onlyFor: ['It can be typed only into', '仅可输入到'],
  markedControl: ['The page, with the control marked', '已标出该控件的页面'],
  fields: ['What it sends', '请求内容'],
  partialRequest: ['The request has more than is shown here.', '此请求还包含未显示的内容。'],
  rule: ['Rule:', '规则：'],
  adminRule: ['The admin’s rule:', '管理员规则：'],
  declinedAt: ['Declined by itself at', '自动拒绝时间'],
  moreApprovals: ['Waiting after this one:', '其后还有待处理：'],
  approvalGone: ['That was no longer waiting, so your answer was not used.', '该项已不再等待，你的答复未生效。'],
  approval: ['Asked for approval', '请求审批'],
  approved: ['Approved', '已批准'],
  declined: ['Declined', '已拒绝'],

  secrets: ['Secrets', '机密'],
  secretsHint: [
    'An agent that is started with --secrets NAME can type that secret on its sites. Nobody is shown the value again.',
    '以 --secrets NAME 启动的智能体可以在对应网站输入该机密。其内容不会再向任何人显示。',
  ],
  noSecrets: ['There is no secret yet.', '还没有机密。'],
  addSecret: ['Add a secret', '添加机密'],
  secretName: ['Name', '名称'],
  secretOrigins: ['Sites on which it may be typed', '允许输入的网站'],
  secretValue: ['Password or code', '密码或验证码'],
  isSeed: ['It is the key of an authenticator app', '这是身份验证器应用的密钥'],
  anyField: ['It may go into any field, not only a password field', '允许输入任意输入框，而不仅是密码框'],
  replacesSecret: ['This replaces the secret of that name.', '这将替换同名的机密。'],
  oneTimeCode: ['One-time code', '一次性验证码'],
  anyFieldKind: ['Any field', '任意输入框'],
  fromCommand: ['from a command', '来自命令'],
  remove: ['Remove', '删除'],
  removeSecret: ['Remove a secret', '删除机密'],
  removeSecretWarning: ['No agent can type it any more.', '智能体将无法再输入它。'],

  signInWithSSO: ['Sign in with single sign-on', '使用单点登录'],
  ssoFailed: ['The sign-in did not finish. Try again.', '登录未完成，请重试。'],
  ssoNoAccount: [
    'Your sign-in names no account here, or more than one. Ask the server’s admin.',
    '你的身份没有对应的账户，或对应了多个账户。请联系服务器管理员。',
  ],
  ssoUnavailable: [
    'The server cannot reach the sign-in provider. Try again, or use a token.',
    '服务器无法连接登录服务。请重试，或改用令牌。',
  ],

  adminPage: ['Admin', '管理'],
  pools: ['Pools', '运行器池'],
  pool: ['Pool', '运行器池'],
  runnersOnline: ['Runners online', '在线运行器'],
  poolProfiles: ['Profiles', '配置文件'],
  revokeJoin: ['Revoke join string', '撤销加入字符串'],
  revokeJoinWarning: [
    'Every runner that joined with it is disconnected. This cannot be undone.',
    '用它加入的所有运行器都将被断开。此操作无法恢复。',
  ],
  newJoinHint: [
    'Start the pool’s runners with this. It is shown only now.',
    '请用它启动池中的运行器。它只显示这一次。',
  ],
  accounts: ['Accounts', '账户'],
  signIns: ['Sign-ins', '登录记录'],
  admins: ['Admins', '管理员'],
  auditTrail: ['Audit trail', '审计记录'],
  searchTable: ['Search:', '搜索：'],
  noRows: ['None.', '无。'],
  moreRows: ['Only the first 200 are shown. Search to find the others.', '仅显示前 200 项，请搜索以查找其余项。'],
  id: ['ID', 'ID'],
  name: ['Name', '名称'],
  state: ['State', '状态'],
  version: ['Version', '版本'],
  account: ['Account', '账户'],
  runner: ['Runner', '运行器'],
  allRunners: ['All', '全部'],
  loginTokens: ['Login tokens', '登录令牌'],
  person: ['Person', '用户'],
  device: ['Browser', '浏览器'],
  adminToken: ['None: a token', '无（令牌）'],
  time: ['Time', '时间'],
  actor: ['Who', '操作者'],
  act: ['Act', '操作'],
  subject: ['Subject', '对象'],
  detail: ['Detail', '详情'],
  drain: ['Drain', '排空'],
  enable: ['Enable', '启用'],
  disable: ['Disable', '停用'],
  disableWarning: ['Its sessions close, and it gets no new ones.', '其会话将被关闭，且不再接收新会话。'],
  revoke: ['Revoke', '撤销'],
  revokeRunnerWarning: [
    'It is disconnected, and its join string stops working. This cannot be undone.',
    '它将被断开，其加入字符串随即失效。此操作无法恢复。',
  ],
  revokeLoginWarning: ['That browser is signed out.', '该浏览器将退出登录。'],
  revokeAdminWarning: ['That browser can no longer use this page.', '该浏览器将无法再使用此页面。'],
  revokeTokenWarning: [
    'The token stops working, and the browsers that signed in with it are signed out.',
    '该令牌将失效，用它登录的浏览器将退出登录。',
  ],
  revokeTokens: ['Revoke tokens', '撤销令牌'],
  revokeTokensWarning: [
    'All its tokens stop working, its people are signed out, and its sessions close. This cannot be undone.',
    '其全部令牌将失效，用户将退出登录，会话将被关闭。此操作无法恢复。',
  ],
  newToken: ['The new token', '新令牌'],
  newTokenHint: [
    'Give this to the account’s agent. It is shown only now.',
    '请将其交给该账户的智能体。它只显示这一次。',
  ],
  dismissToken: ['Done', '完成'],

  browser_control_busy: ['Somebody else has control.', '其他人正在操作。'],
  browser_control_expired: ['Your control has lapsed. Take over again.', '接管已超时，请重新接管。'],
  browser_frame_stale: ['The page changed, so that was not sent. Try again.', '页面已变化，操作未发送，请重试。'],
  browser_preparing: ['The browser is still being installed.', '浏览器仍在安装中。'],
  openPanel: ['Open the panel', '打开面板'],
  openYourself: ['The chat did not open the link. Open it yourself:', '聊天应用未能打开链接，请自行打开：'],
  fullScreen: ['Full screen', '全屏'],
  watchAgain: ['Watch again', '继续观看'],
  notOpenYet: ['The page appears here when the agent uses the browser.', '智能体开始使用浏览器后，页面会显示在这里。'],
  cardOffline: [
    'Reconnecting… If this lasts, run wheelhouse panel instead.',
    '正在重新连接… 如果一直如此，请改为运行 wheelhouse panel。',
  ],
  cardPaused: ['This card has stopped updating, because it was not in use.', '此卡片因长时间未使用，已停止更新。'],
  cardExpired: ['This card is no longer valid. Ask the agent to show a new one.', '此卡片已失效，请让智能体重新显示。'],
  cardOnFleet: [
    'This browser runs on a server. Sign in to its panel to watch, approve or take over.',
    '此浏览器运行在服务器上。请登录其面板来观看、审批或接管。',
  ],
  cardUnsupported: [
    'This chat did not connect the card. Run wheelhouse panel instead.',
    '此聊天应用未能连接卡片，请改为运行 wheelhouse panel。',
  ],
  tooLargeForChat: [
    'That is too large for the chat. Use the panel for it.',
    '内容过大，无法通过聊天发送，请使用面板。',
  ],
  unsent: ['Not connected, so that was not sent.', '连接已断开，操作未发送。'],
} satisfies Record<string, [english: string, chinese: string]>;

export type Word = keyof typeof WORDS;
export type Language = 'en' | 'zh';

export const isWord = (name: string): name is Word => Object.hasOwn(WORDS, name);

export const languageOf = (tag: string): Language => (/^zh/i.test(tag) ? 'zh' : 'en');

export function t(word: Word, language: Language = languageOf(document.documentElement.lang)): string {
  return WORDS[word][language === 'zh' ? 1 : 0];
}

/** Formats a past time relative to now, as in "3 minutes ago". */
export function ago(at: number, language: Language): string {
  const format = new Intl.RelativeTimeFormat(language, { numeric: 'auto' });
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return format.format(0, 'second');
  if (minutes < 60) return format.format(-minutes, 'minute');
  return minutes < 1440
    ? format.format(-Math.floor(minutes / 60), 'hour')
    : format.format(-Math.floor(minutes / 1440), 'day');
}

/** The reasons that a runner or a server gives for closing a session, in Chinese. Any other is shown in English. */
const REASONS: Array<[english: RegExp, chinese: string]> = [
  [/^(the user|a person) closed it/, '已被手动关闭。'],
  [/its client left/, '其客户端已断开。'],
  [/unused for too long/, '长时间未使用。'],
  [/temporary/, '这是临时会话，本轮已结束。'],
  [/needed room/, '运行器需要为其他会话腾出空间。'],
  [/more than its share/, '该账户占用的运行器超出了份额，其他账户需要这个位置。'],
  [/profiles take \d+ MiB/, '该账户的配置文件超出了磁盘配额。'],
  [/removed its runner|runner was removed/, '管理员移除了其运行器。'],
  [/admin released.*were left/, '管理员已将其从运行器释放，登录状态和文件留在了原处。'],
  [/admin released|was released/, '管理员已将其从运行器释放。'],
  [/no longer use its runner/, '该账户已不能使用其运行器。'],
  [/tokens were revoked/, '账户的令牌已被撤销。'],
  [/account was removed/, '账户已被删除。'],
  [/disabled its runner/, '管理员停用了其运行器。'],
  [/^(an|the) admin (turned|changed)/, '管理员更改了设置。'],
  [/profile moved/, '其配置文件已迁移到另一个运行器。'],
  [/runner was drained/, '其运行器正在下线，会话已迁出。'],
  [/heard from no server/, '运行器与服务器失去了联系。'],
  [/runner was lost/, '其运行器已失去联系。'],
  [/runner.*stopped/, '运行器已停止。'],
  [/runner (ended|crashed|was restarted|was killed)/, '运行器意外退出或已重启。'],
];

/** Returns a sentence for a reason such as "the user closed it". */
export function whyClosed(reason: string, language: Language = languageOf(document.documentElement.lang)): string {
  const chinese = language === 'zh' && REASONS.find(([english]) => english.test(reason))?.[1];
  return chinese || reason.replace(/^(.)(.*)$/s, (_, first: string, rest: string) => `${first.toUpperCase()}${rest}.`);
}

const LOAD_FAILURES: Array<[english: RegExp, chinese: string]> = [
  [/has crashed/, '页面已崩溃，请刷新。'],
  [/NAME_NOT_RESOLVED/, '找不到该网站的地址。'],
  [/CONNECTION_REFUSED/, '该网站拒绝了连接。'],
  [/TIMED_OUT|no answer came/, '该网站没有响应。'],
  [/_CERT_|_SSL_/, '该网站的证书不受信任。'],
  [/AUTH_CREDENTIALS/, '该网站要求输入用户名和密码。'],
  [/ERR_ABORTED/, '加载已取消。'],
  [/^did not open/, '此会话不允许访问该地址。'],
  [/^cannot open/, '这不是可以打开的网址。'],
  [/^could not open/, '页面加载失败。'],
];

/** Translates the runner's words for a page that did not load. It keeps the address and the browser's code. */
export function loadFailure(message: string): string {
  const chinese =
    languageOf(document.documentElement.lang) === 'zh' && LOAD_FAILURES.find(([english]) => english.test(message))?.[1];
  return chinese
    ? [chinese, /https?:\/\/\S*[^\s:]/.exec(message)?.[0], /net::\w+/.exec(message)?.[0]].filter(Boolean).join(' ')
    : message;
}

/** The runner's reasons for a failed download are in English, so the Chinese panel gives a general one. */
export function whyDownloadFailed(reason: string): string {
  return languageOf(document.documentElement.lang) === 'zh' ? '下载被中断或被拒绝。' : reason;
}
