// The JSON that the panel's routes return. These types mirror package api.

export type ModeName = 'off' | 'idle' | 'agent' | 'pausing' | 'human';

export interface Installation {
  status: 'checking' | 'missing' | 'installing' | 'ready' | 'failed';
  message: string;
  progress?: number;
  error?: string;
}

export interface Card {
  agentId: string;
  agentName: string;
  status: 'preparing' | 'ready' | 'active' | 'idle' | 'closed' | 'failed' | 'lost';
  title?: string;
  url?: string;
  message?: string;
  installation?: Installation;
  updatedAt: number;
  mode?: ModeName;
  request?: string;
  profile?: string;
  policy?: string;
}

export interface Activity {
  id: number;
  kind: 'call' | 'ask' | 'take' | 'lapse' | 'giveback' | 'turn' | 'close';
  title?: string;
  outcome?: 'running' | 'ok' | 'error';
  at: number;
  durationMs?: number;
  screenshot?: boolean;
}

export interface Listing {
  agents: Array<{ id: string; card: Card }>;
  installation: Installation;
  fleet?: { account: string; runners: Runner[] };
}

export interface Runner {
  name: string;
  state: 'online' | 'offline' | 'too-old' | 'disabled' | 'draining' | 'installing' | 'failed';
  sessions: number;
  maxSessions: number;
  version?: string;
  installation: Installation;
}

export interface Dialog {
  id: string;
  type: 'alert' | 'confirm' | 'prompt' | 'beforeunload';
  message: string;
  defaultValue: string;
}

export interface Chooser {
  id: string;
  multiple: boolean;
}

export interface Scene {
  mode: ModeName;
  generation: number;
  controlId?: string;
  canResume: boolean;
  request?: string;
  tabs?: Array<{ id: string; url: string; title: string; active: boolean }>;
  desktop?: 'running' | 'stopped';
  loading?: boolean;
  failure?: string;
  dialog?: Dialog;
  chooser?: Chooser;
}

export interface Frame {
  id?: string;
  generation: number;
  width: number;
  height: number;
}

export interface Picker {
  ref: string;
  kind: string;
  label: string;
  value: string;
  options?: Array<{ label: string; group?: string; disabled: boolean; hidden: boolean; selected: boolean }>;
}

export interface Focus {
  editable: boolean;
  secret: boolean;
  selection?: string;
  picker?: Picker;
}

export interface Action {
  kind: string;
  [field: string]: unknown;
}

export interface Point {
  x: number;
  y: number;
}
