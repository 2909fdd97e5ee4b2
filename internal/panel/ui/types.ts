// The JSON that the panel's routes take and return. The shapes are generated from Go. This file adds
// what Go's types leave open, such as the values of a string that the panel translates.
import type * as Go from './types.gen.ts';

export type {
  AccountInfo,
  AdminTokenInfo,
  AuditEvent,
  Caller,
  Dialog,
  DownloadView,
  FileChooser as Chooser,
  FileList,
  Frame,
  LoginInfo,
  LoginPrompt,
  PlacedItem,
  Point,
  PoolInfo,
  SecretInfo,
  SecretList,
  SessionFile,
} from './types.gen.ts';

export interface Installation extends Go.Installation {
  status: 'checking' | 'missing' | 'installing' | 'ready' | 'failed';
}

export interface Card extends Go.Card {
  status: 'preparing' | 'ready' | 'active' | 'idle' | 'closed' | 'failed' | 'lost';
  installation?: Installation;
}

export interface Step extends Go.Step {
  kind:
    | 'open'
    | 'call'
    | 'action'
    | 'ask'
    | 'take'
    | 'lapse'
    | 'giveback'
    | 'download'
    | 'turn'
    | 'close'
    | 'gap'
    | 'approval'
    | 'approved'
    | 'declined';
  outcome?: 'running' | 'ok' | 'error';
}

export interface Approval extends Go.Approval {
  kind: 'request' | 'control' | 'question' | 'secret';
}

export interface ApprovalList extends Go.ApprovalList {
  approvals: Approval[];
}

export interface StepPage extends Go.StepPage {
  steps: Step[];
}

export interface ClosedPage extends Go.ClosedPage {
  cards: Card[];
}

export interface Runner extends Go.FleetRunner {
  state: 'online' | 'offline' | 'too-old' | 'disabled' | 'draining' | 'installing' | 'failed';
  installation: Installation;
}

interface Listed extends Go.Listed {
  card: Card;
}

interface Fleet extends Go.Fleet {
  runners: Runner[];
}

export interface Listing extends Go.Listing {
  agents: Listed[];
  installation: Installation;
  fleet?: Fleet;
}

/** The panel makes a scene of its own for a session that it is not viewing, with no host in it. */
export interface Scene extends Omit<Go.Scene, 'backend' | 'hostName'> {
  mode: 'off' | 'idle' | 'agent' | 'pausing' | 'human';
}

/** An option of a select. Go passes it on from the page script's focus-state.ts without reading it. */
interface PickerOption {
  label: string;
  group?: string;
  disabled: boolean;
  hidden: boolean;
  selected: boolean;
}

export interface Picker extends Go.Picker {
  options?: PickerOption[];
}

export interface Focus extends Go.Focus {
  picker?: Picker;
}

export interface Action {
  kind: string;
  [field: string]: unknown;
}

/** The text of each MIME type or, for an image, its base64. */
export type ClipboardItems = Record<string, string>;

export interface InputResult {
  focus?: Focus;
  clipboard?: ClipboardItems;
  pans?: boolean;
}
